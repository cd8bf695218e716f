"""Each team answers for its own losses, and for its own part of a manual plan."""

import random
from functools import partial

import pytest

from tests.support.contracts import avro, contract
from tests.support.harness import on_sqlite
from tests.support.repos import suite
from tests.support.teams import ADS, PAY, TEAMS, approve, counts_of, enrol, gone, held, stored_teams, suites
from trueup.cli.reports import hold_lines
from trueup.planning.policy import Limits
from trueup.planning.teams import TeamPaths
from trueup.services import sources, suite_documents
from trueup.services.suite_documents import Submitted
from trueup.services.suites import resume, suspend


@pytest.fixture
def sync(gitops):
    return partial(gitops.sync, prune=True, teams=TEAMS)


@pytest.fixture
def manual(sync):
    return partial(sync, mode="manual")


def names(prefix, count, start=0):
    return sorted(f"{prefix}{n}" for n in range(start, count))


def hold_events(gitops, after=0):
    events = (event for event in gitops.events(after) if event["type"].startswith("trueup.hold."))
    return [(event["type"].rpartition(".")[2], event["data"].get("team") or "") for event in events]


def owned_contract(folder, name="orders", **fields):
    return {
        f"{folder}/contracts/{name}.yaml": contract(artifactId=name, **fields),
        f"{folder}/contracts/v1.avsc": avro(),
    }


def test_a_hold_that_spans_teams_is_split_and_each_part_goes_through_by_itself(gitops, sync):
    sync(suites("pay", 6) | suites("ads", 6) | suites("misc", 6))
    report = sync(gone("pay", 3) | gone("ads", 3) | gone("misc", 3))
    assert held(report) == {"": names("misc", 3), "ads": names("ads", 3), "pay": names("pay", 3)}
    assert "Held for the team pay: this would" in next(hold_lines(report.held[2]))
    assert counts_of(gitops)["pay", "suite", "held"] == 3

    hold = approve(gitops, "pay")
    after = sync()

    assert (after.summary.delete, after.held) == (3, report.held[:2])
    assert [(each.id, each.team) for each in after.approved] == [(hold.id, "pay")]
    assert hold_events(gitops) == [("create", ""), ("create", "ads"), ("create", "pay"), ("approve", "pay")]


@on_sqlite
@pytest.mark.parametrize("mode", ["auto", "manual"])
def test_what_no_team_has_keeps_the_id_that_it_has_without_teams(gitops, sync, mode):
    sync(suites("misc", 8) | suites("pay", 2))
    without = sync(gone("misc", 7), mode=mode, teams=()).held
    assert without and sync(mode=mode).held == without


@on_sqlite
def test_a_reason_names_no_folder_of_another_team(sync):
    sync(suites("pay", 40) | suites("ads", 40) | suites("pay/a", 6, of="p") | suites("ads/b", 6, of="a"))
    reasons = [hold.reason for hold in sync(gone("pay/a", 6, of="p") | gone("ads/b", 6, of="a")).held]
    assert reasons == [f"this would delete everything under {folder}" for folder in ("ads/b/", "pay/a/")]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (gone("pay", 6), "6 of the team's 8 resources"),
        (gone("ads", 2), "everything that the team owns"),
        (suites("ads", 2, checks=0), "every check of the team"),
        (suites("pay", 7, checks=1), "56 of the team's 72 checks"),
    ],
    ids=["resources", "everything", "every check", "checks"],
)
@pytest.mark.parametrize("are_new", [False, True], ids=["stored", "new"])
def test_the_limits_apply_to_each_team_by_itself(gitops, sync, change, reason, are_new):
    files = suites("pay", 8, checks=9) | suites("ads", 2) | suites("misc", 20, checks=9)
    sync(files, teams=(TeamPaths("ads", ("/misc/",)),) if are_new else TEAMS)

    planned = sync(change, dry_run=True)
    [hold] = sync().held

    assert hold.reason.endswith(reason) and planned.held == [hold]


def test_a_team_has_its_own_last_day(gitops, sync):
    sync(suites("pay", 10) | suites("ads", 10) | suites("misc", 40))
    assert sync(gone("pay", 4)).summary.delete == 4

    report = sync(gone("pay", 6, start=4) | gone("ads", 4))

    assert (held(report), report.summary.delete) == ({"pay": ["pay4", "pay5"]}, 4)
    assert report.held[0].reason.endswith("2 of the team's 6 resources, after 4 in the last 24 hours")


