"""Credentials and signatures as a daemon uses them, and all the places that a token must not reach."""

from tests.support.daemon import eventually, running_daemon
from tests.support.git_servers import commit_signed_with_ssh, https_server, ssh_key
from tests.support.repos import suite
from trueup.services import sources
from trueup.workspace.tables import metadata


def everything_kept(gitops, state_dir):
    rows = [gitops.sql(f"SELECT * FROM {table}") for table in metadata.tables]
    files = [file.read_bytes() for file in state_dir.rglob("*") if file.is_file()]
    return str([rows, files])


def test_a_token_rotates_without_a_restart_and_is_kept_nowhere(gitops, tmp_path):
    token_file, state_dir = tmp_path / "token", tmp_path / "state"
    token_file.write_text("HUSH-1\n")
    gitops.commit({"suites/a.yaml": suite("A", "one")})
    with https_server(tmp_path, "HUSH-1") as server:
        url = f"{server.origin}/default-repo"
        common = {"ca_file": server.ca_file, "interval": "300ms"}
        configured = [
            {"url": url, "token_file": token_file} | common,
            {"name": "wrong", "url": url.replace("//", "//me:HUSH-0@")} | common,
        ]
        config = {"database": gitops.database_url, "state_dir": state_dir, "sources": configured}
        with running_daemon("--log-level", "debug", config=config) as daemon:
            eventually(gitops.checks)
            server.token = "HUSH-2"
            gitops.commit({"suites/a.yaml": suite("A", "two")})
            eventually(lambda: [s.state for s in sources.status(gitops.session)] == ["failing", "failing"])
            assert all(f"cannot fetch {url}" in status.error for status in sources.status(gitops.session))
            token_file.write_text("HUSH-2\n")
            eventually(lambda: "two" in gitops.checks())
            shown = daemon.http.get("/metrics").text
            assert daemon.stop() == 0
            stored = everything_kept(gitops, state_dir)
            assert url in stored
            assert "HUSH" not in stored + shown + daemon.log_file.read_text()


def test_an_unsigned_head_is_not_applied_until_a_trusted_key_signs_one(lite, start, tmp_path):
    key = tmp_path / "key"
    ssh_key(key)
    lite.commit({"suites/a.yaml": suite("A", "one")})
    daemon = start(lite, {"trusted_ssh_keys_file": f"{key}.pub"})
    eventually(lambda: daemon.passes("failed"))
    assert "sign" in sources.status(lite.session)[0].error
    assert not lite.checks()
    commit_signed_with_ssh(lite.repo, key)
    eventually(lite.checks)
