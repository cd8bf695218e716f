import pytest

from tests.api.suite_calls import SUITES, on_sqlite
from tests.support.api import error_of, ok


def test_a_token_works_until_it_is_revoked_and_is_never_stored(api, cli):
    db = ("--db", api.gitops.database_url)
    [token] = cli("token", "create", "analyst", "--role", "member", *db).out.splitlines()
    client = api.client(token)
    ok(client.get(SUITES))
    [listed] = cli("token", "list", "--json", *db).json
    assert (listed["user"], listed["role"]) == ("analyst", "member")
    assert token not in str([api.gitops.sql("SELECT * FROM tokens"), api.gitops.events(), listed])

    assert cli("token", "revoke", listed["id"], *db).code == 0
    assert error_of(client.get(SUITES)) == (401, "invalid_api_key")
    assert "revoked" in cli("token", "list", *db).out
    assert api.gitops.event_types() == ["token.create", "token.revoke"]


@on_sqlite
def test_only_an_admin_handles_other_peoples_tokens(api, cli):
    api.configure(admin_token="the first admin's token")

    def token(secret, *arguments):
        return cli("token", *arguments, "--url", api.url, env={"TRUEUP_TOKEN": secret})

    analyst, builder = (
        token("the first admin's token", "create", user, "--role", "member", "--json").json
        for user in ("analyst", "builder")
    )
    assert token(analyst["token"], "list", "--json").json == [analyst["record"]]
    assert token(analyst["token"], "create", "analyst", "--role", "admin").code == 4
    assert token(analyst["token"], "revoke", builder["record"]["id"]).code == 4
    assert token(analyst["token"], "revoke", analyst["record"]["id"]).code == 0
    assert [token(each["token"], "list").code for each in (analyst, builder)] == [4, 0]


@pytest.mark.parametrize(
    "arguments", [["sql"], ["trueup"], ["a b"], ["analyst\n"], [""], ["analyst", "--expires-in", "366d"]]
)
def test_a_name_that_could_mislead_or_too_long_a_life_is_refused(cli, arguments):
    ran = cli("token", "create", *arguments)
    assert (ran.code, ran.out) == (4, "")
