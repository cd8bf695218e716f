"""Against a real server that speaks Confluent's API. Use an empty one: TRUEUP_TEST_REGISTRY_URL names it."""

import json
import os
import secrets

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from tests.support.contracts import ENCRYPT, PATH, UPGRADE, avro, contract, files, optional, version
from tests.support.harness import on_sqlite
from tests.support.protobuf_edits import EDITS, money
from tests.support.publishing import (
    MONEY,
    ORDER,
    PII,
    Publishing,
    in_place,
    proto,
    states,
    steps,
    unsupported,
)
from trueup.destinations.rounds import publish

URL = os.environ.get("TRUEUP_TEST_REGISTRY_URL", "")

pytestmark = [
    pytest.mark.opt_in,
    on_sqlite,
    pytest.mark.skipif(not URL, reason="no TRUEUP_TEST_REGISTRY_URL"),
]


@pytest.fixture
def live(gitops):
    return Publishing(gitops, "confluent", URL)


@pytest.fixture
def topic():
    return f"t{secrets.token_hex(4)}"


@pytest.fixture
def subject(topic):
    return f"{topic}-value"


def theirs():
    """A new client each time, since one remembers what it has seen."""
    return SchemaRegistryClient({"url": URL})


def writes_in_a_round(live):
    job = live.job(full=True)
    assert steps(publish(live.gitops.workspace, job)) == []
    return [method for method, _ in job.client.calls if method != "GET"]


def test_a_commit_arrives_an_edit_is_put_back_and_a_serializer_produces(live, topic, subject):
    other = theirs().register_schema(f"other-{subject}", Schema(json.dumps(avro("theirs"))))
    live.configure(prune=True)
    declared = files("1", "2", subjects=[subject], compatibility="FULL", metadata={"ownerTeam": "shop"})
    report = live.ship(declared)
    assert len(steps(report)) == 3
    assert theirs().get_latest_version(subject).schema_id == report.changes[0].ids["2"]
    assert writes_in_a_round(live) == []

    theirs().set_compatibility(subject, "NONE")
    theirs().delete_version(subject, 2)
    assert sorted(steps(live.round())) == ["register version 2", "set the compatibility to FULL"]
    assert (live.events()[-1][0], live.events()[-1][1]["cause"]) == ("destination.update", "drift")
    theirs().delete_subject(subject)
    assert "register version 1" in steps(live.round())
    assert writes_in_a_round(live) == []
    assert theirs().get_latest_version(f"other-{subject}").schema_id == other

    record, context = {"id": 7, "note": "hello"}, SerializationContext(topic, MessageField.VALUE)
    by_latest = AvroSerializer(theirs(), conf={"auto.register.schemas": False, "use.latest.version": True})
    by_lookup = AvroSerializer(
        theirs(), json.dumps(declared["contracts/v2.avsc"]), conf={"auto.register.schemas": False}
    )
    assert by_lookup(record, context) == by_latest(record, context)
    producer = Producer({"test.mock.num.brokers": 1})
    producer.produce(topic, by_latest(record, context), partition=0)
    assert producer.flush(30) == 0
    [broker] = producer.list_topics().brokers.values()
    consumer = Consumer({"bootstrap.servers": f"{broker.host}:{broker.port}", "group.id": "test"})
    consumer.assign([TopicPartition(topic, 0, 0)])
    message = consumer.poll(30).value()
    consumer.close()
    assert int.from_bytes(message[1:5]) == report.changes[0].ids["2"]
    assert AvroDeserializer(theirs())(message, context) == record


def test_imports_breaks_conflicts_and_pruning(live, gitops, subject):
    second = version("2", content="break.avsc", compatibilityGroup="b", ruleset={"migrationRules": [UPGRADE]})
    declared = files() | proto("", "bool more = 2;") | {"contracts/break.avsc": avro("needed")}
    declared[PATH] |= {"subjects": [f"proto/{subject}"]}
    declared["contracts/b.yaml"] = contract("1", second, artifactId="b", subjects=[subject])
    live.configure(prune=True)
    assert len(steps(live.ship(declared, dry_run=True))) == len(steps(live.round())) == 6  # two are imports
    assert (theirs().get_versions(subject), theirs().get_compatibility(subject)) == ([1, 2], "BACKWARD")
    assert theirs().get_latest_version(f"proto/{subject}").schema.references[0].name == "common/money.proto"
    assert writes_in_a_round(live) == []

    theirs().register_schema(subject, Schema(json.dumps(avro("needed", optional("theirs")))))
    assert states(live.round()) == {subject: "conflict"}
    theirs().delete_version(subject, 3)
    id_ = theirs().get_latest_version(subject).schema_id
    assert steps(live.ship({"contracts/b.yaml": None})) == ["delete"]
    assert subject not in theirs().get_subjects()
    assert "needed" in theirs().get_schema(id_).schema_str


