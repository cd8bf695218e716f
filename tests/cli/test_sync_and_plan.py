"""`sync`, `plan`, and the commands that tell what they did."""

import json
from pathlib import Path

import pytest

from tests.support import contracts
from tests.support.postgres import free_port
from tests.support.repos import check, suite, write_files

EXAMPLE = Path(__file__).parents[2] / "examples" / "repository"
FILES = {"suites/a.yaml": suite("Orders", "id is set"), "suites/b.yaml": suite("Users", "name is set")}


def test_the_example_repository_syncs_into_both_envs_and_then_shows_no_drift(cli):
    assert cli("validate", EXAMPLE, "--json").json | {"document_count": 0, "check_count": 0} == {
        "valid": True,
        "document_count": 0,
        "check_count": 0,
        "problems": [],
        "warnings": [],
    }
    for env in ("dev", "prod"):
        arguments = (EXAMPLE, "--env", env, "--state-dir", env)
        assert [cli(command, *arguments).code for command in ("plan", "sync", "plan")] == [2, 0, 0]


def test_a_plan_reads_from_top_to_bottom(cli, repo):
    repo.commit(FILES | {"suites/c.yaml": suite("Old")})
    cli("sync", repo.url)
    changed = suite("Orders", check("id is set", fail_threshold=1), "new")
    revision = repo.commit({"suites/a.yaml": changed, "suites/b.yaml": "name: [", "suites/c.yaml": None})

    ran = cli("plan", repo.url)

    assert ran.code == 3
    assert ran.out == (
        f"Source default at {revision[:10]}\n\n"
        "  ~ suite Orders  suites/a.yaml\n"
        "      ~ id is set (fail_threshold)\n"
        "      + new\n\n"
        "Missing, and kept, since it may have moved into a refused file:\n"
        "  ? suite Old  suites/c.yaml\n\n"
        "suites/b.yaml:2: error: not valid YAML: did not find expected node content [document_unreadable]\n\n"
        "Plan: 0 to create, 1 to update, 0 to delete, 0 unchanged; 1 problem.\n"
    )


def test_a_hold_is_approved_by_its_id(cli, repo):
    repo.commit(FILES)
    cli("sync", repo.url)
    repo.commit(dict.fromkeys(FILES) | {"suites/c.yaml": suite("New")})

    planned = cli("plan", repo.url, "--prune").out
    held = cli("sync", repo.url, "--prune", "--json")
    hold_id = held.json["held"][0]["id"]
    assert f"once a pass has held it: trueup approve {hold_id}" in planned
    assert held.code == 3 and f"trueup approve {hold_id}" in cli("status").out
    assert cli("approve", "0" * 16).code == 4

    assert cli("approve", hold_id).code == cli("sync", repo.url, "--prune").code == 0
    assert [entry["name"] for entry in cli("suites", "--json").json] == ["New"]
    assert [past["summary"]["delete"] for past in cli("history", "--json").json] == [2, 0, 0]


def test_users_text_stays_text_in_a_terminal_and_in_markdown(cli, repo):
    repo.commit({"suites/a.yaml": suite("\x1b[2J`@team` <b>", "x\n# heading")})

    markdown = cli("plan", repo.url, "--format", "markdown").out

    assert "`` \\x1b[2J`@team` <b> ``" in markdown and "`x\\n# heading`" in markdown
    assert "\\x1b[2J" in cli("sync", repo.url).out and "\\x1b[2J" in cli("suites").out


def test_every_option_has_a_variable(cli, repo, tmp_path):
    repo.commit({f"deep/{name}": content for name, content in FILES.items()})
    env = {
        "TRUEUP_PATH": "deep",
        "TRUEUP_NAME": "mine",
        "TRUEUP_JSON": "1",
        "TRUEUP_DB": f"sqlite:///{tmp_path}/x.db",
    }

    assert cli("sync", repo.url, env=env).json["source"] == "mine"
    assert [entry["path"] for entry in cli("suites", env=env).json] == list(FILES)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["sync"], "give a SOURCE"),
        (["synk"], "did you mean `sync`"),
        (["sync", "nowhere"], "nowhere"),
        (["sync", "{url}", "--ref", "nope"], "nope"),
        (["sync", "{url}", "--path", "nope"], "nope"),
        (["sync", "{url}", "--name", "../up"], "--name"),
        (["sync", "{url}", "--kinds", "suits"], "suits"),
        (["sync", "{url}", "--db", "mysql://u:hunter2@db/x"], "postgresql://"),
        (["sync", "{url}", "--db", "postgresql://u:hunter2@127.0.0.1:{port}/x"], "refused"),
        (["sync", "http://u:hunter2@127.0.0.1:{port}/x.git"], "127.0.0.1"),
        (["status", "--db", "sqlite:///repo/suites/a.yaml"], "not a database"),
    ],
)
def test_what_cannot_run_is_one_line_and_exit_4(cli, repo, arguments, words):
    repo.commit(FILES)

    ran = cli(*(argument.format(url=repo.url, port=free_port()) for argument in arguments))

    assert (ran.code, ran.out, ran.err.count("\n")) == (4, "", 1)
    assert words in ran.err and "hunter2" not in ran.err


