"""A stand-in for Kafka on loopback: librdkafka's mock cluster. Prints its address and runs until stopped."""

import signal

from confluent_kafka import Producer

cluster = Producer({"test.mock.num.brokers": 1, "log_level": 0})
[broker] = cluster.list_topics("signups", timeout=10).brokers.values()
print(f"{broker.host}:{broker.port}", flush=True)
signal.pause()