def test_a_move_and_a_later_deletion_stay_with_the_first_team(gitops, sync):
    sync(suites("pay", 8) | suites("ads", 30))
    moved = sync(gone("pay", 6) | suites("ads", 6, of="pay"))
    assert held(moved) == {"pay": names("pay", 6)} and stored_teams(gitops)["pay0"] == "pay"
    assert moved.held[0].resources[0].changes == ["hand over to the team ads"]
    assert sync(full=True).held == moved.held

    assert held(sync(gone("ads", 6, of="pay"))) == {"pay": names("pay", 6)}


@on_sqlite
def test_an_approved_move_hands_the_resources_over(gitops, sync):
    sync(suites("pay", 2) | suites("ads", 9))
    sync(gone("pay", 2) | suites("ads", 2, of="pay"))
    approve(gitops, "pay")

    assert sync().held == [] and set(stored_teams(gitops).values()) == {"ads"}
    moves = [event["data"] for event in gitops.events() if event["type"] == "trueup.suite.move"]
    assert {(each["team"], each["approved_by"]) for each in moves} == {("pay", "tester")}


def test_small_moves_go_through_and_add_up_for_the_giving_team_alone(gitops, sync):
    sync(suites("pay", 10) | suites("ads", 4) | suites("misc", 3))
    assert sync(gone("pay", 5) | suites("ads", 5, of="pay")).held == []
    assert stored_teams(gitops)["pay0"] == "ads"

    report = sync(gone("pay", 6, start=5) | suites("ads", 6, start=5, of="pay") | gone("misc", 2))

    assert (held(report), report.summary.delete) == ({"pay": ["pay5"]}, 2)


@on_sqlite
def test_a_move_that_drops_checks_waits_whole_for_the_first_team(gitops, sync):
    sync(suites("pay", 1, checks=60) | suites("pay", 9, start=1) | suites("ads", 9))
    report = sync(gone("pay", 1) | suites("ads", 1, of="pay"))
    assert held(report) == held(sync(suites("misc", 1))) == {"pay": ["pay0"]}
    assert stored_teams(gitops)["pay0"] == "pay" and "pay0.59" in gitops.checks()

    approve(gitops, "pay")

    assert sync().held == [] and stored_teams(gitops)["pay0"] == "ads" and "pay0.59" not in gitops.checks()


@on_sqlite
def test_a_stable_contract_leaves_its_team_only_by_its_approval(gitops, sync):
    stable = owned_contract("pay", status="STABLE")
    sync(stable | suites("pay", 9))
    [moved] = sync(dict.fromkeys(stable) | (taken := owned_contract("ads", status="STABLE"))).held
    [deleted] = sync(dict.fromkeys(taken)).held
    assert [(hold.code, hold.team) for hold in (moved, deleted)] == [("handover", "pay"), ("in_use", "pay")]


@on_sqlite
@pytest.mark.parametrize("mode", ["auto", "manual"])
def test_another_sources_team_cannot_pick_up_a_held_deletion(gitops, sync, mode):
    sync(suites("pay", 1) | suites("misc", 1))
    sync(gone("pay", 1))
    other = gitops.other_source("other")
    take = partial(other.sync, teams=(TeamPaths("ads"),), mode=mode)

    [hold] = take(suites("x", 1, of="pay")).held
    assert (hold.team, hold.code, stored_teams(gitops)["pay0"]) == ("pay", "handover", "pay")

    sources.approve(gitops.session, hold_id=hold.id)
    if mode == "manual":
        assert held(take()) == {"ads": ["pay0"]}
        approve(gitops, "ads")
    assert take().held == [] and stored_teams(gitops)["pay0"] == "ads"


@on_sqlite
@pytest.mark.parametrize("mode", ["auto", "manual"])
@pytest.mark.parametrize("prune", [True, False])
def test_the_manifest_cannot_release_a_teams_resources_for_another_to_adopt(gitops, sync, mode, prune):
    sync(suites("pay", 2) | suites("misc", 9))
    sync = partial(sync, mode=mode, prune=prune)
    assert (
        held(sync({"trueup.yaml": {"exclude": ["/pay/"]}}))
        == held(sync(full=True))
        == {"pay": names("pay", 2)}
    )
    assert stored_teams(gitops)["pay0"] == "pay"

    approve(gitops, "pay")

    assert sync().held == [] and stored_teams(gitops)["pay0"] == "" and "pay0" in gitops.suite_ids()


