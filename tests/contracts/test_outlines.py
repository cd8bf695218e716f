"""A schema's fields in its format's own words, and what differs between two versions."""

import copy
import json
import random

import pytest
from msgspec import structs

from tests.support import odcs, platform
from tests.support.contracts import avro
from trueup.contracts.definition import posted_version
from trueup.contracts.document import NewVersionShape
from trueup.contracts.model import Contract
from trueup.contracts.odcs.elements import read_objects
from trueup.contracts.odcs.nodes import Node
from trueup.contracts.odcs.stored import stored_contract
from trueup.contracts.outlines import fields_of, terms_of
from trueup.contracts.outlines.changes import difference
from trueup.contracts.platform.document import read_contract
from trueup.documents.reading import read_document

AVRO = json.dumps(
    avro(
        {"name": "total", "type": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}},
        {"name": "state", "type": {"type": "enum", "name": "State", "symbols": ["NEW"]}, "default": "NEW"},
        {"name": "at", "type": ["null", {"type": "long", "logicalType": "timestamp-millis"}]},
        {"name": "hash", "type": {"type": "fixed", "name": "Hash", "size": 16}},
    )
)
PROTO = """syntax = "proto3"; package shop;
import "google/protobuf/descriptor.proto";
extend google.protobuf.FieldOptions { string unit = 50001; }
enum State { NEW = 0; }
message Order {
  uint64 id = 1; optional string note = 2; map<int32, State> states = 3;
  oneof pay { fixed32 card = 4 [(unit) = "cents"]; } reserved 9;
}
message Refund { repeated sint32 id = 1; }
"""
JSON = json.dumps(
    {
        "type": "object",
        "properties": {
            "id": {"type": "integer", "maximum": 9},
            "day": {"$ref": "#/$defs/day"},
            "size": {"enum": list(range(20))},
            "lines": {"type": "array", "items": {"properties": {"sku": True}, "required": ["sku"]}},
        },
        "required": ["id"],
        "allOf": [{"required": ["day"]}],
        "oneOf": [{"properties": {"card": {"type": "string"}}, "required": ["card"]}, False],
        "$defs": {"day": {"type": "string", "format": "date"}},
    }
)
ODCS = odcs.contract(
    "name: id, logicalType: integer, physicalType: int, enum: [{value: 1}]",
    "name: lines, logicalType: array, items: {properties: [{name: sku, required: true}]}",
    table={"quality": [{"metric": "rowCount", "mustBeGreaterThan": 0}], "relationships": [{"to": ["a.b"]}]},
    servers=[{"server": "main", "type": "postgres", "port": 5432}],
    slaProperties=[{"property": "latency", "value": 4, "unit": "h"}],
)
TEXTS = {"AVRO": AVRO, "PROTOBUF": PROTO, "JSON": JSON, "ODCS": json.dumps(ODCS), "PLATFORM": platform.ORDERS}


def contract_of(type_, *texts):
    def version(text):
        if type_ == "PLATFORM":
            return read_contract(read_document("orders.yaml", text))[0].latest
        if type_ == "ODCS":
            root = Node(json.loads(text))
            return stored_contract("shop", "1", root, read_objects(root)[0])[0].latest
        return posted_version(Contract("shop", "orders", type_), NewVersionShape(content=text))

    versions = (structs.replace(version(text), version=str(n)) for n, text in enumerate(texts))
    return Contract("shop", "orders", type_, versions=tuple(versions))


def compared(type_, old, new):
    contract = contract_of(type_, old, new)
    return difference(contract, *contract.versions[::-1])


