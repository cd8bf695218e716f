from dataclasses import replace

import pytest

from tests.contracts.schemas.making import closed, diamond, parse, proto, record
from trueup.contracts.schemas import tags
from trueup.contracts.schemas.confluent_tags import confluent_tags, down_to_records, inexact_for_confluent

PII = {"tags": ["PII"]}
TAGGED = {"type": "string", "x-tags": ["PII"]}
ADDRESS = {"$ref": "#/$defs/Address"}
USERS = {
    "AVRO": record(
        "shop.User",
        home=record("Address", zip=("string", PII), city="string"),
        work=["null", "Address"],
        past={"type": "array", "items": "Address"},
        named={"type": "map", "values": "Address"},
        boss=["null", "User"],
    ),
    "JSON": {
        **closed(
            home=ADDRESS,
            work={"oneOf": [{"type": "null"}, ADDRESS]},
            past={"type": "array", "items": ADDRESS},
            named={"type": "object", "additionalProperties": ADDRESS},
            boss={"$ref": "#"},
        ),
        "$defs": {"Address": closed(zip=TAGGED, city={"type": "string"})},
    },
    "PROTOBUF": proto("""package shop;
        message Address { string zip = 1 [(apicurio.field_meta).tags = "PII"]; string city = 2; }
        message User {
          Address home = 1; oneof place { Address work = 2; }
          repeated Address past = 3; map<string, Address> named = 4; User boss = 5;
        }"""),
}


@pytest.fixture(params=USERS)
def user(request):
    return parse(request.param, USERS[request.param])


def tags_at(node, *names):
    """What a walk over the graph finds on the way down named fields."""
    found, nodes = set(), [node]
    for name in names:
        for item in nodes:
            nodes += item.branches
        members = [item.fields[name] for item in nodes if name in item.fields]
        found = {tag for member in members for tag in member.tags | member.type.tags}
        nodes = [member.type for member in members]
    return found


def test_every_use_of_a_type_has_its_tags(user):
    paths = ["home.zip", "named.values.zip", "past[].zip", "work.zip"]
    assert tags.inline_tags(user) == {path: ["PII"] for path in paths}
    assert tags_at(user.root, "boss", "boss", "work", "zip") == {"PII"}


def test_a_path_is_checked_at_any_depth(user):
    assert tags.path_problem(user, "boss." * 50 + "past[].city") is None
    assert (
        tags.path_problem(user, "home.zpi") == "the schema has no field `home.zpi`; did you mean `home.zip`?"
    )
    assert not any(tags.has_path(user, path) for path in ("", "past.zip", "home[]", "home.", "home.zip.x"))


def test_an_external_tag_is_on_its_own_path_alone(user):
    external = {"boss.home.city": ["PLACE"], "home.zip": ["POST"], "gone": ["LOST"]}
    root = tags.tagged_root(user, external)
    assert tags_at(root, "boss", "home", "city") == {"PLACE"}
    assert tags_at(root, "home", "zip") == {"PII", "POST"}
    assert not tags_at(root, "home", "city") | tags_at(root, "boss", "boss", "home", "city")
    assert not tags_at(user.root, "boss", "home", "city")
    assert tags.tag_names(user, external) == {"PII", "PLACE", "POST"}


@pytest.mark.parametrize("schema_type", ["AVRO", "PROTOBUF"])
def test_confluent_names_the_declaring_type(schema_type):
    found = confluent_tags(parse(schema_type, USERS[schema_type]), {"home.city": ["A"], "past[]": ["B"]})
    assert found == {"shop.Address.city": ["A"], "shop.Address.zip": ["PII"], "shop.User.past": ["B"]}


@pytest.mark.parametrize("schema_type", ["AVRO", "JSON", "PROTOBUF"])
def test_a_tag_on_a_record_or_on_one_use_of_a_type_is_inexact_for_confluent(schema_type):
    external = {"home": ["RECORD"], "past[]": ["RECORDS"], "home.city": ["ONE_USE"]}
    found = inexact_for_confluent(parse(schema_type, USERS[schema_type]), external)
    assert found == {"RECORD", "RECORDS"} | (set() if schema_type == "JSON" else {"ONE_USE"})


def test_confluent_names_a_json_field_by_path_and_a_recursion_by_pattern():
    schema = parse("JSON", closed(name=TAGGED, children={"type": "array", "items": {"$ref": "#"}}))
    assert confluent_tags(schema, {}) == {"$.**.name": ["PII"], "$.name": ["PII"]}


