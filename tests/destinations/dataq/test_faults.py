"""Whatever goes wrong between trueup and the server, nothing is lost and nothing is made twice."""

import json
import threading
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.dataq import on_old, on_stand_in
from tests.support.dataq_publisher import between, check, suite
from tests.support.faulty_front import answering, empty_listing, half_a_reply, lost_reply, not_json, throttled

ORDERS = suite("Orders", check("ids"), description="Ours", target={"table": "t"}, schedule="0 6 * * *")


@pytest.mark.parametrize("fault", [lost_reply, not_json, half_a_reply])
def test_a_suite_whose_create_was_never_answered_is_known_again_even_after_a_rename(dataq, publisher, fault):
    dataq.front.spoil("POST .*/import", fault)
    publisher.push(ORDERS, code=4)
    [made] = dataq.suites()

    publisher.push(ORDERS | {"name": "Sales"}, renames=[{"from": "Orders", "to": "Sales"}])

    assert [(each["id"], each["name"], each["description"]) for each in dataq.suites()] == [
        (made["id"], "Sales", "Ours")
    ]


@pytest.mark.parametrize("write", ["POST .*/checks", "(POST|PATCH) .*/(schedules|settings)"])
def test_a_check_or_schedule_whose_reply_was_lost_is_not_made_again(dataq, publisher, write):
    publisher.push(suite("Orders"))
    dataq.front.spoil(write, lost_reply)
    publisher.push(ORDERS, code=4)

    assert publisher.publish().code == 0
    assert list(dataq.checks("Orders")) == ["ids"] and len(dataq.schedules("Orders")) == 1


def test_a_create_that_lands_after_its_timeout_and_the_next_try_is_removed(dataq, publisher):
    go_on, landed = threading.Event(), threading.Event()

    def late(serve):
        go_on.wait(30)
        serve()
        landed.set()

    dataq.front.spoil("POST .*/import", late)
    assert "no answer" in publisher.push(ORDERS, timeout="1s", code=4).out
    publisher.publish()
    kept = dataq.suite("Orders")["id"]
    go_on.set()
    assert landed.wait(30) and dataq.names() == ["Orders", "Orders"]

    assert publisher.publish().code == 0
    assert dataq.suite("Orders")["id"] == kept


@pytest.mark.parametrize("listing", ["/suites", "/checks", "/schedules[^/]*", "/connections"])
def test_an_empty_listing_deletes_nothing_and_creates_nothing(dataq, publisher, listing):
    publisher.push(ORDERS)
    dataq.front.spoil(f"GET .*{listing}", empty_listing, times=100)

    publisher.publish("--full", prune=True)

    assert dataq.front.received and not dataq.writes()


@pytest.mark.parametrize("listing", ["/suites", "/checks"])
def test_an_empty_listing_does_not_double_what_was_there_before_trueup(dataq, publisher, listing):
    dataq.add_suite("Orders", check("ids"))
    publisher.commit(suite("Orders", check("ids")))
    dataq.front.spoil(f"GET .*{listing}", empty_listing)

    publisher.publish()

    assert not dataq.writes()
    publisher.assert_idle()


def test_nothing_is_created_while_the_listing_lacks_suites_that_are_there(dataq, publisher):
    publisher.push(ORDERS)
    dataq.add_suite("Parts")
    dataq.front.spoil("GET .*/suites", empty_listing, times=100)

    ran = publisher.push(ORDERS, suite("Parts"), code=4)

    assert "lacks some that the server has" in ran.out and not dataq.writes()


@on_stand_in
@pytest.mark.parametrize(
    "fault",
    [
        answering(404, {"message": "no route to the service"}),
        answering(404, {"error": {"code": "http_error", "message": "Not Found", "detail": {}}}),
        answering(200, {"items": []}),
        answering(503, {}),
        not_json,
    ],
)
def test_only_the_servers_own_word_means_that_a_suite_has_gone(dataq, publisher, fault):
    publisher.push(ORDERS)
    dataq.front.spoil("GET .*/suites", empty_listing, times=100)
    dataq.front.spoil("GET .*/suites/[^/]*", fault, times=100)

    assert publisher.publish().code in (3, 4) and not dataq.writes()


