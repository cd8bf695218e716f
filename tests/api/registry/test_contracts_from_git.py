import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api.registry.calls import (
    BASE,
    CONTRACT,
    GLOBAL_RULES,
    ORDERS,
    add,
    create,
    error,
    names,
    ok,
    promote,
    set_metadata,
    set_status,
    versions,
)
from tests.support import odcs, platform
from tests.support.contracts import PATH, POSITIVE, avro, contract, files, optional
from tests.support.harness import codes

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

FIND = {"ifExists": "FIND_OR_CREATE_VERSION"}


def test_numbered_and_latest_versions_from_git_are_read(api, gitops):
    gitops.sync(files("1", "2", status="STABLE"))
    for name, schema in {
        "1": avro(),
        "2": avro(optional("note")),
        "branch=latest": avro(optional("note")),
    }.items():
        assert ok(api.viewer.get(f"{ORDERS}/versions/{name}/content")) == schema
    assert ok(api.viewer.get(f"{ORDERS}/versions/latest"))["version"] == "2"
    [entry] = ok(api.viewer.get(f"{CONTRACT}/audit"))
    assert (entry["details"], entry["principal"]) == (
        "null -> STABLE",
        ok(api.viewer.get(ORDERS))["modifiedBy"],
    )


@on_sqlite
def test_a_commit_that_breaks_or_rewrites_a_version_never_shows(api, gitops):
    gitops.sync(files("1", status="STABLE"))
    assert codes(gitops.sync({"contracts/v1.avsc": avro(optional("late"))}).problems) == ["version_immutable"]
    breaking = {"contracts/v2.avsc": avro("buyer"), "contracts/v3.avsc": avro("buyer")}
    assert codes(gitops.sync(files("1", "2", "3") | breaking).problems) == ["schema_incompatible"]
    assert versions(api.viewer) == ["1"] and ok(api.viewer.get(f"{ORDERS}/versions/1/content")) == avro()


@on_sqlite
def test_a_write_to_what_only_the_file_may_change_names_the_file(api, gitops):
    gitops.sync(files(status="DRAFT", stage="DEV"))
    member, rules = api.user("member", "admin"), {"domainRules": [POSITIVE]}
    events = len(gitops.events())
    for response in (
        add(member, avro(optional("note"))),
        create(member, params={"ifExists": "CREATE_VERSION"}),
        create(member, schema=avro(optional("note")), params=FIND),
        member.put(f"{CONTRACT}/ruleset", json=rules),
        member.delete(f"{CONTRACT}/ruleset"),
        member.put(f"{ORDERS}/versions/1/contract/ruleset", json=rules),
        member.delete(f"{ORDERS}/versions/1/contract/ruleset"),
        member.put(f"{CONTRACT}/tags", json={"tags": []}),
        member.put(f"{CONTRACT}/compatibility-group", json={"compatibilityGroup": "next"}),
        set_status(member, "STABLE"),
        promote(member, "STAGE"),
        set_metadata(member, status="STABLE"),
        set_metadata(member, compatibilityGroup="next"),
        member.put(ORDERS, json={"labels": {"contract.stage": "STAGE"}}),
    ):
        assert error(response) == (409, "ReadOnlyStorageException") and PATH in response.json()["title"]
    assert ok(create(member, params=FIND))["version"]["version"] == "1"
    assert len(gitops.events()) == events


@on_sqlite
def test_a_step_that_the_file_leaves_open_stays_and_other_edits_are_healed(api, gitops):
    gitops.sync(files(metadata={"ownerTeam": "Checkout"}))
    admin = api.user("member", "admin")
    assert "Warning" not in set_status(admin, "STABLE").headers
    assert "the next pass" in set_metadata(admin, ownerTeam="Other").headers["Warning"]
    gitops.sync()
    metadata = ok(api.viewer.get(f"{CONTRACT}/metadata"))
    assert (metadata["status"], metadata["ownerTeam"]) == ("STABLE", "Checkout")
    principals = [entry["principal"] == "member" for entry in ok(api.viewer.get(f"{CONTRACT}/audit"))]
    assert principals == [False, True, True, False]


