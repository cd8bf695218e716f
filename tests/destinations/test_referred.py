"""What another schema refers to cannot be deleted, and trueup does not keep trying."""

import pytest

from tests.support.contracts import PATH, avro, contract, files, version
from tests.support.harness import on_sqlite
from tests.support.publishing import import_for, proto, states, steps, unsupported

pytestmark = on_sqlite

SUBJECT, IMPORT = "shop:orders", "common/money.proto"


@pytest.fixture(autouse=True)
def pruning(live):
    live.configure(prune=True)


def refer_to(registry, number):
    registry.add("theirs", avro(), references=[{"name": "Order", "subject": SUBJECT, "version": number}])
    registry.calls.clear()


def test_a_pruned_contract_that_is_also_an_import_stays_as_that(live, registry):
    entry = version("1", content=f"v1/{IMPORT}")
    money = contract(entry, artifactId="money", artifactType="PROTOBUF", subjects=[IMPORT])
    live.ship(proto("") | {"contracts/money.yaml": money})
    registry.calls.clear()
    assert steps(live.ship({"contracts/money.yaml": None})) == registry.writes == []
    assert steps(live.ship(proto("", "bool more = 2;"))) == [import_for(2), "register version 2"]
    assert len(registry.live(IMPORT)) == 2


def test_a_pruned_contract_that_somebody_refers_to_is_a_conflict(live, registry):
    live.ship(files() | {"contracts/other.yaml": contract(artifactId="other")})
    refer_to(registry, 1)
    assert (states(live.ship({PATH: None})), registry.writes) == ({SUBJECT: "conflict"}, [])
    del registry.versions["theirs"]
    assert steps(live.round()) == ["delete"]


def test_a_dropped_version_that_somebody_refers_to_stays(live, registry):
    live.ship(files("1", "2", "3"))
    refer_to(registry, 2)
    report = live.ship(files("1", "3"))
    assert unsupported(report) == ["the deletion of version 2, which another schema refers to"]
    assert (states(live.ship(files("1"))), registry.writes) == ({SUBJECT: "conflict"}, [])


def test_a_deletion_that_a_later_reference_stops_is_tried_once(live, registry):
    live.configure(prune=False)
    live.ship(files("1", "2")), live.ship(files("2"))
    refer_to(registry, 1)
    live.configure(prune=True)
    assert states(live.round()) == {SUBJECT: "refused"}
    assert (steps(live.round()), len(registry.writes)) == ([], 1)
