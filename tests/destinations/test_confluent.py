"""Confluent's API and its imitations. A test named for a peer's bug says where that was reported."""

import json

import pytest

from tests.support.contracts import ENCRYPT, PATH, POSITIVE, UPGRADE, avro, contract, files, optional, version
from tests.support.harness import on_sqlite
from tests.support.publishing import MONEY, ORDER, PII, import_for, proto, states, steps, unsupported
from trueup.services import destinations

pytestmark = on_sqlite

SUBJECT = "shop:orders"
both = pytest.mark.parametrize("flavour", ["enterprise", "karapace"])
every = pytest.mark.parametrize("flavour", ["enterprise", "community", "cloud", "redpanda", "karapace"])


def fields(registry, subject=SUBJECT):
    return [len(json.loads(each["schema"])["fields"]) for each in registry.live(subject)]


@every
def test_every_version_arrives_in_order_and_a_second_round_writes_nothing(live, registry):
    report = live.ship(files("1", "2", "3", subjects=["a-value", "b-value"], compatibility="FULL"))
    assert len(steps(report)) == 8
    assert fields(registry, "a-value") == fields(registry, "b-value") == [1, 2, 3]
    assert registry.configs["a-value"]["compatibilityLevel"] == "FULL"
    assert report.changes[0].ids == {str(it["version"]): it["id"] for it in registry.live("a-value")}
    registry.calls.clear()
    assert steps(live.round(full=True)) == registry.writes == []


@both
@pytest.mark.parametrize("deleted", [slice(0, 2), slice(1, 2)])
def test_a_deletion_there_is_put_back_and_audited(live, registry, deleted, monkeypatch):
    monkeypatch.setattr("trueup.destinations.rounds._SWEEP_CALLS", 0)  # the listing must show it
    live.ship(files("1", "2"))
    for each in registry.live(SUBJECT)[deleted]:
        each["deleted"] = True
    assert "register version 2" in steps(live.round())
    assert fields(registry) == [1, 2]
    assert live.events()[-1][1]["cause"] == "drift"


def test_the_sweep_finds_a_level_that_no_listing_shows(live, registry):
    live.ship(files())
    registry.configs[SUBJECT] = {"compatibilityLevel": "NONE"}
    assert steps(live.round(compares=False)) == []
    assert steps(live.round()) == ["set the compatibility to BACKWARD"]


@both
def test_somebody_elses_newer_version_is_a_conflict_and_is_never_deleted(live, registry):
    live.configure(prune=True)
    live.ship(files("1") | {"contracts/other.yaml": contract(artifactId="other")})
    registry.add(SUBJECT, avro(optional("theirs")))
    registry.calls.clear()
    assert states(live.round()) == states(live.ship(files("1", "2"))) == {SUBJECT: "conflict"}
    assert states(live.ship({PATH: None})) == {SUBJECT: "conflict"}
    assert registry.writes == []


def test_a_conflict_ends_when_git_takes_that_version(live, registry):
    live.ship(files("1"))
    registry.add(SUBJECT, avro(optional("note")))
    live.round(), live.round()
    assert steps(live.ship(files("1", "2", "3"))) == ["register version 3"]
    assert live.event_types() == ["create", "conflict", "update"]


def test_a_subject_that_was_hard_deleted_and_filled_by_another_is_a_conflict(live, registry):
    live.ship(files("1"))
    del registry.versions[SUBJECT]
    registry.add(SUBJECT, avro("theirs"))
    assert states(live.round()) == {SUBJECT: "conflict"}


def test_a_matching_subject_is_adopted_and_older_versions_stay(live, registry):
    registry.add(SUBJECT, avro(optional("ancient")))
    registry.add(SUBJECT, avro())
    live.configure(prune=True)
    assert steps(live.ship(files("1", "2"))) == ["register version 2"]
    assert (fields(registry), live.event_types()) == ([2, 1, 2], ["adopt"])


