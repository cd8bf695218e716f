"""What a pass does to the checks of one suite."""

import pytest

from tests.support.harness import codes
from tests.support.repos import check, suite
from trueup.services import suite_documents, suites
from trueup.services.suite_documents import Submitted

PATH = "suites/orders.yaml"


def steps(report):
    return [(step.name, step.action, *step.fields) for entry in report.resources for step in entry.checks]


def versions(gitops):
    return gitops.sql("SELECT count(*) FROM check_versions")[0][0]


def in_set(name, values):
    return check(
        name,
        expectation_type="expect_column_values_to_be_in_set",
        config={"column": "c", "value_set": values},
    )


def test_creates_updates_and_leaves_alone_by_name(gitops):
    gitops.sync({PATH: suite("Orders", "same", "differs", "extra")})
    ids = gitops.checks()

    report = gitops.sync({PATH: suite("Orders", "new", check("differs", "other", fail_threshold=2), "same")})

    assert steps(report) == [("new", "create"), ("differs", "update", "config", "fail_threshold")]
    assert report.resources[0].unmanaged == ["extra"]
    assert ids.items() <= gitops.checks().items()


def test_an_unmanaged_check_is_listed_on_every_pass_and_is_no_drift(gitops):
    gitops.sync({PATH: suite("Orders", "a", "extra")})
    gitops.sync({PATH: suite("Orders", "a")})

    for report in (gitops.sync(), gitops.plan(), gitops.sync(full=True)):
        assert not report.changed
        assert [(entry.action, entry.unmanaged) for entry in report.resources] == [("unchanged", ["extra"])]


def test_prune_deletes_the_checks_that_the_file_omits(gitops):
    gitops.sync({PATH: suite("Orders", "a", "b"), "suites/other.yaml": suite("Other", "c")})

    report = gitops.sync({PATH: "name: Orders\nchecks: []\n"}, prune=True)

    assert steps(report) == [("a", "delete"), ("b", "delete")]
    assert list(gitops.checks()) == ["c"]


def test_a_check_that_git_switched_off_is_on_again_when_git_takes_that_back(gitops):
    on = {PATH: suite("Orders", "a b", "c")}
    gitops.sync(on)
    gitops.sync({PATH: suite("Orders", check("a b", enabled=False), "c")})
    assert gitops.checks("enabled") == {"a b": False, "c": True}

    reverted = gitops.sync(on)
    assert steps(reverted) == [("a b", "update", "enabled")] and not reverted.warnings
    assert all(gitops.checks("enabled").values())

    gitops.sql("UPDATE checks SET enabled = false")
    assert not gitops.sync().changed


@pytest.mark.parametrize("pause", ["suspension", "atomic", "manual"])
def test_a_switch_that_is_taken_back_during_a_pause_is_not_forgotten(gitops, pause):
    gitops.sync({PATH: suite("Orders", check("a", enabled=False))})
    on = {PATH: suite("Orders", "a")}

    if pause == "suspension":
        suites.suspend(gitops.session, suite="Orders", reason="incident")
        gitops.sync(on)
        suites.resume(gitops.session, suite="Orders")
    elif pause == "atomic":
        gitops.sync(on | {"suites/broken.yaml": "checks: ["}, atomic=True)
    else:
        gitops.sync(on, mode="manual")

    assert gitops.checks("enabled") == {"a": False}
    assert steps(gitops.sync()) == [("a", "update", "enabled")]


def test_a_check_that_was_switched_off_in_the_workspace_stays_off_until_a_file_states_it(gitops):
    gitops.sync({PATH: suite("Orders", "a")})
    gitops.sql("UPDATE checks SET enabled = false")

    silent = gitops.sync()
    assert not silent.changed and not gitops.checks("enabled")["a"]
    assert [(w.code, w.path, w.line) for w in silent.warnings] == [("check_disabled", PATH, 4)]
    assert "suite `Orders`" in silent.warnings[0].message

    stated = gitops.sync({PATH: suite("Orders", check("a", enabled=True))})
    assert steps(stated) == [("a", "update", "enabled")] and not stated.warnings


def test_a_threshold_that_is_left_out_is_cleared(gitops):
    gitops.sync({PATH: suite("Orders", check("a", warn_threshold=5, fail_threshold=7.5))})

    report = gitops.sync({PATH: suite("Orders", check("a", fail_threshold="7.50"))})

    assert steps(report) == [("a", "update", "warn_threshold")]
    assert gitops.checks("warn_threshold") == {"a": None}


def test_a_null_dimension_unclassifies_only_a_new_check(gitops):
    gitops.sync({PATH: suite("Orders", check("null", dimension=None), "derived")})
    assert gitops.checks("dimension") == {"null": None, "derived": "completeness"}

    assert not gitops.sync({PATH: suite("Orders", "null", check("derived", dimension=None))}).changed


def test_a_description_that_is_left_out_stays_and_an_empty_one_overwrites(gitops):
    gitops.sync({PATH: suite("Orders", description="Nightly")})

    assert not gitops.sync({PATH: suite("Orders")}).changed
    assert gitops.sync({PATH: suite("Orders", description="")}).resources[0].fields == ("description",)


def test_checks_keep_their_order_and_reordering_the_file_is_no_drift(gitops):
    gitops.sync({PATH: suite("Orders", "z", "a", "m")})

    assert steps(gitops.sync({PATH: suite("Orders", "new", "m", "a", "z")})) == [("new", "create")]
    assert gitops.sql("SELECT name FROM checks ORDER BY position") == [("z",), ("a",), ("m",), ("new",)]


@pytest.mark.parametrize(
    ("values", "changed"), [([1.0, 2], False), ([True, 2], True), ([2, 1], True), (["1", 2], True)]
)
def test_config_is_compared_as_json(gitops, values, changed):
    gitops.sync({PATH: suite("Orders", in_set("a", [1, 2]))})

    assert gitops.sync({PATH: suite("Orders", in_set("a", values))}).changed is changed


