"""Suites to send, and the calls that most tests start with."""

import pytest

from tests.support.api import created, ok

SUITES = "/api/v1/suites"
NO_ID = "00000000-0000-4000-8000-000000000000"
NOT_NULL = "expect_column_values_to_not_be_null"

# For what never reaches a query that differs between the databases.
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def check(name, **fields):
    return {"name": name, "expectation_type": NOT_NULL, "config": {"column": "id"}, **fields}


def document(*checks, name="Parcels", **fields):
    return {"name": name, "checks": list(checks), **fields}


def connection(api, type_="snowflake", env="dev"):
    """Its id."""
    known = ok(api.admin.get("/api/v1/connections", params={"type": type_, "env": env}))
    body = {"name": type_, "type": type_, "env": env}
    return (known[0] if known else created(api.admin.post("/api/v1/connections", json=body)))["id"]


def carrying(content):
    return {"document_yaml" if isinstance(content, str) else "document": content}


def send(api, verb, content, type_="snowflake"):
    body = {"connection_id": connection(api, type_), **carrying(content)}
    return api.member.post(f"{SUITES}/{verb}", json=body)


def imported(api, *checks, type_="snowflake", **fields):
    """The URL of a new suite that `api.member` owns."""
    return f"{SUITES}/{created(send(api, 'import', document(*checks, **fields), type_))['id']}"


def from_git(api, *checks, manifest=None):
    """The URL of a suite that a source owns."""
    files = {"suites/parcels.yaml": document(*checks)}
    assert not api.gitops.sync(files | ({"trueup.yaml": manifest} if manifest else {})).problems
    return f"{SUITES}/{api.gitops.suite_ids()['Parcels']}"


def apply(api, suite, content, **options):
    return api.member.post(f"{suite}/apply", json=carrying(content) | options)


def checks_of(api, suite):
    return ok(api.admin.get(f"{suite}/checks"))


def first_check(api, suite):
    return f"{suite}/checks/{checks_of(api, suite)[0]['id']}"
