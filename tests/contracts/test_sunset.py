"""`metadata.sunsetDate`, from the file to the API and to registries."""

from msgspec import json

from tests.support.contracts import actions, files, stored
from tests.support.live_systems import serving
from tests.support.pages import sqlite_only
from tests.support.publishing import Publishing, steps
from tests.support.registries import ApicurioRegistry, ConfluentRegistry
from trueup.contracts.model import Metadata
from trueup.destinations.registries.repository import _described
from trueup.planning.kinds import contract as contract_kind

SUNSET = {"sunsetDate": "2031-01-31"}
LABEL = "contract.lifecycle.sunset-date"
ORDERS = "/apis/registry/v3/groups/shop/artifacts/orders"


def test_a_deprecated_contract_can_be_given_one_and_lose_it(gitops):
    gitops.sync(files(status="DEPRECATED"))
    changed = [("shop/orders", "update", "sunsetDate")]
    assert actions(gitops.sync(files(status="DEPRECATED", metadata=SUNSET))) == changed
    gitops.sql("UPDATE contracts SET sunset_date = '1999-01-01'")
    assert actions(gitops.sync()) == changed
    assert stored(gitops).metadata.sunset_date == "2031-01-31"
    assert actions(gitops.sync(files(status="DEPRECATED"))) == changed
    assert stored(gitops).metadata.sunset_date is None


@sqlite_only
def test_it_must_be_a_date(gitops):
    [problem] = gitops.sync(files(metadata={"sunsetDate": "soon"})).problems
    assert (problem.location, "YYYY-MM-DD" in problem.message) == ("metadata.sunsetDate", True)


def test_editors_are_told_of_it():
    assert "sunsetDate" in contract_kind.json_schema()["$defs"]["MetadataShape"]["properties"]


def test_a_contract_without_one_is_encoded_and_so_digested_as_before():
    assert json.encode(Metadata(status="STABLE")) == b'{"status":"STABLE"}'


@sqlite_only
def test_the_registry_api_shows_and_sets_it(api):
    api.gitops.sync(files(metadata=SUNSET))
    artifact = api.viewer.get(ORDERS).json()
    assert (artifact["contractMetadata"], artifact["labels"]) == (SUNSET, {LABEL: "2031-01-31"})
    later = {"sunsetDate": "2032-02-29"}
    assert api.admin.put(f"{ORDERS}/contract/metadata", json=later).json() == later


@sqlite_only
def test_it_is_published_to_confluent(gitops):
    with serving(ConfluentRegistry()) as registry:
        live = Publishing(gitops, "confluent", registry.url)
        live.ship(files(metadata=SUNSET))
        assert registry.live("shop:orders")[-1]["metadata"]["properties"] == {LABEL: "2031-01-31"}
        assert steps(live.round(full=True)) == []


@sqlite_only
def test_it_is_published_to_apicurio_and_pulled_from_there(gitops):
    with serving(ApicurioRegistry()) as registry:
        live = Publishing(gitops, "apicurio", registry.url)
        live.ship(files(metadata=SUNSET))
        [artifact] = registry.artifacts.values()
        assert _described(artifact["meta"]["labels"]) == {"metadata": SUNSET}
        assert steps(live.round(full=True)) == []
        live.ship(files())
        assert artifact["meta"]["labels"] == {}
