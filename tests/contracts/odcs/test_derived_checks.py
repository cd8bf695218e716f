import random

import pytest

from tests.support.odcs import contract, derive, flow
from trueup.suites.results import band

V = "expect_column_values_to_"


def only(data):
    checks, notes = derive(data)
    assert notes == []
    [check] = checks.values()
    return check


def with_rule(rule):
    return contract({"name": "a", "physicalName": "A_COL", "quality": [flow(rule)]})


def with_table_rule(rule):
    return contract("name: a, physicalName: A_COL", "name: b", table={"quality": [flow(rule)]})


def with_level(level, **fields):
    columns = ("name: at, physicalName: AT", "name: box, properties: [{name: at}]")
    return contract(*columns, table={"physicalName": "tbl"}, slaProperties=[flow(level)], **fields)


@pytest.mark.parametrize(
    ("stated", "name", "kind", "config"),
    [
        ("required: true", "a is not null", V + "not_be_null", {}),
        ("unique: true", "a is unique", V + "be_unique", {}),
        (
            "enum: [{value: x}, {value: null}, 2]",
            "a is a known value",
            V + "be_in_set",
            {"value_set": ["x", 2]},
        ),
        ("logicalTypeOptions: {pattern: ^x}", "a matches its pattern", V + "match_regex", {"regex": "^x"}),
        (
            "logicalTypeOptions: {minLength: 0, maxLength: 3}",
            "a has a valid length",
            "expect_column_value_lengths_to_be_between",
            {"min_value": 0, "max_value": 3},
        ),
    ],
)
def test_a_constraint_is_checked_on_the_physical_column(stated, name, kind, config):
    check = only(contract(f"name: a, physicalName: A_COL, {stated}"))
    assert (check["name"], check["expectation_type"]) == (name, kind)
    assert check["config"] == {"column": "A_COL", **config}


@pytest.mark.parametrize(
    ("options", "config"),
    [
        ("minimum: 0", {"min_value": 0}),
        ("minimum: 0, exclusiveMinimum: true", {"min_value": 0, "strict_min": True}),
        ("maximum: 1, exclusiveMaximum: false", {"max_value": 1}),
        ("exclusiveMinimum: 0, maximum: 5", {"min_value": 0, "strict_min": True, "max_value": 5}),
        ("exclusiveMaximum: 1", {"max_value": 1, "strict_max": True}),
        ("minimum: 3, exclusiveMinimum: 2", {"min_value": 3}),
        ("maximum: 3, exclusiveMaximum: 3", {"max_value": 3, "strict_max": True}),
        ("maximum: 2020-01-01, exclusiveMaximum: 2021-01-01T00:00:00Z", {"max_value": "2020-01-01"}),
    ],
)
def test_bounds_keep_their_meaning_in_both_spellings(options, config):
    assert only(contract(f"name: a, logicalTypeOptions: {{{options}}}"))["config"] == {
        "column": "a",
        **config,
    }


def test_a_single_key_is_unique_and_not_null_once():
    checks, _ = derive(contract("name: a, primaryKey: true, unique: true, required: true"))
    assert list(checks) == ["a is not null", "a is unique"]


def test_a_composite_key_is_one_compound_check():
    checks, _ = derive(
        contract(
            "name: line, primaryKey: true, primaryKeyPosition: 2",
            "name: order, physicalName: order_no, primaryKey: true, primaryKeyPosition: 1",
        )
    )
    assert set(checks) == {"primary key is unique", "line is not null", "order is not null"}
    assert checks["primary key is unique"]["expectation_type"] == "expect_compound_columns_to_be_unique"
    assert checks["primary key is unique"]["config"] == {"column_list": ["order_no", "line"]}


@pytest.mark.parametrize(
    "other_part",
    ["name: b, primaryKey: yes", "primaryKey: true", "name: b, properties: [{name: c, primaryKey: true}]"],
)
def test_part_of_a_key_is_never_taken_for_the_key(other_part):
    checks, notes = derive(contract("name: a, primaryKey: true", other_part))
    assert list(checks) == ["a is not null"]
    assert "the uniqueness of the primary key is not checked" in notes[0]


