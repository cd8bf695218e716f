"""Edits that bypass git are recorded and put back."""

import pytest

from tests.support.contracts import (
    NAMES,
    PATH,
    POSITIVE,
    actions,
    avro,
    files,
    optional,
    stored,
    version_names,
)
from tests.support.harness import codes
from trueup.contracts.merging import differences
from trueup.contracts.records import decode_record
from trueup.services import contracts
from trueup.services.registry import editing

WHOLE = files(
    "1", "2", status="STABLE", stage="PROD", tags={"id": ["KEY"]}, ruleset={"domainRules": [POSITIVE]}
)


def history(gitops):
    """The newest first, each with the fields in which its recorded state differs from the one before."""
    rows = gitops.sql("SELECT actor, action, state FROM resource_versions ORDER BY id")
    states = [decode_record(state).current for _, _, state in rows]
    return [
        (actor, action, *differences(before, after, exactly=True))
        for (actor, action, _), before, after in zip(rows, states[:1] + states, states, strict=False)
    ][::-1]


@pytest.mark.parametrize(
    ("statement", "fields"),
    [
        ("UPDATE contracts SET status = 'DEPRECATED', stage = 'DEV'", ["status", "stage"]),
        (
            "UPDATE contracts SET ruleset = '{}', tags = '[1]', artifact_id = 'x'",
            ["artifactId", "tags", "ruleset"],
        ),
        ("UPDATE contract_versions SET content = 'junk' WHERE version = '1'", ["versions"]),
        ("DELETE FROM contract_versions WHERE version = '1'", ["versions"]),
    ],
)
def test_an_edit_in_sql_is_put_back_and_kept_in_the_history(gitops, statement, fields):
    gitops.sync(WHOLE)
    before = stored(gitops)
    gitops.sql(statement)

    assert actions(gitops.sync()) == [("shop/orders", "update", *fields)]

    assert stored(gitops) == before
    healed, found, _ = history(gitops)
    assert (found, healed[1:]) == (("sql", "update", *fields), ("update", *fields))
    assert actions(gitops.sync(full=True)) == []


def test_a_contract_deleted_in_sql_comes_back_as_it_was(gitops):
    gitops.sync(WHOLE)
    before = contracts.get_contract(gitops.session, **NAMES)
    gitops.sql("DELETE FROM contracts")
    assert actions(gitops.sync()) == [("shop/orders", "create")]
    after = contracts.get_contract(gitops.session, **NAMES)
    assert (after.id, after.definition) == (before.id, before.definition)


def test_sql_cannot_open_a_stable_schema_to_edits(gitops):
    gitops.sync(WHOLE)
    gitops.sql("UPDATE contracts SET status = 'DRAFT'")
    for _ in range(2):  # the first pass records the edit
        assert codes(gitops.sync({"contracts/v1.avsc": avro(optional("x"))}).problems) == [
            "version_immutable"
        ]


def test_a_version_added_in_sql_goes_only_with_prune(gitops):
    gitops.sync(files())
    gitops.sql(
        "INSERT INTO contract_versions (contract_id, position, version, global_id, fingerprint, content) "
        "SELECT contract_id, 5, 'copy', global_id, fingerprint, content FROM contract_versions"
    )
    assert list(gitops.sync().resources[0].unmanaged) == ["copy"]
    gitops.sync(prune=True)
    assert version_names(gitops) == ["1"]


def test_an_edit_through_the_api_does_not_make_an_edit_in_sql_the_truth(gitops):
    gitops.sync(WHOLE)
    before = stored(gitops)
    gitops.sql("UPDATE contract_versions SET content = 'junk'")
    saved = editing.set_metadata(gitops.session, **NAMES, body={"ownerTeam": "Intruders"})
    assert [warning.path for warning in saved.warnings] == [PATH]
    assert contracts.by_schema_id(gitops.session, schema_id=before.latest.global_id).latest == before.latest

    assert actions(gitops.sync()) == [("shop/orders", "update", "ownerTeam", "versions")]
    assert stored(gitops) == before


def test_drift_from_the_api_does_not_stand_in_the_way_of_a_commit(gitops):
    gitops.sync(files(status="STABLE"))
    editing.update_contract(gitops.session, **NAMES, body={"description": "Drift"})
    assert gitops.sync(files(status="DEPRECATED")).problems == []
    assert stored(gitops).description is None


def test_a_step_that_the_file_leaves_open_is_kept_and_then_counts(gitops):
    gitops.sync(files(stage="DEV"))
    editing.set_status(gitops.session, **NAMES, status="STABLE")
    assert actions(gitops.sync()) == []
    assert codes(gitops.sync(files(status="DRAFT")).problems) == ["status_transition_invalid"]


def test_a_row_inserted_in_sql_does_not_keep_git_from_its_name(gitops):
    gitops.sql(
        "INSERT INTO contracts (id, group_id, artifact_id, artifact_type) "
        "VALUES ('by-hand', :group_id, :artifact_id, 'AVRO')",
        **NAMES,
    )

    assert gitops.sync(WHOLE).summary.create == 1
