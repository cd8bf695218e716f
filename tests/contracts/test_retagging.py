"""A workspace whose tags were read less well gets the right ones from its next full pass."""

import json

import pytest

from tests.support.odcs import contract as odcs_contract
from tests.support.rulebooks import contract_files, field, record
from trueup.contracts import definition
from trueup.contracts.odcs import stored
from trueup.contracts.schemas import tags
from trueup.reconcile import pass_state
from trueup.services import contract_fields
from trueup.services.contract_search import Filter

SCHEMAS = {
    "AVRO": lambda name: record(**{name: field("string", tags=["PII,EMAIL"])}),
    "JSON": lambda name: {"properties": {name: {"type": "string"}}, "x-tags": ["PII"]},
    "PROTOBUF": lambda name: f'syntax = "proto3"; message M {{ string {name} = 1; // @tag:PII.\n}}',
}


def declared(format, status, names):
    if format == "ODCS":
        table = {"name": "t", "tags": ["PII"], "properties": [{"name": names[-1]}]}
        odcs_status = "active" if status == "STABLE" else "deprecated"
        return {
            "contracts/c.odcs.yaml": odcs_contract(
                schema=[table], version=f"{len(names)}.0.0", status=odcs_status
            )
        }
    files = contract_files("c", format, *map(SCHEMAS[format], names), metadata={"status": status})
    return {f"contracts/{path}": text for path, text in files.items()}


def personal(gitops):
    tagged = contract_fields.with_tag(gitops.session, tag="PII", only=Filter())
    return [each.path.removeprefix("t.") for each in contract_fields.fields(gitops.session, tagged)]


@pytest.mark.parametrize("status", ["STABLE", "DEPRECATED"])
@pytest.mark.parametrize("format", [*SCHEMAS, "ODCS"])
def test_an_upgrade_lists_the_tags_of_every_stored_version(sqlite_gitops, monkeypatch, format, status):
    gitops, latest = sqlite_gitops, declared(format, status, ["old", "new"])
    if format != "ODCS":  # the file leaves out its first version, which stays stored
        document = json.loads(latest["contracts/c.yaml"])
        latest["contracts/c.yaml"] = document | {"versions": document["versions"][1:]}
    with monkeypatch.context() as earlier:
        earlier.setattr(definition, "inline_tags", lambda schema: {})
        earlier.setattr(tags, "inline_tags", lambda schema: {})
        earlier.setattr(stored, "field_tags", lambda objects: {})
        earlier.setattr(pass_state, "_release", lambda: "earlier")
        for files in (
            declared(format, "STABLE", ["old"]),
            declared(format, "STABLE", ["old", "new"]),
            latest,
        ):
            assert gitops.sync(files).problems == []
    ids = gitops.sql("SELECT version, global_id FROM contract_versions ORDER BY version")
    assert "new" not in personal(gitops)

    assert gitops.sync().problems == []
    assert personal(gitops) == ["new", "old"]
    assert gitops.sql("SELECT version, global_id FROM contract_versions ORDER BY version") == ids


def test_a_tag_in_the_contract_must_be_a_bare_name(sqlite_gitops):
    files = contract_files("c", "AVRO", record(a="string"), tags={"a": ["PII,EMAIL"]})
    [problem] = sqlite_gitops.sync({f"contracts/{path}": text for path, text in files.items()}).problems
    assert (problem.code, problem.message) == ("tag_invalid", "write each tag as a bare name: [EMAIL, PII]")


def test_a_stored_version_cannot_lose_a_tag_that_is_no_part_of_its_id(sqlite_gitops):
    def problems(comment):
        files = contract_files(
            "c", "PROTOBUF", f'syntax = "proto3"; message M {{ string a = 1; {comment}\n}}'
        )
        return sqlite_gitops.sync({f"contracts/{path}": text for path, text in files.items()}).problems

    assert problems("// @tags: PII") == problems("// An address. @tags: PII") == []
    assert [problem.code for problem in problems("")] == ["version_immutable"]
