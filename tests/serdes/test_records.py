import traceback
from datetime import UTC, datetime

import pytest
from google.protobuf.message_factory import GetMessageClass

from tests.serdes.shop import EVENTS, FORMATS, MONEY, SECRET, TOKEN, V3
from trueup.contracts.schemas.loading import parse_schema
from trueup.serdes import Deserializer, RegistryError, RuleFailed, SerdeError, Serializer

EVENT = {
    "kind": "SALE",
    "total_due": {"cents": 2**62 + 1},
    "at": datetime(1960, 5, 6, 7, 8, 9, 10, tzinfo=UTC),
    "parts": {3: {"cents": 1}},
    "ids": [2**64 - 1],
    "note": "",
    "card": "c",
}


@pytest.fixture(scope="module")
def deserialize(server):
    return Deserializer(server.url, TOKEN)


def serializer(server, name, **settings):
    return Serializer(server.url, TOKEN, "shop", name, **settings)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("wrong", [{"age": 20.5}, {"age": SECRET}, {"label": [SECRET]}])
def test_a_misfit_names_the_field_and_not_the_value(server, format, wrong):
    with pytest.raises(
        SerdeError, match=f"does not fit shop/plain-{format} 3: .*{next(iter(wrong))}"
    ) as raised:
        serializer(server, f"plain-{format}", rules_enabled=False)(V3 | wrong)
    assert SECRET not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("format", FORMATS)
def test_switching_rules_off_leaves_encryption_on(server, keys, format, tmp_path):
    data = serializer(server, f"sealed-{format}", rules_enabled=False, keys_dir=keys)(V3 | {"age": 7})
    assert SECRET.encode() not in data
    assert Deserializer(server.url, TOKEN, rules_enabled=False)(data)["age"] == 7
    with pytest.raises(RuleFailed, match="there is no key `pii`"):
        serializer(server, f"sealed-{format}", keys_dir=tmp_path)(V3)


@pytest.mark.parametrize("format", FORMATS)
def test_a_message_cut_short_is_refused(server, deserialize, format):
    with pytest.raises(SerdeError, match="does not fit the schema"):
        deserialize(serializer(server, f"plain-{format}")(V3)[:-2])


def test_protobuf_values_come_back_as_they_went(server, deserialize):
    assert deserialize(serializer(server, "events", message="shop.Event")(EVENT)) == EVENT


def test_each_protobuf_message_of_a_schema_is_told_apart(server, deserialize):
    inner = serializer(server, "events", message="shop.Other.Inner")({"n": 1})
    assert inner[5:8] == bytes([4, 0, 0])
    assert [deserialize(inner), deserialize(serializer(server, "events")({}))] == [{"n": 1}, {"note": ""}]
    with pytest.raises(SerdeError, match="which of its schema's Protobuf messages"):
        deserialize(inner[:5] + bytes([2, 40]))


def test_a_generated_message_keeps_its_nanoseconds(server):
    native = parse_schema("PROTOBUF", "e.proto", EVENTS, {"common/money.proto": MONEY.encode()}.get).native
    event = GetMessageClass(native.file.message_types_by_name["Event"])(at={"seconds": 5, "nanos": 123456789})
    assert serializer(server, "events", message="shop.Event")(event)[7:] == event.SerializeToString()


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"totalDue": {}}, "a field that shop.Event lacks"),
        ({"bank": "b"}, "shop.Event.payer"),
        ({"ids": "12"}, "ids"),
    ],
)
def test_protobuf_drops_nothing_silently(server, wrong, words):
    with pytest.raises(SerdeError, match=words):
        serializer(server, "events", message="shop.Event")(EVENT | wrong)


def test_a_generated_message_of_another_type_is_refused(server):
    money = GetMessageClass(parse_schema("PROTOBUF", "m.proto", MONEY).native.main)(cents=1)
    with pytest.raises(SerdeError, match=r"a common\.Money, not a shop\.Event"):
        serializer(server, "events", message="shop.Event")(money)


def test_tombstones_pass_through(server, deserialize):
    assert (serializer(server, "events")(None), deserialize(None)) == (None, None)


@pytest.mark.parametrize(
    ("data", "error", "words"),
    [
        (b"", SerdeError, "zero byte"),
        (b'{"a": 1}', SerdeError, "zero byte"),
        (b"\0\0\0\0\1x", RegistryError, "id 1"),
    ],
)
def test_foreign_messages_are_refused(deserialize, data, error, words):
    with pytest.raises(error, match=words):
        deserialize(data)


def test_mistaken_settings_are_named(server):
    with pytest.raises(ValueError, match="the url must be"):
        Deserializer(server.url.removeprefix("http://"), TOKEN)
    with pytest.raises(RegistryError, match="refused the token"):
        Serializer(server.url, "wrong", "shop", "events")({})
    with pytest.raises(RegistryError, match="contract shop/nothing: the server does not know it"):
        serializer(server, "nothing")({})
    with pytest.raises(SerdeError, match="no version 9; it has 1"):
        serializer(server, "events", version="9")({})
    with pytest.raises(SerdeError, match="is a shop/events, not a shop/reader"):
        Deserializer(server.url, TOKEN, "shop", "reader")(serializer(server, "events")({}))


def test_a_deserializer_takes_the_default_group_in_any_letter_case(server):
    data = Serializer(server.url, TOKEN, "shop", "reader")({"ok": True})
    with pytest.raises(SerdeError, match="not a default/reader"):
        Deserializer(server.url, TOKEN, "DEFAULT", "reader")(data)
