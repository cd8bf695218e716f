import json
import logging
import shutil
import traceback

import pytest
from confluent_kafka import Producer, SerializingProducer

from tests.serdes.shop import FORMATS, LATEST, SECRET, TOKEN, V1, V3, consumed, context
from tests.support.rulebooks import add_key
from trueup.serdes import Deserializer, RuleFailed, Serializer, rejecting

each_format = pytest.mark.parametrize("format", FORMATS)


def through_kafka(producer, topic, data):
    producer.produce(topic, data)
    [message] = consumed(producer, topic, 1)
    return message.value()


@each_format
def test_confluent_reads_what_we_write_and_we_read_what_it_writes(server, confluent, producer, format):
    name, peer = f"plain-{format}", confluent(format)
    ours = Serializer(server.url, TOKEN, "shop", name)(V3, context(name))
    assert peer.deserializer()(through_kafka(producer, f"ours-{format}", ours), context(name)) == V3
    theirs = peer.serializer(LATEST)(dict(V3), context(name))
    assert Deserializer(server.url, TOKEN)(through_kafka(producer, f"theirs-{format}", theirs)) == V3


@each_format
@pytest.mark.parametrize("kind", ["plain", "sealed"])
def test_version_1_is_read_as_version_3_and_back(server, producer, keys, format, kind):
    contract = server.url, TOKEN, "shop", f"{kind}-{format}"
    old = through_kafka(
        producer, f"old-{kind}-{format}", Serializer(*contract, version="1", keys_dir=keys)(V1)
    )
    assert (SECRET.encode() in old) is (kind == "plain")
    assert Deserializer(*contract, version="3", keys_dir=keys)(old) == V3
    assert Deserializer(server.url, TOKEN, keys_dir=keys)(old) == V1
    assert Deserializer(*contract, version="1", keys_dir=keys)(Serializer(*contract, keys_dir=keys)(V3)) == V1


@each_format
def test_rejected_records_reach_the_dead_letter_topic_without_their_secrets(server, producer, keys, format):
    settings = {"dlq_topic": f"dead-{format}", "dlq_producer": producer, "keys_dir": keys}
    serialize = Serializer(server.url, TOKEN, "shop", f"sealed-{format}", **settings)
    with pytest.raises(RuleFailed, match="Condition failed: adult") as writing:
        serialize(V3 | {"age": 7}, context("people", {"trace": "t-1"}))
    with pytest.raises(RuleFailed, match="not-retired") as reading:
        Deserializer(server.url, TOKEN, **settings)(serialize(V3 | {"age": 80}))
    for raised in (writing, reading):
        assert raised.value.dead_lettered
        assert SECRET not in "".join(traceback.format_exception(raised.value))

    letters = {dict(each.headers())["__rule.mode"]: each for each in consumed(producer, f"dead-{format}", 2)}
    assert json.loads(letters[b"WRITE"].value()) == V3 | {"age": 7, "email": "<REDACTED>"}
    assert json.loads(letters[b"READ"].value()) == V3 | {"age": 80, "email": "<REDACTED>"}
    expected = {"trace": b"t-1", "__rule.name": b"adult", "__rule.topic": b"people"}
    assert expected.items() <= dict(letters[b"WRITE"].headers()).items()


@each_format
def test_messages_still_decrypt_after_a_rotation(server, producer, keys, format, tmp_path):
    folder = shutil.copytree(keys, tmp_path / "keys")
    contract = server.url, TOKEN, "shop", f"sealed-{format}"
    deserialize = Deserializer(*contract, keys_dir=folder)
    before = Serializer(*contract, keys_dir=folder)(V3)
    assert deserialize(before) == V3
    after = Serializer(*contract, keys_dir=add_key(folder, "pii.2"))(V3)
    assert deserialize(through_kafka(producer, f"rotated-{format}", after)) == deserialize(before) == V3
    with pytest.raises(RuleFailed, match="version of key `pii`"):
        Deserializer(*contract, keys_dir=keys)(after)


def test_a_message_without_secrets_is_dead_lettered_as_it_came_to_the_rules_own_topic(server, producer):
    data = Serializer(server.url, TOKEN, "shop", "reader")({"ok": False})
    with pytest.raises(RuleFailed, match="sent to own"):
        Deserializer(server.url, TOKEN, dlq_producer=producer)(data)
    assert consumed(producer, "own", 1)[0].value() == data


@pytest.mark.parametrize(("version", "topic"), [("1", "old"), ("2", "shared")])
def test_a_letter_goes_to_the_topic_of_the_rule_that_ran(server, producer, version, topic):
    serialize = Serializer(server.url, TOKEN, "shop", "rerouted", version=version, dlq_producer=producer)
    with pytest.raises(RuleFailed, match=f"sent to {topic}"):
        serialize({"ok": False})


def test_on_failure_routes_rules_that_only_say_error(server, producer):
    serialize = Serializer(
        server.url, TOKEN, "shop", "plain-AVRO", on_failure="DLQ", dlq_topic="all", dlq_producer=producer
    )
    with pytest.raises(RuleFailed):
        serialize(V3 | {"age": 7})
    assert json.loads(consumed(producer, "all", 1)[0].value())["age"] == 7


@pytest.mark.parametrize("has_producer", [False, True])
def test_a_letter_that_was_not_delivered_is_said_to_be_so(server, keys, has_producer, monkeypatch):
    monkeypatch.setattr(rejecting, "DELIVERY_SECONDS", 0.1)
    settings = {"dlq_topic": "dead", "dlq_producer": Producer({"log_level": 0})} if has_producer else {}
    with pytest.raises(RuleFailed, match="not dead-lettered") as raised:
        Serializer(server.url, TOKEN, "shop", "sealed-AVRO", keys_dir=keys, **settings)(V3 | {"age": 7})
    assert not raised.value.dead_lettered


def test_a_violation_with_no_action_is_logged(server, keys, caplog):
    with caplog.at_level(logging.WARNING, "trueup.serdes"):
        assert Serializer(server.url, TOKEN, "shop", "sealed-AVRO", keys_dir=keys)(V3 | {"age": 50})
    assert caplog.messages == ["shop/sealed-AVRO: Condition failed: noted"]


def test_it_plugs_into_a_serializing_producer(server, producer):
    [broker] = producer.list_topics(timeout=10).brokers.values()
    serialize = Serializer(server.url, TOKEN, "shop", "plain-AVRO")
    plugged = SerializingProducer(
        {"bootstrap.servers": f"{broker.host}:{broker.port}", "value.serializer": serialize}
    )
    plugged.produce("plugged", value=V3)
    plugged.flush(10)
    assert Deserializer(server.url, TOKEN)(consumed(producer, "plugged", 1)[0].value()) == V3
