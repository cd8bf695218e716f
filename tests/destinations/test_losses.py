"""Nothing that is still needed is lost at a registry, and what is held stays held."""

import pytest

from tests.support.contracts import ENCRYPT, PATH, avro, contract, files, optional
from tests.support.harness import on_sqlite
from tests.support.publishing import PII, Publishing, states, steps
from trueup.planning.policy import Limits

pytestmark = on_sqlite

OTHER = "contracts/other.yaml"


def others(*numbers):
    return {f"contracts/c{n}.yaml": contract(artifactId=f"c{n}") for n in numbers}


@pytest.fixture(autouse=True)
def _prunes(live):
    live.configure(prune=True)


def test_a_subject_that_moves_to_another_contract_keeps_its_rule(live, registry):
    protected = {"ruleset": {"domainRules": [ENCRYPT]}}
    live.ship(files(subjects=["s", "t"], **protected) | PII)
    registry.calls.clear()
    report = live.ship(
        {PATH: contract(subjects=["t"], **protected), OTHER: contract(artifactId="other", subjects=["s"])}
    )
    assert ([change.action for change in report.changes], registry.writes) == (["adopt"], [])


def test_contracts_that_swap_subjects_are_held_and_delete_no_version(live, gitops, registry):
    live.ship(files(subjects=["s"]) | {OTHER: contract("2", artifactId="other", subjects=["t"])})
    registry.calls.clear()
    held = live.ship(
        {PATH: contract(subjects=["t"]), OTHER: contract("2", artifactId="other", subjects=["s"])}
    )
    assert (states(held), registry.writes) == ({"s": "held", "t": "held"}, [])
    gitops.approve(held)
    assert len(steps(live.round())) == len(registry.live("s")) == len(registry.live("t")) == 2


@pytest.mark.parametrize("meanwhile", [{"prune": False}, {"mode": "observe"}])
def test_a_held_deletion_outlasts_rounds_that_delete_nothing(live, registry, meanwhile):
    live.ship(files() | others(*range(7)))
    live.ship(dict.fromkeys(others(*range(6))))
    held = live.ship(others(0)).held  # five alone would not be held
    live.configure(**meanwhile)
    assert live.round().held == live.round(compares=False).held == []
    live.configure(prune=True, mode="auto")
    assert (len(held[0].resources), live.round().held) == (5, held)
    assert "DELETE" not in dict(registry.writes)


def test_a_held_deletion_of_versions_outlasts_them_too(live, registry):
    live.ship(files("1", "2", "3"))
    live.configure(limits=Limits(checks=1))
    held = live.ship(files("3")).held
    live.configure(prune=False, limits=Limits())
    assert steps(live.round()) == steps(live.round(compares=False)) == []
    live.configure(prune=True)
    assert (live.round().held, len(held), len(registry.live("shop:orders"))) == (held, 1, 3)


@pytest.mark.parametrize("is_adopted_first", [True, False])
def test_a_subject_that_moves_to_another_destination_of_the_server_stays(
    live, gitops, registry, is_adopted_first
):
    second = Publishing(gitops.other_source("second"), "confluent", registry.url)
    second.configure(name="second")
    live.ship(files(subjects=["s"]) | others(0, 1))
    gitops.sync({PATH: None}, prune=True)
    second.gitops.sync(files(artifactId="other", subjects=["s"]))
    if not is_adopted_first:
        assert states(live.round()) == {"s": "orphaned"}
    assert steps(second.round()) == steps(live.round()) == []
    assert "DELETE" not in dict(registry.writes)


def test_a_subject_stays_while_its_new_contract_is_below_the_stage(live, registry):
    live.configure(min_stage="STAGE")
    live.ship(files(subjects=["s"], stage="STAGE") | {OTHER: contract(artifactId="other", stage="STAGE")})
    [standing] = live.ship({PATH: contract(artifactId="renamed", subjects=["s"], stage="DEV")}).unsettled
    assert (standing.state, "`shop/renamed`" in standing.message) == ("orphaned", True)
    assert steps(live.ship({PATH: contract(artifactId="renamed", subjects=["s"], stage="STAGE")})) == []
    assert "DELETE" not in dict(registry.writes)


def test_an_old_subject_stays_until_the_new_one_is_published(live, gitops, registry):
    live.ship(files(subjects=["old"]) | others(0, 1))
    registry.add("new", avro(optional("theirs")))
    held = live.ship(files(subjects=["new"]))
    assert (states(held), len(registry.live("old"))) == ({"new": "held", "old": "waiting"}, 1)
    gitops.approve(held)
    live.round()
    assert (steps(live.round()), registry.live("old")) == (["delete"], [])


def test_deleting_a_subject_of_a_stable_contract_is_held(live, gitops, registry):
    live.ship(files(subjects=["old"], status="STABLE") | others(0, 1))
    held = live.ship(files(subjects=["new"], status="STABLE"))
    assert (states(held), held.held[0].code) == ({"old": "held"}, "in_use")
    gitops.approve(held)
    assert steps(live.round()) == ["delete"]


@pytest.mark.parametrize("is_published_as_stable", [True, False])
def test_so_is_deleting_the_contract_though_its_source_has_approved(
    live, gitops, registry, is_published_as_stable
):
    live.ship(files(status="DRAFT") | others(0, 1))
    live.ship(files(status="STABLE"), dry_run=not is_published_as_stable)
    held = live.ship({PATH: None})
    assert (states(held), held.held[0].code) == ({"shop:orders": "held"}, "in_use")
    assert (live.round().held, "DELETE" in dict(registry.writes)) == (held.held, False)
    gitops.approve(held)
    assert (steps(live.round()), registry.live("shop:orders")) == (["delete"], [])


@pytest.mark.parametrize("kept", ["1", "2"])
def test_so_is_deleting_one_of_its_versions(live, gitops, registry, kept):
    live.ship(files("1", "2", status="STABLE"))
    held = live.ship(files(kept, status="STABLE"))
    assert ([hold.code for hold in held.held], len(registry.live("shop:orders"))) == (["in_use"], 2)
    gitops.approve(held)
    assert (len(steps(live.round())), len(registry.live("shop:orders"))) == (1, 1)


def test_so_is_deleting_a_contract_whose_record_is_erased(live, gitops, registry):
    live.ship(files(status="STABLE") | others(0, 1))
    gitops.approve(gitops.sync({PATH: None}, prune=True))
    gitops.sync(prune=True, keep_pruned_days=0)
    assert len(gitops.sql("SELECT id FROM resources")) == 2
    assert states(live.round()) == {"shop:orders": "held"}