def test_a_folder_that_holds_the_state_folder_syncs_and_keeps_it_out_of_git(cli, repo, monkeypatch):
    repo.commit(FILES)
    monkeypatch.chdir(repo.path)

    assert cli("sync", ".").code == cli("plan", ".").code == 0
    assert repo.git("status", "--short") == ""


def test_audit_shows_as_many_of_the_last_events_as_were_asked_for(cli, tmp_path):
    write_files(tmp_path, {"suites/a.yaml": suite("Wide", *(check(f"c{n}") for n in range(1200)))})
    cli("sync", ".")
    last = json.loads(cli("audit", "--json").out.splitlines()[-1])["seq"]
    shown = [int(line.split()[0]) for line in cli("audit", "--limit", 1100).out.splitlines()[1:]]
    assert shown == list(range(last - 1099, last + 1))


def test_audit_prints_one_event_a_line_from_a_cursor(cli, tmp_path):
    write_files(tmp_path / "source", FILES)
    cli("sync", "source")

    events = [json.loads(line) for line in cli("audit", "--json", "--after", 2).out.splitlines()]

    assert [(event["seq"], event["type"]) for event in events] == [
        (3, "trueup.suite.create"),
        (4, "trueup.check.create"),
    ]
    assert "Users / name is set" in cli("audit").out
    assert [cli("audit", "verify", "--anchor", anchor).code for anchor in (events[0]["hash"], "f" * 64)] == [
        0,
        2,
    ]


def test_during_a_rollback_a_plan_of_a_ref_is_of_that_ref(cli, repo):
    repo.commit({"suites/a.yaml": "name: a"})
    good = cli("sync", repo.url, "--json").json["revision"]
    repo.commit({"suites/b.yaml": "name: b"})
    cli("rollback", good)

    assert not cli("plan", repo.url, "--json").json["changed"]
    plan = cli("plan", repo.url, "--ref", "HEAD", "--json").json
    assert plan["summary"]["create"] == 1 and "rolled the source back" in plan["paused"]


def test_history_counts_a_held_deletion_once(cli, tmp_path):
    write_files(tmp_path, {f"q/suites/s{n}.yaml": suite(f"S{n}", "x") for n in range(7)})
    cli("sync", "q")
    write_files(tmp_path, {f"q/suites/s{n}.yaml": None for n in range(6)})
    cli("sync", "q", "--prune")

    told = cli("history").out

    assert "6 held" in told and "orphaned" not in told


def test_what_is_moved_and_broken_at_once_is_not_called_undeclared(cli, tmp_path):
    write_files(tmp_path / "source", contracts.files())
    cli("sync", "source")
    write_files(tmp_path / "source", {contracts.PATH: None, "contracts/shop/orders.yaml": "kind: [unclosed"})

    for command in ("plan source", "plan source --format markdown", "sync source", "status"):
        printed = cli(*command.split()).out
        assert "may have moved into a refused file" in printed and "No longer" not in printed, command
    assert "orphaned" not in cli("history").out
    assert cli("status", "--json").json[0]["orphans"][0]["refused_in"] == "contracts/shop/orders.yaml"

    write_files(tmp_path / "source", {"contracts/shop/orders.yaml": None})
    assert "No longer declared" in cli("sync", "source").out


def test_a_revert_that_only_needs_approval_is_held_and_not_refused(cli, tmp_path):
    for status in ("STABLE", "DEPRECATED", "STABLE"):
        write_files(tmp_path / "source", contracts.files(status=status))
        synced = cli("sync", "source", "--json")
    assert synced.code == 3 and synced.json["waivable"] == synced.json["problems"] != []

    for command in ("plan source", "plan source --format markdown", "sync source", "status"):
        printed = cli(*command.split()).out
        assert "cannot go back from DEPRECATED" in printed.partition("What approving would waive")[2]
        assert not any(word in printed for word in ("error", "Refused", "problem")), command
    assert "1 held" in (told := cli("history").out) and "refused" not in told