@on_sqlite
def test_only_an_admin_lets_a_team_adopt_a_private_suite(gitops, sync):
    private = Submitted(data=suite("pay0", "secret"))
    suite_documents.import_suite(gitops.session, submitted=private, connection="default")
    assert [(hold.code, hold.team) for hold in sync(suites("pay", 1)).held] == [("private", "")]


@pytest.mark.parametrize("by_a_daemon", [False, True])
def test_new_teams_split_holds_again_free_none_and_carry_no_approval_over(gitops, sync, by_a_daemon):
    sync(suites("pay", 2) | suites("ads", 2) | suites("misc", 2))
    sync(gone("pay", 2) | gone("ads", 2))
    approve(gitops, "pay")
    teams = (TeamPaths("new", ("pay1.yaml",)), PAY, ADS)
    expected = {"ads": ["ads0", "ads1"], "new": ["pay1"], "pay": ["pay0"]}
    before = len(gitops.events())

    if by_a_daemon:
        enrol(gitops, teams)
        assert held(sources.status(gitops.session)[0]) == expected

    assert held(sync(teams=teams)) == expected and len(gitops.suite_ids()) == 6
    assert sorted(hold_events(gitops, before)) == [("create", "new"), ("create", "pay"), ("lapse", "pay")]


@on_sqlite
def test_a_hold_outlasts_its_team_even_while_it_is_out_of_sight(gitops, sync):
    sync(suites("pay", 2) | suites("misc", 9))
    sync(gone("pay", 2))
    assert sync(teams=(), prune=False).held == []
    assert held(sync(teams=())) == {"": ["pay0", "pay1"]}


def test_in_manual_mode_each_team_approves_its_part_without_waiting_for_the_others(gitops, sync, manual):
    sync(suites("pay", 2) | suites("ads", 2))
    first = manual(suites("pay", 3, start=2) | gone("pay", 1) | suites("ads", 3, start=2) | gone("ads", 2))
    assert held(first) == {"ads": names("ads", 3), "pay": ["pay0", "pay2"]} and first.paused

    hold = approve(gitops, "pay")
    report = manual()

    assert sorted(gitops.suite_ids()) == ["ads0", "ads1", "pay1", "pay2"] and report.held == first.held[:1]
    assert sorted(entry.name for entry in report.pending) == names("ads", 3)
    counts = counts_of(gitops)
    assert (counts["pay", "suite", "synced"], counts["ads", "suite", "held"]) == (2, 3)
    [made] = (it["data"] for it in gitops.events()[-5:] if it["type"] == "trueup.suite.create")
    assert (made["name"], made["hold"]) == ("pay2", hold.id)

    approve(gitops, "ads")
    assert manual().held == [] and sorted(gitops.suite_ids()) == ["ads2", "pay1", "pay2"]
    assert [kind for kind, _ in hold_events(gitops)] == ["create", "create", "approve", "approve"]


@on_sqlite
def test_in_manual_mode_a_move_to_another_team_waits_for_the_first(gitops, sync, manual):
    sync(suites("pay", 9))
    assert held(manual(gone("pay", 1) | suites("ads", 1, of="pay"))) == {"pay": ["pay0"]}
    approve(gitops, "pay")
    assert manual().held == [] and stored_teams(gitops)["pay0"] == "ads"


NEW_CONNECTION = {
    "connections": [{"name": "lake", "type": "duckdb"}],
    "suites": [{"path": "pay/suites/pay1.yaml", "connection": "lake"}],
}
ENTANGLED = {
    "atomic": (suites("pay", 2) | suites("ads", 1), {"atomic": True}, "ads"),
    "a connection": (suites("pay", 2) | {"trueup.yaml": NEW_CONNECTION}, {}, ""),
    "a subject": (owned_contract("pay", "new", subjects=["s"]) | owned_contract("ads"), {}, "ads"),
}


@on_sqlite
@pytest.mark.parametrize(("change", "policy", "other"), ENTANGLED.values(), ids=ENTANGLED)
def test_a_part_that_needs_another_keeps_its_approval_and_waits(gitops, sync, manual, change, policy, other):
    sync(suites("pay", 1) | owned_contract("ads", subjects=["s"]))
    assert held(manual(change, **policy)).keys() == {"pay", other}
    approve(gitops, "pay")

    waiting = manual(**policy)
    assert (waiting.changed, waiting.problems, list(held(waiting))) == (False, [], [other])

    approve(gitops, other)
    done = manual(**policy)
    assert (done.changed, done.held, done.pending, len(done.approved)) == (True, [], [], 2)


