"""Commits reach each kind of server, and what differs there is put back."""

import pytest

from tests.support.dataq import on_new, on_old, on_stand_in
from tests.support.dataq_publisher import between, check, suite
from tests.support.faulty_front import answering, rewritten
from trueup.services import destinations

EVERYTHING = {
    "description": "One row for each order",
    "target": {"schema": "shop", "table": "orders"},
    "schedule": {"cron": "0 6 * * *", "timezone": "Europe/Paris"},
}
VOLUME = {"kind": "volume", "expectation_type": "monitor:volume", "config": {"min_rows": 1, "max_rows": 9}}


def ids_of(checks):
    return {name: each["id"] for name, each in checks.items()}


def test_a_commit_arrives_and_a_second_round_writes_nothing(dataq, publisher):
    publisher.push(suite("Orders", check("ids", warn_threshold=0.5), check("rows") | VOLUME, **EVERYTHING))

    there = dataq.suite("Orders")
    assert (there["description"], there["target"]) == (EVERYTHING["description"], EVERYTHING["target"])
    assert dataq.schedules("Orders") == [("0 6 * * *", "Europe/Paris", True)]
    checks = dataq.checks("Orders")
    assert (checks["ids"]["config"], checks["ids"]["warn_threshold"]) == ({"column": "ids"}, 0.5)
    assert checks["rows"]["kind"] == "volume"
    publisher.assert_idle()


@pytest.mark.parametrize("description", [None, "", "x" * 1024, "Ends as [trueup is creating it]"])
def test_no_mark_stays_in_the_description(dataq, publisher, description):
    publisher.push(suite("Orders", description=description))

    assert dataq.suite("Orders")["description"] == (description or "")
    publisher.assert_idle()


def test_edits_made_there_are_put_back_and_audited(dataq, publisher):
    publisher.push(suite("Orders", check("ids"), check("names"), check("dates"), **EVERYTHING))
    before = dataq.checks("Orders")
    dataq.call(
        "PATCH", dataq.path("Orders", "ids"), {"name": "mine", "config": {"column": "x"}, "fail_threshold": 3}
    )
    dataq.call("DELETE", dataq.path("Orders", "names"))
    dataq.edit_schedule("Orders", cron="0 7 * * *", enabled=False)
    dataq.call("PATCH", dataq.path("Orders"), {"name": "Mine", "description": "No", "target": {"table": "t"}})
    audited = len(publisher.gitops.events())

    assert publisher.publish("--dry-run").code == 2 and not dataq.writes()
    assert publisher.publish().code == 0

    after, there = dataq.checks("Orders"), dataq.suite("Orders")
    assert after | {"names": before["names"]} == before and after["names"]["config"] == {"column": "names"}
    assert (there["description"], there["target"]) == (EVERYTHING["description"], EVERYTHING["target"])
    assert dataq.schedules("Orders") == [("0 6 * * *", "Europe/Paris", True)]
    [event] = publisher.gitops.events()[audited:]
    assert event["data"]["cause"] == "drift" and "update the check `ids`" in str(event)
    publisher.assert_idle()


def test_a_suite_that_was_deleted_there_comes_back(dataq, publisher):
    publisher.push(suite("Orders", check("ids"), **EVERYTHING))
    dataq.call("DELETE", dataq.path("Orders"))

    assert publisher.publish().code == 0
    assert list(dataq.checks("Orders")) == ["ids"] and len(dataq.schedules("Orders")) == 1


def test_what_others_own_is_untouched(dataq, publisher):
    dataq.add_suite("Theirs", check("ids"))
    dataq.add_suite("Orders", check("ids"), connection=dataq.add_connection("warehouse", "prod"), env="prod")
    theirs = dataq.suites()

    publisher.push(suite("Orders", check("names")), suite("Parts"), prune=True)
    publisher.push(suite("Orders", check("names")), prune=True)

    assert dataq.names() == ["Orders", "Orders", "Theirs"]
    assert [each for each in dataq.suites() if each in theirs] == theirs