@pytest.mark.parametrize(
    ("limit", "extra", "threshold"),
    [
        ("mustBe: 0", {}, None),
        ("mustBe: 0, unit: percent", {}, None),
        ("mustBeLessThan: 1", {}, None),
        ("mustBeLessOrEqualTo: 0, unit: percent", {}, None),
        ("mustBeLessThan: 1, unit: percent", {}, 1),
        ("mustBeLessOrEqualTo: 7, unit: percent", {"mostly": 0.93}, None),
        ("mustBeLessOrEqualTo: 0.1, unit: percent", {"mostly": 0.999}, None),
    ],
)
def test_an_allowance_fails_exactly_where_the_rule_does(limit, extra, threshold):
    check = only(with_rule(f"metric: nullValues, {limit}"))
    assert check["config"] == {"column": "A_COL", **extra}
    assert (check["warn_threshold"], check["fail_threshold"]) == (None, threshold)


def test_a_rule_keeps_its_mild_severity_and_its_dimension():
    check = only(
        with_rule(
            "metric: nullValues, mustBeLessThan: 2, unit: percent, severity: warning, dimension: conformity"
        )
    )
    assert (check["warn_threshold"], check["fail_threshold"]) == (2, None)
    assert (check["config"]["severity"], check["dimension"]) == ("warning", "validity")


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("metric: duplicateValues, mustBe: 0", {"be_unique": {}}),
        ("rule: duplicateCount, mustBe: 0", {"be_unique": {}}),
        ("rule: nullCheck", {"not_be_null": {}}),
        ("rule: validValues, validValues: [x]", {"be_in_set": {"value_set": ["x"]}}),
        (
            "metric: invalidValues, mustBe: 0, arguments: {validValues: [x, null], pattern: y}",
            {"be_in_set": {"value_set": ["x"]}, "match_regex": {"regex": "y"}},
        ),
        (
            "id: m, metric: missingValues, mustBe: 0, arguments: {missingValues: [null, '']}",
            {"not_be_in_set": {"value_set": [""]}, "not_be_null": {}},
        ),
        (
            "type: custom, engine: great-expectations, implementation: "
            "{expectation_type: expect_column_values_to_be_between, kwargs: {min_value: 1}}",
            {"be_between": {"min_value": 1}},
        ),
        (
            "type: custom, engine: greatExpectations, implementation: "
            r'"type: expect_column_values_to_be_of_type\nkwargs: {type_: INT, resultFormat: BASIC}"',
            {"be_of_type": {"type_": "INT", "result_format": "BASIC"}},
        ),
    ],
)
def test_rules_on_a_property(rule, expected):
    checks, notes = derive(with_rule(rule))
    assert notes == []
    assert {check["expectation_type"]: check["config"] for check in checks.values()} == {
        V + kind: {"column": "A_COL", **config} for kind, config in expected.items()
    }


@pytest.mark.parametrize(
    ("rule", "config"),
    [
        ("metric: rowCount, mustBeGreaterThan: 9", {"min_value": 9, "strict_min": True}),
        ("metric: rowCount, mustNotBe: 0", {"min_value": 0, "strict_min": True}),
        ("metric: rowCount, mustBe: 9", {"min_value": 9, "max_value": 9}),
        (
            "rule: rowCount, mustBeGreaterOrEqualTo: 1, mustBeLessOrEqualTo: 9",
            {"min_value": 1, "max_value": 9},
        ),
        (
            "metric: rowCount, mustBeBetween: [1, 9]",
            {"min_value": 1, "strict_min": True, "max_value": 9, "strict_max": True},
        ),
        (
            "metric: duplicateValues, mustBe: 0, arguments: {properties: [a, b]}",
            {"column_list": ["A_COL", "b"]},
        ),
        ("metric: duplicateValues, mustBe: 0, arguments: {properties: [a]}", {"column": "A_COL"}),
        (
            "type: custom, engine: gx, implementation: "
            "{type: expect_column_pair_values_to_be_equal, kwargs: {column_A: a, columnB: b}}",
            {"column_A": "a", "column_B": "b"},
        ),
    ],
)
def test_rules_on_an_object(rule, config):
    assert only(with_table_rule(rule))["config"] == config


