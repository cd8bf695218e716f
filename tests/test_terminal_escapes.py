"""Hostile text from a repository, git, the database and the API, through everything that prints."""

import json
import os
import pty
import re
import select
import subprocess
import sys
from urllib.parse import quote

import click
import pytest

from tests.support.contracts import contract, files
from tests.support.daemon import eventually, running_daemon
from tests.support.pages import sqlite_only
from tests.support.platform import ORDERS, PIN, edited
from tests.support.repos import check, suite, write_files
from trueup.cli.main import COMMANDS, trueup
from trueup.contracts.platform.codegen import TARGETS
from trueup.documents.escaping import escaped_yaml
from trueup.documents.reading import read_document
from trueup.documents.writing import to_yaml

# Click strips colour codes from what is piped, so these are others. `EVIL` shows that the text got through.
EVIL = "EVIL\u202e\u2066\x1b]0;title\x07\x9b2J\x7f\x08\r."
RAW = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
ODD_CHECK = check(EVIL, EVIL)
FILES = {
    f"suites/good {EVIL}.json": suite(EVIL, ODD_CHECK, description=EVIL),
    "suites/key.json": suite("Key", **{EVIL: 1}),
    f"suites/broken {EVIL}.yaml": "[",
    **files(description=EVIL, metadata={"ownerTeam": EVIL}),
    "contracts/other.json": contract(artifactId=EVIL),
}


def commit_evil(repo):
    write_files(repo.path, FILES)
    repo.git("add", "-A")
    repo.git("commit", "-q", "-m", EVIL, "--author", f"{EVIL} name <a@example.com>")


def every_command():
    for name in COMMANDS:
        command = trueup.get_command(None, name)
        yield from (
            (f"{name} {each}" for each in command.commands) if isinstance(command, click.Group) else [name]
        )


@sqlite_only
@pytest.mark.parametrize("through", ["database", "server"])
def test_no_command_prints_an_escape(api, cli, tmp_path, through):
    gitops, seen = api.gitops, set()
    repo = gitops.repo
    env = {"TRUEUP_DB": gitops.database_url}
    if through == "server":
        env |= {"TRUEUP_URL": api.url, "TRUEUP_TOKEN": api.admin.token}

    def run(command, *arguments, shows=True):
        seen.add(command)
        ran = cli(*command.split(), *arguments, env=env)
        assert not RAW.search(ran.out + ran.err), (command, arguments, ran)
        assert not shows or "EVIL" in ran.out + ran.err, (command, arguments, ran)
        return ran

    def both(command, *arguments, **options):
        run(command, *arguments, **options)
        return run(command, *arguments, "--json", **options)

    expectation = {"type": ODD_CHECK["expectation_type"], "kwargs": {"column": EVIL}}
    inputs = {
        "one.json": suite(f"{EVIL} too", check(f"{EVIL} too", EVIL), description=EVIL),
        "gx.json": {"name": EVIL, "expectations": [expectation, {"type": EVIL, "kwargs": {}}]},
        "result.json": {"results": [{"success": True, "expectation_config": expectation, "result": {}}]},
        "records.json": {"id": 1, "note": EVIL},
        "orders.yaml": f"{ORDERS}description: {json.dumps(EVIL)}\n",
        "pin.yaml": edited(PIN, "since", json.dumps(EVIL)),
        **files("2", "3"),
    }
    write_files(tmp_path, inputs)
    commit_evil(repo)
    source = repo.url, "--db", gitops.database_url

    for format_ in ("text", "github", "json"):
        run("validate", repo.path, "--format", format_)
    for format_ in ("text", "markdown", "json"):
        run("plan", *source, "--format", format_)
    run("render", repo.path)
    run("check", repo.path)
    run("check", f"{repo.path}/suites/good {EVIL}.json", "--sql")
    both("render", f"{repo.path}/suites/good {EVIL}.json")
    both("sync", *source)
    run("sync", f"{repo.url}/{quote(EVIL)}", *source[1:], "--name", "other")  # git's complaint quotes it
    gitops.sql("UPDATE checks SET config = :text", text=json.dumps({"column": "id", EVIL: 1}))
    gitops.sql("UPDATE sources SET error = :text", text=EVIL)
    for format_ in ("text", "markdown", "json"):
        run("plan", *source, "--format", format_, "--show-values")
    run("audit", "--format", "csv")
    run("comment", EVIL)
    both("suspend", "default", "--reason", EVIL, shows=False)
    for command in ("status", "history", "audit", "suites", "contracts"):
        both(command)
    both("contracts", "shop/orders")
    both("resume", "default", shows=False)
    both("rollback", EVIL)
    run("sync", *source)
    both("report", "result.json", "--suite", EVIL)
    gitops.sql("UPDATE check_results SET detail = :text", text=EVIL)
    both("results")
    both("rebaseline", "--suite", EVIL, "--check", EVIL)
    for format_ in ("json", "gx"):
        assert json.dumps(EVIL) in json.dumps(run("export", EVIL, "--format", format_).json)
    assert read_document("x.yaml", run("export", EVIL).out).data == run("export", EVIL, "--json").json
    both("import", "one.json", "--connection", "default")
    both("drift", "one.json", "--suite", EVIL)
    run("apply", "one.json", "--suite", EVIL)
    both("convert", "gx.json")
    run("rules run", "contracts/orders.yaml", "records.json")
    run("rules migrate", "contracts/orders.yaml", "records.json", "--from", "2")
    for target in TARGETS:
        run("codegen", "orders.yaml", "--target", target, shows=False)
    both("pin check", "pin.yaml", "--against", "orders.yaml")
    both("pin verify", "pin.yaml", "--against", "orders.yaml", "--provider", api.url)
    token = both("token create", "somebody", shows=False).json["record"]["id"]
    gitops.sql("UPDATE tokens SET created_by = :text", text=EVIL)
    both("token list")
    both("token revoke", token, shows=False)
    repo.commit({f"suites/good {EVIL}.json": None})
    held = both("sync", *source, "--prune", "--hold-resources", 0, "--hold-share", 0).json["held"]
    run("approve", held[0]["id"])
    both("release", EVIL)
    both("skip", EVIL, 1, "--reason", EVIL)
    run("login", "--url", EVIL, shows=False)
    run("logout", "--url", EVIL, shows=False)
    run("init", EVIL)
    run("schema", EVIL)
    run("run", "--config", EVIL)
    run("worker", "--config", EVIL)
    run("publish", "--config", EVIL)
    run("pull", api.url, "--type", "dataq", "--token-file", EVIL, "-o", EVIL)

    assert seen == set(every_command())


