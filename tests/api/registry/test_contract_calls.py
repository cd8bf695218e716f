import pytest

from tests.api.registry.calls import (
    BASE,
    CONTRACT,
    GLOBAL_RULES,
    NO_RULES,
    ORDERS,
    add,
    create,
    error,
    ok,
    promote,
    set_metadata,
    set_status,
    versions,
)
from tests.support.contracts import ENCRYPT, POSITIVE, UPGRADE, avro, optional
from trueup import clock
from trueup.contracts.governance import Governance

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

FILLED = {
    "status": "DRAFT",
    "stage": "DEV",
    "ownerTeam": "Checkout",
    "ownerDomain": "retail",
    "supportContact": "checkout@example.com",
    "classification": "INTERNAL",
}
BAD_REQUEST, VIOLATION = (400, "BadRequestException"), (400, "RuleViolationException")
BAD_STEP = 409, "InvalidContractMetadataException"


def today():
    return clock.now()[:10]


def test_a_new_artifact_has_no_contract_details(member):
    assert ok(member.get(f"{CONTRACT}/metadata")) == {}
    assert ok(member.get(f"{CONTRACT}/ruleset")) == NO_RULES
    assert ok(member.get(f"{CONTRACT}/compatibility-group")) == {"compatibilityGroup": None}
    assert ok(member.get(f"{CONTRACT}/audit")) == []
    assert "contractMetadata" not in ok(member.get(ORDERS))


def test_metadata_is_read_back_and_shows_on_the_artifact(member):
    assert ok(set_metadata(member, **FILLED)) == ok(member.get(f"{CONTRACT}/metadata")) == FILLED
    artifact = ok(member.get(ORDERS))
    assert artifact["contractMetadata"] == FILLED and artifact["labels"]["contract.owner.team"] == "Checkout"


def test_metadata_is_replaced_but_for_the_lifecycle(member):
    ok(set_metadata(member, ownerTeam="Checkout", classification="PUBLIC"))
    assert ok(set_metadata(member, ownerDomain="retail", ownerTeam=" ", stage="")) == {
        "ownerDomain": "retail"
    }
    ok(set_status(member, "STABLE"))
    stable = {"status": "STABLE", "stableDate": today()}
    assert ok(set_metadata(member, status="STABLE", stableDate="2001-01-01")) == stable
    assert ok(set_metadata(member)) == stable


def test_a_status_step_keeps_the_other_fields_and_is_dated_once(member, monkeypatch):
    ok(set_metadata(member, **FILLED))
    stable = FILLED | {"status": "STABLE", "stableDate": today()}
    assert ok(set_status(member, "STABLE")) == stable
    tomorrow = clock.now(plus_seconds=86_400)
    monkeypatch.setattr(clock, "now", lambda **_: tomorrow)
    assert ok(set_status(member, "STABLE")) == stable
    deprecated = ok(set_status(member, "DEPRECATED"))
    assert deprecated == stable | {"status": "DEPRECATED", "deprecatedDate": tomorrow[:10]}


def test_no_route_takes_a_status_back(member):
    deprecated = {"status": "DEPRECATED", "deprecatedDate": today()}
    assert ok(set_status(member, "DEPRECATED")) == deprecated
    assert error(set_status(member, "STABLE")) == BAD_STEP
    assert error(set_metadata(member, status="DRAFT")) == BAD_STEP
    assert error(member.put(ORDERS, json={"labels": {"contract.status": "DRAFT"}})) == BAD_STEP
    assert error(member.post(f"{CONTRACT}/status", json={})) == (400, "MissingRequiredParameterException")
    assert error(set_status(member, None)) == BAD_REQUEST
    assert ok(member.get(f"{CONTRACT}/metadata")) == deprecated


def test_no_route_skips_repeats_or_undoes_a_stage(member):
    ok(set_metadata(member, status="STABLE", stage="DEV"))
    for skipped in (
        promote(member, "PROD"),
        set_metadata(member, stage="PROD"),
        member.put(ORDERS, json={"labels": {"contract.stage": "PROD"}}),
    ):
        assert error(skipped) == BAD_REQUEST and "promote it to STAGE first" in skipped.json()["title"]
    assert ok(promote(member, "STAGE")) == {"stage": "STAGE"}
    assert error(promote(member, "STAGE")) == error(promote(member, "DEV")) == BAD_REQUEST
    assert ok(member.post(f"{CONTRACT}/promote", json={"targetStage": "PROD"})) == {"stage": "PROD"}


def test_only_a_stable_contract_enters_production_unless_governance_allows_it(api, member):
    ok(set_metadata(member, status="DRAFT", stage="STAGE"))
    refused = promote(member, "PROD")
    assert error(refused) == VIOLATION and refused.json()["causes"][0]["context"] == "contract.stage"
    assert error(create(member, "other", labels={"contract.stage": "PROD"})) == VIOLATION
    api.configure(governance=Governance(require_stable_for_prod=False))
    assert ok(promote(member, "PROD")) == {"stage": "PROD"}


