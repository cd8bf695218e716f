"""Replies against Apicurio's own OpenAPI description."""

import hashlib
import json
import re

import jsonschema_rs
import pytest

from tests.api.registry.calls import (
    BASE,
    CONTRACT,
    GLOBAL_RULES,
    ORDERS,
    add,
    create,
    ok,
    promote,
    set_metadata,
    set_status,
    text,
)
from tests.support.contracts import ENCRYPT, POSITIVE, UPGRADE, avro, optional

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

ONLY_PLANNED = {"/groups/{}/artifacts/{}/contract/tags", "/search/tags", "/tags"}
# Apicurio sends these as null, though its description does not allow it.
MAY_BE_NULL = {"version", "details", "globalId", "compatibilityGroup"}


def unnamed(path):
    path = path.removeprefix(BASE).replace("COMPATIBILITY", "{}")
    return re.sub(r"\{\w+\}", "{}", path)


def without_nulls(pairs):
    return {key: value for key, value in pairs if value is not None or key not in MAY_BE_NULL}


@pytest.fixture
def check(corpus):
    description = json.loads((corpus / "apicurio-openapi.json").read_text())

    def check(response, schema=None):
        request = response.request
        if schema is None:
            [calls] = [
                calls
                for path, calls in description["paths"].items()
                if re.fullmatch(BASE + unnamed(path).replace("{}", "[^/]+"), request.url.path)
            ]
            stated = calls[request.method.lower()]["responses"][str(response.status_code)]
            schema = stated.get("content", {}).get("application/json", {}).get("schema")
        if schema:
            whole = schema | {"components": description["components"]}
            validator = jsonschema_rs.Draft7Validator(whole, validate_formats=True)
            validator.validate(json.loads(response.text, object_pairs_hook=without_nulls))

    check.paths = set(map(unnamed, description["paths"]))
    return check


def test_every_reply_has_apicurios_status_and_shape(api, check):
    admin, rules = api.admin, {"domainRules": [POSITIVE, ENCRYPT], "migrationRules": [UPGRADE]}
    schema = avro(optional("email", tags=["PII"]))
    rulesets = GLOBAL_RULES, f"{CONTRACT}/ruleset", f"{ORDERS}/versions/1/contract/ruleset"
    for response in (
        create(admin, "tried", params={"dryRun": True}),
        create(admin, schema=schema, description="Orders", labels={"tier": "gold"}),
        add(admin, schema),
        admin.put(ORDERS, json={"name": "Orders"}),
        admin.post(f"{ORDERS}/rules", json={"ruleType": "COMPATIBILITY", "config": "FULL"}),
        admin.put(f"{ORDERS}/rules/COMPATIBILITY", json={"config": "BACKWARD"}),
        set_metadata(admin, ownerTeam="Checkout", classification="PUBLIC"),
        set_status(admin, "STABLE"),
        promote(admin, "DEV"),
        admin.put(f"{CONTRACT}/compatibility-group", json={"contractId": "a", "compatibilityGroup": "g"}),
        *(admin.delete(path) for path in rulesets),
        *(admin.put(path, json=rules) for path in rulesets),
        admin.post(f"{BASE}/search/versions", content=text(schema)),
    ):
        ok(response)
        check(response)
    values = {"group_id": "shop", "artifact_id": "orders", "version": "1"}
    values["schema_id"] = ok(admin.get(f"{ORDERS}/versions/1"))["globalId"]
    values["sha256"] = hashlib.sha256(text(schema).encode()).hexdigest()
    ours = {path: calls for path, calls in api.app.openapi()["paths"].items() if path.startswith(BASE)}
    assert set(map(unnamed, ours)) - check.paths == ONLY_PLANNED
    for path, calls in ours.items():
        if "get" in calls and unnamed(path) not in ONLY_PLANNED:
            response = admin.get(path.format(**values), params={"tag": "PII"})
            ok(response)
            check(response)


def test_errors_have_apicurios_shape(member, check):
    check(member.get(f"{ORDERS}x"), {"$ref": "#/components/schemas/ProblemDetails"})
    check(add(member, avro("buyer")), {"$ref": "#/components/schemas/RuleViolationProblemDetails"})
