"""A destination's holds and limits are each team's too."""

import pytest

from tests.support.contracts import avro, contract
from tests.support.publishing import states
from tests.support.teams import ADS, TEAMS, enrol, held
from trueup.planning.teams import TeamPaths
from trueup.services import sources
from trueup.services.forecasts import forecast


def contracts(folder, *numbers):
    return {f"{folder}/contracts/{n}.yaml": contract(artifactId=f"{folder}{n}") for n in numbers}


@pytest.fixture
def ship(gitops, live):
    live.configure(prune=True)
    files = {f"{folder}/contracts/v1.avsc": avro() for folder in ("pay", "ads", "misc")}
    gitops.sync(files | contracts("pay", 0, 1) | contracts("ads", 0) | contracts("misc", *range(20)))
    enrol(gitops, TEAMS)
    live.round()

    def ship(change):
        for hold in gitops.sync(change, prune=True).held:
            sources.approve(gitops.session, hold_id=hold.id)
        gitops.sync(prune=True)
        return live.round()

    return ship


def test_each_team_approves_its_own_and_no_approval_passes_to_another(gitops, live, registry, ship):
    report = ship(dict.fromkeys(contracts("pay", 0, 1) | contracts("ads", 0) | contracts("misc", 0)))
    assert held(report) == {"ads": ["shop:ads0"], "pay": ["shop:pay0", "shop:pay1"]}
    assert [data["team"] for type_, data in live.events() if type_ == "hold.create"] == ["ads", "pay"]
    assert not registry.live("shop:misc0")

    for hold in report.held:
        sources.approve(gitops.session, hold_id=hold.id)
    enrol(gitops, (ADS, TeamPaths("new", ("/pay/",))))

    assert held(live.round()) == {"new": ["shop:pay0", "shop:pay1"]}
    assert registry.live("shop:pay0") and not registry.live("shop:ads0")


def test_a_deletion_counts_for_its_team(gitops, ship):
    assert ship(dict.fromkeys(contracts("pay", 0))).held == []
    assert gitops.sql("SELECT team FROM deletions WHERE source <> 'default'") == [("pay",)]


@pytest.mark.parametrize("taker", [{"artifactId": "ads0"}, {"artifactId": "own", "subjects": ["shop:ads0"]}])
def test_a_subject_whose_deletion_is_held_passes_to_no_other_team_unasked(gitops, live, ship, taker):
    assert held(ship(dict.fromkeys(contracts("ads", 0)))) == {"ads": ["shop:ads0"]}

    gitops.commit({"pay/contracts/taken.yaml": contract(**taker)})
    [plan] = forecast(gitops.workspace, gitops.job(), [live.settings], {}, show_values=False).destinations
    assert states(plan) == {"shop:ads0": "held"}

    report = ship(None)
    assert held(report) == {"ads": ["shop:ads0"]}
    assert report.held[0].resources[0].changes == ["hand over to the team pay"]

    gitops.approve(report)
    assert (live.round().held, live.round(full=True).unsettled) == ([], [])
