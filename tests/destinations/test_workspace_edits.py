"""Edits to a contract that a pass might take for git's word do not go out."""

import json

import pytest

from tests.support.contracts import NAMES, PATH, avro, contract, files, optional, stored
from tests.support.harness import on_sqlite
from tests.support.publishing import steps
from trueup.services.registry import editing

pytestmark = on_sqlite


@pytest.mark.parametrize("stated", [{}, {"status": "DRAFT"}])
def test_a_step_in_sql_is_put_back_and_publishes_nothing(live, gitops, registry, stated):
    live.configure(min_stage="PROD")
    gitops.sync(files(**stated))
    before = stored(gitops).metadata
    gitops.sql("UPDATE contracts SET stage = 'PROD', status = 'STABLE', stable_date = '2020-01-01'")
    assert steps(live.round()) == steps(live.ship(None)) == registry.writes == []
    assert stored(gitops).metadata == before


def test_a_step_through_the_api_outlasts_an_edit_in_sql_with_its_date(gitops):
    gitops.sync(files())
    editing.set_status(gitops.session, **NAMES, status="STABLE")
    before = stored(gitops).metadata
    gitops.sql("UPDATE contracts SET stage = 'PROD'")
    gitops.sync()
    assert (stored(gitops).metadata, bool(before.stable_date)) == (before, True)


@pytest.fixture
def made_through_the_api(gitops):
    body = {"groupId": "shop", "artifactId": "orders", "artifactType": "AVRO"}
    editing.create_contract(gitops.session, body=body, first_version={"content": json.dumps(avro())})


@pytest.mark.usefixtures("made_through_the_api")
def test_a_version_from_the_api_stays_in_when_a_file_with_one_schema_adopts_it(live, gitops, registry):
    in_place = {key: value for key, value in contract(schema="s.avsc").items() if key != "versions"}
    live.ship({PATH: in_place, "contracts/s.avsc": avro(optional("a"))})
    live.ship({"contracts/s.avsc": avro(optional("a"), optional("b"))})
    there = [json.loads(each["schema"])["fields"][-1]["name"] for each in registry.live("shop:orders")]
    assert (there, len(stored(gitops).versions)) == (["a", "b"], 3)


@pytest.mark.usefixtures("made_through_the_api")
def test_it_goes_out_once_a_file_lists_it(live):
    assert steps(live.ship(files("1", "2"))) == ["register version 1", "register version 2"]
