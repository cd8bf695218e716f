"""A consumer that reads every message as version 2, until the topic ends. Usage: consume.py BROKER"""

import os
import sys

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, TopicPartition

from trueup.serdes import Deserializer

deserialize = Deserializer(
    os.environ["TRUEUP_URL"], os.environ["TRUEUP_TOKEN"], "accounts", "signup", version="2.0.0"
)
consumer = Consumer({"bootstrap.servers": sys.argv[1], "group.id": "example", "enable.partition.eof": True})
unfinished = set(consumer.list_topics("signups", timeout=10).topics["signups"].partitions)
consumer.assign([TopicPartition("signups", partition, OFFSET_BEGINNING) for partition in unfinished])

while unfinished:
    message = consumer.poll()
    if not message.error():
        print(deserialize(message.value()))
    elif message.error().code() == KafkaError._PARTITION_EOF:
        unfinished.discard(message.partition())
    else:
        raise KafkaException(message.error())
consumer.close()
