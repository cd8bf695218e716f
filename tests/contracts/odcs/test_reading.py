import contextlib
import copy
import json
import random
from pathlib import Path

import msgspec
import pytest

from tests.support.odcs import contract, mutate, public_files, read, text_of
from trueup.contracts.odcs import standard
from trueup.contracts.odcs.breaking import breaking_changes
from trueup.contracts.records import decode_declared
from trueup.documents.problems import Refused
from trueup.documents.reading import read_document

EXAMPLE = Path(__file__).parents[3] / "examples/repository/contracts/shipments.odcs.yaml"
HEAD = "apiVersion: v3.2.0\nkind: DataContract\n"


def stored(source):
    return decode_declared(read(source).declarations[0].body).contract


def warnings(source, **options):
    return [(warning.line, warning.code) for warning in read(source, **options).warnings]


def test_a_file_declares_its_contract_and_a_suite_for_each_object():
    reading = read(EXAMPLE.read_text())
    assert [(each.kind, each.name, each.checks) for each in reading.declarations] == [
        ("contract", "odcs/shipments", 0),
        ("suite", "shipments/parcels", 9),
        ("suite", "shipments/scans", 3),
    ]
    assert reading.problems == reading.warnings == []
    declared = stored(EXAMPLE.read_text())
    assert msgspec.to_builtins(declared.metadata) == {
        "status": "STABLE",
        "ownerTeam": "Logistics",
        "ownerDomain": "logistics",
        "supportContact": "logistics@example.com",
        "classification": "CONFIDENTIAL",
    }
    assert declared.labels == {"delivery": "true"}
    assert declared.versions[0].tags == {"parcels.postcode": ["PII"]}


@pytest.mark.parametrize(
    ("written", "status"),
    [("proposed", "DRAFT"), ("Active", "STABLE"), ("retired", "DEPRECATED"), ("current", None)],
)
def test_status(written, status):
    assert stored(contract(status=written)).metadata.status == status
    assert warnings(contract(status=written)) == ([] if status else [(5, "odcs_not_understood")])


def test_the_owner_is_the_team_then_the_custom_property_then_a_member():
    members = [
        {"username": "left", "role": "owner", "dateOut": "2020-01-01"},
        {"username": "steward", "role": "Owner"},
    ]
    custom = [{"property": "owner", "value": "Core"}]
    candidates = [
        contract(team={"name": "Sales", "members": members}, customProperties=custom),
        contract(team=members, customProperties=custom),
        contract(team=members),
        contract(team={"members": members}),
        contract(),
    ]
    assert [stored(data).metadata.owner_team for data in candidates] == [
        "Sales",
        "Core",
        "steward",
        "steward",
        None,
    ]


@pytest.mark.parametrize(
    ("levels", "expected"),
    [("public Internal", "INTERNAL"), ("public secret", None), ("secret restricted", "RESTRICTED")],
)
def test_classification_is_the_strictest_and_never_too_low(levels, expected):
    data = contract(*(f"name: {level}, classification: {level}" for level in levels.split()))
    assert stored(data).metadata.classification == expected
    assert bool(warnings(data)) == (expected is None)


def test_a_reserved_tag_is_no_label():
    data = contract(tags=["contract.status", "gold"])
    assert stored(data).labels == {"gold": "true"}
    assert [code for _, code in warnings(data)] == ["odcs_not_understood"]


def test_numbers_as_id_and_version_stay_as_written():
    declared = stored(HEAD + "id: 1e3\nversion: 1.10\n")
    assert (declared.identity, declared.versions[0].version) == ("odcs/1e3", "1.10")
    assert json.loads(declared.versions[0].content)["version"] == "1.10"


@pytest.mark.parametrize(
    "fields", ["id: x\n", "id: x\nversion: [1]\n", "id: ' '\nversion: '1'\n", "id: true\nversion: a\n"]
)
def test_a_file_without_id_or_version_is_refused(fields):
    with pytest.raises(
        Refused, match=r"shop.odcs.yaml:\d: (id|version): `\w+` (is required|must be one line)"
    ):
        read(HEAD + fields)


