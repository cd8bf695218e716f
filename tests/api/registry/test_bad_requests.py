import pytest

from tests.api.registry.calls import (
    ARTIFACTS,
    BASE,
    CONTRACT,
    GLOBAL_RULES,
    ORDERS,
    create,
    error,
    new_version,
    ok,
)
from tests.support.contracts import POSITIVE

SECRET = "hunter2"


def rules(*changes):
    return {"domainRules": [POSITIVE | change for change in changes]}


BAD_BODIES = [
    ("POST", ARTIFACTS, {"artifactId": f"{SECRET}%", "artifactType": "AVRO"}, "InvalidArtifactIdException"),
    ("POST", ARTIFACTS, {"artifactId": "a", "artifactType": SECRET}, "InvalidArtifactTypeException"),
    ("POST", ARTIFACTS, {"artifactId": "a", "artifactType": "ODCS"}, "InvalidArtifactTypeException"),
    ("POST", f"{BASE}/groups/{SECRET}é/artifacts", {"artifactType": "AVRO"}, "InvalidGroupIdException"),
    ("POST", ARTIFACTS, {"artifactType": "AVRO", "labels": {"contract.other": SECRET}}, None),
    ("POST", ARTIFACTS, {"artifactType": "AVRO", "labels": {"contract.compatibility.group": SECRET}}, None),
    ("POST", ARTIFACTS, {"firstVersion": {"content": {"content": ""}}}, "RuleViolationException"),
    ("POST", ARTIFACTS, {"firstVersion": new_version(f'{{"a": {SECRET}')}, "RuleViolationException"),
    ("POST", ARTIFACTS, {"firstVersion": new_version("[" * 100_000)}, "RuleViolationException"),
    ("POST", f"{ORDERS}/versions", {"version": SECRET}, "MissingRequiredParameterException"),
    ("POST", f"{ORDERS}/versions", new_version(version=f"{SECRET} 2"), None),
    ("POST", f"{ORDERS}/versions", {"content": {"content": f"{SECRET}é", "encoding": "base64"}}, None),
    ("POST", f"{ORDERS}/versions", {"content": {"content": "/w==", "encoding": "base64"}}, None),
    ("POST", f"{ORDERS}/versions", {"content": {"content": "AA==", "encoding": "base64"}}, None),
    ("PUT", ORDERS, {"labels": {"tier": SECRET * 100}}, None),
    ("PUT", ORDERS, {"name": "Kept only with the rest", "labels": {"contract.status": SECRET}}, None),
    ("PUT", f"{ORDERS}/rules/COMPATIBILITY", {"config": SECRET}, None),
    ("PUT", f"{CONTRACT}/metadata", {"supportContact": SECRET}, None),
    ("PUT", f"{CONTRACT}/metadata", {"ownerTeem": SECRET}, None),
    ("PUT", f"{CONTRACT}/metadata", [SECRET], None),
    ("POST", f"{CONTRACT}/status", {"status": SECRET}, None),
    ("POST", f"{CONTRACT}/promote", {"targetStage": [SECRET]}, None),
    ("PUT", f"{CONTRACT}/compatibility-group", {"compatibilityGroup": ""}, None),
    ("PUT", f"{CONTRACT}/compatibility-group", {"contractId": SECRET}, "MissingRequiredParameterException"),
    ("PUT", f"{CONTRACT}/tags", {"tags": {"email": [SECRET]}}, None),
    ("PUT", f"{CONTRACT}/ruleset", None, "MissingRequiredParameterException"),
    ("PUT", f"{CONTRACT}/ruleset", {"domainRule": [POSITIVE]}, None),
    ("PUT", f"{CONTRACT}/ruleset", {"domainRules": [{"expr": SECRET}]}, None),
    ("PUT", f"{CONTRACT}/ruleset", rules({"expr": f"message.a == '{SECRET}' &&"}), None),
    ("PUT", f"{CONTRACT}/ruleset", rules({}, {}), None),
    *(
        ("PUT", path, {"migrationRules": [None]}, None)
        for path in (GLOBAL_RULES, f"{CONTRACT}/ruleset", f"{ORDERS}/versions/1/contract/ruleset")
    ),
    ("PUT", GLOBAL_RULES, rules({"type": SECRET}), None),
    ("PUT", GLOBAL_RULES, rules({"params": {"key": [SECRET]}}), None),
]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_bad_body_is_a_400_that_quotes_no_value_and_writes_nothing(api, member, gitops):
    admin = api.admin
    before = gitops.events(), ok(member.get(ORDERS))
    for method, path, body, name in BAD_BODIES:
        response = admin.request(method, path, json=body)
        status, raised = error(response)
        assert (status, raised) == (400, name or raised) and SECRET not in response.text, response.text
    assert error(member.put(ORDERS, content=f"{{{SECRET}")) == (400, "BadRequestException")
    assert (gitops.events(), ok(member.get(ORDERS))) == before


def test_a_bad_address_is_a_4xx_that_is_not_quoted(member):
    for path, expected in {
        f"{ARTIFACTS}/{SECRET}": (404, "ArtifactNotFoundException"),
        f"{ARTIFACTS}/{SECRET}%ff%e2/contract/quality": (404, "ArtifactNotFoundException"),
        f"{ORDERS}/versions/{SECRET}": (404, "VersionNotFoundException"),
        f"{ORDERS}/versions/branch={SECRET}/content": (404, "VersionNotFoundException"),
        f"{ORDERS}/versions/{SECRET}!": (400, "BadRequestException"),
        f"{ORDERS}/versions/9999999999~0/content": (404, "ContentNotFoundException"),
        f"{BASE}/ids/globalIds/{10**30}": (404, "ContentNotFoundException"),
        f"{BASE}/ids/contentIds/{SECRET}": (400, "BadRequestException"),
        f"{BASE}/ids/contentHashes/{SECRET}": (404, "ContentNotFoundException"),
        f"{BASE}/search/artifacts?limit={10**30}": (400, "BadRequestException"),
        f"{BASE}/search/artifacts?orderby={SECRET}": (400, "BadRequestException"),
        f"{BASE}/search/versions?version={SECRET}%00": (400, "BadRequestException"),
        f"{BASE}/search/tags": (400, "MissingRequiredParameterException"),
        f"{BASE}/{SECRET}": (404, "NotFoundException"),
    }.items():
        response = member.get(path)
        assert error(response) == expected and SECRET not in response.text, path


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_schema_error_names_its_line_and_refusals_of_access_have_the_same_form(api):
    [cause] = create(api.member, schema='{"type": "record",\n"name": }').json()["causes"]
    assert cause["context"] == "content:2"
    assert error(create(api.viewer)) == (403, "ForbiddenException")
    assert error(api.anonymous.get(f"{BASE}/system/info")) == (401, "UnauthorizedException")
