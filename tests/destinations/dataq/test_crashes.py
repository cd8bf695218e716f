"""Commits and edits go on while the publisher is killed and replies are lost."""

import itertools
import multiprocessing
import random

import pytest

from tests.support.cli import run_cli
from tests.support.dataq_publisher import between, suite
from tests.support.faulty_front import half_a_reply, lost_reply, not_json
from tests.support.seeds import ASKED_SEEDS
from trueup.services import destinations, sources

PROCESSES = multiprocessing.get_context("forkserver")  # it starts each with the imports done
PROCESSES.set_forkserver_preload(["tests.support.dataq_publisher", "trueup.destinations.rounds"])
SETTINGS = {"prune": True, "hold_resources": 1000, "hold_checks": 1000}
ROUNDS, KILLS = 14, 6  # at least
SEEDS = ASKED_SEEDS or [1]


class Story:
    def __init__(self, seed, dataq):
        self.random, self.dataq = random.Random(seed), dataq
        self.connections = dataq.warehouse, dataq.add_connection("lake")
        self.numbers, self.suites, self.renames = itertools.count(), [], []

    def new_check(self):
        return between(f"check {next(self.numbers)}", max_value=1)

    def change_git(self):
        pick, number = self.random, next(self.numbers)
        if len(self.suites) < 2 or pick.random() < 0.25:
            fields = {"description": "First", "target": {"table": "t"}, "schedule": "0 6 * * *"}
            made = suite(f"Suite {number}", connection=self.connections[0], **fields)
            self.suites.append(made | {"checks": [self.new_check() for _ in range(3)]})
            return
        it = pick.choice(self.suites[-2:])  # the newest, which are the likeliest to be half made
        check = pick.choice(it["checks"])
        match pick.randrange(8):
            case 0:
                self.renames.append({"from": it["name"], "to": f"Suite {number}"})
                it["name"] = f"Suite {number}"
            case 1:
                self.renames.append({"suite": it["name"], "from": check["name"], "to": f"check {number}"})
                check |= between(f"check {number}", max_value=number)
            case 2:
                it["checks"] = [each for each in it["checks"] if each is not check] + [self.new_check()]
            case 3:
                for each in it["checks"]:
                    each["warn_threshold"] = pick.choice([None, number])
            case 4:
                it["schedule"] = pick.choice([None, f"{number % 60} 6 * * *"])
            case 5:
                it |= {"description": f"Edition {number}", "target": {"table": f"t{number}"}}
            case 6:
                it["connection"] = pick.choice(self.connections)
            case 7:
                self.suites.remove(it)

    def edit_the_server(self):
        if suites := sorted(self.dataq.suites(), key=lambda each: each["name"]):
            path = f"/suites/{self.random.choice(suites)['id']}"
            if checks := self.dataq.call("GET", f"{path}/checks"):
                check = (
                    f"{path}/checks/{self.random.choice(sorted(checks, key=lambda each: each['name']))['id']}"
                )
                edits = [("DELETE", path), ("DELETE", check), ("PATCH", check, {"fail_threshold": 999})]
                self.dataq.call(*self.random.choice(edits))

    def publish_badly(self, publisher):
        """Returns whether it was killed."""
        process = PROCESSES.Process(target=run_cli, args=publisher.arguments(**SETTINGS))

        def kill_before(serve):
            process.kill()

        def kill_after(serve):
            serve()
            process.kill()

        def pick_fault(call):
            if self.random.random() < (0.04 if call.method == "GET" else 0.25):
                return self.random.choice(
                    [kill_before, kill_after, kill_after, lost_reply, not_json, half_a_reply]
                )
            return None

        self.dataq.front.pick_fault = pick_fault
        process.start()
        process.join(60)
        assert process.exitcode in (0, -9)
        self.dataq.front.mend()
        return process.exitcode == -9


def approve_holds(publisher):
    session = publisher.gitops.session
    for hold in (hold for each in destinations.status(session) for hold in each.held):
        sources.approve(session, hold_id=hold.id)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_server_ends_equal_to_git_with_nothing_twice(dataq, publisher, seed):
    story, kills = Story(seed, dataq), 0
    for round_ in itertools.count():
        if round_ >= ROUNDS and kills >= KILLS:
            break
        assert round_ < ROUNDS * 10, "the publisher makes no calls"
        story.change_git()
        publisher.commit(*story.suites, renames=story.renames)
        if story.random.random() < 0.2:
            story.edit_the_server()
        approve_holds(publisher)
        kills += story.publish_badly(publisher)
        places = [(each["connection_id"], each["name"]) for each in dataq.suites()]
        assert len(places) == len(set(places))

    publisher.publish(**SETTINGS)
    approve_holds(publisher)
    assert publisher.publish(**SETTINGS).code == 0

    publisher.assert_idle(**SETTINGS)
    assert dataq.names() == sorted(each["name"] for each in story.suites)
    for wanted in story.suites:
        name = wanted["name"]
        there = dataq.suite(name)
        assert there["connection_id"] == dataq.connection_ids[wanted["connection"], "dev"]
        assert (there["description"], there["target"]) == (wanted["description"], wanted["target"])
        assert dataq.schedules(name) == ([(wanted["schedule"], "UTC", True)] if wanted["schedule"] else [])
        fields = "config", "warn_threshold", "fail_threshold"
        assert {name: [check[field] for field in fields] for name, check in dataq.checks(name).items()} == {
            check["name"]: [check.get(field) for field in fields] for check in wanted["checks"]
        }
