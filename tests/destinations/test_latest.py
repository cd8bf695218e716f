"""A subject is `synced` only while its latest version is git's, with git's rules."""

import json

import pytest

from tests.support.contracts import ENCRYPT, PATH, POSITIVE, avro, contract, files, optional
from tests.support.harness import on_sqlite
from tests.support.publishing import PII, in_place, states, steps, unsupported
from trueup.services import rollbacks

pytestmark = on_sqlite

SUBJECT = "shop:orders"
PROTECTED = {"ruleset": {"domainRules": [ENCRYPT]}}
both = pytest.mark.parametrize("flavour", ["enterprise", "karapace"])


def added_fields(registry):
    """Of each live version."""
    schemas = (json.loads(each["schema"]) for each in registry.live(SUBJECT))
    return [" ".join(field["name"] for field in schema["fields"][1:]) for schema in schemas]


def is_quiet(live, registry):
    registry.calls.clear()
    live.round(full=True)
    return registry.writes == []


@both
def test_a_dropped_latest_version_is_a_conflict_until_it_is_pruned(live, registry):
    live.ship(files("1", "2"))
    report = live.ship(files("1"))
    assert states(report) == {SUBJECT: "conflict"}
    assert "git has dropped version 2" in report.unsettled[0].message
    assert is_quiet(live, registry)
    live.configure(prune=True)
    assert (steps(live.round()), added_fields(registry)) == (["delete version 2"], [""])


@pytest.mark.parametrize("is_a_rollback", [True, False])
def test_while_its_source_holds_that_deletion_the_remedy_is_to_approve(live, gitops, registry, is_a_rollback):
    live.configure(prune=True)
    first = gitops.sync(files("1", status="STABLE"), prune=True).revision
    live.ship(files("1", "2", status="STABLE"))
    if is_a_rollback:
        rollbacks.rollback(gitops.session, name=None, revision=first)
    else:
        gitops.commit(files("1", status="STABLE"))
    held = gitops.sync(prune=True)
    [it] = live.round().unsettled
    remedy = f"its source holds the deletion until `trueup approve {held.held[0].id}`"
    assert (it.state, it.message) == ("drifted", f"{remedy}; to do: delete version 2")
    gitops.approve(held)
    assert "no pass has followed" in live.round(compares=False).unsettled[0].message
    gitops.sync(prune=True)
    gitops.approve(live.round(compares=False))
    assert (steps(live.round()), added_fields(registry)) == (["delete version 2"], [""])


@pytest.mark.parametrize("side", ["source", "destination"])
def test_a_held_deletion_is_a_conflict_if_one_side_does_not_prune(live, gitops, side):
    live.configure(prune=side != "destination")
    live.ship(files("1", "2", status="STABLE"))
    assert gitops.sync(files("1", status="STABLE"), prune=True).held
    gitops.sync(prune=side != "source")
    assert states(live.round()) == {SUBJECT: "conflict"}


def test_a_deletion_that_waits_for_a_refused_file_is_no_conflict(live, gitops):
    live.configure(prune=True)
    live.ship(files("1", "2", status="STABLE"))
    held = live.ship(files("1", status="STABLE")).held
    assert gitops.sync({PATH: contract("1", compatibility="SIDEWAYS")}, prune=True).problems
    report = live.round()
    [it] = report.unsettled
    assert (it.state, it.message) == ("drifted", "its file is refused; to do: delete version 2")
    assert report.held == held


def test_a_rule_arrives_before_the_version_above_it_is_deleted(live, registry):
    live.configure(prune=True)
    live.ship(files("1", "2") | PII)
    registry.calls.clear()
    report = live.ship(files("1", metadata={"ownerTeam": "shop"}, **PROTECTED) | PII)
    assert (steps(report)[-2:], unsupported(report)) == (["set its rules", "delete version 2"], [])
    assert registry.writes[-1][0] == "DELETE"
    assert registry.live(SUBJECT)[-1]["ruleSet"]["domainRules"][0]["type"] == "ENCRYPT"
    assert (added_fields(registry), is_quiet(live, registry)) == (["email", "email"], True)


def test_rules_that_git_took_back_do_not_return_with_an_older_version(live, registry):
    live.configure(prune=True)
    live.ship(files("1", ruleset={"domainRules": [POSITIVE]}))
    live.ship(files("1", "2"))
    assert steps(live.ship(files("1"))) == ["set its rules", "delete version 2"]
    assert "ruleSet" not in registry.live(SUBJECT)[-1]


