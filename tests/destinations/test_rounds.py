"""The rules of a round, whatever is at the destination."""

import json

import pytest

from tests.support.contracts import NAMES, PATH, avro, contract, files
from tests.support.harness import on_sqlite
from tests.support.live_systems import CUT_REPLY, LOSE_REPLY
from tests.support.publishing import states, steps
from tests.support.registries import ConfluentRegistry
from trueup.config.destinations import Server
from trueup.config.freeze_windows import window
from trueup.config.publishing import load_publishing
from trueup.services import destinations, sources
from trueup.services.registry import editing
from trueup.workspace.database import Stale

SUBJECT = "shop:orders"


def many(count):
    schemas = {path: schema for path, schema in files().items() if path != PATH}
    return schemas | {f"contracts/c{n}.yaml": contract(artifactId=f"c{n}") for n in range(count)}


def deleting(*numbers):
    return {f"contracts/c{n}.yaml": None for n in numbers}


def alive(registry):
    return sum(bool(registry.live(subject)) for subject in registry.versions)


def test_a_commit_arrives_and_the_status_shows_the_remotes_ids(live, gitops, registry):
    registry.add("theirs", avro("first"))
    live.ship(files())
    [status] = destinations.status(gitops.session)
    assert (status.state, status.resources["synced"], status.error) == ("synced", 1, None)
    [(resource_id,)] = gitops.sql("SELECT id FROM resources")
    assert destinations.published_as(gitops.session, resource_id=resource_id)["live"][0].ids == {"1": 2}
    [(type_, data)] = live.events()
    assert (type_, data["cause"], data["revision"]) == (
        "destination.create",
        "commit",
        status.revisions["default"],
    )


@on_sqlite
def test_an_edit_in_the_workspace_never_goes_out(live, gitops, registry):
    gitops.sync(files())
    editing.update_contract(gitops.session, **NAMES, body={"compatibility": "NONE"})
    gitops.sql("UPDATE contract_versions SET content = '\"string\"'")
    assert steps(live.round()) == ["register version 1"]
    assert ("Order" in registry.live(SUBJECT)[0]["schema"], registry.configs) == (True, {})


@on_sqlite
def test_a_refused_file_publishes_nothing_new_and_drift_is_still_put_back(live, gitops, registry):
    live.ship(files())
    assert gitops.sync(files("1", "2") | {"contracts/v2.avsc": avro("needed")}).problems
    registry.live(SUBJECT)[0]["deleted"] = True
    report = live.round()
    assert (report.changes[0].steps, states(report)) == (["register version 1"], {SUBJECT: "waiting"})


@on_sqlite
@pytest.mark.parametrize(
    ("change", "policy"),
    [
        ({PATH: "not: [yaml"}, {}),
        (files("1", "2"), {"mode": "manual"}),
        ({PATH: None}, {"mode": "manual", "prune": True}),
    ],
)
def test_what_the_workspace_lacks_gits_word_on_is_waiting_and_not_synced(live, gitops, change, policy):
    live.ship(files() | many(3))
    gitops.sync(change, **policy)
    for report in (live.round(compares=False), live.round(), live.round(full=True)):
        assert (states(report), report.resources["synced"]) == ({SUBJECT: "waiting"}, 3)
    assert destinations.status(gitops.session)[0].state == "waiting"
    assert live.round(compares=False).calls == 0
    assert live.ship(files(), compares=False).resources["synced"] == 4


@on_sqlite
@pytest.mark.parametrize("stop", ["suspension", "freeze", "observe"])
def test_what_stops_a_pass_stops_a_round(live, gitops, registry, stop):
    gitops.sync(files())
    if stop == "suspension":
        sources.suspend(gitops.session, name=None, reason="an incident")
    live.configure(mode="observe" if stop == "observe" else "auto")
    frozen = {"default": [window("* * * * *", 120)]} if stop == "freeze" else {}
    for _ in range(2):
        report = live.round(freeze_windows=frozen)
        assert (states(report), report.has_drift, registry.writes) == ({SUBJECT: "drifted"}, True, [])
    sources.resume(gitops.session, name=None)
    live.configure(mode="auto")
    assert steps(live.round(compares=False)) == ["register version 1"]
    assert live.event_types() == ["drift", "create"]


@on_sqlite
def test_a_suspension_stops_a_round_that_has_begun(live, gitops, registry):
    def suspend(method, path):
        if method == "POST":
            sources.suspend(gitops.session, name=None, reason="stop")

    registry.meddle = suspend
    assert list(states(live.ship(many(4))).values()) == ["drifted"] * 3


@on_sqlite
def test_promoting_a_contract_is_what_publishes_it(live, registry):
    live.configure(min_stage="PROD", prune=True)
    assert steps(live.ship(files())) == steps(live.ship(files(stage="STAGE"))) == []
    assert steps(live.ship(files(stage="PROD", status="STABLE"))) == ["register version 1"]