def test_governance_gathers_its_causes_and_labels_can_meet_it(api):
    api.configure(governance=Governance(require_owner=True, require_classification=True))
    causes = create(api.member).json()["causes"]
    assert [cause["context"] for cause in causes] == ["contract.owner.team", "contract.classification"]
    ok(create(api.member, labels={"contract.owner.team": "Checkout", "contract.classification": "PUBLIC"}))
    assert error(set_metadata(api.member, classification="PUBLIC")) == VIOLATION


def test_no_route_changes_a_deprecated_contract(member):
    schema = member.get(f"{ORDERS}/versions/1/content").text
    ok(set_status(member, "DEPRECATED"))
    for response in (
        add(member, avro(optional("more"))),
        add(member, schema),
        create(member, params={"ifExists": "CREATE_VERSION"}),
        member.put(ORDERS, json={"description": "New"}),
        member.put(f"{ORDERS}/rules/COMPATIBILITY", json={"config": "NONE"}),
        set_metadata(member, ownerTeam="Other"),
        member.put(f"{CONTRACT}/ruleset", json={"domainRules": [POSITIVE]}),
        member.put(f"{ORDERS}/versions/1/contract/ruleset", json={"domainRules": [POSITIVE]}),
        member.put(f"{CONTRACT}/tags", json={"tags": [{"fieldPath": "city", "tags": ["PII"]}]}),
        member.put(f"{CONTRACT}/compatibility-group", json={"compatibilityGroup": "next"}),
    ):
        assert (response.status_code, response.json().get("code")) == (400, "governance_violation"), (
            response.url
        )
    assert versions(member) == ["1"]
    assert ok(set_metadata(member, deprecationReason="Replaced"))["deprecationReason"] == "Replaced"


@pytest.mark.parametrize(
    "path", [GLOBAL_RULES, f"{CONTRACT}/ruleset", f"{ORDERS}/versions/1/contract/ruleset"]
)
def test_a_ruleset_is_replaced_whole_and_deleted_any_number_of_times(api, member, path):
    check = POSITIVE | {"expr": "message.email.matches('^[^@]+@[^@]+$')", "tags": ["A"], "onFailure": "ERROR"}
    fill = UPGRADE | {"type": "CEL_FIELD", "params": {"targetField": "city"}, "onFailure": "DLQ"}
    fill["expr"] = "has(message.city) ? message.city : 'Oslo'"
    both = {"domainRules": [check], "migrationRules": [fill]}
    assert ok(api.admin.put(path, json=both)) == both
    enabled = {name: [rule | {"disabled": False}] for name, [rule] in both.items()}
    assert ok(member.get(path)) == enabled
    only = {"migrationRules": [fill]}
    assert ok(api.admin.put(path, json=only | {"domainRules": None})) == only
    assert ok(member.get(path)) == enabled | {"domainRules": []}
    assert [api.admin.delete(path).status_code for _ in range(2)] == [204, 204]
    assert ok(member.get(path)) == NO_RULES


def test_only_an_admin_sets_the_rules_that_run_on_every_contract(member):
    refusals = member.put(GLOBAL_RULES, json={"domainRules": [POSITIVE]}), member.delete(GLOBAL_RULES)
    assert set(map(error, refusals)) == {(403, "ForbiddenException")}


def test_the_levels_of_rules_are_apart(member):
    of_version = f"{ORDERS}/versions/branch=latest/contract/ruleset"
    ok(member.put(of_version, json={"domainRules": [POSITIVE | {"mode": "READ"}], "migrationRules": []}))
    ok(member.put(f"{CONTRACT}/ruleset", json={"migrationRules": [UPGRADE]}))
    ok(member.delete(f"{CONTRACT}/ruleset"))
    assert [rule["mode"] for rule in ok(member.get(of_version))["domainRules"]] == ["READ"]
    assert ok(member.get(GLOBAL_RULES)) == NO_RULES


def test_rules_need_an_artifact_and_a_version_that_exist(member):
    rules = {"domainRules": [POSITIVE]}
    assert error(member.put(f"{ORDERS}x/contract/ruleset", json=rules)) == (404, "ArtifactNotFoundException")
    of_version = f"{ORDERS}/versions/9/contract/ruleset"
    assert error(member.put(of_version, json=rules)) == (404, "VersionNotFoundException")


def test_rules_are_found_by_a_whole_tag_at_every_level(api, member):
    ok(member.put(f"{CONTRACT}/ruleset", json={"domainRules": [ENCRYPT, POSITIVE | {"tags": ["PII_X"]}]}))
    off = UPGRADE | {"tags": ["PII"], "disabled": True}
    ok(member.put(f"{ORDERS}/versions/1/contract/ruleset", json={"migrationRules": [off]}))
    ok(api.admin.put(GLOBAL_RULES, json={"domainRules": [POSITIVE | {"tags": ["PII"]}]}))
    wide, of_artifact, of_version = ok(member.get(f"{BASE}/search/contract/rules?tag=PII"))
    place = {"groupId": "shop", "artifactId": "orders"}
    rule = ENCRYPT | {"disabled": False}
    assert of_artifact == place | {"globalId": None, "ruleCategory": "DOMAIN", "rule": rule}
    global_id = ok(member.get(f"{ORDERS}/versions/1"))["globalId"]
    assert of_version == place | {"globalId": global_id, "ruleCategory": "MIGRATION", "rule": off}
    assert wide["groupId"] == wide["artifactId"] == "__GLOBAL__"
    for tag in ("P_I", "P%", "pii"):
        assert ok(member.get(f"{BASE}/search/contract/rules", params={"tag": tag})) == []
    assert error(member.get(f"{BASE}/search/contract/rules?tag=+")) == BAD_REQUEST


