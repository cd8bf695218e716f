import json

import pytest
import yaml

from tests.api.suite_calls import (
    NO_ID,
    NOT_NULL,
    SUITES,
    apply,
    check,
    checks_of,
    connection,
    document,
    first_check,
    imported,
    on_sqlite,
    send,
)
from tests.support.api import created, error_of, ok

PARCELS = """\
name: Parcels
description: After each scan
checks:
  - name: country is served
    expectation_type: expect_column_values_to_be_in_set
    config: {column: country, value_set: [NO, SE, 010]}
    warn_threshold: 0.5
    fail_threshold: 2
  - name: scans are recent
    kind: freshness
    expectation_type: monitor:freshness
    config: {column: scanned_at}
    fail_threshold: 6
    enabled: false
"""
REFUSED = (422, "suite_import_invalid")
ROW_COUNT = {"name": "rows", "expectation_type": "expect_table_row_count_to_be_between"}


def steps(plan):
    return [(step["name"], step["action"], step["fields"]) for step in plan["checks"]]


def detail(response):
    return response.json()["error"]["detail"]


def test_a_ci_job_validates_imports_exports_and_applies(api):
    validation = ok(send(api, "validate", PARCELS))
    assert (validation["valid"], validation["check_count"], validation["problems"]) == (True, 2, [])
    assert ok(api.member.get(SUITES)) == []

    body = created(send(api, "import", PARCELS))
    expected = {"name": "Parcels", "description": "After each scan", "target": None, "my_permission": None}
    assert expected.items() | {("connection_id", connection(api)), ("created_by", "member")} <= body.items()
    suite = f"{SUITES}/{body['id']}"

    served, recent = ok(api.member.get(f"{suite}/export"))["checks"]
    assert list(served.items()) == [
        ("name", "country is served"),
        ("kind", "expectation"),
        ("expectation_type", "expect_column_values_to_be_in_set"),
        ("dimension", "validity"),
        ("engine", "gx"),
        ("config", {"column": "country", "value_set": ["NO", "SE", "010"]}),
        ("source_connection", None),
        ("warn_threshold", "0.5"),
        ("fail_threshold", "2"),
        ("critical_threshold", None),
    ]
    assert recent["enabled"] is False
    as_yaml = api.member.get(f"{suite}/export?format=yaml")
    assert as_yaml.headers["content-type"] == "application/yaml"
    assert not ok(apply(api, suite, as_yaml.text, dry_run=True))["changed"]

    changed = PARCELS.replace("    warn_threshold: 0.5\n", "")
    drift = ok(apply(api, suite, changed, dry_run=True))
    assert steps(drift) == [
        ("country is served", "update", ["warn_threshold"]),
        ("scans are recent", "unchanged", []),
    ]
    assert checks_of(api, suite)[0]["warn_threshold"] == 0.5
    assert ok(apply(api, suite, changed)) == drift | {"dry_run": False}
    assert checks_of(api, suite)[0]["warn_threshold"] is None
    assert not ok(apply(api, suite, changed))["changed"]
    assert len(ok(api.member.get(f"{first_check(api, suite)}/versions"))) == 2


@on_sqlite
class TestValidate:
    def test_names_each_bad_check(self, api):
        bad = document(
            check("fine"), check("bands", warn_threshold=2, fail_threshold=0.5), check("x", config={})
        )
        validation = ok(send(api, "validate", bad))
        assert (validation["valid"], validation["check_count"]) == (False, 3)
        assert [(p["location"], p["check_name"], p["code"]) for p in validation["problems"]] == [
            ("checks[1]", "bands", "check_config_invalid"),
            ("checks[2]", "x", "check_config_invalid"),
        ]

    @pytest.mark.parametrize("orchestrator", [False, True])
    def test_an_unusable_connection_is_the_only_problem(self, api, orchestrator):
        body = {
            "connection_id": connection(api, "airflow") if orchestrator else NO_ID,
            "document": document(check("a", config={}), check("b", config={})),
        }
        validation = ok(api.member.post(f"{SUITES}/validate", json=body))
        found = [(p["location"], p["code"]) for p in validation["problems"]]
        assert (found, validation["check_count"]) == ([("document", "suite_import_connection_invalid")], 2)
        assert error_of(api.member.post(f"{SUITES}/import", json=body)) == (
            422,
            "suite_import_connection_invalid",
        )

    def test_a_misshapen_document_is_told_by_how_it_was_sent(self, api):
        bad = document({"name": "a", "fail_treshold": 1})
        problems = ok(send(api, "validate", yaml.dump(bad)))["problems"]
        assert [(p["location"], p["code"], p["check_name"]) for p in problems] == [
            ("checks[0].expectation_type", "document_shape_invalid", None),
            ("checks[0].fail_treshold", "document_shape_invalid", None),
        ]
        as_yaml, as_json = send(api, "import", yaml.dump(bad)), send(api, "import", bad)
        assert (error_of(as_yaml), detail(as_yaml)["problems"]) == (REFUSED, problems)
        assert error_of(as_json) == (422, "validation_error")
        assert detail(as_json)["errors"][1]["loc"] == ["body", "document", "checks", 0, "fail_treshold"]
        assert error_of(apply(api, imported(api), bad)) == (422, "validation_error")

    def test_unreadable_yaml_gets_a_place_and_is_not_echoed(self, api):
        response = send(api, "validate", "name: x\nchecks: [hunter2, \n")
        assert error_of(response) == (422, "suite_document_yaml_invalid")
        assert detail(response).keys() == {"line", "column"}
        assert "hunter2" not in response.text
        for text in (
            'name: "x\\0y"',
            "a: " + "[" * 5000,
            "a: " + "9" * 5000,
            "a: !!bool zz",
            "",
            "- a",
            "a: &x 1",
        ):
            assert error_of(send(api, "import", text)) == (422, "suite_document_yaml_invalid"), text[:20]

    def test_takes_exactly_one_document_within_the_limits(self, api):
        deep = json.loads('{"a":' * 40 + "1" + "}" * 40)
        for given in (
            {},
            {"document": None},
            {"document": document(), "document_yaml": "name: x"},
            {"document": document(), "typo": 1},
            {"document_yaml": "#" * 1_000_001},
            {"document": document(description="x" * 1_000_001)},
            {"document": document(check("a", config=deep))},
            {"document_yaml": "name: x\0"},
        ):
            response = api.member.post(f"{SUITES}/validate", json={"connection_id": connection(api), **given})
            assert error_of(response) == (422, "validation_error"), str(given)[:50]


