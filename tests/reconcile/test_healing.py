"""Edits made in the workspace are found, kept in the history, and put back."""

import pytest
from msgspec import json

from tests.support.repos import check, suite
from tests.support.teams import counts_of
from trueup.services import suite_documents, suites
from trueup.services.suite_documents import Submitted

PATH = "suites/orders.yaml"
ORDERS = suite("Orders", check("a", fail_threshold=2, enabled=True), "b", description="Nightly")
EVERYTHING = (
    "SELECT s.id, s.name, s.description, c.id, c.name, c.kind, c.config, c.fail_threshold, c.enabled "
    "FROM suites s JOIN checks c ON c.suite_id = s.id ORDER BY c.name"
)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE checks SET fail_threshold = 99",
        "UPDATE checks SET fail_threshold = 'NaN'",
        "UPDATE checks SET config = '[]'",
        "UPDATE checks SET enabled = false WHERE name = 'a'",
        "UPDATE checks SET name = 'renamed' WHERE name = 'a'",
        "UPDATE checks SET name = 'b' WHERE name = 'a'",
        "UPDATE checks SET kind = 'volume'",
        "UPDATE suites SET name = 'Other', description = NULL",
        "DELETE FROM checks WHERE name = 'a'",
        "DELETE FROM checks",
        "DELETE FROM suites",
    ],
)
def test_an_edit_in_sql_is_put_back_with_every_id(gitops, statement):
    gitops.sync({PATH: ORDERS})
    before = gitops.sql(EVERYTHING)
    gitops.sql(statement)

    report = gitops.sync()

    assert gitops.sql(EVERYTHING) == before
    assert [entry.cause for entry in report.resources] == ["drift"]
    assert not gitops.sync(full=True).changed and gitops.sql("SELECT * FROM marks") == []


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
@pytest.mark.parametrize("table", ["suites", "checks"])
def test_a_truncated_table_is_filled_again(gitops, table):
    gitops.sync({PATH: ORDERS})
    before = gitops.sql(EVERYTHING)
    gitops.sql(f"TRUNCATE {table}")

    gitops.sync()

    assert gitops.sql(EVERYTHING) == before


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_values_of_the_wrong_type_are_put_back(gitops):
    gitops.sync({PATH: ORDERS})
    before = gitops.sql(EVERYTHING)
    gitops.sql("UPDATE checks SET config = 'not json', fail_threshold = 'high', name = 7 WHERE name = 'a'")

    gitops.sync()

    assert gitops.sql(EVERYTHING) == before


def test_the_overwritten_value_stays_in_the_history_and_both_steps_are_audited(gitops):
    gitops.sync({PATH: ORDERS})
    seen = len(gitops.events())
    gitops.sql("UPDATE checks SET fail_threshold = 99 WHERE name = 'a'")

    gitops.sync()

    history = (
        "SELECT version_no, fail_threshold, actor, cause FROM check_versions WHERE name = 'a' ORDER BY 1"
    )
    assert gitops.sql(history) == [
        (1, 2, "trueup", "commit"),
        (2, 99, "sql", "drift"),
        (3, 2, "trueup", "drift"),
    ]
    assert [
        (e["type"], e["data"]["actor"], e["data"]["cause"], e["data"]["fields"]) for e in gitops.events(seen)
    ] == [
        ("trueup.check.update", "sql", "drift", ["fail_threshold"]),
        ("trueup.check.update", "trueup", "drift", ["fail_threshold"]),
    ]


def test_what_the_file_does_not_own_is_versioned_and_left(gitops):
    gitops.sync({PATH: ORDERS})
    gitops.sql("UPDATE checks SET enabled = false, dimension = 'accuracy' WHERE name = 'b'")
    gitops.sql("INSERT INTO checks (id, suite_id, name) SELECT 'by-hand', id, 'c' FROM suites")

    report = gitops.sync()

    assert not report.changed and report.resources[0].unmanaged == ["c"]
    assert gitops.sql("SELECT enabled, dimension FROM checks WHERE name = 'b'") == [(False, "accuracy")]
    assert sorted(gitops.event_types()[-2:]) == ["check.create", "check.update"]