def test_external_tags_are_set_beside_the_schemas_own(member):
    inline = {"fieldPath": "email", "tags": ["PII"], "source": "INLINE"}
    external = {"fieldPath": "city", "tags": ["GEO", "PII"], "source": "EXTERNAL"}
    given = [{"fieldPath": "city", "tags": ["PII"]}, {"fieldPath": "city", "tags": ["GEO"]}]
    tags = ok(member.put(f"{CONTRACT}/tags", json={"tags": given}))
    assert tags == ok(member.get(f"{CONTRACT}/tags")) == {"tags": [external, inline]}
    assert ok(member.put(f"{CONTRACT}/tags", json=tags)) == tags
    misspelt = member.put(f"{CONTRACT}/tags", json={"tags": [{"fieldPath": "cty", "tags": ["GEO"]}]})
    assert error(misspelt) == BAD_REQUEST and misspelt.json()["code"] == "tag_invalid"
    ok(add(member, avro(optional("city"))))
    assert ok(member.get(f"{CONTRACT}/tags")) == {"tags": [external]}
    assert ok(member.get(f"{CONTRACT}/tags?version=1")) == tags


def test_a_type_that_is_used_twice_is_tagged_in_both_places(api):
    address = {"type": "record", "name": "Address", "fields": [optional("zip", tags=["PII"])]}
    ok(
        create(
            api.member, schema=avro({"name": "home", "type": address}, {"name": "work", "type": "Address"})
        )
    )
    assert [each["fieldPath"] for each in ok(api.viewer.get(f"{CONTRACT}/tags"))["tags"]] == [
        "home.zip",
        "work.zip",
    ]


def test_no_route_leaves_an_encrypt_rule_with_nothing_to_encrypt(api):
    ok(create(api.member, schema=avro(optional("email"))))
    ok(api.member.put(f"{CONTRACT}/tags", json={"tags": [{"fieldPath": "email", "tags": ["PII"]}]}))
    ok(api.member.put(f"{CONTRACT}/ruleset", json={"domainRules": [ENCRYPT]}))
    assert api.member.put(f"{CONTRACT}/tags", json={"tags": []}).json()["code"] == "rule_invalid"
    assert add(api.member, avro(optional("mail"))).json()["code"] == "rule_invalid"


def test_quality_reads_what_the_metadata_call_set(api):
    ok(create(api.member))
    ok(set_metadata(api.member, **FILLED))
    expected = {"overall": 0.4, "completeness": 2 / 3, "compliance": 0.5, "stability": 0}
    for query in ("", "?contractId=any"):
        assert ok(api.viewer.get(f"{CONTRACT}/quality{query}")) == pytest.approx(expected)


def test_a_breaking_version_needs_a_new_group_and_a_rule_to_get_there(member):
    breaking = avro("buyer")
    refused = add(member, breaking)
    assert error(refused) == VIOLATION and "`buyer`" in refused.json()["causes"][0]["description"]
    group = {"compatibilityGroup": "second"}
    ok(member.put(f"{CONTRACT}/compatibility-group", json=group | {"contractId": "default"}))
    assert (
        ok(member.get(f"{CONTRACT}/compatibility-group")) == ok(member.get(f"{CONTRACT}/metadata")) == group
    )
    assert add(member, breaking).json()["code"] == "migration_required"
    added = ok(add(member, breaking, ruleset={"migrationRules": [UPGRADE]}))
    assert added["compatibilityGroup"] == "second"
    assert member.delete(f"{ORDERS}/versions/2/contract/ruleset").json()["code"] == "migration_required"


def test_the_audit_trail_says_who_changed_the_metadata_newest_first(api, member):
    ok(set_status(member, "DRAFT"))
    for number in range(60):  # more than is read at once
        ok(member.put(ORDERS, json={"description": str(number)}))
    ok(set_metadata(api.user("steward"), ownerTeam="Checkout"))
    ok(set_status(member, "STABLE"))
    trail = ok(api.viewer.get(f"{CONTRACT}/audit"))
    assert [(entry["action"], entry["details"], entry["principal"]) for entry in trail] == [
        ("STATUS_CHANGED", "DRAFT -> STABLE", "member"),
        ("METADATA_UPDATED", None, "steward"),
        ("STATUS_CHANGED", "null -> DRAFT", "member"),
    ]
    assert ok(api.viewer.get(f"{CONTRACT}/audit?offset=1&limit=1")) == trail[1:2]
    assert ok(api.viewer.get(f"{ORDERS}x/contract/audit")) == []
    assert api.gitops.event_types().count("contract.update") == 63
