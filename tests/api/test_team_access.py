"""What a team's people and a narrowed token may do, beyond the table in `test_who_may_do_what`."""

from dataclasses import replace

import pytest

from tests.api.registry.calls import BASE, create
from tests.api.suite_calls import SUITES, imported, on_sqlite
from tests.support.api import error_of, ok
from tests.support.running import ScriptedWorker, manifest, synced
from tests.support.two_teams import DESTINATION, OWNERS, PATHS, TEAMS, narrowed, with_holds, with_two_teams
from trueup import clock
from trueup.services import runners, runs, sources, suite_search, suites, tokens
from trueup.services.errors import Forbidden
from trueup.services.session import Caller, Session
from trueup.workspace.suite_index import Filter

pytestmark = on_sqlite


@pytest.fixture
def api(api):
    return with_two_teams(api)


def session_of(api, name, role="member", teams=TEAMS, **fields):
    return Session(api.gitops.workspace, Caller(name, role, **fields), teams=teams)


def permissions(session):
    return [suite.my_permission for suite in suites.list_suites(session)]


def command(client, service, **arguments):
    return client.post(f"/api/v1/commands/{service}", json=arguments)


def test_a_commit_makes_its_author_an_editor_only_of_what_no_team_has(api):
    synced(api.gitops, manifest(path="**/suites/", editors=["outsider"]), teams=PATHS)
    outsider = session_of(api, "outsider")

    assert permissions(outsider) == ["view", "view", "edit"]
    with pytest.raises(Forbidden):
        suites.suspend(outsider, suite="payments", reason="Mine now")


def test_a_team_is_joined_by_name_by_group_or_by_a_narrowed_token_and_the_role_is_the_ceiling(api):
    editing, viewing = ["edit", "view", "view"], ["view"] * 3
    for name, role, fields, expected, approves in (
        ("teammate", "member", {}, editing, False),
        ("approver", "member", {}, editing, True),
        ("x", "member", {"groups": frozenset({"payments"})}, editing, False),
        ("x", "member", {"groups": frozenset({"payments-leads"})}, editing, True),
        ("x", "member", {"team": "payments"}, editing, False),
        ("approver", "member", {"team": "payments", "source": "default"}, editing, True),
        ("x", "admin", {"team": "payments"}, ["admin", "view", "view"], True),
        ("payments-leads", "member", {"groups": frozenset({"approver"})}, viewing, False),
        ("approver", "viewer", {}, viewing, False),
        ("approver", "planner", {"team": "payments"}, viewing, False),
        ("approver", "member", {"source": "staging"}, viewing, False),
        ("approver", "member", {"team": "rentals"}, ["view", "edit", "view"], False),
    ):
        session = session_of(api, name, role, **fields)
        seen = permissions(session), session.may_approve("default", "payments")
        assert seen == (expected, approves), session.caller
        assert not session.may_approve("default", "")
    assert permissions(session_of(api, "x", teams=(), team="payments")) == viewing  # the team has left


def test_an_approver_lets_only_their_teams_hold_through_and_twice_is_once(api):
    with_holds(api.gitops)
    approver, before = api.user("approver"), len(api.gitops.events())
    for url, suffix in (("sources/default", ""), (f"destinations/{DESTINATION}", "-there")):
        replies = [approver.post(f"/api/v1/{url}/approve", json={"id": it + suffix}) for it in OWNERS]
        assert ok(replies[0])["approved_by"] == "approver"
        assert list(map(error_of, replies[1:])) == [(403, "hold_forbidden")] * 2
        assert error_of(command(approver, "sources.approve", hold_id=f"rentals{suffix}"))[0] == 403
        generation = api.gitops.sql("SELECT generation FROM sources")
        again = sources.approve(api.gitops.session, hold_id=f"payments{suffix}")
        assert (again.approved_by, api.gitops.sql("SELECT generation FROM sources")) == (
            "approver",
            generation,
        )
    assert api.gitops.event_types(before) == ["hold.approve"] * 2
    approved = api.gitops.sql("SELECT id FROM holds WHERE approved_by IS NOT NULL ORDER BY id")
    assert approved == [("payments",), ("payments-there",)]


def test_a_contract_of_no_team_is_an_admins_and_any_member_still_finds_a_version(api):
    url, stable = f"{BASE}/groups/shared/artifacts/orders/contract/status", {"status": "STABLE"}
    refused = api.user("approver").post(url, json=stable)
    assert (refused.status_code, refused.json()["code"]) == (403, "contract_forbidden")
    ok(api.admin.post(url, json=stable))
    ok(create(api.member, group="payments", params={"ifExists": "FIND_OR_CREATE_VERSION"}))


