"""What the adapter assumes of DataQ of August 2026. The stand-in and a real server must both pass."""

from tests.support.dataq import on_old

pytestmark = on_old

NOT_NULL = {
    "name": "ids",
    "expectation_type": "expect_column_values_to_not_be_null",
    "config": {"column": "id"},
}


def code_of(dataq, method, path):
    reply = dataq.http.request(method, f"/api/v1{path}", json={})
    return reply.status_code, reply.json()["error"]["code"]


def test_it_tells_a_missing_route_from_a_missing_suite(dataq):
    nil = "/suites/00000000-0000-0000-0000-000000000000"
    assert code_of(dataq, "POST", "/suites/validate") == (405, "http_error")
    assert code_of(dataq, "POST", f"{nil}/apply") == (404, "http_error")
    assert code_of(dataq, "GET", nil) == code_of(dataq, "GET", f"{nil}/checks") == (404, "suite_not_found")


def test_names_and_schedules_may_repeat(dataq):
    dataq.add_suite("Twice")
    dataq.add_suite("Twice")
    path = f"/suites/{dataq.add_suite('Orders', NOT_NULL, NOT_NULL)['id']}"
    dataq.add_schedule("Orders", "0 6 * * *")
    dataq.add_schedule("Orders", "0 6 * * *")

    assert dataq.names() == ["Orders", "Twice", "Twice"]
    assert len(dataq.call("GET", f"{path}/checks")) == len(dataq.schedules("Orders")) == 2


def test_it_drops_what_it_does_not_know_and_says_nothing(dataq):
    dataq.add_suite(
        "Orders", NOT_NULL | {"enabled": False}, tags=["a"], target={"table": "t", "region": "eu"}
    )
    dataq.call("PATCH", dataq.path("Orders", "ids"), {"kind": "volume"})

    suite, check = dataq.suite("Orders"), dataq.checks("Orders")["ids"]
    assert "tags" not in suite and "updated_at" not in suite and "enabled" not in check
    assert (suite["target"], suite["my_permission"], check["kind"]) == (
        {"table": "t"},
        "owner",
        "expectation",
    )
    assert dataq.versions("Orders", "ids") == 1


def test_null_keeps_a_value_and_only_a_restore_clears_a_threshold(dataq):
    dataq.add_suite("Orders", NOT_NULL, description="Kept", target={"table": "t"})
    check = dataq.path("Orders", "ids")
    dataq.call("PATCH", check, {"warn_threshold": "2.50"})

    assert dataq.call("PATCH", check, {"warn_threshold": None})["warn_threshold"] == 2.5
    assert dataq.call("POST", f"{check}/versions/1/restore")["warn_threshold"] is None
    suite = dataq.call("PATCH", dataq.path("Orders"), {"description": None, "target": None})
    assert (suite["description"], suite["target"]) == ("Kept", {"table": "t"})


def test_numbers_come_back_as_postgresql_keeps_them(dataq):
    config = {"max_value": 1.5e23, "min_value": -0.0, "column": "id", "strict_min": 1}
    dataq.add_suite(
        "Orders", NOT_NULL | {"expectation_type": "expect_column_values_to_be_between", "config": config}
    )
    dataq.call(
        "PATCH",
        dataq.path("Orders", "ids"),
        {"config": config | {"max_value": 15 * 10**22, "strict_min": True}},
    )

    stored = {"column": "id", "max_value": 15 * 10**22, "min_value": 0.0, "strict_min": 1}
    assert repr(dataq.checks("Orders")["ids"]["config"]) == repr(stored)


def test_a_null_dimension_stays_on_import_and_is_derived_for_a_new_check(dataq):
    dataq.add_suite("Orders", NOT_NULL | {"dimension": None})
    dataq.call("POST", f"{dataq.path('Orders')}/checks", NOT_NULL | {"name": "later", "dimension": None})

    dimensions = {name: check["dimension"] for name, check in dataq.checks("Orders").items()}
    assert dimensions == {"ids": None, "later": "completeness"}


def test_the_audit_log_names_the_suite_and_the_request(dataq):
    suite = dataq.add_suite("Orders", NOT_NULL)
    dataq.http.delete(f"/api/v1{dataq.path('Orders', 'ids')}", headers={"X-Request-ID": "mine-1"})
    dataq.call("PATCH", dataq.path("Orders"), {"name": "Later"})

    [event] = dataq.call("GET", "/admin/audit-events?action_class=config&entity_type=check&limit=1")["events"]
    assert (event["request_id"], event["before"]["suite_id"], event["after"]) == ("mine-1", suite["id"], None)
