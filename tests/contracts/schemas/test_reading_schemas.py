import codecs
import hashlib
import json
import subprocess
import sys

import fastavro
import msgspec
import pytest

from tests.contracts.schemas.making import closed, parse, proto, record, refusal, text_of
from trueup.contracts.model import fingerprint, schema_id
from trueup.contracts.schemas.files import MAX_SCHEMA_BYTES
from trueup.contracts.schemas.loading import load_bundle, parse_schema
from trueup.contracts.schemas.model import Bundle
from trueup.contracts.schemas.scratch import sharing_one_folder
from trueup.contracts.schemas.serving import served
from trueup.contracts.schemas.tags import field_paths
from trueup.documents.problems import Refused

DRAFT7 = "http://json-schema.org/draft-07/schema#"


def importing(schema_type, folder="team"):
    """A schema whose `home.zip` comes from another file, one folder up."""
    main, name, other = {
        "AVRO": (record("User", home="Address"), "address.avsc", record("Address", zip="string")),
        "JSON": (
            closed(home={"$ref": "common/address.json"}),
            "address.json",
            closed(zip={"type": "string"}),
        ),
        "PROTOBUF": (
            proto('import "common/address.proto"; message User { Address home = 1; }'),
            "address.proto",
            proto("message Address { string zip = 1; // @tag:PII\n}"),
        ),
    }[schema_type]
    path = f"{folder}/common/{name}"
    return parse(schema_type, main, {path: other}, [path] * (schema_type == "AVRO"), f"{folder}/users/main")


@pytest.mark.parametrize("schema_type", ["AVRO", "JSON", "PROTOBUF"])
def test_a_bundle_rebuilds_the_schema_without_its_source_and_its_place_is_not_content(schema_type):
    schema = importing(schema_type)
    rebuilt = load_bundle(msgspec.json.decode(msgspec.json.encode(schema.bundle), type=Bundle))
    assert field_paths(rebuilt) == ["home", "home.zip"]
    assert rebuilt.normalised == schema.normalised == importing(schema_type, "moved/far").normalised


@pytest.mark.parametrize(
    ("schema_type", "digest", "expected_id"),
    [
        ("AVRO", "560f94ef68888362", 1743180537),
        ("JSON", "039d80225bb7b70c", 2127052761),
        ("PROTOBUF", "e8e22d6b9d953e3c", 1806103206),
    ],
)
def test_the_normalised_form_and_the_id_are_stored_formats(schema_type, digest, expected_id):
    normalised = importing(schema_type).normalised
    assert hashlib.sha256(normalised.encode()).hexdigest()[:16] == digest
    assert schema_id("shop", "user", "1.0.0", fingerprint([schema_type, normalised])) == expected_id


@pytest.mark.parametrize(
    ("schema_type", "one", "same", "different"),
    [
        (
            "AVRO",
            record(a="int"),
            '{"fields":[{"type":"int","name":"a"}],"name":"R","type":"record"}',
            record(a=("int", {"tags": ["PII"]})),
        ),
        (
            "JSON",
            {"type": "object", "properties": {"a": {}}},
            {"properties": {"a": {"$comment": "why"}}, "type": "object"},
            {"type": "object", "properties": {"a": {}, "$comment": {}}},
        ),
        (
            "PROTOBUF",
            proto("message M {\n  // @tag:B,A\n  int32 a = 1;\n}"),
            proto("/* why */ message M{int32 a=1; // the key. @tag:A @tag:B\n}"),
            proto("message M {\n  // @tag:A\n  int32 a = 1;\n}"),
        ),
    ],
)
def test_layout_and_comments_are_not_content_but_tags_are(schema_type, one, same, different):
    from_windows = codecs.BOM_UTF8 + text_of(one).replace("\n", "\r\n").encode()
    forms = [parse(schema_type, item).normalised for item in (one, same, from_windows, different)]
    assert forms[0] == forms[1] == forms[2] != forms[3]


def test_the_order_of_keys_does_not_renumber_imports_and_an_import_is_content():
    files = {"team/a.json": {"type": "string"}, "team/b.json": {"type": "integer"}}
    a, b = {"$ref": "a.json"}, {"$ref": "b.json"}
    first = parse("JSON", closed(a=a, b=b), files).normalised
    assert first == parse("JSON", closed(b=b, a=a), files).normalised
    assert first != parse("JSON", closed(a=a, b=b), {**files, "team/b.json": {}}).normalised


def avro_field(line):
    return '{"type": "record", "name": "R", "fields": [\n{"name": "ok", "type": "int"},\n' + line + "]}"


