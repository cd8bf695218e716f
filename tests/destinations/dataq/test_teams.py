"""What one team has at a DataQ server is not another's to erase."""

import pytest

from tests.support.dataq import on_stand_in
from tests.support.dataq_publisher import check, suite
from tests.support.teams import TEAMS, enrol
from trueup.services import sources

pytestmark = on_stand_in

PAYS, ADSS = "pay/suites/orders.yaml", "ads/suites/orders.yaml"


class Teams:
    def __init__(self, publisher):
        self.publisher, self.gitops = publisher, publisher.gitops

    def orders(self, *checks):
        return suite("Orders", *map(check, checks), connection=self.publisher.dataq.warehouse)

    def sync(self, files, **policy):
        for hold in self.gitops.sync(files, prune=True, **policy).held:
            sources.approve(self.gitops.session, hold_id=hold.id)
        assert not self.gitops.sync(prune=True, **policy).problems

    def ship(self, files=None, **policy):
        """Returns the teams of the destination's holds."""
        self.sync(files, **policy)
        [report] = self.publisher.publish("--json").json
        return [hold["team"] for hold in report["held"]]


@pytest.fixture
def teams(publisher):
    publisher.settings["prune"] = True
    publisher.commit(suite("Parts", *map(check, "pqrs")))
    enrol(publisher.gitops, TEAMS)
    it = Teams(publisher)
    own = it.orders("x", "y") | {"name": "Clicks"}
    assert it.ship({PAYS: it.orders("a", "b"), "ads/suites/clicks.yaml": own}) == []
    return it


@pytest.mark.parametrize("keep_pruned_days", [30, 0])
@pytest.mark.parametrize("checks", ["c", "ab"])
def test_a_held_deletion_stays_with_its_team(dataq, publisher, teams, keep_pruned_days, checks):
    assert teams.ship({PAYS: None}, keep_pruned_days=keep_pruned_days) == ["pay"]

    assert teams.ship({ADSS: teams.orders(*checks)}) == teams.ship() == ["pay"]
    assert teams.ship({ADSS: None}, keep_pruned_days=keep_pruned_days) == ["pay"]
    assert teams.ship({ADSS: teams.orders(*checks)}) == ["pay"]
    assert sorted(dataq.checks("Orders")) == ["a", "b"]

    publisher.approve()
    assert sorted(dataq.checks("Orders")) == list(checks)
    assert teams.ship({ADSS: None, "ads/suites/clicks.yaml": None}) == ["ads"]


def test_so_does_a_held_deletion_of_checks(dataq, teams):
    assert teams.ship({PAYS: teams.orders()}) == ["pay"]
    assert teams.ship({PAYS: None, ADSS: teams.orders()}) == ["pay"]
    assert sorted(dataq.checks("Orders")) == ["a", "b"]


def test_and_one_that_no_round_had_seen(dataq, teams):
    teams.sync({PAYS: None})
    assert teams.ship({ADSS: teams.orders("c")}) == ["pay"]
    assert {"a", "b"} <= dataq.checks("Orders").keys()


def test_a_round_that_only_observes_hands_nothing_over(publisher, teams):
    teams.ship({PAYS: None})
    teams.sync({ADSS: teams.orders("a", "b")})
    publisher.publish(mode="observe")
    assert teams.ship({ADSS: teams.orders()}) == ["pay"]


def test_the_hold_lapses_when_the_team_takes_its_suite_back(dataq, teams):
    teams.ship({PAYS: None})
    teams.ship({ADSS: teams.orders("c")})
    assert (teams.ship({ADSS: None, PAYS: teams.orders("a", "b")}), dataq.writes()) == ([], [])


def test_a_move_with_nothing_held_there_asks_nobody_again(teams):
    assert teams.ship({PAYS: None, ADSS: teams.orders("a", "b")}) == []
    assert teams.ship({ADSS: None, "ads/suites/clicks.yaml": None}) == ["ads"]
