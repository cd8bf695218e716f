"""One table of every route, page and command, and of who may call it. Whoever a row leaves out is refused.

A row is about a suite, contract, run or hold of the team `payments`, in the source `default`.
"""

import importlib
import pkgutil
import re
import sqlite3
import time
from contextlib import closing

from fastapi.routing import iter_route_contexts
from msgspec import json

from tests.api.suite_calls import NO_ID, check, document, from_git, imported, on_sqlite
from tests.support.api import created
from tests.support.two_teams import DESTINATION, narrowed, with_holds, with_two_teams
from trueup import services
from trueup.services.session import COMMANDS
from trueup.suites.connections import connection_named

pytestmark = on_sqlite

ROLES = ("viewer", "planner", "member", "admin")
LEVELS = ("view", "edit", "admin")

# Each has a token of this role, narrowed thus. A `stranger` has none.
CALLERS = {
    **{role: (role, {}) for role in ("runner", *ROLES)},
    "teammate": ("member", {}),
    "approver": ("member", {}),
    "other-approver": ("member", {}),  # of the team `rentals`
    "team-bot": ("member", {"team": "payments"}),
    "team-admin": ("admin", {"team": "payments"}),
    "other-team-admin": ("admin", {"team": "rentals"}),
    "source-admin": ("admin", {"source": "default"}),
}

ONLY_GIT = set()
ADMINS = {"admin"}
STEERERS = ADMINS | {"source-admin"}
ITS_ADMINS = STEERERS | {"team-admin"}
APPROVERS = ITS_ADMINS | {"approver"}
APPROVERS_THERE = APPROVERS - {"source-admin"}  # a destination may be fed by other sources too
TEAM = APPROVERS | {"teammate", "team-bot"}
CREATORS = ADMINS | {"member", "teammate", "approver", "other-approver"}  # of what no source or team has
WRITERS = TEAM | CREATORS | {"other-team-admin"}
PLANNERS = WRITERS | {"planner"}
READERS = PLANNERS | {"viewer"}
ANYBODY = READERS | {"runner", "stranger"}

PREFIXES = {
    "SUITE": "/api/v1/suites/{suite_id}",
    "ARTIFACT": "/apis/registry/v3/groups/{group_id}/artifacts/{artifact_id}",
    "REGISTRY": "/apis/registry/v3",
}
CONNECTION = connection_named("shop-db", "dev").id
IMPORT = {"connection_id": CONNECTION, "document": document()}
SUBMITTED = {"submitted": {"data": document()}}
REVISION = {"revision": "HEAD_COMMIT"}