@pytest.mark.parametrize(
    ("schema_type", "text", "line", "cause"),
    [
        ("AVRO", " \n", 1, "empty"),
        ("AVRO", b'{\n"doc": "caf\xe9"}', 2, "UTF-8"),
        ("AVRO", "{\n<<<<<<< HEAD\n}", 2, "merge conflict"),
        ("AVRO", '{"type": "int",\n}', 2, "not valid JSON"),
        ("AVRO", avro_field('{"name": "a", "type": "int", "type": "long"}'), 3, "`type` is repeated"),
        ("AVRO", avro_field('{"name": "a", "type": "strng"}'), 3, "did you mean `string`"),
        ("AVRO", avro_field('{"name": "a", "type": "shop.Address"}'), 3, "`imports`"),
        ("AVRO", avro_field('{"name": "ok", "type": "int"}'), 3, "two fields"),
        ("AVRO", avro_field('{"name": "a-b", "type": "int"}'), 3, "letters, digits"),
        ("AVRO", avro_field('{"name": "a"}'), 3, "needs a `name` and a `type`"),
        ("AVRO", avro_field('{"name": "a", "type": "int", "default": "1"}'), 3, "default of `a`"),
        ("AVRO", avro_field('{"name": "a", "type": "R", "default": {"ok": true}}'), 3, "default of `a`"),
        ("AVRO", avro_field('{"name": "a", "type": "double", "default": NaN}'), 3, "must be finite"),
        ("AVRO", avro_field('{"name": "a", "type": ["int", "int"]}'), 3, "twice"),
        ("AVRO", avro_field('{"name": "a", "type": "int", "tags": "PII"}'), 3, "list of names"),
        ("AVRO", avro_field('{"name": "a", "type": "int", "doc": "\\ud800"}'), 3, "surrogate"),
        ("AVRO", {"type": "bytes", "logicalType": "decimal", "precision": 2, "scale": 3}, 1, "`scale`"),
        ("AVRO", {"type": "enum", "name": "E", "symbols": ["A"], "default": "B"}, 7, "not one of"),
        ("JSON", "[]", 1, "is an object"),
        ("JSON", '{"not":' * 300 + "{}" + "}" * 300, 1, "200 levels"),
        ("JSON", "[" * 100_000, 1, "200 levels"),
        ("JSON", '{"properties": {\n"a": {"type": "strng"}}}', 2, "did you mean `string`"),
        ("JSON", '{"properties": {\n"a": {"pattern": "("}}}', 2, "regex"),
        ("JSON", '{"properties": {\n"a": {"required": true}}}', 2, "array"),
        ("JSON", '{"items":\n{"$ref": "#/$defs/gone"}}', 2, "does not name one schema"),
        ("JSON", '{"items":\n{"$ref": "gone.json"}}', 2, "`gone.json` is not in"),
        ("JSON", '{"allOf": [\n{"$ref": "#"}]}', 2, "leads back to itself"),
        ("PROTOBUF", proto("message M {\n  Gone a = 1;\n}"), 3, '"Gone" is not defined'),
        ("PROTOBUF", proto("message M { int32 a = 1;\nint32 b = 1; }"), 3, "already been used"),
        ("PROTOBUF", proto('import "gone.proto";'), 2, "`gone.proto` is not in"),
        ("PROTOBUF", proto('message M { int32 a = 1 [(apicurio.field_meta).tag = "X"]; }'), 2, "`tags`?"),
        ("PROTOBUF", proto("message M { int32 a = 1 [(apicurio.field_meta).tags = PII]; }"), 2, "quotes"),
        (
            "PROTOBUF",
            proto('message M { int32 a = 1 [(confluent.field_meta) = {\ntags: "X"}];\n? }'),
            4,
            "Expected",
        ),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_schema_is_refused_with_its_line_and_cause(schema_type, text, line, cause, capfd):
    problem = refusal(schema_type, text)
    assert (problem.path, problem.line) == ("team/main", line)
    assert cause in problem.message
    assert capfd.readouterr().err == ""


def test_a_file_over_the_limit_is_refused():
    assert "5 MB" in refusal("JSON", "{}" + " " * MAX_SCHEMA_BYTES).message


def test_a_chain_of_references_works_up_to_the_limit():
    def chain(length):
        links = {str(number): {"$ref": f"#/$defs/{number + 1}"} for number in range(1, length)}
        return {"$ref": "#/$defs/1", "$defs": {**links, str(length): {"type": "string"}}}

    assert not parse("JSON", chain(5000)).native.validator.is_valid(1)
    assert "limit of 5,000" in refusal("JSON", chain(5001)).message


@pytest.mark.parametrize(
    ("schema_type", "main", "other", "imports"),
    [
        ("AVRO", '"R"', avro_field('{"name": "a", "type": "nope"}'), ["team/other"]),
        ("JSON", {"$ref": "other"}, '{\n"items":\n{"minimum": "1"}}', []),
        ("PROTOBUF", proto('import "other";'), proto("message M {\n nope a = 1; }"), []),
    ],
)
def test_a_fault_in_an_import_names_that_file(schema_type, main, other, imports):
    problem = refusal(schema_type, main, {"team/other": other}, imports)
    assert (problem.path, problem.line) == ("team/other", 3)


@pytest.mark.parametrize(
    "name",
    [
        "../../outside.json",
        "/outside.json",
        "file:///outside.json",
        "file://../../outside.json",
        "file:%2Foutside.json",
        "http://127.0.0.1:1/a",
    ],
)
def test_nothing_outside_the_source_is_asked_for(name):
    asked = []
    for schema_type, text in (("JSON", text_of({"$ref": name})), ("PROTOBUF", proto(f'import "{name}";'))):
        with pytest.raises(Refused, match=r"not in the schema's folder|never fetched|plain path"):
            parse_schema(schema_type, "team/main", text, asked.append)
    assert not [path for path in asked if path.startswith(("/", "..")) or ":" in path]


def test_a_url_finds_the_file_that_has_it_as_its_id():
    main = {"$id": "https://shop.example/user", "$ref": "https://other.example/money#amount"}
    money = {"$id": "https://other.example/money", "$defs": {"a": {"$anchor": "amount", "minimum": 0}}}
    validator = parse("JSON", main, {"lib/m.json": money}, ["lib/m.json"]).native.validator
    assert validator.is_valid(1)
    assert not validator.is_valid(-1)


def test_files_may_refer_to_each_other_and_to_odd_names():
    main = {"properties": {"b": {"$ref": "sub/b.json#/definitions/a~1b%20c"}, "n": {"type": "integer"}}}
    other = {"definitions": {"a/b c": {"properties": {"a": {"$ref": "../main"}}}}}
    validator = parse("JSON", main, {"team/sub/b.json": other}).native.validator
    assert validator.is_valid({"b": {"a": {"n": 1}}})
    assert not validator.is_valid({"b": {"a": {"n": "1"}}})


def test_an_import_of_another_draft_is_refused_only_where_its_meaning_would_change():
    main = {"$ref": "old.json"}
    assert not parse(
        "JSON", main, {"team/old.json": {"$schema": DRAFT7, "minimum": 1}}
    ).native.validator.is_valid(0)
    old = {"$schema": DRAFT7, "items": {"$ref": "#", "minimum": 1}}
    assert "`minimum` means something else" in refusal("JSON", main, {"team/old.json": old}).message


def test_a_schema_that_names_no_draft_may_use_an_older_spelling():
    assert not parse("JSON", {"items": [{"type": "string"}]}).native.validator.is_valid([1])
    assert not parse("JSON", {"minimum": 1, "exclusiveMinimum": True}).native.validator.is_valid(1)


def test_avro_imports_keep_their_namespaces_and_may_repeat_a_shared_type():
    unit = {"type": "enum", "name": "Unit", "symbols": ["KG"]}
    files = {
        "a.avsc": {**record("A", unit=unit), "namespace": "lib"},
        "b.avsc": {**record("B", unit=unit), "namespace": "lib"},
    }
    main = {**record("Main", unit="lib.Unit", a="lib.A", b="lib.B"), "namespace": "shop"}
    whole = fastavro.parse_schema(parse("AVRO", main, files, list(files)).native)
    assert set(whole["__named_schemas"]) == {"shop.Main", "lib.Unit", "lib.A", "lib.B"}


def test_well_known_types_and_a_missing_syntax_line_need_nothing(capfd):
    text = (
        'import "google/protobuf/timestamp.proto"; message M { optional google.protobuf.Timestamp at = 1; }'
    )
    assert field_paths(parse("PROTOBUF", text)) == ["at", "at.seconds", "at.nanos"]
    assert capfd.readouterr().err == ""


def test_a_format_loads_only_its_own_library():
    script = (
        "import sys; from trueup.contracts.schemas import compatibility, loading, serving, tags;"
        "loading.parse_schema('AVRO', 'a', '\"int\"');"
        "print([name for name in ('jsonschema_rs', 'grpc_tools', 'google.protobuf') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


@pytest.mark.parametrize("draft", [{}, {"$schema": DRAFT7}])
@pytest.mark.parametrize("uses", [{}, {"$ref": "#/$defs/A"}, {"items": {"$ref": "#/$defs/A"}}])
@pytest.mark.parametrize(
    "definitions",
    [
        {"A": {"allOf": [{"$ref": "#/$defs/A"}, {"type": "object"}]}},
        {"A": {"$anchor": "A", "anyOf": [{"type": "null"}, {"$ref": "#A"}]}},
        {"A": {"$id": "A", "allOf": [{"$ref": "A"}]}},
        {"A": {"allOf": [{"$ref": "#/$defs/B"}]}, "B": {"not": {"$ref": "#/$defs/A"}}},
        {"A": {"allOf": [{"$ref": "other.json"}]}},
        {"A": {"allOf": [{"$ref": "file://main#/$defs/A"}]}},
    ],
)
def test_a_definition_that_includes_itself_is_refused(definitions, uses, draft):
    other = {"team/other.json": {"oneOf": [{"$ref": "main#/$defs/A"}]}}
    assert "leads back to itself" in refusal("JSON", {**draft, **uses, "$defs": definitions}, other).message


@pytest.mark.parametrize("own_id", [{}, {"$id": "https://shop.example/user"}, {"$id": "file://main.json"}])
@pytest.mark.parametrize(
    "name",
    [
        "file://place.json",
        "file:place.json",
        "file:./place.json",
        "file://./place",
        "file://../team/place.json",
    ],
)
def test_a_relative_file_url_is_a_path(name, own_id):
    files = {"team/place.json": {"$defs": {"zip": {"type": "string"}}}}
    as_url, plainly = (
        parse("JSON", {**own_id, "items": {"$ref": f"{each}#/$defs/zip"}}, files)
        for each in (name, "place.json")
    )
    assert load_bundle(as_url.bundle).normalised == plainly.normalised


@pytest.mark.parametrize("name", ["main", "file://main"])
def test_a_schema_that_names_its_own_file_is_rebuilt_from_its_bundle(name):
    schema = parse("JSON", closed(next={"$ref": name}))
    assert load_bundle(schema.bundle).normalised == schema.normalised


USER_YAML = """\
# Who ordered.
type: object
properties:
  country: {enum: [NO, on, 2020-01-01, 1.5]}
  home:
    $ref: PLACE#/$defs/place
additionalProperties: false
"""


@pytest.mark.parametrize("name", ["place.yml", "place", "file://place.yml"])
def test_a_json_schema_kept_as_yaml_is_the_same_schema_and_is_stored_as_json(name):
    text = codecs.BOM_UTF8 + USER_YAML.replace("PLACE", name).replace("\n", "\r\n").encode()
    files = {"team/place.yml": "$defs:\n  place: {type: string, x-tags: [PII]}"}
    schema = parse("JSON", text, files, path="team/user.YAML")
    user = closed(country={"enum": ["NO", "on", "2020-01-01", 1.5]}, home={"$ref": "place#/$defs/place"})
    place = {"$defs": {"place": {"type": "string", "x-tags": ["PII"]}}}
    assert schema.normalised == parse("JSON", user, {"team/place.json": place}).normalised
    assert load_bundle(schema.bundle).bundle == schema.bundle
    assert json.loads(schema.bundle.files["team/place.yml"]) == place


def test_a_yaml_schema_without_imports_is_rebuilt_and_served_as_json():
    schema = load_bundle(parse("JSON", "{type: string}", path="a.yaml").bundle)
    assert json.loads(served(schema).text) == {"type": "string"}


def test_a_json_file_further_up_comes_before_a_yaml_file_of_that_name():
    files = {"team/place.yaml": "type: integer", "place.json": {"type": "string"}}
    assert list(parse("JSON", {"$ref": "place"}, files).bundle.files) == ["place.json"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("  a: {type: strng}", "did you mean `string`"),
        ("  a: {type: null}", '`"null"` needs its quotes'),
        ("  a: {type: [string, null]}", '`"null"` needs its quotes'),
        ("  a: {$ref: 'file://gone.yaml'}", "`gone.yaml` is not in"),
        ("  a: {x-tags: PII}", "list of names"),
        ("  a: &shared {}", "anchors"),
        ("  ok: {}", "repeated"),
        ("\ta: {}", "tab"),
    ],
)
def test_a_fault_in_yaml_names_its_own_line(line, cause):
    problem = refusal("JSON", f"# A note.\nproperties:\n  ok: {{}}\n{line}\n", path="a.yaml")
    assert (problem.path, problem.line) == ("a.yaml", 4)
    assert cause in problem.message


def test_schemas_that_share_a_folder_see_nothing_of_the_one_before():
    money = {"money.proto": 'syntax = "proto3"; message Money { int64 cents = 1; }'}
    long = 'syntax = "proto3"; import "money.proto"; message Long { Money total = 1; string note = 2; }'
    # trueup's scan reads only the last of two joined strings as the import, and protoc reads both.
    split = {"proto": 'syntax = "proto3";'}
    with sharing_one_folder():
        parse_schema("PROTOBUF", "long.proto", long, money.get)
        assert parse_schema("PROTOBUF", "short.proto", "message S {}").root.name == "S"
        parse_schema("PROTOBUF", "long.proto", long, money.get)
        with pytest.raises(Refused, match="File not found"):
            parse_schema("PROTOBUF", "long.proto", long.replace("money.", 'money." "'), split.get)
