"""The same contracts in each schema format, and clients for them."""

import json

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.schema_registry.rule_registry import RuleRegistry
from confluent_kafka.schema_registry.rules.cel.cel_executor import CelExecutor
from confluent_kafka.schema_registry.rules.cel.cel_field_executor import CelFieldExecutor
from confluent_kafka.schema_registry.rules.jsonata.jsonata_executor import JsonataExecutor
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf.json_format import MessageToDict
from google.protobuf.message_factory import GetMessageClass

from tests.support.rulebooks import OPEN, contract_files, encrypt, pii, record, rule, transform
from trueup.contracts.schemas.loading import parse_schema

TOKEN = "a-token-for-the-serializer-tests-0123456789"
FORMATS = ["AVRO", "JSON", "PROTOBUF"]
LATEST = {"use.latest.version": True}

SECRET = "one@example.com"
FIELDS = [("first", "last"), ("name",), ("label",)]  # of each version, beside `age` and `email`
V1 = {"first": "Sample", "last": "One", "age": 36, "email": SECRET}
V3 = {"label": "Sample One", "age": 36, "email": SECRET}

ADULT = rule("adult", "age >= 18 && email != 'a;b'")
MASK = transform("mask", "value.contains('+') ? 'masked' : value", "CEL_FIELD", tags=["PII"])


def schema(format, *texts):
    if format == "AVRO":
        return json.dumps(record(**dict.fromkeys(texts, "string"), age="int", email=pii()))
    if format == "JSON":
        properties = {name: {"type": "string"} for name in texts} | {"age": {"type": "integer"}}
        properties["email"] = {"type": "string", "x-tags": ["PII"]}
        return json.dumps(
            {"title": "Person", "type": "object", "properties": properties, "required": [*properties]}
        )
    fields = "".join(f"string {name} = {number}; " for number, name in enumerate(texts, 3))
    return f'syntax = "proto3";\nmessage Person {{ {fields}int32 age = 1;\nstring email = 2; // @tag:PII\n}}'


def moving(name, mode, fields):
    return transform(name, f"{{{fields}, 'age': age, 'email': email}}", "JSONATA", mode)


def versions(format):
    split = "'first': $substringBefore(name, ' '), 'last': $substringAfter(name, ' ')"
    second = [moving("join", "UPGRADE", "'name': first & ' ' & last"), moving("split", "DOWNGRADE", split)]
    third = [moving("to-label", "UPGRADE", "'label': name"), moving("to-name", "DOWNGRADE", "'name': label")]
    return [(schema(format, *texts), rules) for texts, rules in zip(FIELDS, ([], second, third), strict=True)]


EVENTS = """syntax = "proto3";
package shop;
import "common/money.proto";
import "google/protobuf/timestamp.proto";
message Other { string note = 1; message Inner { int32 n = 1; } }
message Event {
  enum Kind { NONE = 0; SALE = 1; }
  Kind kind = 1;
  common.Money total_due = 2;
  google.protobuf.Timestamp at = 3;
  map<int32, common.Money> parts = 4;
  repeated uint64 ids = 5;
  optional string note = 6 [(apicurio.field_meta).tags = "FREE"];
  oneof payer { string card = 7; string bank = 8; }
}
"""
MONEY = 'syntax = "proto3";\npackage common;\nmessage Money { int64 cents = 1; }'


def repository():
    files = {"common/money.proto": MONEY}

    def add(name, *arguments, **more):
        files.update(contract_files(name, *arguments, subjects=[f"{name}-value"], **more))

    for format in FORMATS:
        add(f"plain-{format}", format, *versions(format), rules=[ADULT, MASK])
        add(f"checked-{format}", format, *versions(format), rules=[ADULT])
        picky = rule("not-retired", "age < 70", mode="READ", onFailure="DLQ")
        noted = rule("noted", "age != 50", onFailure="NONE")
        sealed = [noted, ADULT | {"onFailure": "DLQ"}, picky, encrypt(onFailure="NONE")]
        add(f"sealed-{format}", format, *versions(format), rules=sealed)
    add("strict", "AVRO", schema("AVRO", *FIELDS[0]), compatibility="BACKWARD")
    add("nested", "AVRO", record(home=pii(record("Home", phone="string"))), rules=[MASK])
    add("events", "PROTOBUF", EVENTS)
    add(
        "reader",
        "JSON",
        OPEN,
        rules=[rule("ok", "ok", mode="READ", onFailure="DLQ", params={"dlq.topic": "own"})],
    )
    old, shared = (rule("ok", "ok", onFailure="DLQ", params={"dlq.topic": to}) for to in ("old", "shared"))
    add("rerouted", "JSON", (OPEN, [old]), OPEN, rules=[shared])
    default = transform("country", "'US'", "CEL_FIELD", "UPGRADE", params={"targetField": "country"})
    add("defaulted", "AVRO", record(id="int"), record(id="int", country="string"), rules=[default])
    return {f"contracts/{path}": text for path, text in files.items()}


def context(topic, headers=None):
    return SerializationContext(topic, MessageField.VALUE, headers)


def consumed(producer, topic, count):
    producer.flush(10)
    metadata = producer.list_topics(topic, timeout=10)
    [broker] = metadata.brokers.values()
    consumer = Consumer(
        {"bootstrap.servers": f"{broker.host}:{broker.port}", "group.id": "tests", "fetch.wait.max.ms": 10}
    )
    consumer.assign(
        [TopicPartition(topic, each, OFFSET_BEGINNING) for each in metadata.topics[topic].partitions]
    )
    messages = consumer.consume(count, timeout=20)
    consumer.close()
    return messages


class Confluent:
    """Confluent's own serializers for one format, taking and giving dicts."""

    def __init__(self, url, format, token=TOKEN, executors=True):
        self.client = SchemaRegistryClient(
            {"url": f"{url}/apis/ccompat/v7", "basic.auth.user.info": f"app:{token}"}
        )
        self.format = format
        self.schema = schema(format, *FIELDS[-1])
        self.rules = RuleRegistry()
        for executor in (CelExecutor, CelFieldExecutor, JsonataExecutor) if executors else ():
            self.rules.register_executor(executor())
        if format == "PROTOBUF":
            self.message = GetMessageClass(parse_schema(format, "p.proto", self.schema).native.main)

    def serializer(self, conf):
        settings = {
            "conf": {"auto.register.schemas": False, **conf} if conf else None,
            "rule_registry": self.rules,
        }
        if self.format == "AVRO":
            return AvroSerializer(self.client, self.schema, **settings)
        if self.format == "JSON":
            return JSONSerializer(self.schema, self.client, **settings)
        serialize = ProtobufSerializer(self.message, self.client, **settings)
        return lambda data, ctx: serialize(self.message(**data), ctx)

    def deserializer(self, conf=None):
        settings = {"schema_registry_client": self.client, "conf": conf, "rule_registry": self.rules}
        if self.format == "AVRO":
            return AvroDeserializer(**settings)
        if self.format == "JSON":
            return JSONDeserializer(None, **settings)
        deserialize = ProtobufDeserializer(self.message, **settings)
        return lambda data, ctx: MessageToDict(deserialize(data, ctx))