def test_everything_left_out_is_a_warning_on_its_line():
    text = HEAD + (
        "id: shop\nversion: '1'\nschema:\n"
        "  - name: orders\n"
        "    properties:\n"
        "      - name: a\n"
        "        logicalType: string\n"
        "        logicalTypeOptions:\n"
        "          pattern: '(s3cret'\n"
        "          format: s3cret\n"
        "        requred: true\n"
        "      - {name: a, required: true}\n"
        "  - name: orders\n"
    )
    assert warnings(text) == [
        (11, "check_config_invalid"),
        (12, "odcs_not_checked"),
        (13, "odcs_schema_departure"),
        (14, "odcs_not_understood"),
        (15, "odcs_not_understood"),
    ]
    assert "s3cret" not in str(read(text).warnings)


def test_a_check_that_the_connection_cannot_run_is_a_warning():
    data = contract("name: a, logicalType: string, logicalTypeOptions: {pattern: x}")
    assert warnings(data) == []
    assert [code for _, code in warnings(data, connection_type="mssql")] == ["check_config_invalid"]


def test_an_element_with_an_endless_name_is_left_out():
    reading = read(contract({"name": "x" * 301, "required": True}))
    assert reading.declarations[1].checks == 0
    assert "more than 300 characters" in reading.warnings[0].message


def test_long_suite_names_are_cut_and_stay_apart():
    suites = read(contract(id="x" * 200, schema=[{"name": "a"}, {"name": "b"}])).declarations[1:]
    assert len({suite.name for suite in suites}) == 2 and all(len(suite.name) == 128 for suite in suites)


def test_another_dialect_says_that_it_was_not_understood():
    text = HEAD + "id: shop\ninfo: {version: 1.0.0}\nschemas: [{name: Order, fields: {id: {}}}]\n"
    with pytest.raises(Refused, match="`info`, `schemas` was not understood"):
        read(text)
    assert any("was not understood" in warning.message for warning in read(text + "version: '1'\n").warnings)


def test_public_files_of_that_dialect_say_so_too(corpus):
    files = [file for file in (corpus / "odcs-apicurio-dialect").rglob("*") if file.is_file()]
    assert files
    for file in files:
        with pytest.raises(Refused, match="was not understood"):
            read(file.read_bytes())


def survives_mutation(original, rounds):
    chance, names = random.Random(rounds), sorted(standard.field_names())
    read_through = 0
    for _ in range(rounds):
        data = copy.deepcopy(original)
        for _ in range(chance.randint(1, 3)):
            mutate(data, chance, names)
        breaking_changes(original, data)
        breaking_changes(data, original)
        assert breaking_changes(data, data) == []
        with contextlib.suppress(Refused):
            reading = read(json.dumps(data, ensure_ascii=False))
            assert all(warning.line for warning in reading.warnings)
            assert len({each.identity for each in reading.declarations}) == len(reading.declarations)
            read_through += 1
    return read_through


def test_no_value_in_any_field_crashes():
    data = read_document("example.yaml", EXAMPLE.read_text()).data
    gx = {"type": "expect_column_values_to_be_between", "kwargs": {"minValue": 1}}
    rules = [
        {"type": "custom", "engine": "gx", "implementation": gx},
        {"type": "custom", "engine": "gx", "implementation": text_of(gx)},
        {"metric": "missingValues", "mustBe": 0, "arguments": {"missingValues": [None, ""]}},
        {"metric": "missingValues", "mustBeLessThan": 9, "arguments": {"missingValues": [None, "", 1]}},
        {"metric": "invalidValues", "mustBeBetween": [1, 2.5], "unit": "%", "arguments": {"pattern": "x"}},
        {"type": "sql", "query": "SELECT MAX({property}) FROM {object}, parcels", "mustNotBe": 0},
        {
            "metric": "invalidValues",
            "mustBeLessOrEqualTo": 1,
            "unit": "percent",
            "arguments": {"pattern": "x"},
        },
    ]
    data["schema"][1]["properties"].append({"name": "box", "items": {"required": True}, "quality": rules})
    data["schema"][1]["relationships"] = [{"from": ["scans.depot"], "to": ["parcels.postcode"]}]
    data["schema"][1]["quality"] = [
        {"metric": "rowCount", "mustBeBetween": [1, 2]},
        {"metric": "duplicateValues", "mustBe": 0, "arguments": {"properties": ["depot", "box"]}},
    ]
    assert survives_mutation(data, 600) > 500


@pytest.mark.parametrize("valid", [True, False])
def test_no_public_file_crashes_when_mutated(corpus, valid):
    files = [file for file in public_files(corpus, valid) if file.stat().st_size < 20_000]
    documents = [read_document(file.name, file.read_bytes()).data for file in files]
    assert sum(survives_mutation(data, 5) for data in documents) > 100