def test_a_full_pass_finds_an_edit_that_left_no_mark(gitops):
    gitops.sync({PATH: ORDERS})
    gitops.sql("UPDATE checks SET fail_threshold = 99")
    gitops.sql("DELETE FROM marks")

    assert not gitops.sync().changed
    assert gitops.sync(full=True).changed


def test_an_edit_to_an_unowned_suite_is_audited_and_stays(gitops):
    gitops.sync({PATH: ORDERS})
    suite_documents.import_suite(
        gitops.session, submitted=Submitted(data=suite("Mine", "m")), connection="default"
    )
    gitops.sql("UPDATE checks SET fail_threshold = 99 WHERE name = 'm'")

    assert not gitops.sync().changed
    assert gitops.checks("fail_threshold")["m"] == 99
    assert gitops.events()[-1]["data"]["actor"] == "sql"


def test_an_edit_by_a_person_warns_and_is_put_back(gitops):
    gitops.sync({PATH: ORDERS})
    ids = gitops.checks()

    plan = suite_documents.apply(
        gitops.session, submitted=Submitted(data=suite("Orders", "b")), suite="Orders", prune=True
    )

    assert PATH in plan.warnings[0].message and "trueup suspend --suite" in plan.warnings[0].message
    assert gitops.sync().changed and gitops.checks() == ids


def test_a_suspended_suite_keeps_its_edit_until_it_is_resumed(gitops):
    gitops.sync({PATH: ORDERS, "suites/b.yaml": suite("B", "other")})
    suites.suspend(gitops.session, suite="Orders", reason="incident")
    gitops.sql("UPDATE checks SET fail_threshold = 99")

    report = gitops.sync()
    assert gitops.checks("fail_threshold") == {"a": 99, "b": 99, "other": None}
    assert [entry.name for entry in report.pending] == ["Orders"]
    assert counts_of(gitops)["", "suite", "drifted"] == 1

    suites.resume(gitops.session, suite="Orders")
    gitops.sync()
    assert gitops.checks("fail_threshold") == {"a": 2, "b": None, "other": None}


def test_a_suspension_runs_out_by_itself(gitops):
    gitops.sync({PATH: ORDERS})
    suites.suspend(gitops.session, suite="Orders", reason="incident", seconds=3600)
    gitops.sql("UPDATE checks SET fail_threshold = 99")
    assert not gitops.sync().changed

    gitops.sql("UPDATE suspensions SET until = '2000-01-01T00:00:00.000000Z'")

    assert gitops.sync().changed


def test_a_suspended_suite_is_not_pruned(gitops):
    gitops.sync({PATH: ORDERS, "suites/b.yaml": suite("B")}, prune=True)
    suites.suspend(gitops.session, suite="Orders", reason="incident")

    assert [orphan.name for orphan in gitops.sync({PATH: None}, prune=True).orphans] == ["Orders"]


@pytest.mark.parametrize("pause", [{"mode": "observe"}, {"frozen": "a freeze window is open"}])
def test_a_paused_source_reports_drift_and_applies_it_afterwards(gitops, pause):
    gitops.sync({PATH: ORDERS})
    gitops.sql("UPDATE checks SET fail_threshold = 99")

    report = gitops.sync({"suites/b.yaml": suite("B")}, **pause)
    assert json.encode(report) == json.encode(gitops.sync(**pause))
    assert [(entry.name, entry.action) for entry in report.pending] == [("B", "create"), ("Orders", "update")]
    assert report.paused and gitops.checks("fail_threshold")["a"] == 99

    assert gitops.sync().summary.create == 1 and gitops.checks("fail_threshold")["a"] == 2
