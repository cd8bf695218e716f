import copy
import json
import random

import jsonschema_rs
import pytest

from tests.support.odcs import contract, mutate, public_files
from trueup.contracts.odcs import standard
from trueup.contracts.odcs.departures import departures
from trueup.documents.problems import spell
from trueup.documents.reading import read_document


def found(data):
    return {spell(note.at): note.message for note in departures(data)}


def data_of(file):
    return read_document(file.name, file.read_bytes()).data


def test_each_fault_is_named_once_at_its_place_without_its_value():
    inner = {"name": "zip", "logicalType": "string", "requred": True, "unique": "s3cret"}
    data = contract(
        {"name": "address", "logicalType": "object", "properties": [inner]},
        "name: kind, logicalType: strng, quality: [{metric: nullValues}]",
        team={"members": [{"role": "owner"}]},
        tenant=7,
    )
    assert {at: message.removeprefix("not ODCS v3.2.0: ") for at, message in found(data).items()} == {
        "schema[0].properties[0].properties[0].requred": "unknown field `requred`; did you mean `required`?",
        "schema[0].properties[0].properties[0].unique": "`unique` must be true or false",
        "schema[0].properties[1].logicalType": "`logicalType` is not a known value; did you mean `string`?",
        "schema[0].properties[1].quality[0]": (
            "this item of `quality` must have exactly one operator, such as `mustBe`"
        ),
        "team.members[0].username": "`username` is required",
        "tenant": "`tenant` must be text; put it in quotes",
    }


def test_a_file_is_judged_by_its_own_version():
    flag = "name: a, logicalType: number, logicalTypeOptions: {minimum: 0, exclusiveMinimum: true}"
    value = "name: a, logicalType: number, logicalTypeOptions: {exclusiveMinimum: 0}"
    assert found(contract(flag, apiVersion="v3.0.2")) == found(contract(value, apiVersion="v3.1.0")) == {}
    assert list(found(contract(flag, apiVersion="v3.1.0")).values()) == [
        "not ODCS v3.1.0: `exclusiveMinimum` must be a number"
    ]
    assert list(found(contract(value, apiVersion="v3.0.2")).values()) == [
        "not ODCS v3.0.2: `exclusiveMinimum` must be true or false; v3.2.0 allows it"
    ]


def test_a_property_may_leave_out_its_type():
    assert found(contract("name: a")) == {}


def test_the_deepest_nesting_gives_one_message():
    column = {"name": "leaf", "logicalType": "string", "typo": 1}
    for _ in range(27):
        column = {"name": "list", "logicalType": "array", "items": column}
    assert list(found(contract(column)).values()) == [
        "not ODCS v3.2.0: unknown field `typo`; did you mean `type`?"
    ]


def test_a_flood_of_faults_is_counted():
    notes = departures(contract(**{f"field{number}": 1 for number in range(150)}))
    assert len(notes) == 101 and notes[-1].message == "not ODCS v3.2.0 in 50 more places"


@pytest.mark.parametrize("valid", [True, False])
def test_public_files_get_the_official_verdict(corpus, valid):
    assert [
        file.name for file in public_files(corpus, valid) if bool(departures(data_of(file))) == valid
    ] == []


@pytest.mark.parametrize("version", standard.VERSIONS[1:])
def test_older_versions_agree_with_their_official_schemas(corpus, version):
    [published] = corpus.glob(f"odcs-schema/**/*-{version}.json")
    official = jsonschema_rs.validator_for(json.loads(published.read_bytes()), validate_formats=False)
    files = [
        file
        for valid in (True, False)
        for file in public_files(corpus, valid)
        if file.stat().st_size < 20_000
    ]
    chance, names, verdicts = random.Random(version), sorted(standard.field_names()), []
    # The official schema overlooks a second operator whose value has the wrong type, then refuses its name.
    names = [name for name in names if not name.startswith("must")]
    for file in files:
        original = data_of(file) | {"apiVersion": version}
        cases = [original]
        while official.is_valid(original) and len(cases) < 15:
            if mutate(changed := copy.deepcopy(original), chance, names) != "apiVersion":
                cases.append(changed)
        for data in cases:
            verdicts.append(official.is_valid(data))
            assert (departures(data) == []) == verdicts[-1], (file.name, data)
    assert min(verdicts.count(True), verdicts.count(False)) > 50
