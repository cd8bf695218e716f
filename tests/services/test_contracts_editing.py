"""Changing contracts outside git."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.support.contracts import (
    ENCRYPT,
    NAMES,
    PATH,
    POSITIVE,
    UPGRADE,
    avro,
    files,
    optional,
    stored,
    version_names,
)
from tests.support.harness import codes
from trueup import clock
from trueup.contracts.governance import Governance
from trueup.services import contracts
from trueup.services.errors import Conflict, Forbidden, Invalid
from trueup.services.registry import editing
from trueup.services.session import Caller

ARTIFACT = {"groupId": "shop", "artifactId": "orders", "artifactType": "AVRO"}


def posted(*fields, **more):
    return {"content": json.dumps(avro(*fields)), **more}


def refused(error, service, session, **arguments):
    with pytest.raises(error) as raised:
        service(session, **arguments)
    return raised.value


@pytest.fixture
def session(gitops):
    editing.create_contract(gitops.session, body=ARTIFACT, first_version=posted())
    return gitops.session


def test_versions_are_numbered_checked_and_found_again(gitops, session):
    assert refused(Conflict, editing.create_contract, session, body=ARTIFACT).code == "contract_exists"
    tried = editing.add_version(session, **NAMES, body=posted(optional("note")), dry_run=True).contract
    assert version_names(gitops) == ["1"]
    assert (
        editing.add_version(session, **NAMES, body=posted(optional("note"))).contract
        == tried
        == stored(gitops)
    )

    for body, error, code in [
        (posted("buyer"), Invalid, "schema_incompatible"),
        (posted(version="2"), Conflict, "version_exists"),
        ({"content": "{"}, Invalid, "schema_invalid"),
        ({"content": "\0"}, Invalid, "document_unreadable"),
        ({"contents": "{}"}, Invalid, "document_shape_invalid"),
    ]:
        assert refused(error, editing.add_version, session, **NAMES, body=body).code == code
    assert version_names(gitops) == ["1", "2"]
    _, found = editing.find_or_add_version(session, **NAMES, body={"content": json.dumps(avro(), indent=4)})
    assert found.version == "1"


def test_a_schema_may_bring_the_files_that_it_imports(session):
    version = {
        "content": 'syntax = "proto3"; import "a/money.proto"; message Order { Money total = 1; }',
        "references": {"a/money.proto": 'syntax = "proto3"; message Money { int64 cents = 1; }'},
    }
    body = ARTIFACT | {"artifactId": "proto", "artifactType": "PROTOBUF", "tags": {"total.cents": ["MONEY"]}}
    assert list(editing.create_contract(session, body=body, first_version=version).contract.latest.files) == [
        "a/money.proto"
    ]


def test_a_breaking_version_takes_a_new_group_and_an_upgrade_rule(gitops, session):
    assert editing.set_compatibility_group(session, **NAMES, group="v2").contract.compatibility_group == "v2"
    assert (
        refused(Invalid, editing.add_version, session, **NAMES, body=posted("buyer")).code
        == "migration_required"
    )
    editing.set_ruleset(session, **NAMES, body={"migrationRules": [UPGRADE]})
    editing.add_version(session, **NAMES, body=posted("buyer"))
    assert [each.compatibility_group for each in stored(gitops).versions] == [None, "v2"]


def test_metadata_is_replaced_but_the_lifecycle_holds(gitops, session, monkeypatch):
    today = clock.now()[:10]
    editing.set_metadata(session, **NAMES, body={"ownerTeam": "A", "status": "STABLE", "stage": "DEV"})
    monkeypatch.setattr(clock, "now", lambda **_: "2099-01-01T00:00:00.000000Z")
    editing.set_status(session, **NAMES, status="STABLE")
    metadata = editing.set_metadata(session, **NAMES, body={"ownerDomain": "b"}).contract.metadata
    assert (metadata.owner_team, metadata.owner_domain, metadata.status, metadata.stable_date) == (
        None,
        "b",
        "STABLE",
        today,
    )

    refused(Conflict, editing.set_metadata, session, **NAMES, body={"status": "DRAFT"})
    refused(Conflict, editing.set_status, session, **NAMES, status="DRAFT")
    refused(Invalid, editing.set_status, session, **NAMES, status="LIVE")
    for stage in ("DEV", "PROD"):
        assert (
            refused(Invalid, editing.promote, session, **NAMES, stage=stage).code
            == "stage_transition_invalid"
        )
    assert editing.promote(session, **NAMES, stage="STAGE").contract.metadata.stage == "STAGE"


def test_governance_holds_on_every_route(session):
    strict = replace(session, governance=Governance(require_owner=True))
    error = refused(Invalid, editing.create_contract, strict, body=ARTIFACT | {"artifactId": "new"})
    assert error.code == "governance_violation"

    editing.set_status(session, **NAMES, status="DEPRECATED")
    for service, arguments in [
        (editing.add_version, {"body": posted(optional("note"))}),
        (editing.set_ruleset, {"version": "1", "body": {"domainRules": [POSITIVE]}}),
        (editing.set_tags, {"tags": {"id": ["KEY"]}}),
        (editing.update_contract, {"body": {"description": "New"}}),
    ]:
        assert refused(Invalid, service, session, **NAMES, **arguments).code == "governance_violation"


def test_rules_and_tags_are_checked_against_each_other(gitops, session):
    editing.add_version(session, **NAMES, body=posted(optional("email")))
    hide = {"domainRules": [ENCRYPT]}
    assert refused(Invalid, editing.set_ruleset, session, **NAMES, body=hide).code == "rule_invalid"
    assert refused(Invalid, editing.set_tags, session, **NAMES, tags={"mail": ["PII"]}).code == "tag_invalid"
    editing.set_tags(session, **NAMES, tags={"email": ["PII"]})
    editing.set_ruleset(session, **NAMES, version="latest", body=hide)
    assert refused(Invalid, editing.set_tags, session, **NAMES, tags={}).code == "rule_invalid"

    editing.set_ruleset(session, **NAMES, body={})
    assert [bool(each.ruleset) for each in stored(gitops).versions] == [False, True]


def test_global_rules_are_checked_and_audited(gitops):
    refused(
        Invalid, editing.set_global_rules, gitops.session, body={"domainRules": [POSITIVE | {"expr": "("}]}
    )
    for _ in range(2):
        ruleset = editing.set_global_rules(gitops.session, body={"domainRules": [POSITIVE]})
    assert contracts.global_rules(gitops.session) == ruleset
    assert gitops.event_types() == ["global_rules.update"]


WRITES = [
    (editing.add_version, {"body": posted(optional("note"))}),
    (editing.set_ruleset, {"body": {}}),
    (editing.set_ruleset, {"version": "1", "body": {"domainRules": [POSITIVE]}}),
    (editing.set_tags, {"tags": {"id": ["KEY"]}}),
    (editing.set_compatibility_group, {"group": "v2"}),
    (editing.set_status, {"status": "STABLE"}),
    (editing.promote, {"stage": "STAGE"}),
    (editing.set_metadata, {"body": {"status": "STABLE"}}),
]


def test_what_a_file_states_can_only_be_changed_there(gitops):
    gitops.sync(files(status="DRAFT", stage="DEV"))
    before = stored(gitops)
    for service, arguments in WRITES:
        assert PATH in refused(Conflict, service, gitops.session, **NAMES, **arguments).message
    assert stored(gitops) == before


def test_a_viewer_writes_nothing(session):
    viewer = replace(session, caller=Caller("reader", "viewer"))
    for service, arguments in WRITES:
        refused(Forbidden, service, viewer, **NAMES, **arguments)
    refused(Forbidden, editing.create_contract, viewer, body=ARTIFACT)
    refused(Forbidden, editing.set_global_rules, viewer, body={})


def test_git_adopts_a_contract_as_a_step_from_where_it_stands(gitops, session):
    editing.set_status(session, **NAMES, status="STABLE")
    before = contracts.get_contract(session, **NAMES)
    assert codes(gitops.sync(files(status="DRAFT")).problems) == ["status_transition_invalid"]
    gitops.sync(files(status="STABLE"))
    after = contracts.get_contract(session, **NAMES)
    assert (after.id, after.source, after.definition.latest.global_id) == (
        before.id,
        "default",
        before.definition.latest.global_id,
    )


def test_concurrent_writers_lose_no_version(gitops, session):
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda n: editing.add_version(session, **NAMES, body=posted(optional(f"f{n}"))), range(8)
            )
        )
    assert version_names(gitops) == [str(number) for number in range(1, 10)]