def test_escaped_yaml_reads_back_the_same():
    data = {"a\u202e": ["b\u2066", "two\u202e\nlines\n", "it's: \\\u202e", "1", 1, "no", None, "é🙂", {}]}

    text = escaped_yaml(to_yaml(data))

    assert not RAW.search(text) and read_document("x.yaml", text).data == data


def test_the_daemon_s_json_log_and_log_sink_hold_no_escape(repo):
    commit_evil(repo)
    config = {"sources": [{"url": repo.url}], "sinks": [{"name": "out", "type": "log"}]}
    with running_daemon(config=config) as daemon:
        eventually(lambda: daemon.logged("document refused") and b"broken" in daemon.stdout_file.read_bytes())
        assert daemon.stop() == 0

        for file in (daemon.log_file, daemon.stdout_file):
            text = file.read_bytes().decode()
            assert not RAW.search(text)
            assert any(json.dumps(EVIL)[1:-1] in json.dumps(json.loads(line)) for line in text.splitlines())


def test_the_daemon_s_log_on_a_terminal_holds_only_its_own_colours(repo, tmp_path):
    commit_evil(repo)
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "trueup", "run", repo.url, "--listen", "127.0.0.1:0"]
    process = subprocess.Popen(command, stderr=terminal, cwd=tmp_path)
    shown = bytearray()

    def has_shown_a_refusal():
        while select.select([screen], [], [], 0.1)[0]:
            shown.extend(os.read(screen, 65536))
        return b"suites/key.json" in shown and b"broken" in shown

    try:
        eventually(has_shown_a_refusal)
    finally:
        process.kill()
        process.wait()
        os.close(screen)
        os.close(terminal)

    text = re.sub("\x1b\\[[0-9;]*m|\r\n", "", shown.decode())
    assert "EVIL" in text and not RAW.search(text)