# The call, who may make it, and a body if an empty one would be refused before access is looked at.
TABLE = [
    # Routes
    ("POST /api/v1/suites/validate", WRITERS),
    ("POST /api/v1/suites/import", CREATORS, IMPORT),
    ("POST SUITE/apply", TEAM, {"document": document(), "dry_run": True}),
    ("GET SUITE/export", READERS),
    ("GET /api/v1/suites", READERS),
    ("POST /api/v1/suites", CREATORS, {"name": "New", "connection_id": CONNECTION}),
    ("GET SUITE", READERS),
    ("PATCH SUITE", TEAM),
    ("DELETE SUITE", ITS_ADMINS),
    ("GET SUITE/settings", TEAM),
    ("PATCH SUITE/settings", TEAM),
    ("GET SUITE/shares", READERS),
    ("POST SUITE/shares", ITS_ADMINS, {"user": "x", "permission": "view"}),
    ("DELETE SUITE/shares/{user}", ITS_ADMINS),
    ("POST SUITE/suspend", TEAM, {"reason": "x"}),
    ("POST SUITE/resume", TEAM),
    ("GET SUITE/checks", READERS),
    ("POST SUITE/checks", TEAM, check("b")),
    ("GET SUITE/checks/{check_id}", READERS),
    ("PATCH SUITE/checks/{check_id}", TEAM),
    ("DELETE SUITE/checks/{check_id}", TEAM),
    ("GET SUITE/checks/{check_id}/versions", READERS),
    ("POST SUITE/checks/{check_id}/versions/{version_no}/restore", TEAM),
    ("POST SUITE/results", TEAM),
    ("GET SUITE/results", READERS),
    ("GET SUITE/checks/{check_id}/results", READERS),
    ("POST SUITE/run", TEAM),
    ("GET /api/v1/runs/{run_id}", READERS),
    ("GET /api/v1/runs/{run_id}/progress", READERS),
    ("POST /api/v1/runs/{run_id}/cancel", TEAM),
    ("POST SUITE/checks/{check_id}/rebaseline", TEAM),
    ("GET /api/v1/connections", READERS),
    ("POST /api/v1/connections", ADMINS),
    ("GET /api/v1/connections/{connection_id}", READERS),
    ("DELETE /api/v1/connections/{connection_id}", ADMINS),
    ("GET /api/v1/sources", READERS),
    ("GET /api/v1/sources/{name}", READERS),
    ("GET /api/v1/sources/{name}/history", READERS),
    ("POST /api/v1/sources/{name}/sync", WRITERS),
    ("POST /api/v1/sources/{name}/plan", PLANNERS),
    ("POST /api/v1/sources/{name}/approve", APPROVERS, {"id": "payments"}),
    ("POST /api/v1/sources/{name}/suspend", STEERERS, {"reason": "x"}),
    ("POST /api/v1/sources/{name}/resume", STEERERS),
    ("POST /api/v1/sources/{name}/rollback", STEERERS, REVISION),
    ("POST /api/v1/sources/{name}/rollback/plan", STEERERS, REVISION),
    ("GET /api/v1/destinations", READERS),
    ("GET /api/v1/destinations/{name}", READERS),
    ("POST /api/v1/destinations/{name}/approve", APPROVERS_THERE, {"id": "payments-there"}),
    ("GET /api/v1/published/{resource_id}", READERS),
    ("GET /api/v1/audit", READERS),
    ("POST /api/v1/commands/{command}", READERS),
    ("GET /healthz", ANYBODY),
    ("GET /readyz", ANYBODY),
    ("GET /metrics", ANYBODY),
    ("POST /hooks/{source}", ANYBODY),
    ("GET REGISTRY/system/info", READERS),
    ("GET REGISTRY/groups", READERS),
    ("GET REGISTRY/groups/{group_id}", READERS),
    ("POST REGISTRY/groups/{group_id}/artifacts", CREATORS, {"artifactId": "new", "artifactType": "AVRO"}),
    ("GET REGISTRY/groups/{group_id}/artifacts", READERS),
    ("GET ARTIFACT", READERS),
    ("PUT ARTIFACT", TEAM, {"name": "x"}),
    ("GET ARTIFACT/rules", READERS),
    ("POST ARTIFACT/rules", TEAM, {"config": "NONE"}),
    ("GET ARTIFACT/rules/COMPATIBILITY", READERS),
    ("PUT ARTIFACT/rules/COMPATIBILITY", TEAM, {"config": "NONE"}),
    ("POST ARTIFACT/versions", ONLY_GIT, {"content": {"content": '"string"'}}),
    ("GET ARTIFACT/versions", READERS),
    ("GET ARTIFACT/versions/{version}", READERS),
    ("GET ARTIFACT/versions/{version}/state", READERS),
    ("GET ARTIFACT/versions/{version}/content", READERS),
    ("GET ARTIFACT/versions/{version}/references", READERS),
    ("GET REGISTRY/ids/contentIds/{schema_id}", READERS),
    ("GET REGISTRY/ids/globalIds/{schema_id}", READERS),
    ("GET REGISTRY/ids/contentIds/{schema_id}/references", READERS),
    ("GET REGISTRY/ids/globalIds/{schema_id}/references", READERS),
    ("GET REGISTRY/ids/contentHashes/{sha256}", READERS),
    ("GET REGISTRY/ids/contentHashes/{sha256}/references", READERS),
    ("GET ARTIFACT/contract/metadata", READERS),
    ("PUT ARTIFACT/contract/metadata", TEAM),
    ("POST ARTIFACT/contract/status", TEAM, {"status": "STABLE"}),
    ("POST ARTIFACT/contract/promote", TEAM, {"targetStage": "STAGE"}),
    ("GET ARTIFACT/contract/compatibility-group", READERS),
    ("PUT ARTIFACT/contract/compatibility-group", ONLY_GIT, {"compatibilityGroup": "a"}),
    ("GET ARTIFACT/contract/tags", READERS),
    ("PUT ARTIFACT/contract/tags", ONLY_GIT, {"tags": []}),
    ("GET ARTIFACT/contract/quality", READERS),
    ("GET ARTIFACT/contract/audit", READERS),
    ("GET REGISTRY/admin/contracts/ruleset", READERS),
    ("PUT REGISTRY/admin/contracts/ruleset", ADMINS),
    ("DELETE REGISTRY/admin/contracts/ruleset", ADMINS),
    ("GET ARTIFACT/contract/ruleset", READERS),
    ("PUT ARTIFACT/contract/ruleset", ONLY_GIT),
    ("DELETE ARTIFACT/contract/ruleset", ONLY_GIT),
    ("GET ARTIFACT/versions/{version}/contract/ruleset", READERS),
    ("PUT ARTIFACT/versions/{version}/contract/ruleset", ONLY_GIT),
    ("DELETE ARTIFACT/versions/{version}/contract/ruleset", ONLY_GIT),
    ("GET REGISTRY/search/artifacts", READERS),
    ("GET REGISTRY/search/contracts", READERS),
    ("GET REGISTRY/search/tags", READERS),
    ("GET REGISTRY/tags", READERS),
    ("GET REGISTRY/search/contract/rules", READERS),
    ("GET REGISTRY/search/versions", READERS),
    ("POST REGISTRY/search/versions", READERS),
    ("POST ARTIFACT/versions/{version}/contract/execute", READERS),
    ("POST ARTIFACT/contract/migrate", READERS),
    ("GET /api/v1/rulebook", READERS),
    ("GET /apis/ccompat/v7/associations/resources/{namespace}/{name}", READERS),
    ("GET /apis/ccompat/v7/contexts", READERS),
    ("GET /apis/ccompat/v7/schemas", READERS),
    ("GET /apis/ccompat/v7/schemas/types", READERS),
    ("GET /apis/ccompat/v7/schemas/ids/{schema_id}", READERS),
    ("GET /apis/ccompat/v7/schemas/ids/{schema_id}/schema", READERS),
    ("GET /apis/ccompat/v7/schemas/ids/{schema_id}/subjects", READERS),
    ("GET /apis/ccompat/v7/schemas/ids/{schema_id}/versions", READERS),
    ("GET /apis/ccompat/v7/schemas/guids/{guid}", READERS),
    ("GET /apis/ccompat/v7/schemas/guids/{guid}/ids", READERS),
    ("GET /apis/ccompat/v7/subjects", READERS),
    ("GET /apis/ccompat/v7/subjects/{subject}/versions", READERS),
    ("POST /apis/ccompat/v7/subjects/{subject}/versions", READERS),
    ("GET /apis/ccompat/v7/subjects/{subject}/versions/{version}", READERS),
    ("GET /apis/ccompat/v7/subjects/{subject}/versions/{version}/schema", READERS),
    ("GET /apis/ccompat/v7/subjects/{subject}/versions/{version}/referencedby", READERS),
    ("GET /apis/ccompat/v7/subjects/{subject}/metadata", READERS),
    ("POST /apis/ccompat/v7/subjects/{subject}", READERS),
    ("POST /apis/ccompat/v7/compatibility/subjects/{subject}/versions/{version}", READERS),
    ("POST /apis/ccompat/v7/compatibility/subjects/{subject}/versions", READERS),
    ("GET /apis/ccompat/v7/config", READERS),
    ("GET /apis/ccompat/v7/config/{subject}", READERS),
    ("GET /apis/ccompat/v7/mode/{subject}", READERS),
    ("GET /apis/ccompat/v7/mode", READERS),
    ("GET /docs", READERS),
    ("GET /openapi.json", READERS),
    # Pages
    ("GET /static/{name}", ANYBODY),
    ("GET /sign-in", ANYBODY),
    ("POST /sign-in", ANYBODY, {"token": "VIEWERS_TOKEN"}),
    ("GET /sign-in/oidc", ANYBODY),
    ("GET /sign-in/callback", ANYBODY),
    ("POST /sign-in/device/code", ANYBODY),
    ("POST /sign-in/device/token", ANYBODY),
    ("POST /sign-in/device/refresh", ANYBODY),
    ("POST /sign-in/device/revoke", ANYBODY),
    ("GET /signed-in", READERS),
    ("POST /sign-out", READERS),
    ("GET /", READERS),
    ("GET /sources/{name}", READERS),
    ("GET /sources/{name}/passes/{pass_id}", READERS),
    ("POST /sources/{name}/sync", WRITERS),
    ("GET /sources/{name}/holds/{hold_id}", READERS),
    ("POST /sources/{name}/holds/{hold_id}/approve", APPROVERS),
    ("GET /sources/{name}/suspend", STEERERS),
    ("POST /sources/{name}/suspend", STEERERS, {"reason": "x"}),
    ("POST /sources/{name}/resume", STEERERS),
    ("GET /sources/{name}/rollback", STEERERS),
    ("POST /sources/{name}/rollback", STEERERS, REVISION),
    ("GET /destinations/{name}/holds/{hold_id}", READERS),
    ("POST /destinations/{name}/holds/{hold_id}/approve", APPROVERS_THERE),
    ("GET /suites", READERS),
    ("GET /suites/{suite_id}", READERS),
    ("GET /suites/{suite_id}/checks/{check_id}", READERS),
    ("GET /suites/{suite_id}/runs/{run_id}", READERS),
    ("POST /suites/{suite_id}/run", TEAM),
    ("GET /destinations/{name}", READERS),
    ("GET /schemas/{name}", READERS),
    ("GET /fields", READERS),
    ("GET /fields.csv", READERS),
    ("GET /contracts", READERS),
    ("GET /contracts/{name}", READERS),
    ("GET /audit", READERS),
    # Commands, which the command line calls
    ("audit.events", READERS),
    ("audit.resource_id", READERS, {"name": "payments"}),
    ("audit.verify", ADMINS),
    ("contracts.list_contracts", READERS),
    ("contracts.show_contract", READERS, {"name": "payments/orders"}),
    ("dbt_results.report", TEAM, {"suite": "payments", "results": []}),
    ("dbt_results.with_checks", TEAM, {"suite": "payments", "ids": []}),
    ("destinations.forget", ADMINS, {"name": DESTINATION}),
    ("destinations.published_as", READERS, {"resource_id": "x"}),
    ("destinations.status", READERS),
    ("passes.plan", PLANNERS, {"name": "default"}),
    ("pins.published", READERS, {"name": "x"}),
    ("results.across_suites", READERS, {"suite": "payments"}),
    ("results.checks_by_source", READERS),
    ("troubles.of_daemon", READERS),
    ("results.report", TEAM, {"suite": "payments", "validation": {}}),
    ("rollbacks.plan_rollback", STEERERS, {"name": "default"} | REVISION),
    ("rollbacks.rollback", STEERERS, {"name": "default"} | REVISION),
    ("runners.claim", {"runner", "other-team-admin"} | ITS_ADMINS, {"rooms": [], "known": "", "seconds": 1}),
    ("runners.finish", {"runner"} | WRITERS, {"run_id": "x", "holder": "x", "outcome": None}),
    ("runners.renew", {"runner"} | WRITERS, {"holders": [], "seconds": 1}),
    ("runs.begin", TEAM, {"suite": "payments", "seconds": 1, "open_to_all": None}),
    ("runs.get_task", READERS, {"suite": "payments"}),
    ("runs.rebaseline", TEAM, {"suite": "payments"}),
    ("runs.select", READERS, {"suites": ["payments"]}),
    ("sinks.skip", ADMINS, {"name": "x", "through": 1, "reason": "x"}),
    ("sources.approve", APPROVERS, {"hold_id": "payments"}),
    ("sources.history", READERS),
    ("sources.release", ADMINS, {"name": "default"}),
    ("sources.resume", STEERERS, {"name": "default"}),
    ("sources.status", READERS),
    ("sources.suspend", STEERERS, {"name": "default", "reason": "x"}),
    ("suite_documents.apply", TEAM, SUBMITTED | {"suite": "payments"}),
    ("suite_documents.export", READERS, {"suites_named": ["payments"]}),
    ("suite_documents.import_suite", CREATORS, SUBMITTED | {"connection": "nowhere"}),
    ("suite_documents.validate", WRITERS, SUBMITTED | {"connection": "default"}),
    ("suites.id_in_env", READERS, {"suite": "payments", "env": "dev"}),
    ("suites.list_suites", READERS),
    ("suites.resume", TEAM, {"suite": "payments"}),
    ("suites.suspend", TEAM, {"suite": "payments", "reason": "x"}),
    ("tokens.create", ADMINS, {"user": "x", "role": "viewer"}),
    ("tokens.list_tokens", READERS),
    ("tokens.revoke", READERS - {"planner"}, {"token_id": "x"}),
]


