import json

from tests.api.registry.calls import ARTIFACTS, BASE, ORDERS, add, create, error, names, ok, text, versions
from tests.support.contracts import avro, optional


def fill(client):
    stable = {"contract.status": "STABLE", "contract.owner.team": "Checkout", "tier": "gold"}
    first = ok(create(client, "orders", labels=stable, description="100% of sales"))["version"]
    other = {"contract.status": "DRAFT", "contract.owner.domain": "Checkout", "a:b": "c"}
    ok(create(client, "users", avro(optional("email", tags=["PII"])), labels=other, name="Accounts"))
    ok(
        create(
            client, "audits", {"type": "object"}, group="zoo", labels={"contract.compatibility.group": "g"}
        )
    )
    return first


def test_artifacts_are_found_by_every_filter(api):
    first = fill(api.member)
    for query, found in {
        "": ["users", "audits", "orders"],
        "orderby=artifactId&order=desc": ["users", "orders", "audits"],
        "orderby=groupId&offset=1": ["users", "audits"],
        "name=*count*": ["users"],
        "name=_": [],
        "description=0%25": ["orders"],
        "groupId=shop&artifactId=users": ["users"],
        "artifactType=JSON": ["audits"],
        "labels=tier": ["orders"],
        "labels=tier:tin": [],
        "labels=a:b:c": ["users"],
        "labels=contract.status": ["users", "orders"],
        "labels=contract.status:STABLE&labels=tier:gold": ["orders"],
        "labels=contract.compatibility.group:g": ["audits"],
        f"globalId={first['globalId']}": ["orders"],
        f"contentId={first['contentId']}&groupId=zoo": [],
        f"globalId={10**30}": [],
    }.items():
        assert names(api.viewer.get(f"{BASE}/search/artifacts?{query}")) == found, query
    page = ok(api.viewer.get(f"{ARTIFACTS}?limit=1"))
    assert (len(page["artifacts"]), page["count"]) == (1, 2)


def test_contracts_are_found_by_the_field_that_is_asked_for(api):
    fill(api.member)
    for query, found in {
        "contracts": ["audits", "users", "orders"],
        "contracts?order=asc&limit=2": ["orders", "users"],
        "contracts?ownerTeam=Checkout": ["orders"],
        "contracts?ownerTeam=Checkout&status=DRAFT": [],
        "contracts?compatibilityGroup=g": ["audits"],
        "tags?tag=PII": ["users"],
        "tags?tag=P_I": [],
    }.items():
        assert names(api.viewer.get(f"{BASE}/search/{query}")) == found, query
    [stable] = ok(api.viewer.get(f"{BASE}/search/contracts?status=STABLE"))["artifacts"]
    assert stable["labels"]["contract.status"] == "STABLE" and "contractMetadata" not in stable
    assert ok(api.viewer.get(f"{BASE}/tags")) == {"tags": ["PII"]}


def test_groups_are_those_that_hold_a_contract(api):
    fill(api.member)
    page = ok(api.viewer.get(f"{BASE}/groups?order=desc&limit=1"))
    assert page == {"groups": [ok(api.viewer.get(f"{BASE}/groups/zoo"))], "count": 2}
    assert error(api.viewer.get(f"{BASE}/groups/none")) == (404, "GroupNotFoundException")


def test_versions_are_listed_oldest_first_whatever_their_ids(api):
    ok(create(api.member))
    for name in ("9", "10", "a"):
        ok(add(api.member, version=name))
    assert versions(api.viewer) == versions(api.viewer, orderby="createdOn") == ["1", "9", "10", "a"]
    assert versions(api.viewer, orderby="globalId", order="desc", limit=1) == ["a"]
    assert versions(api.viewer, orderby="version", offset=1) == ["10", "9", "a"]
    assert ok(api.viewer.get(f"{ORDERS}/versions?limit=0"))["count"] == 4


def test_versions_are_found_by_their_schema_in_any_layout(api):
    first = fill(api.member)
    ok(create(api.member, "copy", group="zoo"))

    def found(schema, query=""):
        reply = ok(api.viewer.post(f"{BASE}/search/versions?{query}", content=schema))
        return [each["artifactId"] for each in reply["versions"]]

    assert found(json.dumps(avro(), indent=2)) == ["orders", "copy"]
    assert found(text(avro()), "groupId=zoo&artifactId=copy&canonical=true&artifactType=AVRO") == ["copy"]
    assert (
        found(text(avro("other"))) == found('{"type": "record"}') == found(text(avro()), "state=DRAFT") == []
    )
    assert ok(api.viewer.get(f"{BASE}/search/versions?globalId={first['globalId']}"))["versions"] == [first]
    assert api.viewer.get(f"{BASE}/search/versions?labels=tier").status_code == 400
