from urllib.parse import quote

from tests.api.suite_calls import SUITES, apply, check, document, from_git, imported, on_sqlite
from tests.support.api import created, error_of, ok


def share(api, suite, user, permission):
    created(api.admin.post(f"{suite}/shares", json={"user": user, "permission": permission}))


def permission(client, suite):
    return client.get(suite).json().get("my_permission")


def test_a_share_gives_its_level_until_it_is_taken_back(api):
    suite, analyst = imported(api, check("a")), api.user("analyst")
    drift = {"document": document(), "dry_run": True}
    assert error_of(analyst.post(f"{suite}/apply", json=drift)) == (404, "suite_not_found")
    assert ok(analyst.get(SUITES)) == []

    share(api, suite, "analyst", "view")
    refused = analyst.post(f"{suite}/apply", json=drift)
    assert error_of(refused) == (403, "suite_forbidden")
    assert refused.json()["error"]["detail"] == {"suite_id": suite[-36:], "have": "view", "need": "edit"}
    share(api, suite, "analyst", "edit")
    ok(analyst.post(f"{suite}/apply", json=drift))
    assert ok(analyst.get(f"{suite}/shares")) == [{"user": "analyst", "permission": "edit"}]
    clients = (analyst, api.user("analyst", "viewer"), api.member, api.admin)
    assert [permission(client, suite) for client in clients] == ["edit", "view", "owner", "admin"]

    assert [api.member.delete(f"{suite}/shares/analyst").status_code for _ in range(2)] == [204, 404]
    assert analyst.get(suite).status_code == 404
    share(api, suite, "analyst", "admin")
    assert analyst.delete(suite).status_code == 204
    assert api.gitops.sql("SELECT * FROM suite_shares") == []


@on_sqlite
def test_a_suite_from_git_is_seen_by_all_and_edited_by_those_named(api):
    def manifest(*editors):
        return {
            "connections": [{"name": "snowflake", "env": "dev", "type": "snowflake"}],
            "suites": [{"path": "*.yaml", "connection": "snowflake", "editors": list(editors)}],
        }

    adopted = imported(api, check("a"))
    from_git(api, check("a"), manifest=manifest())
    suite = from_git(api, check("a"), manifest=manifest("analyst"))
    share(api, suite, "builder", "edit")
    clients = (api.viewer, api.member, api.user("analyst"), api.user("builder"), api.admin)
    assert suite == adopted
    assert [permission(client, suite) for client in clients] == ["view", "view", "edit", "edit", "admin"]
    assert error_of(apply(api, suite, document())) == (403, "suite_forbidden")
    from_git(api, check("a"), manifest=manifest())
    assert permission(api.user("analyst"), suite) == "view"


def test_the_audit_log_hides_what_its_reader_may_not_see(api):
    suite, analyst = imported(api, *map(check, "abc"), name="Private"), api.user("analyst")
    from_git(api, check("a"))

    def seen(client, **params):
        events = ok(client.get("/api/v1/audit", params=params))
        return [
            (e["type"].removeprefix("trueup."), e["data"]["name"])
            for e in events
            if "connection" not in e["type"]
        ]

    public = [("token.create", "analyst"), ("suite.create", "Parcels"), ("check.create", "Parcels")]
    assert seen(analyst) == public
    assert seen(analyst, newest_first=True) == public[::-1]
    assert seen(analyst, resource_id=suite[-36:]) == []
    assert ("suite.create", "Private") in seen(api.admin)

    paged, after = [], 0
    while page := ok(analyst.get("/api/v1/audit", params={"after": after, "limit": 1})):
        paged, after = paged + page, page[-1]["seq"]
    assert paged == ok(analyst.get("/api/v1/audit", params={"since": "2020-01-01T00:00:00Z"}))

    share(api, suite, "analyst", "view")
    assert seen(analyst, resource_id=suite[-36:])[-1] == ("suite.share", "Private")


@on_sqlite
def test_a_share_with_an_identity_that_has_slashes_can_be_taken_back(api):
    suite, user = imported(api), "oidc:https://login.example/people/7"
    for spelled in (user, quote(user, safe="")):
        share(api, suite, user, "edit")
        assert api.member.delete(f"{suite}/shares/{spelled}").status_code == 204
        assert ok(api.member.get(f"{suite}/shares")) == []