@on_sqlite
def test_a_contract_that_a_later_env_owns_still_goes_to_the_earlier_ones_registry(live, gitops, registry):
    declared = files() | {"trueup.yaml": {"envs": {"dev": {}, "prod": {}}}}
    gitops.commit(declared)
    prod = gitops.other_source("prod")
    prod.address = gitops.address
    prod.sync(env="prod")
    assert steps(live.ship(None)) == ["register version 1"]


@on_sqlite
def test_nothing_is_deleted_unless_both_the_source_and_the_destination_prune(live, gitops, registry):
    live.configure(prune=True)
    live.ship(many(3))
    gitops.sync(deleting(0))
    assert states(live.round()) == {"shop:c0": "orphaned"}
    live.configure(prune=False)
    gitops.sync(prune=True)
    assert (states(live.round()), alive(registry)) == ({"shop:c0": "orphaned"}, 3)
    live.configure(prune=True)
    assert (steps(live.round()), alive(registry)) == (["delete"], 2)


@on_sqlite
def test_a_version_that_the_workspace_keeps_is_kept_there(live, gitops, registry):
    live.configure(prune=True)
    live.ship(files("1", "2"))
    gitops.sync(files("2"))
    assert steps(live.round()) == []
    gitops.sync(prune=True)
    assert steps(live.round()) == ["delete version 1"]


@on_sqlite
def test_a_released_source_or_one_taken_off_the_list_deletes_nothing(live, gitops, registry):
    other = gitops.other_source("other")
    other.sync(files())
    live.configure(prune=True, sources=("default", "other"))
    live.ship(many(2))
    live.configure(sources=("default",))
    assert steps(live.round()) == []
    sources.release(gitops.session, name="default")
    assert "no pass has applied" in live.round().error
    assert alive(registry) == 3


def test_a_large_deletion_is_held_until_it_is_approved(live, gitops, registry):
    live.configure(prune=True)
    live.ship(many(10))
    held = live.ship(deleting(*range(7)))
    assert held.held[0].reason == "this would delete or move 7 of the destination's 10 resources"
    assert live.ship({"contracts/new.yaml": contract(artifactId="new")}, compares=False).held == held.held
    assert (live.round().held, alive(registry)) == (held.held, 11)
    assert destinations.status(gitops.session)[0].held == held.held
    gitops.approve(held)

    # The approval outlives a round that is cut short.
    registry.meddle = lambda method, path: (401, {}) if method == "DELETE" and "c3" in path else None
    assert (bool(live.round(compares=False).error), alive(registry)) == (True, 8)
    registry.meddle = lambda method, path: None
    assert (len(steps(live.round(compares=False))), alive(registry)) == (4, 4)
    assert destinations.status(gitops.session)[0].held == []


@on_sqlite
def test_small_deletions_add_up_and_a_hold_lapses_when_git_takes_them_back(live, registry):
    live.configure(prune=True)
    live.ship(many(10))
    assert len(steps(live.ship(deleting(0, 1, 2, 3)))) == 4
    assert "after 4 in the last 24 hours" in live.ship(deleting(4, 5)).held[0].reason
    assert live.ship(many(10)).held == []
    assert (alive(registry), "hold.lapse" in live.event_types()) == (10, True)


@on_sqlite
@pytest.mark.parametrize(
    "reply", [(200, []), (500, {}), (200, b"<html>"), (200, {"rows": []}), (200, b""), CUT_REPLY, LOSE_REPLY]
)
def test_a_bad_listing_deletes_nothing_makes_nothing_again_and_stops_no_commit(live, registry, reply):
    live.configure(prune=True)
    live.ship(many(3))
    registry.calls.clear()
    registry.meddle = lambda method, path: reply if path.startswith("/schemas") else None
    report = live.ship({"contracts/new.yaml": contract(artifactId="new")})
    assert registry.writes == [("POST", "/subjects/shop%3Anew/versions")]
    assert bool(report.error) == (reply != (200, []))


@on_sqlite
@pytest.mark.parametrize("reply", [(404, b"<html>"), (404, {"error_code": 404}), (200, []), (200, b"null")])
def test_only_the_registrys_own_word_makes_a_subject_absent(live, registry, reply):
    live.ship(files())
    registry.calls.clear()
    registry.meddle = lambda method, path: reply if path.endswith("/versions") else None
    assert (states(live.round())[SUBJECT] in ("refused", "failed"), registry.writes) == (True, [])


@on_sqlite
@pytest.mark.parametrize(
    ("reply", "state"),
    [((422, {"message": "Bad"}), "refused"), ((503, b""), "failed"), ((200, {"id": 9}), "failed")],
)
def test_one_object_that_goes_wrong_stops_no_other(live, registry, reply, state):
    registry.meddle = lambda method, path: reply if method == "POST" and "c1" in path else None
    assert (states(live.ship(many(3))), alive(registry)) == ({"shop:c1": state}, 2)
    registry.meddle = lambda method, path: None
    assert steps(live.round()) == ["register version 1"]


