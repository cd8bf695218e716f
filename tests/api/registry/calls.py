"""Requests to the registry, in short."""

import json

from tests.support.contracts import avro

BASE = "/apis/registry/v3"
ARTIFACTS = f"{BASE}/groups/shop/artifacts"
ORDERS = f"{ARTIFACTS}/orders"
CONTRACT = f"{ORDERS}/contract"
GLOBAL_RULES = f"{BASE}/admin/contracts/ruleset"
NO_RULES = {"domainRules": [], "migrationRules": []}


def ok(response):
    assert response.status_code in (200, 204), response.text
    return response.json() if response.status_code == 200 else None


def error(response):
    """The status and the exception's name, from a reply that must have Apicurio's form."""
    body = response.json()
    assert body["status"] == response.status_code and body["detail"] == f"{body['name']}: {body['title']}"
    return response.status_code, body["name"]


def text(schema):
    return schema if isinstance(schema, str) else json.dumps(schema)


def new_version(schema=None, references=None, **fields):
    content = {"content": text(schema or avro()), "contentType": "application/json"}
    return {"content": content | ({"references": references} if references else {}), **fields}


def create(client, artifact="orders", schema=None, *, group="shop", references=None, params=None, **fields):
    body = {"artifactId": artifact, "firstVersion": new_version(schema, references), **fields}
    return client.post(f"{BASE}/groups/{group}/artifacts", json=body, params=params)


def add(client, schema=None, *, params=None, **fields):
    return client.post(f"{ORDERS}/versions", json=new_version(schema, **fields), params=params)


def set_metadata(client, **fields):
    return client.put(f"{CONTRACT}/metadata", json=fields)


def set_status(client, status):
    return client.post(f"{CONTRACT}/status", json={"status": status})


def promote(client, stage):
    return client.post(f"{CONTRACT}/promote", json={"contractId": "any", "targetStage": stage})


def versions(client, artifact=ORDERS, **params):
    found = ok(client.get(f"{artifact}/versions", params={"limit": 500, **params}))
    return [each["version"] for each in found["versions"]]


def names(response):
    return [each["artifactId"] for each in ok(response)["artifacts"]]
