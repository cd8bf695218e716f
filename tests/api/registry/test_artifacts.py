import base64
import hashlib
import json
import uuid

import pytest

from tests.api.registry.calls import (
    ARTIFACTS,
    BASE,
    CONTRACT,
    ORDERS,
    add,
    create,
    error,
    ok,
    set_status,
    text,
    versions,
)
from tests.support.contracts import avro, optional

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

PROTO = 'syntax = "proto3";\nmessage Order { int64 id = 1; }\n'
FIND = {"ifExists": "FIND_OR_CREATE_VERSION"}


def proto(name, *imports):
    head = "".join(f'import "{each.lower()}.proto";\n' for each in imports)
    fields = "".join(f"{each} {each.lower()} = {number}; " for number, each in enumerate(imports, 2))
    return f'syntax = "proto3";\n{head}message {name} {{ int64 id = 1; {fields}}}\n'


def reference(artifact, name):
    return {"groupId": "shop", "artifactId": artifact, "version": "1", "name": name}


def test_what_was_created_is_read_back_by_every_name(api):
    created = ok(create(api.member, description="Placed orders", labels={"tier": "gold"}))
    artifact, version = created["artifact"], created["version"]
    assert artifact == ok(api.viewer.get(ORDERS))
    assert (artifact["owner"], artifact["artifactType"], artifact["labels"]) == (
        "member",
        "AVRO",
        {"tier": "gold"},
    )
    for name in ("1", "latest", "branch=latest"):
        assert ok(api.viewer.get(f"{ORDERS}/versions/{name}")) == version
    assert ok(api.viewer.get(f"{ORDERS}/versions/1/state")) == {"state": "ENABLED"}
    for path in (
        f"{BASE}/ids/globalIds/{version['globalId']}",
        f"{BASE}/ids/contentIds/{version['contentId']}",
        f"{BASE}/ids/contentHashes/{hashlib.sha256(text(avro()).encode()).hexdigest()}",
    ):
        content = api.viewer.get(path)
        assert (content.text, content.headers["X-Registry-ArtifactType"]) == (text(avro()), "AVRO")
        assert ok(api.viewer.get(f"{path}/references")) == []


def test_the_default_group_has_any_letter_case(api):
    assert ok(create(api.member, group="DEFAULT"))["artifact"]["groupId"] == "default"
    assert versions(api.viewer, f"{BASE}/groups/Default/artifacts/orders") == ["1"]


@pytest.mark.parametrize(
    ("schema", "guess"),
    [
        (avro(), "AVRO"),
        (["null", "string"], "AVRO"),
        ('"string"', "AVRO"),
        ({"type": "array", "items": avro()}, "AVRO"),
        ({"type": "array", "items": {"type": "object"}}, "JSON"),
        ({"type": ["object", "null"]}, "JSON"),
        (PROTO, "PROTOBUF"),
    ],
)
def test_a_missing_id_is_made_up_and_a_missing_type_guessed(api, schema, guess):
    artifact = ok(create(api.member, "", schema))["artifact"]
    assert uuid.UUID(artifact["artifactId"]) and artifact["artifactType"] == guess


def test_an_artifact_may_start_empty_if_it_names_its_type(api):
    untyped = api.member.post(ARTIFACTS, json={"artifactId": "orders"})
    assert error(untyped) == (400, "InvalidArtifactTypeException")
    created = ok(api.member.post(ARTIFACTS, json={"artifactId": "orders", "artifactType": "PROTOBUF"}))
    assert "version" not in created and ok(api.viewer.get(f"{CONTRACT}/tags")) == {"tags": []}
    assert error(api.viewer.get(f"{ORDERS}/versions/latest/content")) == (404, "VersionNotFoundException")
    encoded = {"content": base64.b64encode(PROTO.encode()).decode(), "encoding": "base64"}
    ok(api.member.post(f"{ORDERS}/versions", json={"version": "2031.Q1", "content": encoded}))
    assert api.viewer.get(f"{ORDERS}/versions/2031.Q1/content").text == PROTO


def test_an_existing_artifact_is_refused_added_to_or_searched_as_asked(api):
    first = ok(create(api.member))["version"]
    assert error(create(api.member)) == (409, "ArtifactAlreadyExistsException")
    ok(create(api.member, schema=avro(optional("note")), params=FIND))
    assert ok(create(api.member, schema=json.dumps(avro(), indent=4), params=FIND))["version"] == first
    assert ok(create(api.member, params={"ifExists": "CREATE_VERSION"}))["version"]["version"] == "3"
    assert error(create(api.member, artifactType="JSON", params=FIND)) == (
        400,
        "InvalidArtifactTypeException",
    )
    assert error(add(api.member, version="2")) == (409, "VersionAlreadyExistsException")
    assert versions(api.viewer) == ["1", "2", "3"]


def test_a_dry_run_answers_as_the_real_one_would_and_writes_nothing(api):
    dry = {"dryRun": True}
    tried = ok(create(api.member, params=dry))
    assert error(api.member.get(ORDERS)) == (404, "ArtifactNotFoundException")
    assert ok(create(api.member))["version"]["globalId"] == tried["version"]["globalId"]
    assert ok(add(api.member, avro(optional("note")), params=dry))["version"] == "2"
    assert (
        ok(create(api.member, schema=avro(optional("note")), params=dry | FIND))["version"]["version"] == "2"
    )
    assert add(api.member, avro("buyer"), params=dry).json()["code"] == "schema_incompatible"
    assert versions(api.member) == ["1"]


