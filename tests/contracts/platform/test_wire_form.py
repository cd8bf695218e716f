"""The JSON Schema, the Python models and `pin verify` must draw the same line."""

import json
import os
import subprocess
import sys

import jsonschema_rs
import pydantic
import pytest

from tests.support.platform import AWKWARD, AWKWARD_ROW, EVERY_TYPE, FULL_ROW, SPARSE_ROW, UUID, load
from trueup.contracts.platform import wire
from trueup.contracts.platform.codegen import generate
from trueup.contracts.platform.types import Type


def validator(platform, name):
    schema = json.loads(generate(platform, "jsonschema"))
    assert jsonschema_rs.meta.is_valid(schema)
    return jsonschema_rs.validator_for(schema | {"$ref": f"#/$defs/{name}"}, validate_formats=True)


def misfits(row):
    return list(wire.misfits(row, Type("record", record="All"), EVERY_TYPE.rows()))


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    model = load(EVERY_TYPE, "python", tmp_path_factory.mktemp("wire")).All
    schema = validator(EVERY_TYPE, "All")

    def judge(row):
        try:
            in_python = bool(model.model_validate_json(json.dumps(row)))
        except pydantic.ValidationError:
            in_python = False
        return {in_python, schema.is_valid(row), not misfits(row)}

    return judge


GOOD = {
    "a_float64": [1, 1e308],
    "a_float32": [3.4028235e38],
    "a_timestamp": ["2026-03-01T09:30:00Z", "2026-03-01T09:30:00.1234567-08:00"],
    "a_time": ["00:00:00.1230000"],
    "a_bytes": [""],
    "a_decimal": ["0", "007", "1.50000000000000"],
    "a_uuid": [UUID.upper()],
    "a_json": [None, "text", []],
    "new_in_a_minor_version": [1],
}
BAD = {
    "a_string": [1, None],
    "a_int32": [2**31, "1", True, 1.5],
    "a_int64": [2**63, -(2**63) - 1],
    "a_float32": [1e39],
    "a_float64": ["1.5", True],
    "a_bool": [1, "true"],
    "a_timestamp": ["2026-03-01T09:30:00", "2026-02-30T09:30:00Z", "2026-03-01", 1772357400],
    "a_date": ["2026-02-30", "20260301", "2026-03-01T00:00:00Z", 0],
    "a_time": ["24:00:00", "09:30", "09:30:00Z", "09:30:00.123456789", 60],
    "a_bytes": ["-_8A_w==", "a b", [1]],
    "a_decimal": [1.5, 1, "1e3", "NaN", "", "0.0000000001", "1" + "0" * 19, "1\n", "\u0661"],
    "small": ["1.0"],
    "whole": [{"k": "1.5"}, []],
    "a_uuid": [UUID.replace("-", ""), "x"],
    "deep_int32": [[None], [{"k": ["1"]}], {}],
    "inner": [{}, []],
}


def cases(values):
    return [(field, value) for field, each in values.items() for value in each]


@pytest.mark.parametrize(("field", "value"), cases(GOOD))
def test_all_accept(verdicts, field, value):
    assert verdicts(FULL_ROW | {field: value}) == {True}


@pytest.mark.parametrize(("field", "value"), cases(BAD))
def test_all_refuse(verdicts, field, value):
    assert verdicts(FULL_ROW | {field: value}) == {False}


def test_only_a_nullable_field_may_be_absent(verdicts):
    for field in EVERY_TYPE.records[0].fields:
        assert verdicts({k: v for k, v in SPARSE_ROW.items() if k != field.name}) == {field.nullable}


def test_a_misfit_shows_neither_a_value_nor_a_maps_key():
    found = misfits(FULL_ROW | {"deep_bool": [{"buyer@example.com": ["secret"]}], "a_bytes": "YQ"})
    assert found == [
        (("a_bytes",), "must be padded base64 text"),
        (("deep_bool", 0, "*", 0), "must be true or false"),
    ]


def test_the_schema_keeps_awkward_names():
    schema = validator(AWKWARD, "Names")
    assert schema.is_valid(AWKWARD_ROW)
    assert len(list(schema.iter_errors(dict.fromkeys(AWKWARD_ROW, "text")))) == len(AWKWARD_ROW)


def test_openapi_binds_each_projection_to_a_post():
    from fastapi.openapi.models import OpenAPI

    api = json.loads(generate(EVERY_TYPE, "openapi"))
    assert OpenAPI.model_validate(api).info.version == "1.0.0"
    assert {path: list(item) for path, item in api["paths"].items()} == {
        "/projections/All": ["post"],
        "/projections/Echo": ["post"],
    }

    def accepts(part, data):
        schema = part["content"]["application/json"]["schema"] | {"components": api["components"]}
        return jsonschema_rs.is_valid(schema, data)

    many, one = (item["post"] for item in api["paths"].values())
    assert accepts(many["responses"]["200"], [FULL_ROW]) and not accepts(many["responses"]["200"], FULL_ROW)
    assert accepts(one["responses"]["200"], FULL_ROW["inner"]) and not accepts(one["responses"]["200"], [])
    assert accepts(one["requestBody"], FULL_ROW["inner"]) and not accepts(one["requestBody"], {})


def test_every_target_gives_the_same_bytes_in_every_process(request):
    program = (
        "from tests.support.platform import AWKWARD, EVERY_TYPE\n"
        "from trueup.contracts.platform.codegen import TARGETS, generate\n"
        "print(ascii([generate(each, target) for each in (AWKWARD, EVERY_TYPE) for target in TARGETS]))"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", program],
            cwd=request.config.rootpath,
            env=os.environ | {"PYTHONHASHSEED": seed},
        )
        for seed in "12"
    )
    assert first == second
