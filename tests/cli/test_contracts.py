"""`trueup contracts`, and `validate` as the gate of a pull request."""

import json
from pathlib import Path

import jsonschema_rs
import pytest
import yaml

from tests.support.contracts import avro, contract, files, optional, version
from tests.support.repos import write_files

EXAMPLES = Path(__file__).parents[2] / "examples/repository"


def test_the_examples_sync_and_can_be_listed_filtered_and_shown(cli):
    assert cli("sync", EXAMPLES, "--kinds", "contracts").code == 0

    listed = cli("contracts", "--json").json
    assert {"AVRO", "JSON", "PROTOBUF"} <= {each["artifactType"] for each in listed}
    filters = (
        "--status",
        "stable",
        "--owner",
        "checkout",
        "--classification",
        "CONFIDENTIAL",
        "--tag",
        "PII",
    )
    [found] = cli("contracts", *filters, "--json").json
    assert (found["name"], found["source"], found["path"]) == (
        "shop/order-created",
        "default",
        "contracts/order-created/contract.yaml",
    )
    assert "parcel-scanned" in cli("contracts", "--status", "DRAFT").out

    shown = cli("contracts", "shop/order-created").out
    [_, latest] = cli("contracts", found["id"], "--json").json["definition"]["versions"]
    assert all(part in shown for part in (str(latest["globalId"]), "postcode", "join-names", "quality"))
    assert cli("contracts", "shop/nothing").code == 4


def test_the_schema_for_editors_takes_the_examples_and_no_misspelling(cli):
    validator = jsonschema_rs.validator_for(json.loads(cli("schema", "contract").out))
    documents = [yaml.safe_load(path.read_text()) for path in EXAMPLES.glob("contracts/*/contract.yaml")]
    assert len(documents) == 3
    assert all(map(validator.is_valid, documents))
    assert not validator.is_valid(contract(metadata={"owner": "Checkout"}))


@pytest.mark.parametrize(
    ("base", "change", "code"),
    [
        (files(status="STABLE"), files(status="DRAFT"), "status_transition_invalid"),
        (
            files(status="STABLE", stage="DEV"),
            files(status="STABLE", stage="PROD"),
            "stage_transition_invalid",
        ),
        (files(status="STABLE"), {"contracts/v1.avsc": avro(optional("x"))}, "version_immutable"),
        (files(status="DEPRECATED"), files("1", "2"), "governance_violation"),
        (files(), files("2") | {"contracts/v2.avsc": avro("buyer")}, "schema_incompatible"),
        (
            files(version("1", globalId=7), status="DRAFT"),
            {"contracts/v1.avsc": avro("x")},
            "schema_id_collision",
        ),
    ],
)
def test_a_change_that_is_valid_alone_is_judged_against_its_base(cli, repo, base, change, code):
    revision = repo.commit(base)
    write_files(repo.path, change)
    assert cli("validate", repo.path).code == 0

    ran = cli("validate", repo.path, "--base", revision, "--json")

    [problem] = ran.json["problems"]
    assert (ran.code, problem["code"]) == (2, code)
    assert problem["line"] > 1


def test_a_legal_change_passes_and_an_old_fault_is_only_a_warning(cli, repo):
    broken = {"contracts/old.yaml": contract(artifactId="old", tags={"gone": ["PII"]})}
    revision = repo.commit(files(status="DRAFT") | broken)
    repo.commit(files("1", "2", status="STABLE"))
    ran = cli("validate", repo.path, "--base", revision, "--json")
    assert (ran.code, [warning["code"] for warning in ran.json["warnings"]]) == (0, ["tag_invalid"])