def test_a_protected_contract_goes_out_with_its_rule_or_not_at_all(live, subject):
    report = live.ship(files(subjects=[subject], ruleset={"domainRules": [ENCRYPT]}) | PII)
    if states(report) == {subject: "refused"}:
        assert "keeps no rules" in report.unsettled[0].message
        assert subject not in theirs().get_subjects()
    else:
        assert theirs().get_latest_version(subject).schema.rule_set.domain_rules[0].type == "ENCRYPT"


def test_a_plan_says_what_the_server_would_refuse(live, subject):
    theirs().register_schema(subject, Schema(json.dumps(avro() | {"name": "Another"})))
    planned = live.ship(files(subjects=[subject]))
    live.gitops.approve(planned)
    for report in (live.round(dry_run=True), live.round()):
        assert states(report) == {subject: "refused"}
        assert "ncompatible" in report.unsettled[0].message


def test_pull_sync_and_publish_change_nothing(live, gitops, cli, topic, subject):
    client = theirs()
    for schema in (avro(optional(topic)), avro(optional(topic), optional("more", doc="Words"))):
        client.register_schema(subject, Schema(json.dumps(schema)))
    client.set_compatibility(subject, "FULL_TRANSITIVE")
    client.register_schema(f"json-{subject}", Schema('{"type":"object","title":"T"}', "JSON"))
    client.register_schema(f"money-{subject}", Schema(MONEY % "map<string, int32> parts = 2;", "PROTOBUF"))
    reference = SchemaReference("common/money.proto", f"money-{subject}", 1)
    client.register_schema(f"proto-{subject}", Schema(ORDER, "PROTOBUF", [reference]))

    def everything():
        return {
            name: (theirs().get_versions(name), theirs().get_latest_version(name).schema_id)
            for name in client.get_subjects()
        }

    before = everything()
    assert cli("pull", URL, "--type", "confluent", "-o", gitops.repo.path, "--rate", "1000").code == 0
    live.configure(prune=True)
    report = live.ship({"README": "Pulled"})
    assert (steps(report), {change.name for change in report.changes}) == ([], set(before))
    assert (writes_in_a_round(live), everything()) == ([], before)


def test_edits_that_leave_protobuf_records_as_they_are_arrive(live, subject):
    entries = [version(str(n), content=f"v{n}.proto") for n in range(len(EDITS))]
    declared = {PATH: contract(*entries, artifactType="PROTOBUF", subjects=[subject], compatibility="NONE")}
    report = live.ship(declared | {f"contracts/v{n}.proto": money(it) for n, it in enumerate(EDITS)})
    assert len(theirs().get_versions(subject)) + len(unsupported(report)) == len(EDITS)
    assert writes_in_a_round(live) == []


def test_the_latest_is_gits_after_a_refused_history_and_a_dropped_version(live, gitops, subject):
    fields = {"subjects": [subject], "compatibility": "FULL"}
    gitops.commit(in_place(**fields)), gitops.commit(in_place("refused", **fields))
    assert steps(live.ship(in_place(**fields)))
    assert theirs().get_versions(subject) == [1]

    listed = {"artifactId": "listed", "subjects": [f"listed-{subject}"]}
    schemas = {path: it for path, it in files().items() if path != PATH}
    live.ship({"contracts/listed.yaml": contract("1", "2", **listed)} | schemas)
    assert [*states(live.ship({"contracts/listed.yaml": contract("1", **listed)})).values()] == ["conflict"]
    live.configure(prune=True)
    assert (steps(live.round()), writes_in_a_round(live)) == (["delete version 2"], [])


def test_a_pruned_contract_that_is_an_import_stays(live, topic, subject):
    name = f"{topic}.proto"
    main, part = (version("1", content=each) for each in ("order.proto", name))
    live.configure(prune=True)
    declared = {
        PATH: contract(main, artifactType="PROTOBUF", subjects=[subject]),
        "contracts/money.yaml": contract(part, artifactId="money", artifactType="PROTOBUF", subjects=[name]),
        "contracts/order.proto": ORDER.replace("common/money.proto", name),
        f"contracts/{name}": MONEY % "",
    }
    assert steps(live.ship(declared))
    assert (steps(live.ship({"contracts/money.yaml": None})), theirs().get_versions(name)) == ([], [1])


def test_a_dry_run_foresees_what_becomes_of_a_revert(live, subject):
    for fields in ([], [optional("note")]):
        assert steps(live.ship(in_place(*fields, subjects=[subject])))
    foreseen = live.ship(in_place(subjects=[subject]), dry_run=True)
    assert states(foreseen) == states(live.round())
