"""Each event's team, token and author, and the filters by them."""

import csv
import io
import json

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from tests.support import contracts
from tests.support.api import ok
from tests.support.harness import on_sqlite
from tests.support.repos import many, suite
from trueup.planning.teams import TeamPaths
from trueup.services import audit, checks, results, sources, suite_documents, suites, tokens
from trueup.services.session import Caller, Session
from trueup.services.suite_documents import Submitted
from trueup.workspace import migrating
from trueup.workspace.audit import Filter
from trueup.workspace.audit_labels import COLUMNS, folded

TEAMS = (TeamPaths("payments", ("suites/pay/",)), TeamPaths("depot", ("suites/depot/", "contracts/")))


def told(gitops, field, after=0):
    return [(e["type"].removeprefix("trueup."), e["data"][field]) for e in gitops.events(after)]


def report(session, name, *, success):
    [it] = checks.list_checks(session, suite=name)
    result = {"success": success, "expectation_config": {"type": it.expectation_type, "kwargs": it.config}}
    results.report(session, suite=name, validation={"results": [result]})


def test_an_event_has_the_team_that_had_its_resource_before_the_change(gitops):
    def after(step):
        last = len(gitops.events())
        step()
        return told(gitops, "team", last)

    def sync(files=None, **policy):
        return after(lambda: gitops.sync(files, teams=TEAMS, **policy))

    session = gitops.session
    assert sync({"suites/pay/a.yaml": suite("A", "x")}) == [
        ("suite.create", "payments"),
        ("check.create", "payments"),
    ]
    sync(
        {"suites/pay/b.yaml": suite("B", "y"), "suites/depot/c.yaml": suite("C", "z")}
    )  # so that nothing is held
    assert {team for _, team in sync(many(4))} == {None}
    assert sync(contracts.files()) == [("contract.create", "depot")]
    moved = sync({"suites/pay/a.yaml": None, "suites/depot/a.yaml": suite("A", "x", description="moved")})
    assert moved == [("suite.move", "payments"), ("suite.update", "payments")]
    assert after(lambda: report(session, "A", success=False)) == [("suite.fail", "depot")]
    assert after(lambda: report(session, "A", success=True)) == [("suite.recover", "depot")]
    assert after(lambda: suites.suspend(session, suite="A", reason="r")) == [("suite.suspend", "depot")]
    assert after(lambda: suites.resume(session, suite="A")) == [("suite.resume", "depot")]
    gitops.sql("UPDATE checks SET fail_threshold = 9 WHERE name = 'x'")
    assert sync() == [("check.update", "depot")] * 2
    assert sync({"suites/depot/a.yaml": None}, prune=True, keep_pruned_days=0) == [("suite.delete", "depot")]
    released = after(lambda: sources.release(session, name="default"))
    assert set(released) == {
        *(("suite.release", team) for team in (None, "depot", "payments")),
        ("contract.release", "depot"),
        ("source.release", None),
    }
    assert set(sync()) == {
        *(("suite.adopt", team) for team in (None, "depot", "payments")),
        ("contract.adopt", "depot"),
    }
    assert audit.verify(session).ok


@on_sqlite
def test_a_team_that_is_given_wins_and_is_filtered_by(gitops):
    gitops.sync({"suites/pay/a.yaml": suite("A")}, teams=TEAMS)
    with gitops.workspace.writing() as db:
        writer = gitops.session.writer(db)
        writer.event("hold.create", team="depot")
        writer.event("hold.lapse", gitops.suite_ids()["A"], team="")
        writer.event("destination.create", gitops.suite_ids()["A"], destination="live")
        writer.finish()

    assert [team for _, team in told(gitops, "team")] == ["payments", "depot", None, "payments"]
    assert [event["seq"] for event in audit.events(gitops.session, only=Filter(team="depot"))] == [2]
    assert audit.verify(gitops.session).ok


@on_sqlite
def test_teams_cost_no_query_for_each_event(gitops):
    asked = []
    sa.event.listen(gitops.workspace.engine, "before_cursor_execute", lambda *call: asked.append(call[2]))

    def lookups():
        return sum(each.startswith("SELECT resources.id, resources.team") for each in asked)

    gitops.sync(many(60, folder="suites/pay"), teams=TEAMS)
    assert lookups() == 0
    sources.release(gitops.session, name="default")
    assert lookups() == 1
    assert {team for type_, team in told(gitops, "team") if type_ != "source.release"} == {"payments"}


@on_sqlite
def test_what_a_caller_does_carries_its_token_and_an_edit_in_sql_does_not(gitops):
    gitops.sync({"suites/a.yaml": suite("A", "x")})
    identity = "https://login.example.com " + "é" * 3000
    session = Session(gitops.workspace, Caller("ada", "admin", credential=identity))
    gitops.sql("UPDATE checks SET warn_threshold = 1")

    checks.update_check(session, suite="A", check_id=gitops.checks()["x"], fields={"fail_threshold": 5})
    suite_documents.import_suite(session, submitted=Submitted(data=suite("Own")), connection="default")
    report(session, "A", success=False)
    sources.suspend(session, name=None, reason="r")
    tokens.create(session, user="bot", role="viewer")

    events = gitops.events()
    assert [event["data"]["token"] for event in events[:3]] == [None] * 3
    assert len(events) > 6 and audit.events(session, only=Filter(token=identity)) == events[3:]
    gitops.sql("UPDATE audit_events SET data = replace(data, 'login', 'other')")
    assert audit.verify(session).problem == "event 4 was altered"


