import logging
import os
import pickle
import traceback
from pathlib import Path

import pytest

from tests.sources.reading import failure, files, head
from tests.support.git_servers import (
    commit_signed_with_ssh,
    descendants,
    gpg_signer,
    https_server,
    ssh_key,
    ssh_server,
)
from trueup.errors import CannotRun

TOKEN = "s3cr3t-t0k3n"


@pytest.fixture(autouse=True)
def one_commit(repo):
    repo.commit({"a": "1"})


@pytest.fixture
def sshd(tmp_path):
    with ssh_server(tmp_path / "sshd") as server:
        yield server


def saved(path, text):
    path.write_bytes(text.encode())
    return str(path)


def test_a_token_is_read_again_for_each_fetch(https, source_at, tmp_path):
    https.token = "first $HOME %s\\n"
    token_file = saved(tmp_path / "token", f"\ufeff{https.token}\r\n")
    source = source_at(https.url("repo"), ca_file=https.ca_file, token_file=token_file, username="deploy")
    assert files(source) == {"a": b"1"}
    assert https.logins[-1] == ("deploy", https.token)
    https.token = "second"
    assert "Authentication failed" in failure(source)
    saved(tmp_path / "token", "second")
    assert files(source) == {"a": b"1"}
    os.remove(token_file)
    assert "cannot read the token file" in failure(source)


@pytest.mark.parametrize("user", [None, f"deploy:{TOKEN}", TOKEN], ids=["file", "password", "name"])
def test_the_secret_is_nowhere(https, source_at, tmp_path, cache, user_git_config, caplog, user):
    caplog.set_level(logging.DEBUG)
    if user != TOKEN:
        user_git_config.write_text(f"[credential]\nhelper = store --file {cache}/stored\n")
    arguments = []
    https.token, https.on_request = TOKEN, lambda: arguments.extend(descendants().values())
    url = https.url("repo").replace("//", f"//{user}@") if user else https.url("repo")
    source = source_at(url, ca_file=https.ca_file, token_file=None if user else saved(tmp_path / "t", TOKEN))
    with source.snapshot() as snapshot:
        pickled = pickle.dumps(snapshot)
    https.token = "rotated"
    with pytest.raises(CannotRun) as raised:
        head(source)

    assert source.location == https.url("repo")
    assert any("remote-http" in line for line in arguments)
    stored = [path.read_bytes() for path in cache.rglob("*") if path.is_file()]
    error = traceback.format_exception(raised.value), vars(raised.value)
    assert TOKEN not in repr([arguments, stored, pickled, error, caplog.text])


@pytest.mark.parametrize(
    "url",
    ["https://me:{}/x@127.0.0.1/r", "https://127.0.0.1/r?token={}", "me:{}@127.0.0.1/r", "htps://me:{}@h/r"],
)
def test_a_malformed_url_is_not_repeated(source_at, url):
    with pytest.raises(CannotRun, match="URL") as raised:
        source_at(url.format(TOKEN))
    assert TOKEN not in str(raised.value)


def test_a_redirect_to_another_server_gets_no_token(https, source_at, tmp_path):
    with https_server(tmp_path, TOKEN) as other:
        https.redirect_to = other.origin
        bundle = saved(tmp_path / "ca", Path(https.ca_file).read_text() + Path(other.ca_file).read_text())
        source = source_at(https.url("repo"), ca_file=bundle, token_file=saved(tmp_path / "t", TOKEN))
        assert "asks for credentials" in failure(source)
        assert other.logins == []


def test_an_unknown_certificate_is_refused(https, source_at):
    assert "certificate" in failure(source_at(https.url("repo")))