@pytest.mark.parametrize(
    ("data", "hours"),
    [
        (with_level("property: latency, value: 4, unit: d, element: orders.at"), 96),
        (with_level("property: freshness, value: 90, unit: minutes, element: tbl.AT"), 1.5),
        (with_level("property: latency, value: 0.1, unit: d", slaDefaultElement="at"), 2.4),
    ],
)
def test_latency_is_a_freshness_monitor_in_hours(data, hours):
    check = only(data)
    assert (check["name"], check["kind"], check["config"]) == ("at is fresh", "freshness", {"column": "AT"})
    assert check["fail_threshold"] == hours


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (with_rule("type: text, description: Fine"), "prose"),
        (with_rule("type: sql, query: DELETE FROM t, mustBe: 0"), "must start with SELECT"),
        (with_rule("type: sql, query: SELECT 1; SELECT 2, mustBe: 0"), "single statement"),
        (with_rule("type: sql, mustBe: 0"), "holds no statement"),
        (with_rule("type: sql, query: SELECT 1"), "needs an operator"),
        (with_rule("type: sql, query: SELECT 1, mustBeGreaterThanOrEqualTo: 1"), "standard's operators"),
        (with_rule("type: sql, query: SELECT 1, mustBeLessThan: '1'"), "must be a number"),
        (with_rule("type: sql, query: 'SELECT 1 FROM {schema}.t', mustBe: 0"), "placeholders"),
        (with_rule("type: sql, query: \"SELECT '${LIMIT}'\", mustBe: 0"), "variables"),
        (with_table_rule("type: sql, query: 'SELECT MAX({property})', mustBe: 0"), "on a property"),
        (with_rule("type: custom, engine: soda, implementation: x"), "only Great Expectations"),
        (with_rule("type: custom, engine: gx, implementation: '[x'"), "not a mapping"),
        (with_rule("type: custom, engine: gx, implementation: {type: t, mostly: 0.5}"), "in `kwargs`"),
        (with_rule("metric: nullValues, mustBeBetween: [5, 0]"), "the smaller first"),
        (with_rule("metric: nullValues, mustBe: 0.00000001, unit: percent"), "six decimals"),
        (with_rule("metric: invalidValues, mustBe: 2, arguments: {pattern: (}"), "well-formed"),
        (with_rule("metric: invalidValues, mustBe: 2, arguments: {validValues: ['${A}']}"), "variables"),
        (with_rule("metric: nullValues, mustBeLessThan: 0, unit: percent"), "some data could meet"),
        (with_rule("metric: nullValues, mustBe: false"), "must be a number"),
        (with_rule("metric: nullValues, mustBeLessThan: 1, unit: permille"), "`unit`"),
        (with_rule("metric: nullValues"), "needs an operator"),
        (with_rule("metric: invalidValues, mustBe: 0"), "`arguments.validValues`"),
        (with_rule("metric: rowCount, mustBe: 3"), "belongs on the schema object"),
        (with_table_rule("metric: nullValues, mustBe: 0"), "belongs on a property"),
        (with_table_rule("metric: duplicateValues, mustBe: 0, arguments: {properties: [a, z]}"), "must name"),
        (with_level("property: retention, value: 3, unit: y"), "only `latency`"),
        (with_level("property: latency, value: 3, unit: m, element: orders.at"), "`unit`"),
        (with_level("property: latency, value: 0, unit: h, element: orders.at"), "above 0"),
        (with_level("property: latency, value: 3, unit: h, element: orders"), "`object.property`"),
        (with_level("property: latency, value: 3, unit: h, element: orders.box.at"), "inside one"),
        (with_level("property: latency, value: 3, unit: h", slaDefaultElement="at," * 20), "more than 20"),
        (contract("name: a, properties: [{name: b, required: true}]"), "`required` of `a.b`"),
        (contract("name: a, items: {logicalTypeOptions: {maxLength: 2}}"), "`maxLength` of `a[]`"),
        (contract("name: a, map: {value: {quality: [{metric: nullValues, mustBe: 0}]}}"), "inside one"),
        (contract("name: a, logicalTypeOptions: {format: email}"), "`format` of `a`"),
        (contract("name: a, logicalTypeOptions: {exclusiveMinimum: true}"), "needs a `minimum`"),
        (contract("name: a, logicalTypeOptions: {minimum: '20200101'}"), "ISO date"),
        (contract("name: a, enum: [{value: x}, {label: y}]"), "one `value`"),
        (contract("name: a, relationships: [{to: b.c}]"), "a property of this contract"),
        (contract("name: a, relationships: [{to: 'b.yaml#/schema/b/properties/c'}]"), "another contract"),
        (contract("name: a, relationships: [{to: [orders.a, orders.a]}]"), "as many"),
        (contract("name: a, relationships: [{to: orders.a, type: like}]"), "`foreignKey`"),
        (contract("name: a, properties: [{name: b}], relationships: [{to: orders.a.b}]"), "inside one"),
        (contract("name: a", table={"relationships": [{"to": "orders.a"}]}), "needs `from`"),
        (contract("name: a, physicalName: '${COLUMN}', required: true"), "variables"),
    ],
)
def test_what_has_no_exact_check_is_named_and_gets_none(data, reason):
    checks, [note] = derive(data)
    assert checks == {}
    assert reason in note