def test_what_was_just_applied_is_never_drift(gitops):
    text = """
version: 1
name: "Ordrer: 注文 \\t 'x' \\\\"
description: ""
checks:
  - name: every default, spelt out
    kind: expectation
    engine: gx
    enabled: true
    dimension: validity
    source_connection: null
    warn_threshold: null
    fail_threshold: 0.1
    critical_threshold: 1e23
    expectation_type: expect_column_values_to_be_in_set
    config:
      column: c
      value_set: [2026-02-20, NO, 010, 1e23, -0.0, 123456789012345678901234567890, "\\\\N", "a\\nb", 🚲]
"""
    gitops.sync({PATH: text})
    events = gitops.events()

    assert not gitops.sync(full=True).changed
    assert (gitops.events(), versions(gitops)) == (events, 1)
    [config] = gitops.checks("config").values()
    assert config["value_set"] == [
        "2026-02-20",
        "NO",
        "010",
        1e23,
        0,
        123456789012345678901234567890,
        "\\N",
        "a\nb",
        "🚲",
    ]


def test_one_bad_check_refuses_the_whole_file_and_no_other(gitops):
    gitops.sync({PATH: suite("Orders", "old")})
    bad = check("bad", warn_threshold=2, fail_threshold=1)

    report = gitops.sync({PATH: suite("Orders", "good", bad), "suites/b.yaml": suite("B", "b")}, prune=True)

    assert [(p.path, p.location, p.check_name, p.code) for p in report.problems] == [
        (PATH, "checks[1]", "bad", "check_config_invalid")
    ]
    assert gitops.checks().keys() == {"old", "b"}


def test_a_refusal_is_reported_on_every_pass_and_audited_once(gitops):
    first = gitops.sync({PATH: "name: Orders\nchecks: [\n"})

    assert gitops.sync().problems == gitops.sync({"suites/b.yaml": suite("B")}).problems == first.problems
    assert gitops.event_types().count("document.refuse") == 1
    assert not gitops.sync({PATH: suite("Orders")}).problems


def test_a_name_may_not_repeat_in_the_file(gitops):
    [problem] = gitops.sync({PATH: suite("Orders", "a", "a")}).problems

    assert (problem.code, problem.location) == ("suite_import_invalid", "checks[1]")


def test_the_kind_of_a_check_cannot_change(gitops):
    gitops.sync({PATH: suite("Orders", "a")})
    drift = {"name": "a", "kind": "schema_drift", "expectation_type": "monitor:schema_drift"}

    [problem] = gitops.sync({PATH: suite("Orders", drift)}).problems

    assert (problem.code, problem.line) == ("suite_import_invalid", 4)


def test_a_check_of_a_retired_type_may_stay_in_an_apply_but_not_in_a_source(gitops):
    gitops.sync({PATH: suite("Orders", "a")})
    gitops.sql("UPDATE checks SET expectation_type = 'expect_column_max_to_be_between'")
    document = suite("Orders", check("a", expectation_type="expect_column_max_to_be_between"), "b")

    assert suite_documents.apply(gitops.session, submitted=Submitted(data=document), suite="Orders").changed
    assert codes(gitops.sync({PATH: document}).problems) == ["check_config_invalid"]


def test_a_row_count_is_refused_on_a_sampled_target(gitops):
    manifest = {
        "connections": [{"name": "lake", "env": "dev", "type": "s3"}],
        "suites": [
            {
                "path": "**",
                "connection": "lake",
                "target": {"path": "a.csv", "sampling": {"strategy": "head", "rows": 9}},
            }
        ],
    }
    gitops.sync({"trueup.yaml": manifest, PATH: suite("Orders")})
    rows = {
        "name": "rows",
        "expectation_type": "expect_table_row_count_to_be_between",
        "config": {"min_value": 1},
    }

    assert codes(gitops.sync({PATH: suite("Renamed", rows)}).problems) == ["check_config_invalid"]
    assert list(gitops.suite_ids()) == ["Orders"]


def test_an_atomic_source_applies_nothing_while_a_document_is_refused(gitops):
    report = gitops.sync({PATH: suite("Orders"), "suites/b.yaml": "name: ["}, atomic=True)
    assert (report.changed, [entry.name for entry in report.pending], gitops.suite_ids()) == (
        False,
        ["Orders"],
        {},
    )

    assert gitops.sync({"suites/b.yaml": suite("B")}, atomic=True).summary.create == 2


def test_a_plan_is_the_same_pass_and_changes_nothing(gitops):
    gitops.sync({PATH: suite("Orders", "a")})
    gitops.sql("UPDATE checks SET fail_threshold = 3")
    events = gitops.events()

    planned = gitops.plan({"suites/b.yaml": suite("B", "b")})

    assert gitops.events() == events and gitops.checks("fail_threshold") == {"a": 3}
    assert steps(planned) == steps(gitops.sync()) == [("b", "create"), ("a", "update", "fail_threshold")]


def test_no_config_value_reaches_a_report_or_an_event(gitops):
    secret = "s3cr3t-value"
    gitops.sync({PATH: suite("Orders", in_set("a", [secret]))})
    gitops.sql("UPDATE checks SET config = :config", config=f'{{"column": "{secret}"}}')
    broken = {
        "suites/b.yaml": suite("B", in_set("b", secret)),
        "suites/c.yaml": f"name: [{secret}\nchecks: 1",
    }

    report = gitops.sync(broken)

    assert len(report.problems) == 2 and report.changed
    assert secret not in f"{report} {gitops.events()} {gitops.sql('SELECT * FROM passes')}"