def spelled_out(call):
    method, _, path = call.partition(" ")
    if not path:
        return "POST", f"/api/v1/commands/{call}"
    return method, re.sub("|".join(PREFIXES), lambda found: PREFIXES[found[0]], path)


ROWS = [(*spelled_out(call), who, body[0] if body else {}) for call, who, *body in TABLE]
COMMAND_NEEDS = {call: (who, body[0] if body else {}) for call, who, *body in TABLE if " " not in call}


def routes(api):
    paths = api.viewer.get("/openapi.json").json()["paths"]
    return [(method.upper(), path) for path, operations in paths.items() for method in operations]


def filled(path, **values):
    return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], "1"), path)


def verdict(response):
    is_sent_to_sign_in = response.headers.get("location", "").startswith("/sign-in")
    has_signed_out = response.url.path == "/sign-out" and "authorization" in response.request.headers
    if response.status_code == 401 or (is_sent_to_sign_in and not has_signed_out):
        return "unknown"
    if response.status_code == 403 or (response.status_code == 409 and "change it there" in response.text):
        return "forbidden"
    if "suite_not_found" in response.text:
        return "hidden"
    return "broken" if response.is_server_error and response.url.path != "/readyz" else "let in"


class Workspace:
    """What the rows are about. After a call that may have changed it, it is put back."""

    def __init__(self, api, **names):
        self.api, self.names, gitops = api, names, api.gitops
        self.words = {"HEAD_COMMIT": gitops.last.report.revision, "VIEWERS_TOKEN": api.viewer.token}
        self.file, self.saved = gitops.workspace.engine.url.database, sqlite3.connect(":memory:")
        with closing(sqlite3.connect(self.file)) as live:
            live.backup(self.saved)

    def verdict(self, client, method, path, body):
        names = self.names | {"name": "default", "hold_id": "payments", "connection_id": NO_ID}
        if "/destinations/" in path:
            names |= {"name": DESTINATION, "hold_id": "payments-there"}
        elif path.startswith(("/contracts/", "/schemas/")):
            names |= {"name": "payments/orders"}
        text = re.sub("|".join(self.words), lambda found: self.words[found[0]], json.encode(body).decode())
        sent = {} if method == "GET" else {"json" if path.startswith("/api") else "data": json.decode(text)}
        response = client.request(method, filled(path, **names), **sent)
        client.cookies.clear()
        assert "does not fit this release" not in response.text, path
        if method != "GET" and not response.is_error:
            with closing(sqlite3.connect(self.file)) as live:
                self.saved.backup(live)
        return verdict(response)