@pytest.mark.parametrize(("there", "level"), [(avro(optional("theirs")), "BACKWARD"), (avro(), "FULL")])
def test_an_adoption_that_would_overwrite_is_held(live, registry, gitops, there, level):
    registry.add(SUBJECT, there)
    held = live.ship(files("1", compatibility=level))
    assert (states(held), registry.writes) == ({SUBJECT: "held"}, [])
    gitops.approve(held)
    assert steps(live.round(compares=False))
    assert live.events()[-1][1]["approved_by"] == "tester"
    assert live.round().held == []


@pytest.mark.parametrize("status", [503, 422])
def test_an_approved_adoption_that_goes_wrong_is_tried_again(live, registry, gitops, status):
    registry.add(SUBJECT, avro(optional("theirs")))
    gitops.approve(live.ship(files()))
    registry.meddle = lambda method, path: (status, {}) if registry.is_write(method, path) else None
    assert states(live.round())
    registry.meddle = lambda method, path: None
    assert steps(live.round()) == ["register version 1 above its version 1"]


def test_an_old_version_that_cannot_be_put_before_the_latest_is_told(live, registry):
    registry.add(SUBJECT, avro(optional("note")))
    report = live.ship(files("1", "2"))
    assert (steps(report), unsupported(report)) == ([], ["version 1, which is older than its latest"])


@pytest.mark.parametrize(
    ("flavour", "lost"),
    [
        ("enterprise", []),
        ("community", ["its rules"]),
        ("cloud", ["its rules"]),
        ("redpanda", ["its rules", "its field tags"]),
        ("karapace", ["its rules", "its metadata", "its field tags"]),
    ],
)
def test_what_a_server_drops_is_told_once_and_is_never_drift(live, registry, lost):
    declared = files(
        metadata={"ownerTeam": "shop"}, tags={"id": ["KEY"]}, ruleset={"domainRules": [POSITIVE]}
    )
    report = live.ship(declared)
    assert (steps(report), unsupported(report)) == (["register version 1"], lost)
    registry.calls.clear()
    again = live.round(full=True)
    assert steps(again) == unsupported(again) == registry.writes == []
    assert live.event_types().count("unsupported") == bool(lost)
    [status] = destinations.status(live.gitops.session)
    assert (status.state, status.resources["synced"]) == (("partial", 0) if lost else ("synced", 1))
    assert "trueup-probe" not in registry.configs


MASK = {
    "name": "mask",
    "kind": "TRANSFORM",
    "type": "CEL_FIELD",
    "mode": "WRITE",
    "tags": ["PII"],
    "expr": "'*'",
}


@every
@pytest.mark.parametrize("rule", [ENCRYPT, MASK])
def test_a_schema_never_goes_out_without_the_rule_that_protects_it(live, registry, flavour, rule):
    report = live.ship(files(ruleset={"domainRules": [rule]}) | PII)
    if flavour == "enterprise":
        assert registry.live(SUBJECT)[0]["ruleSet"]["domainRules"][0]["type"] == rule["type"]
        assert registry.live(SUBJECT)[0]["metadata"]["tags"] == {"Order.email": ["PII"]}
        return
    assert (states(report), registry.versions) == ({SUBJECT: "refused"}, {})
    assert f"`{rule['name']}`" in report.unsettled[0].message
    registry.calls.clear()
    assert (states(live.round()), registry.writes) == ({SUBJECT: "refused"}, [])


def test_rules_that_git_takes_back_are_cleared(live, registry):
    live.ship(files(ruleset={"domainRules": [POSITIVE]}))
    assert steps(live.ship(files())) == ["set its rules"]
    assert "ruleSet" not in registry.live(SUBJECT)[-1]


def test_somebody_elses_rules_are_kept_and_replacing_them_is_held(live, registry):
    registry.add(SUBJECT, avro(), ruleSet={"domainRules": [ENCRYPT]})
    assert steps(live.ship(files("1", "2"))) == ["register version 2"]
    assert states(live.ship(files("1", "2", "3", ruleset={"domainRules": [POSITIVE]}))) == {SUBJECT: "held"}
    assert [each["ruleSet"] for each in registry.live(SUBJECT)] == [{"domainRules": [ENCRYPT]}] * 2