@on_sqlite
def test_an_id_outlives_its_contract_and_the_name_is_free_again(api, gitops):
    gitops.sync(files() | {"contracts/other.yaml": contract("2", artifactId="other")})
    by_id = f"{BASE}/ids/globalIds/{ok(api.viewer.get(f'{ORDERS}/versions/1'))['globalId']}"
    gitops.sync({PATH: None}, prune=True)
    assert error(api.viewer.get(ORDERS)) == (404, "ArtifactNotFoundException")
    assert ok(api.viewer.get(by_id)) == avro()
    assert error(create(api.member, schema=avro("buyer"))) == (403, "ForbiddenException")
    ok(create(api.admin, schema=avro("buyer")))
    assert versions(api.viewer) == ["1"] and ok(api.viewer.get(by_id)) == avro()
    assert codes(gitops.sync(files()).problems) == ["version_immutable"]
    assert gitops.sync(files() | {"contracts/v1.avsc": avro("buyer")}).problems == []
    assert error(add(api.member, avro("buyer"))) == (409, "ReadOnlyStorageException")


@pytest.mark.parametrize(
    ("group", "name", "kind", "document"),
    [
        ("platform", "orders", "PLATFORM", platform.ORDERS),
        (
            "odcs",
            "shop",
            "ODCS",
            odcs.text_of(odcs.contract("name: email, logicalType: string, tags: [PII]")),
        ),
    ],
    ids=["platform", "odcs"],
)
def test_every_read_serves_platform_and_odcs_contracts(api, gitops, group, name, kind, document):
    assert gitops.sync({"contracts/one.yaml": document}).problems == []
    artifact = f"{BASE}/groups/{group}/artifacts/{name}"
    version = ok(api.viewer.get(f"{artifact}/versions/latest"))
    content = api.viewer.get(f"{artifact}/versions/latest/content").content
    assert version["artifactType"] == kind and json.loads(content)
    values = {"group_id": group, "artifact_id": name, "version": version["version"]}
    values |= {"schema_id": version["globalId"], "sha256": hashlib.sha256(content).hexdigest()}
    reads = [
        path for path, calls in api.app.openapi()["paths"].items() if path.startswith(BASE) and "get" in calls
    ]
    assert len(reads) > 30
    for path in reads:
        ok(api.viewer.get(path.format(**values), params={"tag": "PII"}))
    assert names(api.viewer.get(f"{BASE}/search/artifacts?artifactType={kind}")) == [name]
    for query in ("", f"?artifactType={kind}"):
        assert ok(api.viewer.post(f"{BASE}/search/versions{query}", content=content))["versions"] == [version]
    assert error(create(api.member, name, group=group, params=FIND)) == (409, "ReadOnlyStorageException")


def test_concurrent_edits_and_passes_lose_no_version(api, gitops):
    gitops.sync(files())
    ok(create(api.member, "by-hand"))
    by_hand = ORDERS.replace("orders", "by-hand")
    clients, admin = [api.user(f"user{number}") for number in range(3)], api.admin

    def add_versions(client):
        return [
            ok(create(client, "by-hand", params={"ifExists": "CREATE_VERSION"}))["version"] for _ in range(5)
        ]

    def edit_owned():
        for number in range(8):
            ok(admin.put(ORDERS, json={"description": f"Edit {number}"}))

    with ThreadPoolExecutor(4) as pool:
        editing, adding = pool.submit(edit_owned), pool.map(add_versions, clients)
        for stated in (["1", "2"], ["1", "2", "3"]):
            assert gitops.sync(files(*stated)).problems == []
        added = [version["version"] for each in adding for version in each]
        editing.result()
    gitops.sync()
    assert versions(api.viewer, by_hand) == ["1", *sorted(added, key=int)] and len(set(added)) == 15
    assert versions(api.viewer) == ["1", "2", "3"] and "description" not in ok(api.viewer.get(ORDERS))
    states = [state for (state,) in gitops.sql("SELECT CAST(state AS TEXT) FROM resource_versions")]
    assert all(any(f"Edit {number}" in state for state in states) for number in range(8))


def test_producers_that_start_together_agree_on_one_version(api):
    clients = [api.user(f"user{number}") for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        for schema in (avro(), avro(optional("note"))):
            replies = pool.map(
                lambda client, schema=schema: ok(create(client, schema=schema, params=FIND)), clients
            )
            assert len({reply["version"]["globalId"] for reply in replies}) == 1
    assert versions(api.viewer) == ["1", "2"]


def test_of_global_rulesets_that_are_set_together_one_stands_whole(api):
    rulesets = [
        {"domainRules": [POSITIVE | {"name": f"rule{n}", "disabled": False}], "migrationRules": []}
        for n in range(4)
    ]
    clients = [api.user(f"user{number}", "admin") for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        replies = list(
            pool.map(lambda client, rules: client.put(GLOBAL_RULES, json=rules), clients, rulesets)
        )
    assert {reply.status_code for reply in replies} <= {200, 409}
    assert ok(api.viewer.get(GLOBAL_RULES)) in [reply.json() for reply in replies]