ADS0, PAY0 = "ads/suites/ads0.yaml", "pay/suites/pay0.yaml"
HALVES = {
    "an edit": {ADS0: suite("ads0", "new")},
    "a deletion": {ADS0: None},
    "a move": {ADS0: None, "ads/suites/moved.yaml": suites("ads", 1)[ADS0]},
}


@on_sqlite
@pytest.mark.parametrize("mode", ["auto", "manual"])
@pytest.mark.parametrize("half", HALVES.values(), ids=HALVES)
def test_a_suspended_suite_keeps_the_rest_of_an_atomic_commit_waiting(gitops, sync, mode, half):
    sync(suites("pay", 2) | suites("ads", 3))
    atomic = partial(sync, atomic=True, mode=mode, limits=Limits(100, 100, 100))
    suspend(gitops.session, suite="ads0", reason="backfill")

    atomic(half | {PAY0: suite("pay0", "new")})
    for waiting in (atomic(), atomic({"README.md": "later"}, full=True)):
        assert (waiting.changed, waiting.held) == (False, [])
        assert waiting.paused == "the source is atomic, and git changes the suspended suite `ads0`"

    resume(gitops.session, suite="ads0")
    done = atomic()
    if mode == "manual":
        for team in held(done):
            approve(gitops, team)
        done = atomic()
    assert (done.changed, done.paused, done.pending, done.held) == (True, None, [], [])


@on_sqlite
def test_an_approved_half_of_an_atomic_commit_waits_out_a_suspension_of_the_other(gitops, sync):
    manual = partial(sync, mode="manual", prune=False)
    sync(suites("pay", 1) | suites("ads", 1))
    manual({ADS0: suite("ads0", "new"), PAY0: suite("pay0", "new")}, atomic=True)
    approve(gitops, "pay")

    suspend(gitops.session, suite="ads0", reason="backfill")
    assert not manual(atomic=True).changed

    resume(gitops.session, suite="ads0")
    assert list(held(manual(atomic=True))) == ["ads"]
    approve(gitops, "ads")
    assert manual(atomic=True).summary.update == 2


@on_sqlite
def test_an_emergency_edit_stops_no_commit_of_an_atomic_source(gitops, sync):
    sync(suites("pay", 1) | suites("ads", 1), atomic=True)
    suspend(gitops.session, suite="ads0", reason="backfill")
    suite_documents.apply(gitops.session, suite="ads0", submitted=Submitted(data=suite("ads0", "urgent")))

    for full, check in ((False, "new"), (True, "newer")):
        report = sync({PAY0: suite("pay0", check)}, atomic=True, full=full, limits=Limits(100, 100, 100))
        assert (report.summary.update, [it.name for it in report.pending]) == (1, ["ads0"])


@on_sqlite
@pytest.mark.parametrize("seed", range(4))
def test_approvals_in_any_order_end_where_git_is_and_each_loss_was_its_own_teams(gitops, sync, seed):
    chance, folders = random.Random(seed), ["pay", "ads", "misc"]
    sync = partial(sync, mode="manual" if seed % 2 else "auto", limits=Limits(0, 0, 0))
    places = {}

    def commit():
        change = {}
        for name in chance.sample("abcdefgh", 4):
            if name in places:
                change[f"{places.pop(name)}/suites/{name}.yaml"] = None
            if chance.random() < 0.75:
                places[name] = chance.choice(folders)
                change[f"{places[name]}/suites/{name}.yaml"] = suite(name, *chance.sample("xyz", 2))
        return change

    def approve_one(report):
        hold, before, seen = chance.choice(report.held), stored_teams(gitops), len(gitops.events())
        sources.approve(gitops.session, hold_id=hold.id)
        report = sync()
        for event in gitops.events(seen):
            if event["type"] in ("trueup.suite.delete", "trueup.check.delete", "trueup.suite.move"):
                teams = {each.id: each.team for each in report.approved}
                if approved := event["data"].get("hold"):
                    assert teams[approved] == before[event["data"]["name"]]
        return report

    for _ in range(5):
        if (report := sync(commit())).held:
            report = approve_one(report)
    while report.held:
        report = approve_one(report)

    live = dict(gitops.sql("SELECT name, team FROM resources WHERE NOT deleted"))
    assert live == {name: folder.replace("misc", "") for name, folder in places.items()}
    assert report.pending == [] and gitops.sql("SELECT count(*) FROM checks") == [(2 * len(places),)]