@pytest.mark.parametrize(
    ("type_", "old", "new", "expected"),
    [
        ("PROTOBUF", "uint64", "sint64", ("Order.id", "type", "uint64", "sint64")),
        ("PROTOBUF", "id = 1;", "id = 7;", ("Order.id", "number", "1", "7")),
        ("PROTOBUF", "optional ", "", ("Order.note", "type", "optional string", "string")),
        ("PROTOBUF", "<int32", "<int64", ("Order.states", "type", "map<int32, State>", "map<int64, State>")),
        ("PROTOBUF", "NEW = 0;", "NEW = 0; PAID = 1;", ("State.PAID", "", None, "number: 1")),
        ("PROTOBUF", "cents", "euros", ("Order.card", "options.[shop.unit]", "cents", "euros")),
        ("PROTOBUF", "note = 2;", "note = 2; // @tag:PII\n", ("note", "", None, 'tags: ["PII"]')),
        (
            "PROTOBUF",
            "package shop;",
            'package shop; option go_package = "x";',
            ("", "options.go_package", None, "x"),
        ),
        (
            "AVRO",
            '"precision": 9',
            '"precision": 12',
            ("Order.total", "type", "bytes as decimal(9,2)", "bytes as decimal(12,2)"),
        ),
        ("AVRO", '["NEW"]', '["NEW", "PAID"]', ("State", "symbols", '["NEW"]', '["NEW", "PAID"]')),
        ("AVRO", ', "default": "NEW"', "", ("Order.state", "default", "NEW", None)),
        (
            "AVRO",
            "millis",
            "micros",
            ("Order.at", "type", "null | long as timestamp-millis", "null | long as timestamp-micros"),
        ),
        ("AVRO", "16", "32", ("Hash", "size", "16", "32")),
        ("JSON", '["id"]', '["id", "size"]', ("size", "required", "false", "true")),
        ("JSON", '["sku"]', "[]", ("lines[].sku", "required", "true", "false")),
        ("JSON", '["day"]', '["size"]', ("allOf[0]", "also requires", '["day"]', '["size"]')),
        ("JSON", '"date"', '"date-time"', ("$defs.day", "format", "date", "date-time")),
        ("JSON", "19]", '19, "20"]', ("size", "enum", "20 that stay", '20 that stay, and "20"')),
        ("JSON", "false]", "true]", ("", "oneOf[1]", "false", "true")),
        ("ODCS", '"int"', '"bigint"', ("orders.id", "physicalType", "int", "bigint")),
        ("ODCS", "true", "false", ("orders.lines[].sku", "required", "true", "false")),
        ("ODCS", '{"value": 1}', '{"value": 2}', ("orders.id", "enum", "[1]", "[2]")),
        ("ODCS", '"value": 4', '"value": 6', ("latency", "value", "4", "6")),
        ("ODCS", 'Than": 0', 'Than": 5', ("rowCount of orders", "mustBeGreaterThan", "0", "5")),
        ("PLATFORM", "type: int64", "type: int32", ("ByCustomer.customer", "type", "int64", "int32")),
        ("PLATFORM", ", required: true", "", ("ByCustomer.customer", "required", "true", "false")),
        (
            "PLATFORM",
            "precision: 18",
            "precision: 20",
            ("Order.total", "type", "decimal(18,2)", "decimal(20,2)"),
        ),
        ("PLATFORM", "many", "one", ("ByCustomer", "cardinality", "many", "one")),
        (
            "PLATFORM",
            "total, {name: orderId, from: id}",
            "{name: orderId, from: id}, total",
            ("ByCustomer", "order", "total, orderId, customer, since", "orderId, total, customer, since"),
        ),
    ],
)
def test_a_change_is_listed_from_old_to_new(type_, old, new, expected):
    found = compared(type_, TEXTS[type_], platform.edited(TEXTS[type_], old, new))
    assert [(each.name, each.fact, each.before, each.after) for each in found.changes] == [expected]


@pytest.mark.parametrize("type_", TEXTS)
def test_layout_is_no_change(type_):
    found = compared(type_, TEXTS[type_], TEXTS[type_] + "\n\n")
    assert (found.schemas, found.changes) == ("same", [])


def test_schemas_that_differ_where_no_part_shows_it_are_not_called_the_same():
    assert compared("AVRO", '"string"', '{"type": "string"}').schemas == "unlisted"


def test_any_edit_to_an_odcs_file_is_listed():
    chance = random.Random(19)
    for _ in range(300):
        edited = copy.deepcopy(ODCS)
        key = odcs.mutate(edited, chance, ("properties", "items", "enum", "quality", "relationships"))
        contract = contract_of("ODCS", json.dumps(ODCS), json.dumps(edited).replace("1" + "0" * 400, "1"))
        old, new = contract.versions
        assert difference(contract, old, new).changes or old.fingerprint == new.fingerprint, key
        assert len(fields_of(contract, new)) == sum(table.columns for table in terms_of(contract, new).tables)


def described(type_):
    contract = contract_of(type_, TEXTS[type_])
    return [(it.path, it.type, it.required, it.within) for it in fields_of(contract, contract.latest)]


def test_protobuf_fields_have_their_own_types_and_their_message():
    assert described("PROTOBUF") == [
        ("id", "uint64", "", "Order"),
        ("id", "repeated sint32", "", "Refund"),
        ("note", "optional string", "", "Order"),
        ("states", "map<int32, State>", "", "Order"),
        ("card", "fixed32", "", "Order"),
    ]


def test_a_json_property_is_required_wherever_the_schema_says_so():
    assert [each[:3] for each in described("JSON")] == [
        ("id", "integer", "required"),
        ("day", "string", "required"),
        ("size", "any", ""),
        ("lines", "array<object>", ""),
        ("lines[].sku", "any", "required"),
        ("card", "string", "required in some cases"),
    ]


def test_an_avro_field_is_required_unless_it_has_a_default_or_may_be_null():
    assert [path for path, _, required, _ in described("AVRO") if required] == ["id", "total", "hash"]


def test_a_projection_lists_its_parameters():
    assert ("ByCustomer.customer", "int64", "required", "parameters") in described("PLATFORM")