@on_sqlite
class TestImport:
    def test_is_refused_with_the_code_of_the_first_problem(self, api):
        def sql(query):
            return {
                "expectation_type": "unexpected_rows_expectation",
                "config": {"unexpected_rows_query": query},
            }

        def typed(name, **config):
            return {"expectation_type": name, "config": {"column": "id", **config}}

        fresh = {"kind": "freshness", **typed("monitor:freshness")}
        strftime = typed("expect_column_values_to_match_strftime_format", strftime_format="%Y")
        anywhere = fresh | {"config": {}, "fail_threshold": 1}
        for fields, code in (
            (strftime, "check_config_invalid"),
            (typed("expect_column_max_to_be_between", max_value=1), "check_config_invalid"),
            (fresh | {"warn_threshold": 1}, "check_config_invalid"),
            (fresh | {"fail_threshold": 0}, "check_config_invalid"),
            (anywhere, "check_config_invalid"),
            (sql("SELECT a INTO b"), "custom_sql_invalid"),
            (sql("SELECT set1 FROM t"), "custom_sql_invalid"),
            (typed("expect_column_values_to_be_in_set", value_set=["<redacted>"]), "value_set_redacted"),
            ({"kind": "comparison", "expectation_type": "comparison:records"}, "suite_import_invalid"),
        ):
            assert error_of(send(api, "import", document(check("a", **fields)))) == (422, code), fields
        assert ok(api.admin.get(SUITES)) == []
        imported(api, check("a", **strftime), check("b", **anywhere), type_="s3")
        imported(api, check("a", **sql("SELECT updated_at FROM {batch} WHERE kind = 'delete';")))

    def test_refuses_another_format(self, api):
        response = send(api, "import", document(version=2))
        assert (error_of(response), detail(response)["supported"]) == (REFUSED, 1)

    def test_derives_a_dimension_only_when_it_is_left_out(self, api):
        suite = imported(api, check("a", dimension=None), check("b"))
        assert [each["dimension"] for each in checks_of(api, suite)] == [None, "completeness"]

    def test_an_export_means_the_same_to_other_yaml_readers(self, api):
        values = ["no", "1e3", "0x1F", "1_0", ".inf", "010", "", 1e23]
        in_set = {"expectation_type": "expect_column_values_to_be_in_set"}
        suite = imported(api, check("a", **in_set, config={"column": "c", "value_set": values}))
        text = api.member.get(f"{suite}/export?format=yaml").text
        assert yaml.safe_load(text)["checks"][0]["config"]["value_set"] == values
        assert not ok(apply(api, suite, text, dry_run=True))["changed"]


