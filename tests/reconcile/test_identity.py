"""Which stored suite a file is about, and who owns it."""

import pytest

from tests.support.harness import codes
from tests.support.repos import suite
from trueup.errors import CannotRun
from trueup.services import sources, suite_documents
from trueup.services.suite_documents import Submitted

A, B = "suites/a.yaml", "suites/b.yaml"
WAREHOUSES = [{"name": "warehouse", "env": env, "type": "postgres"} for env in ("dev", "prod")]
BOUND = {"connections": WAREHOUSES, "suites": [{"path": A, "connection": "warehouse"}]}


def imported(gitops, document):
    return suite_documents.import_suite(
        gitops.session, submitted=Submitted(data=document), connection="default"
    ).id


def test_moving_a_file_changes_only_the_recorded_path(gitops):
    gitops.sync({A: suite("A", "x")}, prune=True)
    ids = gitops.suite_ids(), gitops.checks()

    report = gitops.sync({A: None, "team/suites/moved.yaml": suite("A", "x")}, prune=True)

    assert not report.changed and [each.action for each in report.ownership] == ["move"]
    assert (gitops.suite_ids(), gitops.checks()) == ids
    assert gitops.sql("SELECT path FROM resources") == [("team/suites/moved.yaml",)]


def test_files_that_swap_their_suites_swap_no_ids(gitops):
    gitops.sync({A: suite("A", "x"), B: suite("B", "y")})

    report = gitops.sync({A: suite("B", "y"), B: suite("A", "x")}, prune=True)

    assert not (report.changed or report.problems)


def test_a_suite_that_is_renamed_in_place_keeps_its_id(gitops):
    gitops.sync({A: suite("Old", "x")})
    suite_id = gitops.suite_ids()["Old"]

    assert gitops.sync({A: suite("New", "x")}, prune=True).resources[0].fields == ("name",)
    assert gitops.suite_ids() == {"New": suite_id}


def test_a_new_binding_moves_the_suite_with_its_id(gitops):
    gitops.sync({A: suite("A", "x"), B: suite("B")})
    ids = gitops.suite_ids()

    assert gitops.sync({"trueup.yaml": BOUND}).resources[0].fields == ("connection",)
    assert gitops.suite_ids() == ids and not gitops.sync(full=True).changed


def test_the_manifest_renames_suites_and_checks_with_their_ids(gitops):
    gitops.sync({A: suite("Old", "first"), B: suite("B")})
    suite_id, check_id = gitops.suite_ids()["Old"], gitops.checks()["first"]
    renames = [
        {"from": "Old", "to": "New"},
        {"suite": "New", "from": "first", "to": "second"},
        {"suite": "New", "from": "second", "to": "third"},
    ]

    gitops.sync(
        {"trueup.yaml": {"renames": renames}, A: None, "suites/n.yaml": suite("New", "third")}, prune=True
    )

    assert (gitops.suite_ids()["New"], gitops.checks()) == (suite_id, {"third": check_id})


def test_a_rename_does_nothing_while_the_old_name_is_declared(gitops):
    gitops.sync({A: suite("A", "old")})
    check_id = gitops.checks()["old"]

    gitops.sync(
        {
            "trueup.yaml": {"renames": [{"suite": "A", "from": "old", "to": "new"}]},
            A: suite("A", "old", "new"),
        }
    )

    assert gitops.checks()["old"] == check_id != gitops.checks()["new"]


def test_the_file_that_holds_an_identity_keeps_it_until_it_lets_go(gitops):
    gitops.sync({B: suite("Same", "x")})
    ids = gitops.suite_ids()

    report = gitops.sync({A: suite("Same", "y")})
    assert [(problem.path, problem.code) for problem in report.problems] == [(A, "duplicate_resource")]
    assert gitops.sync(full=True).problems == report.problems

    assert not gitops.sync({B: None}).problems
    assert gitops.suite_ids() == ids and "y" in gitops.checks()


def test_two_new_files_with_one_identity_are_both_refused(gitops):
    assert codes(gitops.sync({A: suite("Same"), B: suite("Same")}).problems) == ["duplicate_resource"] * 2
    assert gitops.suite_ids() == {}


def test_an_unowned_suite_is_adopted(gitops):
    suite_id = imported(gitops, suite("A", "x"))

    report = gitops.sync({A: suite("A", "x")})

    assert not report.changed and gitops.suite_ids() == {"A": suite_id}
    assert gitops.event_types()[-1] == "suite.adopt"


def test_a_document_that_matches_several_unowned_suites_is_refused_until_one_is_left(gitops):
    keep, drop = imported(gitops, suite("A")), imported(gitops, suite("A"))
    assert codes(gitops.sync({A: suite("A")}).problems) == ["ambiguous_adoption"]

    suite_documents.apply(gitops.session, submitted=Submitted(data=suite("Other")), suite=drop)

    assert [each.id for each in gitops.sync().ownership] == [keep]


@pytest.mark.parametrize("prune", [False, True])
def test_a_suite_moves_between_sources_only_when_its_owner_lets_go(gitops, prune):
    other = gitops.other_source("other")
    gitops.sync({A: suite("A", "x"), B: suite("B")}, prune=prune)
    ids = gitops.suite_ids(), gitops.checks()

    assert codes(other.sync({A: suite("A", "y")}, prune=True).problems) == ["owned_by_other_source"]
    assert (gitops.suite_ids(), gitops.checks()) == ids

    other.sync({A: suite("A", "x")}, prune=True)
    gitops.sync({A: None}, prune=prune)
    assert not other.sync(prune=True).problems
    assert (gitops.suite_ids(), gitops.checks()) == ids
    assert not gitops.sync(prune=prune).orphans


def test_a_source_prunes_only_its_own(gitops):
    other = gitops.other_source("other")
    imported(gitops, suite("Unowned"))
    gitops.sync({A: suite("A")})

    other.sync({A: suite("A"), B: suite("B")}, prune=True)
    other.sync({A: None}, prune=True)

    assert gitops.suite_ids().keys() == {"Unowned", "A", "B"}


def test_a_released_source_leaves_its_suites_to_be_adopted(gitops):
    gitops.sync({A: suite("A")})

    assert sources.release(gitops.session, name="default") == 1
    assert [each.action for each in gitops.other_source("other").sync({A: suite("A")}).ownership] == ["adopt"]


def test_one_repository_feeds_two_envs_under_two_names(gitops):
    gitops.sync({"trueup.yaml": BOUND, A: suite("A")})
    with pytest.raises(CannotRun, match="pick another --name"):
        gitops.sync(env="prod")

    prod = gitops.other_source("prod")
    prod.address = gitops.address
    prod.sync(env="prod")

    assert gitops.sql(
        "SELECT c.env FROM suites s JOIN connections c ON c.id = s.connection_id ORDER BY 1"
    ) == [("dev",), ("prod",)]
    assert [source.error for source in sources.status(gitops.session)] == [None, None]


def test_a_source_writes_only_inside_its_scope(gitops):
    report = gitops.sync({"trueup.yaml": BOUND, A: suite("A"), B: suite("B")}, connections=("warehouse",))

    assert [(problem.path, problem.code) for problem in report.problems] == [(B, "out_of_scope")]
    assert list(gitops.suite_ids()) == ["A"]