def names_in(suite, client):
    [first] = client.get(f"{suite}/checks").json()
    names = {"suite_id": suite[-36:], "check_id": first["id"], "command": "sources.status"}
    return names | {"group_id": "payments", "artifact_id": "orders", "subject": "payments:orders"}


def test_the_table_has_every_route_page_and_command_once(api):
    for module in pkgutil.walk_packages(services.__path__, f"{services.__name__}."):
        importlib.import_module(module.name)
    served = {(method, it.path_format) for it in iter_route_contexts(api.app.routes) for method in it.methods}
    served = {(method, path) for method, path in served if method != "HEAD"} | set(map(spelled_out, COMMANDS))
    listed = [(method, path) for method, path, *_ in ROWS]
    assert (served - set(listed), set(listed) - served, len(listed)) == (set(), set(), len(served))


def test_each_caller_may_do_what_the_table_says_and_no_more(api):
    with_holds(with_two_teams(api).gitops)
    clients = {name: narrowed(api, name, role, **to) for name, (role, to) in CALLERS.items()}
    clients["stranger"] = api.anonymous
    suite = f"/api/v1/suites/{api.gitops.suite_ids()['payments']}"
    run_id = api.admin.post(f"{suite}/run").json()["id"]
    workspace, wrong = Workspace(api, run_id=run_id, **names_in(suite, api.admin)), []
    for method, path, who, body in ROWS:
        for name, client in clients.items():
            expected = "let in" if name in who else "unknown" if name == "stranger" else "forbidden"
            if (seen := workspace.verdict(client, method, path, body)) != expected:
                wrong.append(f"{method} {path}: {name} is {seen}")
    assert not wrong, "\n".join(wrong)