@pytest.fixture
def authored(gitops):
    gitops.sync({"suites/first.yaml": suite("first")}, teams=TEAMS)
    for folder, author in (("pay", "Ann"), ("pay", "Joanna"), ("depot", "Zoë")):
        gitops.commit({f"suites/{folder}/{author}.yaml": suite(author, "x")}, author=author)
    gitops.sync(teams=TEAMS)
    return gitops


def names(gitops, **only):
    return {event["data"]["name"] for event in audit.events(gitops.session, only=Filter(**only))}


def test_an_author_is_found_by_name_or_address_and_failing_that_by_a_part(authored):
    expected = {
        **{text: {"Ann"} for text in ("ann", "Ann@example.com", "Ann <Ann@example.com>")},
        "an": {"Ann", "Joanna"},
        "ZOE": {"Zoë"},
        "%": set(),
    }
    assert {text: names(authored, author=text) for text in expected} == expected
    assert names(authored, author="example.com", team="depot") == {"Zoë"}


def test_an_author_of_any_length_is_stored_and_found(gitops):
    author = "".join(chr(0x4E00 + number * 7919 % 20000) for number in range(2000))
    gitops.sync({"suites/a.yaml": suite("A")})
    gitops.commit({"suites/b.yaml": suite("B")}, author=author)
    gitops.sync()

    assert names(gitops, author=gitops.events()[-1]["data"]["author"]) == {"B"}
    assert audit.verify(gitops.session).ok


@on_sqlite
def test_the_api_and_the_command_line_filter_alike(api, authored, cli):
    ok(api.admin.post("/api/v1/sources/default/suspend", json={"reason": "r"}))
    [token] = tokens.list_tokens(authored.session)
    for field, flag, value, count in (
        ("team", "--team", "payments", 4),
        ("token", "--token-id", token.id, 1),
        ("author", "--author", "zoë", 2),
    ):
        events = ok(api.admin.get("/api/v1/audit", params={field: value}))
        assert len(events) == count and all(value in it["data"][field].lower() for it in events)
        for place in (("--db", authored.database_url), ("--url", api.url)):
            ran = cli("audit", "--json", flag, value, *place, env={"TRUEUP_TOKEN": api.admin.token})
            assert list(map(json.loads, ran.out.splitlines())) == events
    rows = list(
        csv.DictReader(io.StringIO(cli("audit", "--format", "csv", "--db", authored.database_url).out))
    )
    assert {row["team"] for row in rows} == {"", "payments", "depot"} and token.id in rows[-1]["token"]
    assert f"token {token.id}" in cli("audit", "--db", authored.database_url).out


@pytest.mark.parametrize("column", ["team", "author"])
def test_a_label_that_is_taken_from_the_index_is_found(authored, column):
    authored.sql(f"UPDATE audit_runs SET {column} = NULL WHERE folded_name = 'zoe'")

    assert "the index that filters read" in audit.verify(authored.session).problem


@on_sqlite
@pytest.mark.parametrize("label", ["team", "token", "author"])
def test_a_filter_reads_its_own_index(authored, label):
    plans = []

    def explain(_db, cursor, statement, parameters, *_):
        if "audit_runs" in statement:
            plans.extend(row[-1] for row in cursor.execute(f"EXPLAIN QUERY PLAN {statement}", parameters))

    sa.event.listen(authored.workspace.engine, "before_cursor_execute", explain)
    names(authored, **{label: "ann"})

    assert any(f"audit_runs_by_{label} ({label}=?" in step for step in plans)
    assert not any(step.startswith("SCAN audit_runs") for step in plans)


def test_events_from_before_the_labels_keep_their_hashes_and_are_found(gitops):
    gitops.sync({"suites/a.yaml": suite("A")})
    gitops.commit({"suites/b.yaml": suite("Café", "x")}, author="Ann")
    gitops.sync()
    before, index = gitops.events(), gitops.sql("SELECT * FROM audit_runs ORDER BY last_seq")
    for column in COLUMNS:
        gitops.sql(f"DROP INDEX IF EXISTS audit_runs_by_{column}")
        gitops.sql(f"ALTER TABLE audit_runs DROP COLUMN {column}")
    gitops.sql("UPDATE trueup_version SET version_num = '0011'")

    with gitops.workspace.changing_schema() as db:
        config = Config(attributes={"connection": db})
        config.set_main_option("script_location", str(migrating._FOLDER))
        command.upgrade(config, "0012")

    assert gitops.events() == before and gitops.sql("SELECT * FROM audit_runs ORDER BY last_seq") == index
    assert names(gitops, author="ann") == {"Café"} and audit.verify(gitops.session).ok


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Cafe\u0301 CAFÉ", "cafe cafe"),
        ("Straße Łódź İ", "strasse lodz i"),
        ("ΆΡΗΣ", "\u03b1\u03c1\u03b7\u03c3"),
    ],
)
def test_names_are_stored_without_case_and_accents(text, expected):
    assert folded(text) == expected