def test_a_narrowed_token_asks_nothing_of_another_source(api):
    for to in ({"source": "default"}, {"team": "rentals"}):
        for role, verb in (("planner", "plan"), ("member", "sync"), ("admin", "sync")):
            refused = narrowed(api, "ci", role, **to).post(f"/api/v1/sources/staging/{verb}")
            assert error_of(refused) == (403, "token_narrowed")
        session = session_of(api, "ci", **to)
        assert (session.may_sync("default"), session.may_sync("staging")) == (True, False)
    with_holds(api.gitops)
    elsewhere = narrowed(api, "lead", "admin", source="staging")
    for service, arguments in (
        ("sources.suspend", {"name": None, "reason": "x"}),
        ("rollbacks.rollback", {"name": "default", "revision": "main"}),
        ("sources.approve", {"hold_id": "shared"}),
    ):
        assert error_of(command(elsewhere, service, **arguments)) == (403, "token_narrowed")


def test_a_narrowed_token_reads_nothing_private_even_of_its_own_user(api):
    imported(api, name="Private")
    wide = tokens.list_tokens(session_of(api, "member"))[0]
    for role in ("member", "admin"):
        client = narrowed(api, "member", role, team="payments")
        assert sorted(suite["name"] for suite in ok(client.get(SUITES))) == list(OWNERS)
        log = client.get("/api/v1/audit").text
        assert "payments" in log and "Private" not in log and wide.id not in log
        assert (
            suite_search.search(session_of(api, "member", role, team="payments"), only=Filter(), limit=9)[1]
            == 3
        )
        assert wide.id not in command(client, "tokens.list_tokens").text
        assert error_of(command(client, "tokens.revoke", token_id=wide.id)) == (404, "token_not_found")


def test_a_narrowed_admin_makes_no_token_that_is_wider_or_lasts_longer(api):
    own = tokens.create(api.gitops.session, user="lead", role="admin", team="payments", seconds=3600)

    def create(**to):
        return command(api.client(own.token), "tokens.create", user="bot", role="member", **to)

    for wider in ({}, {"team": "rentals"}, {"source": "default"}):
        assert error_of(create(**wider)) == (403, "token_narrowed")
    made = ok(create(team="payments", source="default"))
    assert made["record"]["expires_at"] == own.record.expires_at and "sooner" in made["notes"][0]
    ok(command(api.client(own.token), "tokens.revoke", token_id=made["record"]["id"]))


def test_a_sign_in_cannot_be_traded_for_a_lasting_admin_or_personal_token(api):
    soon = clock.now(plus_seconds=3600)
    signed_in = session_of(api, "lead", "admin", credential="issuer subject", expires_at=soon)
    stored = tokens.create(api.gitops.session, user="lead", role="admin", seconds=3600).record
    by_token = replace(signed_in, caller=tokens.caller_of(stored))
    for user, role, is_cut_short in (("lead", "viewer", True), ("x", "admin", True), ("x", "runner", False)):
        assert (tokens.create(signed_in, user=user, role=role).record.expires_at == soon) == is_cut_short
        assert tokens.create(by_token, user=user, role=role).record.expires_at > stored.expires_at


def test_an_unknown_team_or_source_is_an_error_with_a_daemon_and_a_note_without(api, cli):
    there, here = ("--url", api.url), ("--db", api.gitops.database_url)

    def create(*arguments):
        return cli("token", "create", "bot", *arguments, env={"TRUEUP_TOKEN": api.admin.token})

    for arguments, said in (
        (("--team", "paymnets", *there), "there is no team `paymnets`; did you mean `payments`?"),
        (("--source", "prod", *there), "there is no source `prod`"),
        (("--team", "rentals", "--source", "staging", *there), "has nothing in the source `staging`"),
        (("--team", "", *here), "a team's name is"),
        (("--source", "a b", *here), "a source's name is"),
    ):
        ran = create(*arguments)
        assert (ran.code, ran.out) == (4, "") and said in ran.err
    assert "knows no team `new`" in create("--team", "new", *here).err
    assert "note" not in create("--team", "payments", "--source", "default", *here).err
    data = api.gitops.events()[-1]["data"]
    assert (data["only_team"], data["only_source"]) == ("payments", "default")
    [listed] = cli("token", "list", "--team", "payments", *here).out.splitlines()[1:]
    assert listed.split()[1:5] == ["bot", "viewer", "payments", "default"]


def test_a_narrowed_runner_cannot_finish_another_teams_run(api):
    runs.request(api.gitops.session, suite="rentals")
    [claim] = ScriptedWorker(api.gitops).claim()
    session = session_of(api, "worker", "runner", team="payments")
    with pytest.raises(Forbidden, match="belongs to the team `rentals`"):
        runners.finish(session, run_id=claim.run_id, holder=claim.holder, outcome=None)