def test_avro_spellings():
    fields = {"a": ("string", {"tags": ["A"], "confluent:tags": ["B"]}), "b": {"type": "string", **PII}}
    schema = parse("AVRO", {"type": "array", "items": record(**fields)})
    assert tags.inline_tags(schema) == {"[].a": ["A", "B"], "[].b": ["PII"]}
    assert tags.has_path(schema, "[].a")


def test_json_spellings():
    schema = {
        "properties": {
            "a": {"x-tags": ["A"], "x-confluent-tags": ["B"], "confluent:tags": ["C"]},
            "target": {"$ref": "#/$defs/Email"},
            "branch": {"anyOf": [{"type": "null"}, TAGGED]},
            "list": {"items": TAGGED},
            "x.y": TAGGED,
        },
        "allOf": [{"properties": {"mixed": TAGGED}}],
        "$defs": {"Email": TAGGED, "Unused": {"x-tags": ["NO"]}},
    }
    expected = {path: ["PII"] for path in ("target", "branch", "list[]", "x.y", "mixed")}
    assert tags.inline_tags(parse("JSON", schema)) == {"a": ["A", "B", "C"], **expected}
    assert all(tags.has_path(parse("JSON", schema), path) for path in expected)


def test_protobuf_spellings():
    text = """import "confluent/meta.proto";
        message M {
          option (confluent.message_meta) = { doc: "not a field" };
          // @tag:A,B and more
          optional string above = 1;
          optional string beside = 2; // @tag:C @tag:D
          optional string plain = 3 [default = "// @tag:NO"];
          /* @tag:E, F*/ optional string before = 4;
          optional string apicurio = 5 [(apicurio.field_meta).tags = "G, H", default = "x"];
          optional string confluent = 6 [default = "y",
            (confluent.field_meta) = { params: [{ key: "tags", value: "NO" }], tags: ["I", "J"] },
            deprecated = true];
          message Inner { optional string above = 1;
            optional string deep = 2 [(confluent.field_meta).tags = "K"]; }
          optional Inner inner = 7;
          optional group Old = 8 { optional string note = 1; // @tag:L
          }
        }"""
    schema = parse("PROTOBUF", proto(text, "proto2"))
    assert {path: "".join(found) for path, found in tags.inline_tags(schema).items()} == {
        "above": "AB",
        "beside": "CD",
        "before": "EF",
        "apicurio": "GH",
        "confluent": "IJ",
        "inner.deep": "K",
        "old.note": "L",
    }
    fields = schema.native.main.fields_by_name
    assert (fields["apicurio"].default_value, fields["confluent"].default_value) == ("x", "y")


@pytest.mark.parametrize("schema_type", USERS)
def test_a_billion_paths_are_not_all_listed_but_each_can_be_tagged(schema_type):
    schema = diamond(schema_type, 30)
    steps = ["a", "b"] * 15 + ["secret"]
    assert 1 <= len(tags.inline_tags(schema)) < 100_000
    assert confluent_tags(schema, {})
    assert tags_at(tags.tagged_root(schema, {".".join(steps): ["X"]}), *steps) == {"PII", "X"}
    assert "no field" in tags.path_problem(schema, "a.b.c")


def test_a_wide_schema_lists_every_tag():
    schema = parse("AVRO", record(**{f"f{number}": ("string", PII) for number in range(2000)}))
    assert len(tags.inline_tags(schema)) == len(confluent_tags(schema, {})) == 2000


def test_many_tags_copy_a_record_once_and_leave_the_schema_alone(user, monkeypatch):
    copied = []
    monkeypatch.setattr(tags, "replace", lambda it, **new: copied.append(it) or replace(it, **new))
    external = {"home.city": ["A"], "home.zip": ["B"], "home": ["C"], "boss.home.city": ["D"]}

    root = tags.exactly_tagged(user.root, external)

    home, users = root.fields["home"], [it for it in copied if getattr(it, "fields", {}).get("boss")]
    [address] = down_to_records(home.type)[-1:]
    assert len(users) == 2  # the whole record, and the boss
    assert (home.tags, address.fields["city"].tags) == ({"C"}, {"A"})
    assert "B" in address.fields["zip"].tags
    assert tags.tag_names(user) == {"PII"}