def test_what_git_does_not_state_is_left_as_people_set_it(dataq, publisher):
    publisher.push(suite("Orders", check("ids", dimension=None)))
    dataq.call(
        "PATCH", dataq.path("Orders"), {"description": "Ours", "target": {"table": "t"}, "tags": ["a"]}
    )
    dataq.call("PATCH", dataq.path("Orders", "ids"), {"dimension": "accuracy"})
    dataq.call("POST", f"{dataq.path('Orders')}/checks", check("extra"))
    dataq.add_schedule("Orders", "0 1 * * *")

    publisher.publish()

    assert not dataq.writes()


def test_a_target_that_git_has_dropped_is_a_conflict_until_somebody_sets_another(dataq, publisher):
    def state():
        return destinations.status(publisher.gitops.session)[0].state

    publisher.push(suite("Orders", check("ids"), target={"table": "t"}))
    ran = publisher.push(suite("Orders", check("ids"), check("names")), code=3)
    assert "cannot remove a target" in ran.out and dataq.suite("Orders")["target"] == {"table": "t"}
    assert (state(), sorted(dataq.checks("Orders"))) == ("conflict", ["ids", "names"])
    assert (publisher.publish().code, dataq.writes()) == (3, [])
    assert [each["type"] for each in publisher.gitops.events()].count("trueup.destination.conflict") == 1

    dataq.call("PATCH", dataq.path("Orders"), {"target": {"table": "theirs"}})
    assert (publisher.publish().code, state()) == (0, "synced")


def test_a_suite_of_the_same_name_is_adopted_and_overwriting_it_waits_for_approval(dataq, publisher):
    same, other = dataq.add_suite("Same", check("ids")), dataq.add_suite("Other", between("ids", max_value=1))

    assert publisher.push(suite("Same", check("ids")), suite("Other", between("ids", max_value=2)), code=3)
    assert not dataq.writes()

    publisher.approve()
    assert (dataq.suite("Same")["id"], dataq.suite("Other")["id"]) == (same["id"], other["id"])
    assert dataq.checks("Other")["ids"]["config"]["max_value"] == 2


def test_two_suites_of_the_name_are_a_conflict_that_blocks_no_other(dataq, publisher):
    dataq.add_suite("Orders")
    dataq.add_suite("Orders")

    ran = publisher.push(suite("Orders", check("ids")), suite("Parts"), code=3)

    assert "2 suites of this name" in ran.out
    assert dataq.names() == ["Orders", "Orders", "Parts"]


def test_ids_and_history_survive_edits_and_renames(dataq, publisher):
    publisher.push(
        suite("Orders", between("a", max_value=1), between("b", max_value=2), between("c", max_value=3))
    )
    suite_id, before = dataq.suite("Orders")["id"], ids_of(dataq.checks("Orders"))

    renames = [{"from": "Orders", "to": "Sales"}, {"suite": "Sales", "from": "b", "to": "b2"}]
    checks = (
        between("a", max_value=10),
        between("b2", max_value=20),
        between("c", max_value=3) | {"name": "c2"},
    )
    publisher.push(suite("Sales", *checks), renames=renames)

    assert dataq.suite("Sales")["id"] == suite_id
    assert ids_of(dataq.checks("Sales")) == {"a": before["a"], "b2": before["b"], "c2": before["c"]}
    assert [dataq.versions("Sales", name) for name in ("a", "b2", "c2")] == [2, 2, 2]


def test_a_new_suite_may_take_the_name_that_another_gives_up(dataq, publisher):
    publisher.push(suite("Orders", check("old")))
    first = dataq.suite("Orders")["id"]
    publisher.commit(suite("Sales", check("old")), renames=[{"from": "Orders", "to": "Sales"}])

    publisher.push(suite("Sales", check("old")), suite("Orders", check("new")))

    assert dataq.suite("Sales")["id"] == first and list(dataq.checks("Orders")) == ["new"]