@on_sqlite
class TestApply:
    def test_one_bad_check_refuses_everything(self, api):
        suite = imported(api, check("old"))
        response = apply(api, suite, document(check("good"), check("bad", config={})), prune=True)
        assert error_of(response) == REFUSED
        assert [(p["check_name"], p["code"]) for p in detail(response)["problems"]] == [
            ("bad", "check_config_invalid")
        ]
        assert [each["name"] for each in checks_of(api, suite)] == ["old"]

    def test_needs_names_to_be_unique_where_it_matches_them(self, api):
        suite, twice = imported(api, check("a")), document(check("a"), check("a"))
        assert detail(apply(api, suite, twice))["duplicate_names"] == ["a"]
        assert error_of(send(api, "import", twice)) == REFUSED
        created(api.member.post(f"{suite}/checks", json=check("a")))
        assert detail(apply(api, suite, document(check("a"))))["duplicate_names"] == ["a"]
        assert ok(apply(api, suite, document()))["unmanaged"] == ["a", "a"]
        plan = ok(apply(api, suite, {"name": "Parcels"}, prune=True))
        assert (steps(plan), plan["unmanaged"], checks_of(api, suite)) == ([("a", "delete", [])] * 2, [], [])

    def test_cannot_change_a_kind(self, api):
        volume = check(
            "a", kind="volume", expectation_type="monitor:volume", config={"min_rows": 1, "max_rows": 2}
        )
        response = apply(api, imported(api, check("a")), document(volume))
        assert (error_of(response), detail(response)["check_name"]) == (REFUSED, "a")

    def test_keeps_a_row_count_out_of_a_sampled_suite(self, api):
        suite = imported(api, type_="s3")
        sampled = {"target": {"path": "a.csv", "sampling": {"strategy": "head", "rows": 5}}}
        ok(api.member.patch(suite, json=sampled))
        for dry_run in (True, False):
            assert error_of(apply(api, suite, document(ROW_COUNT, name="New"), dry_run=dry_run)) == REFUSED
        assert ok(api.member.get(suite))["name"] == "Parcels"
        assert error_of(api.member.post(f"{suite}/checks", json=ROW_COUNT)) == (422, "check_config_invalid")
        counted = imported(api, ROW_COUNT, type_="s3")
        assert error_of(api.member.patch(counted, json=sampled)) == (422, "suite_target_invalid")

    def test_leaves_a_retired_type_alone(self, api):
        suite, retired = imported(api, check("a")), check("a", expectation_type="expect_something_old")
        api.gitops.sql("UPDATE checks SET expectation_type = 'expect_something_old'")
        assert not ok(apply(api, suite, document(retired)))["changed"]
        assert error_of(apply(api, suite, document(retired | {"fail_threshold": 1}))) == REFUSED
        url = first_check(api, suite)
        assert ok(api.member.patch(url, json={"fail_threshold": 1}))["fail_threshold"] == 1
        assert api.member.patch(url, json={"warn_threshold": 2}).status_code == 422
        assert ok(api.member.patch(url, json={"expectation_type": NOT_NULL}))["expectation_type"] == NOT_NULL

    def test_switches_a_check_on_only_when_told_to(self, api):
        suite = imported(api, check("a", enabled=False))
        assert not ok(apply(api, suite, document(check("a"))))["changed"]
        assert steps(ok(apply(api, suite, document(check("a", enabled=True))))) == [
            ("a", "update", ["enabled"])
        ]

    def test_keeps_the_order_of_checks(self, api):
        suite = imported(api, *map(check, "zam"))
        ok(apply(api, suite, document(*map(check, "bmaz"))))
        assert [each["name"] for each in checks_of(api, suite)] == list("zamb")
        assert [each["name"] for each in ok(api.member.get(f"{suite}/export"))["checks"]] == list("zamb")

    def test_compares_configs_by_value(self, api):
        def in_set(*values):
            return check(
                "a",
                expectation_type="expect_column_values_to_be_in_set",
                config={"column": "c", "value_set": values},
            )

        suite = imported(api, in_set(1, 2))
        drifts = [
            ok(apply(api, suite, document(in_set(*v)), dry_run=True))["changed"]
            for v in ((1.0, 2), (True, 2), (2, 1))
        ]
        assert drifts == [False, True, True]


@on_sqlite
def test_shape_and_version_are_judged_before_the_connection(api):
    def codes(**fields):
        body = {"connection_id": NO_ID, "document": document(**fields)}
        return [each["code"] for each in ok(api.member.post(f"{SUITES}/validate", json=body))["problems"]]

    assert codes(typo=1) == ["document_shape_invalid"]
    assert codes(version=2) == ["suite_import_invalid"]
    assert codes() == ["suite_import_connection_invalid"]


@on_sqlite
def test_a_refusals_message_starts_with_its_line(api):
    message = send(api, "import", "name: A\nname: B\n").json()["error"]["message"]
    assert message == "line 2: the key `name` is repeated"


@on_sqlite
def test_a_check_is_switched_by_the_words_that_people_use(api):
    suite = imported(api, *(check(word, enabled=word) for word in ("no", "off", "false", "yes")))
    assert [each["enabled"] for each in checks_of(api, suite)] == [False, False, False, True]
    [problem] = ok(send(api, "validate", document(check("a", enabled="maybe"))))["problems"]
    assert problem["message"] == "`enabled` must be true or false"
