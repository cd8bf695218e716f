"""A rollback takes effect, and a revert undoes a prune."""

import pytest

from tests.support import contracts, odcs
from tests.support.harness import on_sqlite
from tests.support.repos import check, suite
from trueup.services import rollbacks, sources

A, OLD, NEW = "suites/a.yaml", "suites/old.yaml", "suites/new.yaml"
OTHERS = {f"suites/{name}.yaml": suite(name, name) for name in "pq"}


def revert(gitops, commits=1):
    gitops.repo.git("revert", "--no-edit", f"HEAD~{commits}..HEAD")
    return gitops.sync(prune=True)


def test_a_rollback_ends_the_suspension_and_names_who_asked(gitops):
    good = gitops.sync({A: suite("A", check("x", fail_threshold=1))}).revision
    gitops.sync({A: suite("A", check("x", fail_threshold=99))})
    sources.suspend(gitops.session, name=None, reason="A bad commit")

    rollbacks.rollback(gitops.session, name=None, revision=good)
    report = gitops.sync()

    assert gitops.checks("fail_threshold") == {"x": 1} and report.resources[0].cause == "rollback"
    data = gitops.events()[-1]["data"]
    assert (data["cause"], data["revision"], data["author"], data["requested_by"]) == (
        "rollback",
        good,
        None,
        "tester",
    )
    assert sources.history(gitops.session)[0].rolled_back_by == "tester"


def test_in_manual_mode_a_rollback_approves_its_plan_once_and_not_its_held_deletions(gitops):
    policy = {"mode": "manual", "prune": True}
    good = gitops.sync({A: suite("A", check("x", fail_threshold=1))}).revision
    more = {f"suites/{n}.yaml": suite(str(n)) for n in range(6)}
    gitops.sync({A: suite("A", check("x", fail_threshold=99))} | more)
    gitops.sync(**policy)
    preview = rollbacks.plan_rollback(gitops.session, name=None, revision=good)
    rollbacks.rollback(gitops.session, name=None, revision=good)
    assert gitops.sync(**policy, frozen="a freeze").pending

    report = gitops.sync(**policy)
    assert (preview.summary, preview.held) == (report.summary, report.held)
    assert (gitops.checks("fail_threshold"), len(gitops.suite_ids())) == ({"x": 1}, 7)

    gitops.approve(report)
    assert gitops.sync(**policy).summary.delete == 6
    gitops.sql("UPDATE checks SET fail_threshold = 5")
    assert [hold.code for hold in gitops.sync(**policy).held] == ["manual"]


@on_sqlite
def test_its_plan_lists_what_will_stay(gitops, cli):
    good = gitops.sync({A: suite("A", "x", "y")} | contracts.files()).revision
    bad = {A: suite("A", "x", check("y", enabled=False), "z", description="New"), NEW: suite("New")}
    gitops.sync(bad | contracts.files(status="STABLE"))
    gitops.sql("UPDATE checks SET enabled = false WHERE name = 'x'")

    preview = cli("rollback", good, "--dry-run", "--json", "--db", gitops.database_url).json

    assert {each["name"]: each["what"] for each in preview["kept"]} == {
        "A": ["its description", "the check x, switched off", "`z`, which the file does not have"],
        "New": ["all of it, although that revision does not declare it"],
        "shop/orders": ["its status, STABLE"],
    }
    assert "the check x, switched off" in cli("rollback", good, "--dry-run", "--db", gitops.database_url).out
    assert sources.status(gitops.session)[0].pinned_revision is None


@on_sqlite
@pytest.mark.parametrize("status", [None, "DRAFT", "STABLE", "DEPRECATED"])
@pytest.mark.parametrize("kept", ["12", "13", "23"])
def test_a_revert_brings_a_pruned_version_back_unasked(gitops, status, kept):
    gitops.sync(contracts.files(*"123", status=status), prune=True)
    before = contracts.stored(gitops)
    if (report := gitops.sync(contracts.files(*kept, status=status), prune=True)).held:
        gitops.approve(report)
        gitops.sync(prune=True)
    assert contracts.version_names(gitops) == list(kept)

    assert not revert(gitops).needs_a_person and contracts.stored(gitops) == before


@on_sqlite
def test_a_revert_that_the_rules_forbid_is_held_and_any_other_such_step_is_refused(gitops):
    def shop(version, column):
        return {"contracts/shop.yaml": odcs.contract(f"name: {column}, required: true", version=version)}

    gitops.sync(shop("1.0.0", "old") | OTHERS, prune=True)
    before = gitops.checks()
    gitops.sync(shop("2.0.0", "new"), prune=True)
    assert not gitops.plan(shop("1.0.0", "other"), prune=True).held
    gitops.repo.git("reset", "-q", "--hard", "HEAD~1")

    report = revert(gitops)
    assert [hold.code for hold in report.held] == ["undo"]
    gitops.approve(report)

    assert not gitops.sync(prune=True).needs_a_person and gitops.checks() == before


@pytest.mark.parametrize("renames", [[], [{"from": "Orders v2", "to": "Orders"}]])
def test_a_rename_onto_a_pruned_name_keeps_the_live_suite_and_a_revert_restores_both(gitops, renames):
    gitops.sync({OLD: suite("Orders", "old"), NEW: suite("Orders v2", "new")} | OTHERS, prune=True)
    before = gitops.suite_ids(), gitops.checks()
    gitops.sync({OLD: None}, prune=True)

    report = gitops.sync({NEW: suite("Orders", "new"), "trueup.yaml": {"renames": renames}}, prune=True)

    assert report.summary.update == 1 and gitops.suite_ids()["Orders"] == before[0]["Orders v2"]
    assert not revert(gitops, 2).needs_a_person and (gitops.suite_ids(), gitops.checks()) == before


@on_sqlite
def test_a_prod_contract_must_go_on_stating_its_status(gitops, cli):
    gitops.sync(contracts.files(status="STABLE", stage="PROD"))

    assert gitops.sync(contracts.files(stage="PROD")).problems
    assert cli("validate", gitops.repo.path, "--base", "HEAD~1").code == 2