@both
@pytest.mark.parametrize("level", ["BACKWARD", "BACKWARD_TRANSITIVE"])
def test_a_break_that_git_declares_goes_through_and_the_level_stays(live, registry, level):
    second = version("2", compatibilityGroup="b", ruleset={"migrationRules": [UPGRADE]})
    schemas = {"contracts/v2.avsc": avro("needed"), "contracts/v3.avsc": avro("needed", optional("more"))}
    steps(live.ship(files("1", second, "3", compatibility=level) | schemas))
    assert (fields(registry), registry.configs[SUBJECT]["compatibilityLevel"]) == ([1, 2, 3], level)


def test_a_subject_of_an_import_that_is_somebody_elses_is_left_alone(live, registry):
    registry.add("common/money.proto", MONEY % "bool theirs = 2;", schemaType="PROTOBUF")
    steps(live.ship(proto("")))
    assert len(registry.live("common/money.proto")) == 1
    assert registry.live(SUBJECT)[0]["references"][0]["subject"].startswith("common/money.proto@")


@both
def test_avro_and_json_schemas_go_out_with_their_imports_written_in(live, registry):
    part = {"type": "record", "name": "Part", "fields": []}
    declared = {
        PATH: contract(version("1", imports=["part.avsc"])),
        "contracts/v1.avsc": avro({"name": "part", "type": "Part"}),
        "contracts/part.avsc": part,
        "contracts/j.yaml": contract(
            version("1", content="../j/a.json"), artifactId="j", artifactType="JSON"
        ),
        "j/a.json": {"type": "object", "properties": {"b": {"$ref": "b.json"}}},
        "j/b.json": {"$id": "b.json", "type": "string"},
    }
    assert len(steps(live.ship(declared))) == 2
    assert steps(live.round(full=True)) == []
    assert sorted(registry.versions) == ["shop:j", SUBJECT]


def test_a_reprint_that_only_the_server_can_match_is_no_drift(live, registry):
    reprinted = registry._reprinted
    registry._reprinted = lambda body: reprinted(body | {"schema": body["schema"].replace("Order", "order")})
    assert steps(live.ship(files("1", "2"))) == ["register version 1", "register version 2"]
    assert steps(live.round(full=True)) == []


# What the peers got wrong.


@both
def test_a_change_to_an_import_alone_is_sent(live, registry):
    """Jikkou 790. And the Maven plugin's 1951: the subject of an import has a `/`."""
    live.ship(proto(""))
    assert steps(live.ship(proto("", "string currency = 2;"))) == [import_for(2), "register version 2"]
    references = [each["references"] for each in registry.live(SUBJECT)]
    assert references == [
        [{"name": "common/money.proto", "subject": "common/money.proto", "version": n}] for n in (1, 2)
    ]


def test_a_change_to_an_option_alone_is_sent(live, registry):
    declared = proto("", "") | {"contracts/v2/order.proto": ORDER + 'option java_package = "shop";'}
    assert steps(live.ship(declared)) == [import_for(1), "register version 1", "register version 2"]


def test_a_level_is_loosened_before_registering_and_tightened_after(live, registry):
    """Jikkou 756."""
    live.ship(files("1"))
    loosened = files("1", "2", compatibility="NONE") | {"contracts/v2.avsc": avro("needed")}
    assert steps(live.ship(loosened)) == ["set the compatibility to NONE", "register version 2"]
    tightened = live.ship({PATH: contract("3", compatibility="FULL")})
    assert steps(tightened) == ["register version 3", "set the compatibility to FULL"]


def test_the_keys_of_a_json_schema_keep_their_order(live, registry):
    """Jikkou 596."""
    text = '{"type":"object","properties":{"z":{},"a":{}}}'
    live.ship({PATH: contract(version("1", content="../s.json"), artifactType="JSON"), "s.json": text})
    assert registry.live(SUBJECT)[0]["schema"] == text


