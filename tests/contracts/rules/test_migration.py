import json
from decimal import Decimal

import pytest

from tests.support.rulebooks import OPEN, field, record, rule, rulebook, transform
from trueup.contracts.rules.outcomes import Outcome
from trueup.contracts.rules.trials import encode_result, try_migration
from trueup.serdes.rejecting import as_letter

JOIN = transform("join", "{ 'display': given & ' ' & family }", "JSONATA", "UPGRADE")
NAMES = record(given="string", family="string")


def migrate(book, start, end, data):
    source = book.edition(book.contract.version(start))
    return book.migration(source, book.contract.version(end)).run(Outcome(data))


def leaving(mark, mode):
    return transform(f"mark-{mark}", f"{{'trail': trail + '{mark} '}}", mode=mode)


@pytest.mark.parametrize(
    ("start", "end", "trail"),
    [("1", "4", "up2 up4 UP "), ("4", "1", "down4 down2 DOWN "), ("2", "3", "UP "), ("2", "2", "")],
)
def test_each_hop_runs_its_newer_versions_rules_and_shared_rules_run_once(start, end, trail):
    versions = [(OPEN, [leaving(f"up{n}", "UPGRADE"), leaving(f"down{n}", "DOWNGRADE")]) for n in (2, 4)]
    shared = [leaving("UP", "UPGRADE"), leaving("DOWN", "DOWNGRADE")]
    book = rulebook(
        "JSON", (OPEN, [leaving("never", "UPGRADE")]), versions[0], OPEN, versions[1], rules=shared
    )
    assert migrate(book, start, end, {"trail": ""}).record == {"trail": trail}


def test_the_way_down_may_be_written_on_the_older_version():
    book = rulebook("JSON", (OPEN, [leaving("old", "DOWNGRADE")]), OPEN)
    assert migrate(book, "2", "1", {"trail": ""}).record == {"trail": "old "}


def test_the_result_replaces_the_record_and_must_fit_the_target():
    data = {"given": "Sample", "family": "One", "id": 1}
    fitting = migrate(rulebook("AVRO", NAMES, (record(display="string"), [JOIN])), "1", "2", data)
    assert (fitting.passed, fitting.record) == (True, {"display": "Sample One"})
    lacking = migrate(rulebook("AVRO", NAMES, (record(display="string", id="long"), [JOIN])), "1", "2", data)
    assert not lacking.passed
    assert "does not fit version 2: `t.Person.id`" in lacking.violations[0].message


def test_a_failed_hop_gives_the_record_before_it():
    third = [leaving("3", "UPGRADE"), rule("no", "false", mode="UPGRADE", onFailure="DLQ")]
    book = rulebook("JSON", OPEN, (OPEN, [leaving("2", "UPGRADE")]), (OPEN, third), (OPEN, [JOIN]))
    outcome = migrate(book, "1", "4", {"trail": ""})
    assert (outcome.passed, outcome.record, outcome.executed) == (False, {"trail": "2 "}, 3)


@pytest.mark.parametrize(("data", "region"), [({"id": 1}, "north"), ({"id": 1, "region": "south"}, "south")])
def test_a_target_field_is_created_if_absent(data, region):
    expr = "has(message.region) ? message.region : 'north'"
    default = transform("region", expr, "CEL_FIELD", "UPGRADE", params={"targetField": "region"})
    book = rulebook(
        "AVRO", record(id="int"), record(id="int", region=field("string", default="")), rules=[default]
    )
    assert migrate(book, "1", "2", data).record == {"id": 1, "region": region}


def test_a_hop_without_rules_follows_aliases_and_gives_the_next_hop_its_defaults():
    second = record(given=field("string", aliases=["first"]), family=field("string", default="One"))
    book = rulebook("AVRO", record(first="string"), second, (record(display="string"), [JOIN]))
    assert migrate(book, "1", "3", {"first": "Sample"}).as_read == {"display": "Sample One"}


def test_protobuf_fields_are_followed_by_number():
    old, new = "string mail = 1; int32 gone = 2;", "string email = 1; int32 added = 3;"
    book = rulebook("PROTOBUF", *(f'syntax = "proto3"; message M {{ {fields} }}' for fields in (old, new)))
    assert migrate(book, "1", "2", {"mail": "a", "gone": 1}).as_read == {"email": "a", "added": 0}


def test_a_computed_number_becomes_the_targets_decimal():
    money = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
    triple = transform("triple", "{'total': cents / 100 * 3}", "JSONATA", "UPGRADE")
    book = rulebook("AVRO", record(cents="long"), (record(total=money), [triple]))
    assert migrate(book, "1", "2", {"cents": 10}).as_read == {"total": Decimal("0.30")}


@pytest.mark.parametrize(("start", "trail"), [("1", "own "), ("2", "shared ")])
def test_a_versions_rule_replaces_a_shared_one_only_when_its_hop_is_taken(start, trail):
    own, shared = (leaving(mark, "UPGRADE") | {"name": "same"} for mark in ("own", "shared"))
    book = rulebook("JSON", OPEN, (OPEN, [own]), OPEN, rules=[shared])
    assert migrate(book, start, "3", {"trail": ""}).record == {"trail": trail}


@pytest.mark.parametrize("name", ["a", "renamed"])
@pytest.mark.parametrize(
    ("old", "new", "value", "widened"), [("int32", "int64", 7, 7), ("string", "bytes", "abcd", b"abcd")]
)
def test_a_protobuf_field_that_widens_keeps_its_value(name, old, new, value, widened):
    versions = (f'syntax = "proto3"; message M {{ {field} = 1; }}' for field in (f"{old} a", f"{new} {name}"))
    book = rulebook("PROTOBUF", *versions)
    first, second = book.contract.versions
    assert book.migration(book.edition(first), second).run(Outcome({"a": value})).as_read == {name: widened}
    assert book.migration(book.edition(second), first).run(Outcome({name: widened})).as_read == {"a": value}


@pytest.mark.parametrize(
    ("kind", "key", "text"),
    [("int32", -7, "-7"), ("uint64", 2**63, str(2**63)), ("bool", True, "true"), ("string", "7", "7")],
)
def test_the_keys_of_a_protobuf_map_pass_through_jsonata_and_json(kind, key, text):
    schema = f'syntax = "proto3"; message M {{ map<{kind}, string> notes = 1; }}'
    book = rulebook("PROTOBUF", schema, (schema, [transform("same", "$", "JSONATA", "UPGRADE")]))
    first, second = book.contract.versions
    native, as_json = {"notes": {key: "a"}}, {"notes": {text: "a"}}
    assert migrate(book, "1", "2", native).as_read == native
    tried = try_migration(book.migration(book.edition(first), second), as_json, fail_fast=True)
    assert tried.passed
    assert json.loads(encode_result(tried))["transformedRecord"] == as_json
    assert json.loads(as_letter(native, book.edition(first))) == as_json