def test_a_private_suite_opens_to_each_share_what_the_table_opens_to_its_like(api):
    from_git(api)
    suite = imported(api, check("a"), name="payments")
    for user, level in (*zip(LEVELS, LEVELS, strict=True), ("viewer", "admin"), ("planner", "admin")):
        created(api.member.post(f"{suite}/shares", json={"user": user, "permission": level}))
    likes = {
        api.user("view"): "viewer",
        api.user("edit"): "teammate",
        api.user("admin"): "admin",
        api.viewer: "viewer",  # whatever is shared with them
        api.planner: "viewer",
        api.member: "admin",  # its owner
        api.user("root", "admin"): "admin",
        api.user("outsider"): None,
        narrowed(api, "member", "admin", source="default"): None,
    }
    workspace, wrong = Workspace(api, **names_in(suite, api.member)), []
    for method, path, who, body in ROWS:
        names_it = "payments" in (body.get("suite"), *body.get("suites", ()), *body.get("suites_named", ()))
        for client, like in likes.items() if names_it or path.startswith(PREFIXES["SUITE"]) else ():
            expected = "hidden" if like is None else "let in" if like in who else "forbidden"
            if (seen := workspace.verdict(client, method, path, body)) != expected:
                wrong.append(f"{method} {path}: one like {like} is {seen}")
    assert not wrong, "\n".join(wrong)


