"""What holds for every command: variables, usage errors and pipes."""

import os
import subprocess
import sys

import click
import pytest

from tests.support.repos import suite, write_files
from trueup.cli.main import COMMANDS, trueup


@pytest.fixture
def synced(cli, tmp_path):
    write_files(tmp_path, {"source/suites/a.yaml": suite("A", "one", "two"), "fewer.yaml": suite("A", "one")})
    assert cli("sync", "source").code == 0


def options_of(command):
    subcommands = command.commands.values() if isinstance(command, click.Group) else ()
    own = [parameter for parameter in command.params if isinstance(parameter, click.Option)]
    return own + [option for subcommand in subcommands for option in options_of(subcommand)]


def test_every_option_has_a_variable_which_takes_the_same_values_everywhere():
    takes = {}
    for option in (each for name in COMMANDS for each in options_of(trueup.get_command(None, name))):
        assert option.envvar.startswith("TRUEUP_")
        if option.envvar != "TRUEUP_ENV":  # a source's is a choice, and a connection's is looked up
            values = option.type.to_info_dict()
            assert takes.setdefault(option.envvar, values) == values, option.envvar


def test_the_variables_of_a_daemon_or_another_command_change_nothing(cli, synced):
    theirs = {"PRUNE": "1", "NAME": "other", "MODE": "observe", "FORMAT": "github", "VERSION": "1.2.0"}
    theirs |= {"LIMIT": "1", "CONNECTION": "warehouse", "OUTPUT": "out.yaml", "SUITE": "A"}
    env = {f"TRUEUP_{name}": value for name, value in theirs.items()}

    for command in ("status", "history", "audit --json", "export A", "validate source", "drift fewer.yaml"):
        suite_named = ["--suite", "A"] if "drift" in command else []
        assert cli(*command.split(), *suite_named, env=env) == cli(*command.split(), *suite_named)
    assert cli("suspend", "default", "--reason", "Audit", "--json", env=env).json["kind"] == "source"
    assert "1 deleted" in cli("apply", "fewer.yaml", env=env | {"TRUEUP_APPLY_PRUNE": "1"}).out


def test_the_json_variable_yields_to_a_typed_format_and_to_a_files_name(cli, synced, tmp_path):
    env = {"TRUEUP_JSON": "1"}
    write_files(tmp_path, {"kept.yaml": "# Owned by billing\nname: A\n"})

    assert cli("plan", "source", "--format", "markdown", env=env).out.startswith("### ")
    assert cli("validate", "source", "--format", "text", env=env).out.startswith("valid")
    assert cli("export", "A", "-o", "kept.yaml", env=env).code == 0
    assert (tmp_path / "kept.yaml").read_text().startswith("# Owned by billing")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["audit", "--anchor", "abc"], "goes with `trueup audit verify`"),
        (["suspend", "default", "--suite", "A", "--reason", "Audit"], "either a SOURCE or --suite"),
        (["resume", "default", "--suite", "A"], "either a SOURCE or --suite"),
        (["suspend", "--reason", " "], "the reason must have"),
        (["schema"], "Choose from: suite, "),
    ],
)
def test_what_would_be_ignored_is_refused_in_one_line(cli, synced, arguments, words):
    ran = cli(*arguments)

    assert (ran.code, ran.out, ran.err.count("\n")) == (4, "", 1) and words in ran.err


def test_a_closed_pipe_ends_a_command_quietly(cli, synced):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "trueup", "audit", "--json"]
    with open(writing, "wb") as pipe:
        done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE)

    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize("command", [["release"], ["suspend", "--reason"], ["audit", "--name"]])
def test_an_argument_that_is_not_utf_8_is_refused_in_one_line(cli, repo, command):
    repo.commit({"suites/a.yaml": "name: a"})
    cli("sync", repo.url)

    ran = cli(*command, "caf\udce9")

    assert ran.code == 4 and "not UTF-8" in ran.err


@pytest.mark.parametrize("what", [[], ["--suite", "A"]])
def test_suspend_says_that_it_replaced_somebody_elses_suspension(cli, synced, what):
    def suspend(user, reason):
        return cli("suspend", *what, "--reason", reason, "--json", env={"LOGNAME": user})

    assert suspend("on-call", "An outage").err == suspend("on-call", "An incident").err == ""

    ran = suspend("analyst", "A backfill")

    assert (
        ran.err == "warning: on-call has already suspended it: An incident; yours replaces that suspension\n"
    )
    assert (ran.code, ran.json["actor"], ran.json["reason"]) == (0, "analyst", "A backfill")


@pytest.mark.parametrize("command", ["--help", "status"])
def test_a_command_starts_without_libraries_that_it_does_not_use(synced, tmp_path, command):
    arguments = [sys.executable, "-X", "importtime", "-m", "trueup", command]

    done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=True)

    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in loaded and not loaded & {"pydantic", "rich", "pygments"}