def test_no_deletion_uncovers_somebody_elses_version(live, registry, gitops):
    registry.add(SUBJECT, avro())
    registry.add(SUBJECT, avro(optional("theirs")))
    live.configure(prune=True)
    gitops.approve(live.ship(files("1", "2")))
    assert steps(live.round())
    assert states(live.ship({PATH: contract("1")})) == {SUBJECT: "conflict"}
    assert added_fields(registry) == ["", "theirs", "note"]


@pytest.mark.parametrize("is_wiped", [True, False])
def test_a_protected_contract_is_refused_once_the_registry_stops_keeping_rules(live, registry, is_wiped):
    live.ship(files("1", **PROTECTED) | PII)
    registry.flavour = "community"
    if is_wiped:
        registry.versions.clear()
    second = {"contracts/v2.avsc": avro(optional("email", tags=["PII"]), optional("note"))}
    assert states(live.ship({PATH: contract("1", "2", **PROTECTED)} | second)) == {SUBJECT: "refused"}
    assert (added_fields(registry), is_quiet(live, registry)) == (["email"] * (not is_wiped), True)


def test_a_protected_commit_costs_ten_calls_at_most(live, registry):
    live.ship(files("1", **PROTECTED) | PII)
    second = {"contracts/v2.avsc": avro(optional("email", tags=["PII"]), optional("note"))}
    report = live.ship({PATH: contract("1", "2", **PROTECTED)} | second, compares=False)
    assert steps(report) == ["register version 2"]
    assert report.calls <= 10


def test_a_protecting_rule_that_is_dropped_after_all_is_a_conflict_and_is_not_sent_again(live, registry):
    register = registry._register
    registry._register = lambda subject, body: register(subject, body | {"ruleSet": None})
    report = live.ship(files("1", **PROTECTED) | PII)
    assert "producers skip the rule `hide`" in report.unsettled[0].message
    assert (is_quiet(live, registry), states(live.round())) == (True, {SUBJECT: "conflict"})


@both
@pytest.mark.parametrize("level", ["FULL", "BACKWARD_TRANSITIVE"])
def test_a_refused_schema_in_the_history_never_goes_out(live, registry, gitops, level):
    for fields in ([], ["refused"], [optional("note")]):
        gitops.commit(in_place(*fields, compatibility=level))
    report = live.ship(in_place(optional("note"), optional("more"), compatibility=level))
    assert steps(report)
    assert (added_fields(registry), len(unsupported(report))) == (["", "note", "note more"], 1)
    assert is_quiet(live, registry)


@both
def test_a_refused_schema_that_was_reverted_never_goes_out(live, registry, gitops):
    gitops.commit(in_place(compatibility="FULL")), gitops.commit(in_place("refused", compatibility="FULL"))
    assert steps(live.ship(in_place(compatibility="FULL")))
    assert (added_fields(registry), is_quiet(live, registry)) == ([""], True)


@both
def test_a_history_made_under_a_looser_level_is_restored_from_its_last_break(live, registry):
    live.ship(in_place(compatibility="NONE")), live.ship(in_place("needed", compatibility="NONE"))
    live.ship(in_place("needed", optional("note")))
    registry.versions.clear()
    assert steps(live.round())
    assert (added_fields(registry), is_quiet(live, registry)) == (["needed", "needed note"], True)


def test_a_new_workspace_does_not_force_a_break_on_the_registry(live, registry, gitops):
    registry.add(SUBJECT, avro())
    gitops.commit(in_place())
    assert states(live.ship(in_place("needed"))) == {SUBJECT: "refused"}
    assert added_fields(registry) == [""]


def test_an_approved_revert_becomes_the_latest_though_it_does_not_fit(live, registry):
    live.ship(in_place("needed")), live.ship(in_place())
    assert steps(live.ship(in_place("needed")))
    assert added_fields(registry) == ["needed", "", "needed"]
    assert registry.configs[SUBJECT] == {"compatibilityLevel": "BACKWARD"}


def test_an_edit_to_a_draft_that_cannot_arrive_deletes_nothing(live, registry):
    live.configure(prune=True)
    live.ship(files("1", "2", status="DRAFT"))
    report = live.ship({"contracts/v1.avsc": avro(optional("edited"))})
    assert (steps(report), unsupported(report)) == ([], ["version 1, which is older than its latest"])
    assert added_fields(registry) == ["", "note"]


@pytest.mark.parametrize("prune", [True, False])
def test_an_edit_to_a_drafts_latest_version_arrives_though_it_does_not_fit(live, registry, prune):
    live.configure(prune=prune)
    live.ship(files("1", status="DRAFT"))
    assert steps(live.ship({"contracts/v1.avsc": avro("needed")}))
    assert added_fields(registry) == ([""] * (not prune)) + ["needed"]
    assert registry.configs[SUBJECT] == {"compatibilityLevel": "BACKWARD"}