def named_configs(share, extra_rules=()):
    rules = [
        {"metric": "nullValues", "mustBeLessThan": share, "unit": "percent"},
        {"metric": "nullValues", "mustBeLessThan": 20, "unit": "percent"},
        {"metric": "duplicateValues", "mustBe": 0},
        {
            "id": "codes",
            "name": "Codes",
            "metric": "invalidValues",
            "mustBe": 0,
            "arguments": {"pattern": "x"},
        },
        *extra_rules,
    ]
    columns = [{"name": name, "required": True, "quality": list(rules)} for name in "abc"]
    chance = random.Random(share)
    for items in (columns, *(column["quality"] for column in columns)):
        chance.shuffle(items)
    return derive(contract(*columns))


@pytest.mark.parametrize("share", [1, 5, 9, 10, 19.5])
def test_names_outlive_reordering_new_bounds_and_other_rules(share):
    checks, notes = named_configs(share, [{"metric": "missingValues", "mustBe": 0, "missingValues": ["-"]}])
    assert set(checks) - set(named_configs(2)[0]) == {f"{name}: missing values" for name in "abc"}
    assert checks["b: null values"]["fail_threshold"] == share
    assert checks["b: null values (2)"]["fail_threshold"] == 20
    assert "b: codes" in checks
    assert len(notes) == 3 and all("give each an `id`" in note for note in notes)


def test_a_rule_written_twice_is_one_check():
    rule = {"metric": "nullValues", "mustBe": 0}
    assert only(contract({"name": "a", "quality": [rule, rule]}))["name"] == "a: null values"


def test_long_names_are_cut_and_stay_apart():
    checks, _ = derive(contract(*({"name": "x" * 280 + end, "required": True} for end in "ab")))
    assert len(checks) == 2 and all(len(name) <= 256 for name in checks)


@pytest.mark.parametrize(
    ("limit", "allowed"), [("mustBe: 0", 0), ("mustBeLessOrEqualTo: 2.5, unit: percent", 2.5)]
)
def test_a_mild_rule_never_fails(limit, allowed):
    check = only(with_rule(f"metric: nullValues, {limit}, severity: warning"))
    thresholds = (check["warn_threshold"], check["fail_threshold"], None)
    assert [band(share, thresholds, holds=False) for share in (allowed, allowed + 1e-9, 100)] == [
        "pass",
        "warn",
        "warn",
    ]