def test_a_check_whose_name_alone_changes_keeps_its_id_without_a_rename_in_the_manifest(dataq, publisher):
    publisher.push(suite("Orders", check("a"), check("b")))
    before = ids_of(dataq.checks("Orders"))

    publisher.push(suite("Orders", check("a"), check("b") | {"name": "c"}))

    assert ids_of(dataq.checks("Orders")) == {"a": before["a"], "c": before["b"]}


def test_nothing_is_deleted_without_prune(dataq, publisher):
    publisher.push(suite("Orders", check("ids"), check("names")), suite("Parts", check("ids")))

    publisher.push(suite("Orders", check("ids")))
    assert not dataq.writes()

    publisher.publish(prune=True)
    assert dataq.names() == ["Orders"] and list(dataq.checks("Orders")) == ["ids"]


def test_a_schedule_and_tags_that_git_takes_back_go_and_other_schedules_stay(dataq, publisher):
    publisher.push(suite("Orders", schedule="0 6 * * *", tags=["a"]))
    dataq.add_schedule("Orders", "0 1 * * *")
    publisher.push(suite("Orders", schedule="0 7 * * *", tags=["a"]))
    assert [cron for cron, *_ in dataq.schedules("Orders")] == ["0 1 * * *", "0 7 * * *"]

    publisher.push(suite("Orders"))

    assert dataq.schedules("Orders") == [("0 1 * * *", "UTC", True)] and not dataq.suite("Orders").get("tags")
    publisher.assert_idle()


def test_a_comparison_reads_the_servers_connection_of_that_name(dataq, publisher):
    first, second = dataq.add_connection("first"), dataq.add_connection("second", "prod")
    same = {"name": "same", "kind": "comparison", "expectation_type": "comparison:records"}
    same["config"] = {"source": {"table": "orders"}, "keys": ["id"]}

    for name, env in ((first, "dev"), (second, "prod")):
        publisher.push(suite("Orders", same | {"source_connection": {"name": name, "env": env}}))
        assert dataq.checks("Orders")["same"]["source_connection_id"] == dataq.connection_ids[name, env]
    publisher.assert_idle()


def test_a_connection_that_the_server_lacks_refuses_only_its_suites(dataq, publisher):
    publisher.connections.append({"name": "nowhere", "env": "dev", "type": "snowflake"})

    ran = publisher.push(suite("Lost", connection="nowhere"), suite("Orders"), code=3)

    assert "no connection `nowhere` in env `dev`" in ran.out and dataq.names() == ["Orders"]


def test_another_kind_of_check_is_made_again_only_after_approval(dataq, publisher):
    others = check("a"), check("b")
    publisher.push(suite("Orders", *others, check("rows")))
    publisher.commit(suite("Orders", *others))

    publisher.push(suite("Orders", *others, check("rows") | VOLUME), code=3)
    assert dataq.checks("Orders")["rows"]["kind"] == "expectation"

    publisher.approve()
    assert dataq.checks("Orders")["rows"]["kind"] == "volume"


def test_a_suite_that_moves_to_another_connection_is_made_again_only_after_approval(dataq, publisher):
    lake = dataq.add_connection("lake")
    publisher.push(suite("Orders", check("ids"), **EVERYTHING))

    publisher.push(suite("Orders", check("ids"), connection=lake, **EVERYTHING), code=3)
    assert not dataq.writes()

    publisher.approve()
    assert dataq.suite("Orders")["connection_id"] == dataq.connection_ids[lake, "dev"]
    assert list(dataq.checks("Orders")) == ["ids"] and len(dataq.schedules("Orders")) == 1
    publisher.assert_idle()


def test_spelling_is_no_drift(dataq, publisher):
    numbers = between("n", min_value=-0.0, max_value=1e23, mostly=1.0) | {
        "warn_threshold": "2.50",
        "fail_threshold": 1e3,
    }
    target = {"table": "orders", "schema": None}
    publisher.push(
        suite("Orders", numbers, check("z", dimension=None), target=target, schedule="0 6 * * MON")
    )
    dataq.edit_schedule("Orders", cron="0  6 * * mon")

    publisher.assert_idle()
    assert dataq.versions("Orders", "n") == 1