def test_an_expired_token_is_a_strangers(api):
    expired = api.client(api.token("late", "admin", seconds=0.001))
    time.sleep(0.002)
    for method, path, who, _ in ROWS:
        assert "stranger" in who or verdict(expired.request(method, filled(path))) == "unknown", path


def test_a_runner_cannot_sign_in(api):
    assert api.anonymous.post("/sign-in", data={"token": api.token("worker", "runner")}).status_code == 401


def test_a_planner_only_views_what_its_user_may_edit_or_owns(api):
    owned = imported(api, name="Owned")
    edited = from_git(api, manifest={"suites": [{"path": "suites/", "editors": ["member"]}]})
    same_user = api.user("member", "planner")
    for suite in (owned, edited):
        assert verdict(api.member.patch(suite, json={})) == verdict(same_user.get(suite)) == "let in"
        assert verdict(same_user.patch(suite, json={})) == "forbidden"


def test_a_command_takes_only_what_its_service_declares(api):
    def status(name, **arguments):
        return api.admin.post(f"/api/v1/commands/{name}", json=arguments).status_code

    assert [status(name) for name in ("editing.edit", "os.system", "tokens.authenticate")] == [404] * 3
    for arguments in ({"session": 1}, {"after": "1"}, {"after": 10**30}, {"limit": -1}):
        assert status("audit.events", **arguments) == 422
    assert status("suites.suspend", suite="x", reason="x", seconds=1e300) == 422
