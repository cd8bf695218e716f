"""Records a second through our serializers and Confluent's, both against one real daemon."""

import tempfile
import time
from pathlib import Path

from benchmarks.table import Row, print_table
from tests.serdes.shop import FIELDS, FORMATS, LATEST, TOKEN, V1, V3, Confluent, context, schema, versions
from tests.support.daemon import running_daemon
from tests.support.rulebooks import contract_files, record, rule, transform
from trueup.serdes import Deserializer, Serializer

ADULT = rule("adult", "message.age > 0 && message.age < 130", mode="WRITEREAD")
MASK = transform("mask", "value + '*'", "CEL_FIELD", tags=["PII"])
WIDE = {f"column{number}": f"value {number}" for number in range(200)} | {"age": 36}


def contracts():
    files = {}

    def add(name, *arguments, **more):
        files.update(contract_files(name, *arguments, subjects=[f"{name}-value"], **more))

    for format in FORMATS:
        add(format, format, schema(format, *FIELDS[-1]), rules=[ADULT])
    add("wide", "AVRO", record(**dict.fromkeys(WIDE, "string") | {"age": "int"}), rules=[ADULT])
    add("fields", "AVRO", schema("AVRO", *FIELDS[-1]), rules=[MASK])
    add("migration", "AVRO", *versions("AVRO"))
    return files


def rate(action, seconds=0.2):
    """The best of three, by this process's CPU time."""

    def once():
        start, done = time.process_time(), 0
        while (spent := time.process_time() - start) < seconds:
            for _ in range(50):
                action()
            done += 50
        return done / spent

    action()
    return max(once() for _ in range(3))


def compare(what, ours, theirs, at_least=1):
    assert ours() == theirs() or "JSON" in what  # the two space their JSON differently
    return Row(what, rate(ours), "records/s", rate(theirs), "confluent-kafka", at_least=at_least)


def writing(what, url, name, format, data, at_least=1):
    ours, ctx = Serializer(url, TOKEN, "shop", name), context(name)
    theirs = Confluent(url, format).serializer(LATEST)
    return compare(what, lambda: ours(dict(data), ctx), lambda: theirs(dict(data), ctx), at_least)


def reading(what, url, name, format, data, written="latest"):
    message, ctx = Serializer(url, TOKEN, "shop", name, version=written)(data), context(name)
    ours = Deserializer(url, TOKEN, "shop", name, version="latest")
    theirs = Confluent(url, format).deserializer(LATEST)
    return compare(what, lambda: ours(message, ctx), lambda: theirs(message, ctx))


def measure():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "contracts").mkdir()
        for path, text in contracts().items():
            Path(folder, "contracts", path).write_text(text)
        with running_daemon(folder, env={"TRUEUP_ADMIN_TOKEN": TOKEN}) as daemon:
            daemon.wait_for_pass()
            url, rows = daemon.url, []
            for format, title in zip(FORMATS, ("Avro", "JSON Schema", "Protobuf"), strict=True):
                target = 15 if format == "AVRO" else 1
                rows.append(writing(f"{title} serializer, one CEL rule", url, format, format, V3, target))
                rows.append(reading(f"{title} deserializer, one CEL rule", url, format, format, V3))
            return [
                *rows,
                writing("Avro serializer, one CEL rule, 201 fields", url, "wide", "AVRO", WIDE),
                writing("Avro serializer, one field rule", url, "fields", "AVRO", V3),
                reading("Avro deserializer, version 1 as 3", url, "migration", "AVRO", V1, written="1"),
            ]


if __name__ == "__main__":
    print_table(measure())