def test_whole_numbers_that_one_float_would_stand_for_differ(dataq, publisher):
    for most in (2**53, 2**53 + 1):
        publisher.push(suite("Orders", between("n", max_value=most)))
        assert dataq.checks("Orders")["n"]["config"]["max_value"] == most


def test_a_threshold_is_cleared_and_the_check_keeps_its_id(dataq, publisher):
    publisher.push(suite("Orders", between("n", max_value=1)))
    publisher.push(suite("Orders", between("n", max_value=2) | {"warn_threshold": 5, "fail_threshold": 6}))
    before = dataq.checks("Orders")["n"]

    publisher.push(suite("Orders", between("n", max_value=2) | {"fail_threshold": 1}))

    assert dataq.checks("Orders")["n"] == before | {"warn_threshold": None, "fail_threshold": 1}


@on_old
def test_a_threshold_that_every_version_has_goes_with_the_check_after_approval(dataq, publisher):
    others = check("a"), check("b")
    publisher.push(suite("Orders", *others, check("n", warn_threshold=5)))

    ran = publisher.push(suite("Orders", *others, check("n")), prune=True, code=3)
    assert "cannot clear a threshold, which erases its results" in ran.out and not dataq.writes()

    publisher.approve()
    assert dataq.checks("Orders")["n"]["warn_threshold"] is None


@on_old
def test_an_old_server_gets_no_tags_and_no_check_that_is_switched_off(dataq, publisher):
    ran = publisher.push(suite("Orders", check("on"), check("off", enabled=False), tags=["sales"]))
    assert list(dataq.checks("Orders")) == ["on"]
    assert "tags" in ran.out and "`off` is left out" in ran.out and "1 partial" in ran.out
    publisher.assert_idle()

    ran = publisher.push(suite("Orders", check("on", enabled=False), check("off", enabled=True)), code=3)
    assert sorted(dataq.checks("Orders")) == ["off", "on"] and "`on` still runs there" in ran.out
    dataq.call("DELETE", dataq.path("Orders", "on"))
    publisher.assert_idle()


@on_old
def test_a_boolean_that_the_server_takes_for_its_number_is_no_drift(dataq, publisher):
    in_set = check("flag", expectation_type="expect_column_values_to_be_in_set")
    for value in (1, True):
        ran = publisher.push(suite("Orders", in_set | {"config": {"column": "flag", "value_set": [value]}}))

    assert "between a boolean and a number" in ran.out
    publisher.assert_idle()


@on_old
def test_a_refused_check_keeps_back_deletions_and_nothing_else(dataq, publisher):
    publisher.push(suite("Orders", check("goes"), between("n", max_value=1)))
    mean = {"name": "mean", "kind": "aggregate", "expectation_type": "monitor:aggregate"}
    mean["config"] = {"aggregate": "mean", "column": "n", "max_value": 1}

    ran = publisher.push(suite("Orders", mean, between("n", max_value=2)), suite("Parts"), prune=True, code=3)

    assert "the check `mean`" in ran.out and "422" in ran.out
    checks = dataq.checks("Orders")
    assert sorted(checks) == ["goes", "n"] and checks["n"]["config"]["max_value"] == 2
    assert dataq.names() == ["Orders", "Parts"]


@on_stand_in
def test_a_refused_target_leaves_no_mark(dataq, publisher):
    ran = publisher.push(
        suite("Orders", target={"table": "t", "file_format": "json"}, description="Kept"), code=3
    )

    assert "the target" in ran.out and dataq.suite("Orders")["description"] == "Kept"


@on_new
def test_a_new_server_keeps_tags_and_switches_checks_off(dataq, publisher):
    publisher.push(suite("Orders", check("off", enabled=False), tags=["Straße  Nord", "café"]))
    assert dataq.checks("Orders")["off"]["enabled"] is False
    dataq.call("PATCH", dataq.path("Orders"), {"tags": ["café", "strasse nord"]})  # as DataQ folds them
    publisher.assert_idle()

    dataq.call("PATCH", dataq.path("Orders"), {"tags": []})
    dataq.call("PATCH", dataq.path("Orders", "off"), {"enabled": True})
    publisher.publish()
    assert len(dataq.suite("Orders")["tags"]) == 2 and dataq.checks("Orders")["off"]["enabled"] is False


