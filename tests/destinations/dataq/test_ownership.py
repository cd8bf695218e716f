"""What somebody else made on a DataQ server is not overwritten, deleted or duplicated unasked."""

from tests.support.dataq_publisher import between, check, suite


def crons(dataq):
    return [cron for cron, *_ in dataq.schedules("Orders")]


def test_somebodys_schedule_stays_when_git_states_one_and_when_it_stops(dataq, publisher):
    publisher.push(suite("Orders"))
    dataq.add_schedule("Orders", "5 5 * * *")

    publisher.push(suite("Orders", schedule="0 6 * * *"))
    assert crons(dataq) == ["0 6 * * *", "5 5 * * *"]

    publisher.push(suite("Orders"))
    assert crons(dataq) == ["5 5 * * *"]


def test_somebodys_check_is_overwritten_only_after_approval(dataq, publisher):
    dataq.add_suite("Orders", check("ids"), between("inherited", max_value=1))
    publisher.push(suite("Orders", check("ids")))
    dataq.call("POST", f"{dataq.path('Orders')}/checks", between("added", max_value=1))
    checks = [check("ids")]

    for name in ("inherited", "added"):
        checks.append(between(name, max_value=2))
        publisher.push(suite("Orders", *checks), code=3)
        assert not dataq.writes()
        publisher.approve()
        assert dataq.checks("Orders")[name]["config"]["max_value"] == 2


def test_a_check_that_git_dropped_and_brings_back_is_still_ours(dataq, publisher):
    for checks in ([between("n", max_value=1)], [], [between("n", max_value=2)]):
        publisher.push(suite("Orders", check("ids"), *checks))

    assert dataq.checks("Orders")["n"]["config"]["max_value"] == 2


def test_a_rename_onto_somebodys_suite_is_a_conflict_until_theirs_gives_way(dataq, publisher):
    publisher.push(suite("Orders", check("ids")))
    theirs = dataq.add_suite("Sales")

    ran = publisher.push(suite("Sales", check("ids")), renames=[{"from": "Orders", "to": "Sales"}], code=3)
    assert "another suite there has this name" in ran.out and not dataq.writes()

    dataq.call("PATCH", f"/suites/{theirs['id']}", {"name": "Theirs"})
    assert publisher.publish().code == 0 and dataq.names() == ["Sales", "Theirs"]


def test_a_move_onto_somebodys_suite_is_a_conflict(dataq, publisher):
    lake = dataq.add_connection("lake")
    publisher.push(suite("Orders", check("ids")))
    dataq.add_suite("Orders", connection=lake)

    ran = publisher.push(suite("Orders", check("ids"), connection=lake), code=3)

    assert "another suite there has this name" in ran.out and not dataq.writes()


def test_a_suite_that_returns_after_its_record_was_erased_adopts_what_it_left(dataq, publisher):
    gitops = publisher.gitops
    publisher.push(suite("Orders", check("ids")), suite("Parts", check("ids")))
    before, first_id = dataq.suite("Orders")["id"], gitops.suite_ids()["Orders"]
    gitops.sync({"suites/Orders.yaml": None}, prune=True, keep_pruned_days=0)
    publisher.publish()

    publisher.push(suite("Orders", check("ids")), suite("Parts", check("ids")), prune=True)

    assert gitops.suite_ids()["Orders"] != first_id
    assert dataq.suite("Orders")["id"] == before and not dataq.writes()
    publisher.assert_idle(prune=True)