@on_sqlite
def test_objects_that_always_fail_do_not_starve_the_rest(live, registry):
    registry.meddle = lambda method, path: (500, {}) if method == "POST" and "c7" not in path else None
    assert live.ship(many(8)).error
    live.round()
    assert alive(registry) == 1


@on_sqlite
def test_a_subject_that_was_refused_is_not_ours_when_somebody_else_makes_it(live, registry):
    registry.meddle = lambda method, path: (422, {}) if method == "POST" else None
    live.ship(files(compatibility="NONE"))
    registry.meddle = lambda method, path: None
    registry.add(SUBJECT, avro())
    assert states(live.round()) == {SUBJECT: "held"}


@on_sqlite
def test_nothing_at_another_url_is_ours(live, registry, serve):
    live.ship(files(compatibility="NONE"))
    other = serve(ConfluentRegistry())
    other.add(SUBJECT, avro())
    live.configure(server=Server("confluent", other.url))
    destinations.forget(live.gitops.session, name=live.settings.name)
    assert (states(live.round()), other.writes) == ({SUBJECT: "held"}, [])


def test_a_newer_round_ends_an_older_one_before_its_next_write(live, gitops, registry):
    gitops.sync(files("1", "2"))

    def overtake(method, path):
        if path.startswith("/config/"):
            registry.meddle = lambda method, path: None
            live.round()

    registry.meddle = overtake
    with pytest.raises(Stale, match="another round has taken over"):
        live.round()
    assert len(registry.writes) == 2


@on_sqlite
def test_a_dry_run_writes_nowhere(live, gitops, registry):
    assert live.ship(files(), dry_run=True).has_drift
    assert registry.writes == live.events() == gitops.sql("SELECT * FROM destinations") == []


@on_sqlite
@pytest.mark.parametrize("flavour", ["enterprise", "redpanda", "karapace"])
def test_a_round_costs_what_changed_and_the_sweep_comes_round_to_everything(live, registry):
    live.ship(many(40))
    assert live.round(compares=False).calls == 0
    commit = live.ship({"contracts/c5.yaml": contract("1", "2", artifactId="c5")}, compares=False)
    assert (steps(commit), commit.calls <= 10) == (["register version 2"], True)
    registry.calls.clear()
    assert max(live.round().calls for _ in range(4)) <= 50
    assert len({path for _, path in registry.calls if path.startswith("/config/")}) == 40


@on_sqlite
def test_a_commit_is_no_success_until_it_is_published(live, gitops, registry):
    def publication():
        with gitops.workspace.reading() as db:
            return destinations.publication(db, "default", ["live"]).state

    gitops.sync(files())
    assert publication() == "pending"
    live.round()
    assert publication() == "success"
    registry.meddle = lambda method, path: (500, {})
    gitops.sync(files("1", "2"))
    assert publication() == "pending"
    live.round()
    assert publication() == "pending"
    registry.meddle = lambda method, path: (422, {}) if method == "POST" else None
    live.round()
    assert publication() == "failure"
    assert live.event_types() == ["create", "fail", "refuse", "recover"]


@on_sqlite
def test_a_round_that_makes_no_call_is_no_recovery(live, gitops, registry):
    live.ship(files())
    registry.meddle = lambda method, path: (401, {})
    assert live.round().error
    live.round(compares=False)
    assert destinations.status(gitops.session)[0].state == "failing"


@on_sqlite
def test_a_destination_that_is_forgotten_keeps_what_it_has(live, gitops, registry):
    live.ship(files())
    destinations.forget(gitops.session, name="live")
    assert (destinations.status(gitops.session), alive(registry)) == ([], 1)
    assert [change.action for change in live.round().changes] == ["adopt"]


@on_sqlite
def test_what_a_round_adds_does_not_hide_that_it_deletes_everything(live, registry):
    live.configure(prune=True)
    live.ship(files(subjects=["old"]))
    assert "everything that the destination owns" in live.ship(files(subjects=["new"])).held[0].reason
    assert alive(registry) == 2


@on_sqlite
def test_a_source_that_the_configuration_only_observes_stops_a_round(live, gitops, registry, tmp_path):
    config = {
        "sources": [{"url": gitops.repo.url, "mode": "observe"}, {"name": "other", "url": gitops.repo.url}],
        "destinations": [{"name": "live", "type": "confluent", "url": registry.url, "sources": ["default"]}],
    }
    (file := tmp_path / "config.json").write_text(json.dumps(config))
    observed = load_publishing(file, {}).observed
    report = live.ship(files(), observed=observed)
    assert (observed, states(report), registry.writes) == ({"default"}, {SUBJECT: "drifted"}, [])