@both
def test_pruning_is_soft_and_reaches_nobody_elses_subject(live, registry):
    """Jikkou 674, and schema-registry-gitops 280 and 11: a plan shows the deletion first."""
    registry.add("theirs", avro())
    live.configure(prune=True)
    live.ship(files("1", "2", subjects=["a", "b"]))
    planned = live.ship(files("2", subjects=["a"]), dry_run=True)
    assert (steps(planned), fields(registry, "b")) == (["delete version 1", "delete"], [1, 2])
    assert steps(live.round()) == steps(planned)
    assert [fields(registry, name) for name in ("a", "b", "theirs")] == [[2], [], [1]]
    assert len(registry.versions["b"]) == 2


@both
def test_a_return_to_an_old_schema_does_not_drift_for_ever(live, registry, flavour):
    """Terraform's provider, 619."""
    live.ship(files("1", "2"))
    report = live.ship(files("1", "2", version("3", content="v1.avsc")))
    if flavour == "karapace":
        registry.calls.clear()
        assert states(report) == states(live.round(full=True)) == {SUBJECT: "conflict"}
        assert (registry.writes, "soft-delete" in report.unsettled[0].message) == ([], True)
        registry.live(SUBJECT)[0]["deleted"] = True
        report = live.round()
    assert (steps(report), fields(registry)[-2:]) == (["register version 3"], [2, 1])
    registry.calls.clear()
    assert steps(live.round(full=True)) == registry.writes == []


@both
def test_namespaces_that_the_server_strips_are_no_drift(live, registry):
    """Terraform's provider, 181."""
    inner = {"type": "record", "name": "Inner", "namespace": "shop", "fields": []}
    schema = avro({"name": "inner", "type": inner}, {"name": "s", "type": {"type": "string"}}) | {
        "namespace": "shop"
    }
    registry.add(SUBJECT, schema)
    assert registry.live(SUBJECT)[0]["schema"].count("namespace") == 1
    assert steps(live.ship(files() | {"contracts/v1.avsc": schema})) == []
    assert [call for call in registry.calls if call[0] != "GET"] == []


@pytest.mark.parametrize("flavour", ["cloud"])
def test_no_empty_ruleset_is_sent(live, registry):
    """Terraform's provider, 543."""
    assert steps(live.ship(files("1", "2", metadata={"ownerTeam": "shop"})))
    assert not any("config" in path for _, path in registry.writes)


def test_a_change_to_metadata_alone_is_applied(live, registry):
    """Terraform's provider, 740."""
    for team in ("a", "b", "a"):
        assert steps(live.ship(files(metadata={"ownerTeam": team}, labels={"tier": "1"})))
        assert registry.live(SUBJECT)[-1]["metadata"]["properties"] == {
            "tier": "1",
            "contract.owner.team": team,
        }


@both
def test_a_plan_passes_with_a_new_subject_and_a_new_import(live, registry):
    """The Maven plugin's 1448 and 3583, and schema-registry-gitops 454."""
    assert steps(live.ship(proto(""), dry_run=True)) == [import_for(1), "register version 1"]
    assert registry.writes == []
    live.round()
    assert steps(live.ship(proto("", "bool new = 2;"), dry_run=True)) == [import_for(2), "register version 2"]


@both
def test_what_registering_refuses_a_plan_refuses(live, registry):
    """The Maven plugin's 2278. On Karapace, schema-registry-gitops 27: its calls and errors differ."""
    live.ship(files("1") | {"contracts/v1.avsc": avro("needed")})
    registry.configs[SUBJECT] = {"compatibilityLevel": "BACKWARD"}
    registry._is_incompatible = lambda subject, new: True
    planned = live.ship({PATH: contract("1", "2"), "contracts/v2.avsc": avro()}, dry_run=True)
    for report, cause in (
        (planned, "a field has no default"),
        (live.round(), "is incompatible with an earlier"),
    ):
        assert states(report) == {SUBJECT: "refused"}
        assert cause in report.unsettled[0].message
