"""A producer that still writes version 1. Usage: produce.py BROKER < RECORDS.jsonl"""

import json
import os
import sys

from confluent_kafka import Producer
from confluent_kafka.serialization import MessageField, SerializationContext

from trueup.serdes import RuleFailed, Serializer

producer = Producer({"bootstrap.servers": sys.argv[1]})
serialize = Serializer(
    os.environ["TRUEUP_URL"],
    os.environ["TRUEUP_TOKEN"],
    "accounts",
    "signup",
    version="1.0.0",
    dlq_topic="signups-dead",
    dlq_producer=producer,
)
context = SerializationContext("signups", MessageField.VALUE)

for line in sys.stdin:
    try:
        producer.produce("signups", serialize(json.loads(line), context))
        print("sent")
    except RuleFailed as rejected:
        print(rejected)
if producer.flush(10):
    sys.exit("the broker did not take every message")