def test_with_nothing_set_the_users_own_set_up_works(
    https, source_at, tmp_path, user_git_config, monkeypatch
):
    https.token = TOKEN
    monkeypatch.setenv("GIT_SSL_CAINFO", https.ca_file)
    assert "asks for credentials" in failure(source_at(https.url("repo")))
    store = saved(tmp_path / "store", https.origin.replace("//", f"//me:{TOKEN}@") + "\n")
    user_git_config.write_text(
        f'[credential]\nhelper = store --file {store}\n[url "{https.origin}/"]\ninsteadOf = work:\n'
    )
    for url in (https.url("repo"), https.url("repo").replace("//", "//me@"), "work:repo"):
        assert files(source_at(url)) == {"a": b"1"}


def test_an_ssh_key_works_as_a_mounted_secret_and_is_read_again(repo, sshd, source_at, tmp_path, cache):
    key = ssh_key(tmp_path / "a key 100%")
    key.with_suffix(".pub").unlink()
    source = source_at(sshd.url(repo.path), ssh_key_file=str(key), known_hosts_file=sshd.known_hosts_file)
    assert "Permission denied (publickey)" in failure(source)
    key.write_text(Path(sshd.key_file).read_text())
    assert files(source) == {"a": b"1"}
    saved(key, key.read_text().strip().replace("\n", "\r\n"))
    key.chmod(0o644)
    assert files(source) == {"a": b"1"}
    assert not [path for path in cache.rglob("*") if path.is_file() and b"PRIVATE KEY" in path.read_bytes()]


def test_an_unknown_or_changed_host_key_is_refused(repo, sshd, source_at, tmp_path):
    public = ssh_key(tmp_path / "other").with_suffix(".pub").read_text()
    unknown = saved(tmp_path / "unknown", f"elsewhere.example.com {public}")
    changed = saved(tmp_path / "changed", f"[127.0.0.1]:{sshd.port} {public}")
    for known_hosts in (unknown, changed, None):
        source = source_at(sshd.url(repo.path), ssh_key_file=sshd.key_file, known_hosts_file=known_hosts)
        assert "host key is not among the known hosts" in failure(source)


def test_only_a_head_signed_by_a_trusted_ssh_key_is_read(repo, source_at, tmp_path):
    trusted, stranger = ssh_key(tmp_path / "trusted"), ssh_key(tmp_path / "stranger")
    keys = saved(tmp_path / "keys", "# deploy\n" + trusted.with_suffix(".pub").read_text())
    source, unsigned = source_at(repo.url, trusted_ssh_keys_file=keys), repo.git("rev-parse", "HEAD")
    assert "is not signed," in failure(source)
    assert commit_signed_with_ssh(repo, trusted) == head(source)
    assert "is not signed," in failure(source, unsigned)
    signed = commit_signed_with_ssh(repo, stranger)
    assert "not signed by a trusted key" in failure(source)
    saved(tmp_path / "keys", "author@example.com " + stranger.with_suffix(".pub").read_text())
    assert head(source) == signed
    saved(tmp_path / "keys", trusted.with_suffix(".pub").read_text())
    assert "not signed by a trusted key" in failure(source)


def test_only_a_head_signed_by_a_trusted_gpg_key_is_read(repo, source_at, tmp_path):
    with gpg_signer() as trusted, gpg_signer() as stranger:
        source = source_at(repo.url, trusted_gpg_keys_file=saved(tmp_path / "keys", trusted.public_key))
        signed = trusted.commit(repo)
        assert head(source) == signed
        (tmp_path / "edited").write_text(repo.git("cat-file", "commit", signed) + ", then edited\n")
        repo.git(
            "update-ref", "HEAD", repo.git("hash-object", "-w", "-t", "commit", str(tmp_path / "edited"))
        )
        assert "not signed by a trusted key" in failure(source)
        stranger.commit(repo)
        assert "not signed by a trusted key" in failure(source)
    commit_signed_with_ssh(repo, ssh_key(tmp_path / "ssh"))
    assert "not signed by a trusted key" in failure(source)
    saved(tmp_path / "keys", "not a key")
    assert "gpg cannot read" in failure(source)


def test_files_on_disk_cannot_be_asked_for_a_signature(repo, source_at):
    with pytest.raises(CannotRun, match="have no signature"):
        source_at(repo.path, trusted_ssh_keys_file="keys")
