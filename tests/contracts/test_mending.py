"""Edits in SQL to the tables by which contracts are found."""

import re

import pytest

from tests.support.contracts import (
    NAMES,
    PATH,
    actions,
    avro,
    contract,
    files,
    stored,
    version_names,
)
from trueup.services import contracts
from trueup.services.registry import editing
from trueup.workspace.contracts.index import decode_kept

ORDERS = {"subjects": ["orders-value"], "tags": {"id": ["KEY"]}}
OTHER = {"contracts/other.yaml": contract(artifactId="other"), "contracts/v1.avsc": avro()}
OTHERS_ID = "(SELECT id FROM contracts WHERE artifact_id = 'other')"
ORDERS_ID = "(SELECT id FROM contracts WHERE artifact_id = 'orders')"

DAMAGED_IDS = [
    "DELETE FROM schema_ids",
    "UPDATE schema_ids SET contract = '[1]'",
    "UPDATE schema_ids SET contract = {replace}'long', 'int'){end}",
    "UPDATE schema_ids SET contract = {replace}'KEY', 'OTHER'){end}",
    "UPDATE schema_ids SET fingerprint = 'x', identity = 'some/other'",
    "UPDATE schema_ids SET id = id - 1",
]
DAMAGE = [
    *DAMAGED_IDS,
    "INSERT INTO schema_ids SELECT 7, identity, version, fingerprint, created_by, created_at, contract "
    "FROM schema_ids WHERE version = '2'",
    "DELETE FROM contract_subjects",
    f"UPDATE contract_subjects SET contract_id = {OTHERS_ID}",
    "UPDATE contract_subjects SET contract_id = 'nobody'",
    f"INSERT INTO contract_subjects VALUES ('added', {ORDERS_ID})",
    "DELETE FROM contract_terms",
    "UPDATE contract_terms SET term = 'PII' WHERE kind = 'tag'",
    "INSERT INTO contract_terms VALUES ('nobody', 'tag', 'PII')",
]


def damage(gitops, statement):
    start, end = ("", "") if gitops.workspace.is_sqlite else ("CAST(", " AS json)")
    gitops.sql(statement.format(replace=f"{start}replace(CAST(contract AS TEXT), ", end=end))


def indexes(gitops):
    ids = gitops.sql("SELECT id, identity, version, fingerprint, contract FROM schema_ids ORDER BY id")
    return (
        [(*meaning, decode_kept(text)) for *meaning, text in ids],
        sorted(gitops.sql("SELECT * FROM contract_subjects")),
        sorted(gitops.sql("SELECT * FROM contract_terms")),
    )


@pytest.fixture
def synced(gitops):
    """No file declares version 1 of the orders any more, so git cannot put it back."""
    gitops.sync(files("1", "2", **ORDERS) | OTHER)
    gitops.sync(files("2", **ORDERS))
    assert version_names(gitops) == ["1", "2"]
    return gitops


def test_the_next_pass_mends_them_and_says_so_once(synced):
    before = indexes(synced), stored(synced)
    for statement in DAMAGE:
        seen = len(synced.events())
        damage(synced, statement)
        assert indexes(synced) != before[0], statement

        for full in (False, True):
            assert synced.sync(full=full).problems == [], statement
            assert not synced.last.changes, statement
            assert (indexes(synced), stored(synced)) == before, statement
            assert synced.event_types(seen) == ["index.mend"], statement


def test_the_event_counts_the_rows(synced):
    synced.sql("DELETE FROM contract_subjects")
    synced.sync(full=True)
    assert synced.events()[-1]["data"]["rows"] == {"contract_subjects": 3}


def test_a_commit_is_applied_before_they_are_mended(synced):
    versions = stored(synced).versions
    for number, statement in enumerate(DAMAGE):
        seen = len(synced.events())
        damage(synced, statement)

        report = synced.sync(files("2", description=str(number), **ORDERS))

        assert actions(report) == [("shop/orders", "update", "description")], statement
        assert {event["data"]["actor"] for event in synced.events(seen)} == {"trueup"}, statement
        assert synced.event_types(seen)[0] == "contract.update", statement
        assert stored(synced).versions == versions, statement


