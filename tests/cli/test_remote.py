import shutil
import socket
from pathlib import Path

import pytest

from tests.api.suite_calls import check, document, from_git, imported, on_sqlite
from tests.support.repos import write_files

pytestmark = on_sqlite

EXAMPLES = Path(__file__).parents[2] / "examples/repository"


@pytest.fixture
def remote(api, cli):
    def run(*arguments, as_=None):
        return cli(*arguments, env={"TRUEUP_URL": api.url, "TRUEUP_TOKEN": (as_ or api.admin).token})

    return run


def test_a_command_prints_and_exits_the_same_through_a_server(api, cli, remote, tmp_path):
    shutil.copytree(EXAMPLES / "contracts", api.gitops.repo.path / "contracts")
    from_git(api, check("a", fail_threshold=1e23))
    api.gitops.sync({"suites/broken.yaml": "checks: ["})
    files = {
        "other.yaml": document(check("b")),
        "bad.json": document(check("b", config={})),
        "unreadable.yaml": "name: [",
        "nul.yaml": "name: a\0",
    }
    write_files(tmp_path, files)
    commands = [
        *("status", "status --name other", "history", "audit", "audit --after 1", "audit verify", "suites"),
        *("contracts", "export Parcels", "export Nothing", "token list", "approve nothing", "resume"),
        *(f"drift {file} --suite Parcels --prune" for file in files),
        *(f"validate {file} --connection default" for file in files),
        *("import bad.json --connection default", "import other.yaml --connection nowhere"),
    ]
    codes = set()
    for command in commands:
        for arguments in (command.split(), [*command.split(), "--json"]):
            ran = remote(*arguments)
            assert ran == cli(*arguments, "--db", api.gitops.database_url), arguments
            codes.add(ran.code)
    assert codes == {0, 2, 3, 4}
    assert not (tmp_path / ".trueup").exists()


def test_a_command_has_its_tokens_access(api, remote, tmp_path):
    analyst = api.user("analyst")
    imported(api, check("private"))
    write_files(tmp_path, {"parcels.yaml": document(check("a"))})
    assert remote("suites", "--json", as_=analyst).json == []
    assert "there is no suite" in remote("export", "Parcels", as_=analyst).err
    assert remote("import", "parcels.yaml", "--connection", "default", as_=api.viewer).code == 4

    assert remote("import", "parcels.yaml", "--connection", "default", as_=analyst).code == 0
    assert remote("apply", "parcels.yaml", "--suite", "Parcels", as_=analyst).out == "already up to date\n"
    assert remote("export", "--all", "out", as_=analyst).out.startswith("Wrote 1 suite.")
    assert "2 suites are called" in remote("export", "Parcels").err


def test_trouble_with_the_server_is_one_line_that_holds_no_token(api, cli):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for url, token, cause in (
            (f"http://127.0.0.1:{unused.getsockname()[1]}", "hunter2", "no answer"),
            (api.url, "hunter2", "unknown, expired or revoked"),
            (api.url, "", "needs a token"),
            (api.url, "hunter2\nX: 1", "needs a token"),
            (f"{api.url}/api/v1", api.admin.token, "not the root"),
            (api.url.replace("//", "//analyst:hunter2@"), "x", "must be the server's address"),
            ("127.0.0.1", "x", "must be the server's address"),
        ):
            ran = cli("suites", "--url", url, env={"TRUEUP_TOKEN": token})
            assert (ran.code, ran.err.count("\n")) == (4, 1)
            assert cause in ran.err and "hunter2" not in ran.err


@pytest.mark.parametrize("command", ["sync", "plan"])
def test_a_local_pass_cannot_be_taken_for_one_on_the_server(remote, tmp_path, command):
    write_files(tmp_path, {"repo/suites/a.yaml": document()})
    refused = remote(command, "repo")
    assert refused.code == 4 and "never through TRUEUP_URL" in refused.err
    assert not (tmp_path / ".trueup").exists()
    named = remote(command, "repo", "--state-dir", "here")
    assert named.code in (0, 2) and "never through TRUEUP_URL" in named.err


def test_a_database_named_on_the_command_line_wins_over_the_variable(api, remote):
    imported(api)
    assert remote("suites", "--json", "--db", "sqlite:///other.db").json == []
    assert remote("suites", "--db", "sqlite:///other.db", "--url", api.url).code == 4
