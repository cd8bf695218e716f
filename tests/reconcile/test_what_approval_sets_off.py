"""An approval lets through what its hold showed, and nothing else."""

import pytest

from tests.support import odcs
from tests.support.contracts import avro, contract
from tests.support.harness import on_sqlite
from tests.support.repos import suite
from tests.support.teams import TEAMS, approve, suites
from trueup.cli.reports import hold_lines
from trueup.services import rollbacks

SHOP, MOVED = "pay/contracts/shop.yaml", "pay/contracts/store.yaml"
POLICY = {"prune": True, "teams": TEAMS}


def shop(version, *tables):
    data = odcs.contract(version=version)
    columns = [{"name": f"in_{version[0]}", "required": True}]
    return {SHOP: data | {"schema": [{"name": name, "properties": columns} for name in tables]}}


def written(report):
    return {(each.name, each.action) for each in report.resources if each.action != "unchanged"}


def listed(hold):
    return {each.name for each in hold.lets_through}


@pytest.fixture
def good(gitops):
    """A revision that only an undo hold leads back to. Since then, another team has added a contract."""
    others = suites("pay", 3) | suites("ads", 3)
    revision = gitops.sync(shop("1.0.0", "orders", "returns") | others, **POLICY).revision
    # A refused file that a resource moves into looks as if it might hold any orphan.
    gitops.sync({SHOP: None, MOVED: shop("2.0.0", "orders", "refunds")[SHOP]}, **POLICY)
    added = {"ads/contracts/x.yaml": contract(artifactId="x"), "ads/contracts/v1.avsc": avro()}
    assert not gitops.sync(added, **POLICY).needs_a_person
    return revision


def test_a_held_file_keeps_no_deletion_of_another_team_for_its_approval_to_set_off(gitops, good):
    preview = rollbacks.plan_rollback(gitops.session, name=None, revision=good)
    assert written(preview) == {("shop/x", "delete")} and not preview.kept
    [hold] = preview.held
    assert {each.name: each.changes[0] for each in hold.follows} == {
        "shop/orders": "create the check in_1 is not null",
        "shop/refunds": "delete",
        "shop/returns": "create",
    }
    assert "approving lets them through too" in "".join(hold_lines(hold))
    assert (preview.once_approved.create, preview.once_approved.delete) == (1, 2)

    rollbacks.rollback(gitops.session, name=None, revision=good)
    assert gitops.sync(**POLICY).held == [hold]
    approve(gitops, "pay")
    report = gitops.sync(**POLICY)
    assert {name for name, _ in written(report)} == listed(hold) and not report.needs_a_person


@on_sqlite
def test_an_approval_lapses_when_more_comes_to_wait_with_it(gitops, good):
    gitops.sync(shop("1.0.0", "orders", "returns") | {MOVED: None}, **POLICY, atomic=True)
    first = approve(gitops, "pay")

    report = gitops.sync(
        {"ads/suites/ads0.yaml": None, "ads/suites/b.yaml": suite("B")}, **POLICY, atomic=True
    )
    [hold] = report.held
    assert not written(report) and listed(hold) - listed(first) == {"ads0", "B"}

    approve(gitops, "pay")
    assert {name for name, _ in written(gitops.sync(**POLICY, atomic=True))} == listed(hold)


@on_sqlite
def test_a_held_step_of_the_lifecycle_names_the_rest_of_the_edit(gitops):
    def file(**fields):
        return {"contracts/x.yaml": contract(**fields), "contracts/v1.avsc": avro()}

    gitops.sync(file(status="DEPRECATED"))
    [bare] = gitops.sync(file(status="DRAFT")).held
    [hold] = gitops.sync(file(status="DRAFT", description="New")).held
    assert not bare.follows and [each.changes for each in hold.follows] == [["update (description)"]]