@on_stand_in
def test_a_write_that_is_throttled_is_sent_again_after_the_wait(dataq, publisher):
    dataq.front.spoil("POST .*/import", throttled)

    publisher.push(ORDERS)

    assert dataq.writes().count("POST /api/v1/suites/import") == 2 and dataq.names() == ["Orders"]


@on_stand_in
def test_a_shared_suite_is_not_made_again_when_it_moves_or_its_share_is_withdrawn(dataq, publisher):
    shared = dataq.front.backend.shared
    shared.add(dataq.add_suite("Orders", check("ids"))["id"])
    publisher.settings["token"] = "member-token"
    publisher.push(suite("Orders", check("ids")))
    moved = suite("Orders", check("ids"), connection=dataq.add_connection("lake"))
    assert "only its owner" in publisher.push(moved, code=3).out
    shared.clear()

    ran = publisher.publish()

    assert ran.code == 3 and "no longer shared" in ran.out and not dataq.writes()


@on_stand_in
def test_a_mark_that_another_user_has_copied_means_nothing(dataq, publisher):
    publisher.push(ORDERS)
    [request] = [json.loads(call.content) for call in dataq.front.received if call.target.endswith("/import")]
    dataq.http.post("/api/v1/suites/import", json=request, headers={"Authorization": "Bearer member-token"})

    publisher.publish(prune=True)

    assert dataq.names() == ["Orders", "Orders"] and not dataq.writes()


def many_suites(count):
    return [suite(f"Suite {n}", between("n", max_value=n), schedule="0 6 * * *") for n in range(count)]


def test_an_edit_to_a_check_is_found_at_once_and_few_calls_are_made(dataq, publisher):
    suites = many_suites(60)
    publisher.push(*suites)
    publisher.publish()
    assert len(dataq.front.received) <= 50
    for name in ("Suite 7", "Suite 31", "Suite 59"):
        dataq.call("PATCH", dataq.path(name, "n"), {"config": {"column": "other", "max_value": 0}})
    dataq.edit_schedule("Suite 44", enabled=False)

    publisher.publish()

    assert len(dataq.writes()) == 4


@on_stand_in
def test_an_edit_that_the_log_dates_before_the_last_survey_is_found_even_after_a_failed_one(dataq, publisher):
    publisher.push(*many_suites(60))
    publisher.publish()
    for name in ("Suite 7", "Suite 31", "Suite 59"):
        dataq.call("PATCH", dataq.path(name, "n"), {"config": {"column": "other", "max_value": 0}})
        dataq.front.backend.events[-1]["occurred_at"] = (datetime.now(UTC) - timedelta(minutes=2)).isoformat()
    for number in range(250):  # more than a page
        dataq.call("PATCH", dataq.path("Suite 0", "n"), {"dimension": ("accuracy", "validity")[number % 2]})
    dataq.front.spoil("GET .*/schedules", not_json)
    assert publisher.publish().code == 4

    publisher.publish()

    assert len(dataq.writes()) == 3


@on_stand_in
def test_with_a_members_token_the_sweep_finds_an_edited_check(dataq, publisher):
    publisher.settings["token"] = "member-token"
    publisher.push(*many_suites(3))
    dataq.call("PATCH", dataq.path("Suite 1", "n"), {"config": {"column": "other", "max_value": 0}})

    assert publisher.publish().code == 0
    assert dataq.checks("Suite 1")["n"]["config"] == {"column": "n", "max_value": 1}


@on_old
def test_the_token_reaches_no_output(dataq, publisher):
    echo = {"error": {"code": "suite_import_invalid", "message": f"Bearer {dataq.token}", "detail": {}}}
    dataq.front.spoil("POST .*/import", answering(422, echo))

    ran = publisher.push(ORDERS, code=3)

    assert "Bearer" in ran.out and dataq.token not in ran.out + ran.err + str(publisher.gitops.events())