@pytest.mark.parametrize("pruning", [files("2", **ORDERS), {PATH: None}], ids=["version", "contract"])
def test_a_prune_does_not_take_the_last_copy_of_a_schema(synced, pruning):
    first = stored(synced).versions[0]
    synced.sql("DELETE FROM schema_ids")
    synced.sync(pruning | {"README.md": "changed"}, prune=True)
    assert synced.sql(f"SELECT 1 FROM contract_versions WHERE global_id = {first.global_id}") == []
    assert contracts.by_schema_id(synced.session, schema_id=first.global_id).versions == (first,)


def test_an_edit_to_the_contract_as_well_is_drift_in_that_field_alone(synced):
    before = indexes(synced), stored(synced)
    damage(synced, DAMAGED_IDS[2])
    synced.sql("UPDATE contracts SET description = 'Edited' WHERE artifact_id = 'orders'")
    assert actions(synced.sync(full=True)) == [("shop/orders", "update", "description")]
    assert (indexes(synced), stored(synced)) == before


@pytest.mark.parametrize(
    "statement", ["DELETE FROM contract_versions", "UPDATE contract_versions SET content = 'junk'"]
)
def test_git_puts_back_a_schema_of_which_both_copies_are_damaged(gitops, statement):
    gitops.sync(files("1", "2", **ORDERS))
    before = indexes(gitops), stored(gitops)
    gitops.sql("DELETE FROM schema_ids")
    gitops.sql(statement)
    assert actions(gitops.sync(full=True)) == [("shop/orders", "update", "versions")]
    assert (indexes(gitops), stored(gitops)) == before


def test_without_a_mark_a_full_pass_mends_its_own_and_unowned_contracts(gitops):
    theirs = gitops.other_source("theirs")
    theirs.sync({"contracts/c.yaml": contract(artifactId="theirs"), "contracts/v1.avsc": avro()})
    editing.create_contract(
        gitops.session, body={"groupId": "shop", "artifactId": "orders", "artifactType": "AVRO"}
    )
    gitops.sync(OTHER)
    gitops.sql("DELETE FROM contract_subjects")
    gitops.sql("DELETE FROM marks")

    gitops.sync(full=True)

    mended = gitops.sql("SELECT subject FROM contract_subjects ORDER BY 1")
    assert mended == [("shop:orders",), ("shop:other",)]


def test_nothing_is_mended_after_drift_prunes_and_deletions(synced):
    editing.update_contract(synced.session, **NAMES, body={"labels": {"drift": "yes"}})
    synced.sql("UPDATE contract_versions SET content = 'junk'")
    synced.sync({PATH: "kind: Contract\nbroken: ["}, full=True)
    synced.sync(files("2", **ORDERS) | {"contracts/other.yaml": None}, full=True, prune=True)
    synced.sync({PATH: None} | OTHER, full=True)
    synced.sql("DELETE FROM contracts")
    synced.sync(full=True)
    assert "index.mend" not in synced.event_types()


def test_states_without_a_digest_take_the_live_text_when_the_row_is_gone(synced):
    before = indexes(synced), stored(synced)
    for id_, state in synced.sql("SELECT id, state FROM resource_versions"):
        as_first_released = re.sub(r"(?<=its schema id\))[0-9a-f]{16}", "", state)
        assert as_first_released != state
        synced.sql(f"UPDATE resource_versions SET state = :state WHERE id = {id_}", state=as_first_released)
    synced.sql("DELETE FROM schema_ids")
    seen = len(synced.events())
    synced.sync(full=True)
    assert synced.event_types(seen) == ["index.mend"]
    assert (indexes(synced), stored(synced)) == before