def test_an_artifact_that_was_read_can_be_sent_back(api, member):
    stable = ok(set_status(member, "STABLE"))
    labels = ok(member.get(ORDERS))["labels"] | {"tier": "gold", "contract.owner.team": "Checkout"}
    ok(api.user("steward").put(ORDERS, json={"name": "Orders", "labels": labels}))
    artifact = ok(member.get(ORDERS))
    assert (artifact["labels"], artifact["owner"], artifact["modifiedBy"]) == (labels, "member", "steward")
    ok(member.put(ORDERS, json={"labels": {}, "name": None}))
    artifact = ok(member.get(ORDERS))
    assert (artifact["name"], artifact["contractMetadata"]) == ("Orders", stable | {"ownerTeam": "Checkout"})
    assert "tier" not in artifact["labels"]


def test_the_compatibility_mode_is_an_artifact_rule(member):
    rule = f"{ORDERS}/rules/COMPATIBILITY"
    assert (
        ok(member.get(f"{ORDERS}/rules")) == ["COMPATIBILITY"]
        and ok(member.get(rule))["config"] == "BACKWARD"
    )
    ok(member.post(f"{ORDERS}/rules", json={"ruleType": "COMPATIBILITY", "config": "NONE"}))
    ok(add(member, avro("buyer")))
    assert ok(member.put(rule, json={"config": "FULL"})) == {"ruleType": "COMPATIBILITY", "config": "FULL"}
    assert add(member, avro()).json()["code"] == "schema_incompatible"


def test_what_a_version_cannot_hold_is_named(member):
    assert (
        add(member, description="Second")
        .headers["Warning"]
        .endswith('`description` of a version is not kept"')
    )
    assert add(member, isDraft=True).status_code == 400


def test_nothing_is_deleted(member):
    for path in (f"{BASE}/groups/shop", ARTIFACTS, ORDERS, f"{ORDERS}/versions/1"):
        assert error(member.delete(path)) == (405, "NotAllowedException")


@pytest.mark.parametrize(
    ("shared", "name", "schema"),
    [
        (avro() | {"name": "Line"}, "Line", avro({"name": "line", "type": "Line"})),
        (
            {"type": "integer", "title": "Line"},
            "./line.json",
            {"properties": {"line": {"$ref": "./line.json"}}},
        ),
    ],
)
def test_a_reference_is_written_out_in_avro_and_json_schema(api, shared, name, schema):
    ok(create(api.member, "line", shared))
    assert create(api.member, schema=schema).json()["code"] == "schema_invalid"
    first = ok(create(api.member, schema=schema, references=[reference("line", name)]))["version"]
    whole = api.viewer.get(f"{ORDERS}/versions/1/content").text
    assert ok(api.viewer.get(f"{ORDERS}/versions/1/references")) == [] and "Line" in whole
    assert ok(create(api.member, schema=whole, params=FIND))["version"] == first
    assert ok(api.viewer.post(f"{BASE}/search/versions", content=whole))["versions"] == [first]


def test_a_client_can_follow_protobuf_references_to_every_file(api):
    ok(create(api.member, "money", proto("Money")))
    ok(create(api.member, "line", proto("Line", "Money"), references=[reference("money", "money.proto")]))
    created = ok(
        create(api.member, "orders", proto("Order", "Line"), references=[reference("line", "line.proto")])
    )
    files, wanted = (
        {},
        ok(api.viewer.get(f"{BASE}/ids/globalIds/{created['version']['globalId']}/references")),
    )
    for each in wanted:
        path = "{}/groups/{groupId}/artifacts/{artifactId}/versions/{version}".format(BASE, **each)
        files[each["name"]] = api.viewer.get(f"{path}/content").text
        wanted += ok(api.viewer.get(f"{path}/references"))
    assert files == {"line.proto": proto("Line", "Money"), "money.proto": proto("Money")}
    found = ok(
        api.viewer.post(
            f"{BASE}/search/versions",
            content=proto("Order", "Line"),
            headers={"Content-Type": "application/x-protobuf"},
        )
    )
    assert found["versions"] == [created["version"]]
    assert api.viewer.get(f"{ARTIFACTS}/money/versions/{wanted[0]['version']}/content").status_code == 404


def test_a_reference_must_name_one_stored_schema(api):
    ok(create(api.member, "money", proto("Money")))
    ok(create(api.member, "line", proto("Line")))
    for references in ([reference("none", "a")], [reference("money", "a"), reference("line", "a")]):
        assert create(api.member, schema=PROTO, references=references).json()["code"] == "reference_invalid"


@pytest.mark.parametrize(
    ("schema", "media_type"),
    [
        (avro() | {"doc": "<script>alert(1)</script>"}, "application/json"),
        (f"/* <html><script>alert(1)</script> */\n{PROTO}", "application/x-protobuf"),
    ],
)
def test_a_browser_cannot_run_a_schema(api, schema, media_type):
    first = {"content": {"content": text(schema), "contentType": "text/html"}}
    ok(api.member.post(ARTIFACTS, json={"artifactId": "orders", "firstVersion": first}))
    content = api.viewer.get(f"{ORDERS}/versions/1/content", headers={"Accept": "text/html"})
    assert (content.text, content.headers["Content-Type"]) == (text(schema), media_type)
    assert content.headers["X-Content-Type-Options"] == "nosniff"
    assert "sandbox" in content.headers["Content-Security-Policy"]