@on_new
def test_hidden_values_are_compared_by_the_server_and_never_sent_back(dataq, publisher):
    def hide(checks):
        return [each | {"config": each["config"] | {"max_value": "<redacted>"}} for each in checks]

    dataq.front.spoil("GET .*/checks", rewritten(hide), times=100)
    publisher.push(suite("Orders", between("salary", max_value=1e23)))
    publisher.assert_idle()

    dataq.call("PATCH", dataq.path("Orders", "salary"), {"config": {"column": "salary", "max_value": 5}})
    assert publisher.publish().code == 0
    assert dataq.checks("Orders")["salary"]["config"]["max_value"] == 10**23
    assert not any(b"redacted" in call.content for call in dataq.front.received)


@on_new
def test_a_check_that_the_server_generates_is_not_pruned(dataq, publisher):
    publisher.push(suite("Orders"))
    dataq.call("POST", f"{dataq.path('Orders')}/checks", check("generated"))
    dataq.front.spoil("GET .*/checks", rewritten(lambda checks: [checks[0] | {"origin": "auto"}]))

    assert publisher.publish(prune=True).code == 0 and not dataq.writes()


@on_new
def test_a_new_server_takes_many_checks_in_one_call_and_keeps_their_ids(dataq, publisher):
    publisher.push(suite("Orders", *(between(f"c{n}", max_value=1) | {"enabled": n > 0} for n in range(12))))
    before = ids_of(dataq.checks("Orders"))

    publisher.push(suite("Orders", *(between(f"c{n}", max_value=2) | {"enabled": True} for n in range(15))))

    assert len(dataq.writes()) == 1
    after = dataq.checks("Orders")
    assert before.items() < ids_of(after).items()
    assert [(each["config"]["max_value"], each["enabled"]) for each in after.values()] == [(2, True)] * 15


@on_new
def test_sampling_and_a_row_count_never_meet(dataq, publisher):
    lake = dataq.add_connection("lake", type_="s3")
    rows = check("rows", expectation_type="expect_table_row_count_to_be_between", config={"min_value": 1})
    whole, sampled = {"path": "a.csv"}, {"path": "a.csv", "sampling": {"strategy": "head", "rows": 9}}

    for target, checks in ((whole, [rows]), (sampled, []), (whole, [rows])):
        publisher.push(
            suite("Files", check("a"), check("b"), *checks, connection=lake, target=target), prune=True
        )
        assert dataq.suite("Files")["target"] == target


@on_new
def test_a_dry_run_asks_whether_the_server_would_take_it(dataq, publisher):
    publisher.push(suite("Orders", check("ids")))
    publisher.commit(suite("Orders", check("names")), suite("Parts", check("ids")))
    assert publisher.publish("--dry-run").code == 2 and not dataq.writes()

    problem = {
        "location": "checks[0]",
        "code": "check_config_invalid",
        "message": "no\x1b[2J",
        "check_name": "ids",
    }
    dataq.front.spoil(
        "POST .*/validate", answering(200, {"valid": False, "check_count": 1, "problems": [problem]})
    )
    ran = publisher.publish("--dry-run")
    assert ran.code == 3 and "would refuse the check `ids`: no" in ran.out and "\x1b" not in ran.out


def test_the_suite_of_a_refused_file_is_waiting(dataq, publisher):
    publisher.push(suite("Orders", check("ids")))
    publisher.gitops.sync({"suites/Orders.yaml": "not: [yaml"})

    [report] = publisher.publish("--json").json
    assert [(it["state"], it["message"]) for it in report["unsettled"]] == [
        ("waiting", "its file is refused")
    ]

    assert "1 synced" in publisher.push(suite("Orders", check("ids"))).out
