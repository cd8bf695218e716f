"""Every route of the OpenAPI description, and every command, called by every kind of caller."""

import importlib
import pkgutil
import re
import time

from tests.api.suite_calls import NO_ID, check, checks_of, document, from_git, imported, on_sqlite
from tests.support.api import created
from trueup import services
from trueup.services.session import COMMANDS

pytestmark = on_sqlite

ROLES = ("viewer", "planner", "member", "admin")
LEVELS = ("view", "edit", "admin")

OPEN = r"GET /(healthz|readyz|metrics)|POST /hooks/\{source\}"
# The least role that may call each route; the first match wins.
ROUTES = {
    r"POST /api/v1/suites(/validate|/import)?": "member",
    r"(POST|DELETE) /api/v1/connections.*": "admin",
    r"POST /api/v1/sources/\{name\}/plan": "planner",
    r"POST /api/v1/sources/\{name\}/sync": "member",
    r"POST /api/v1/sources/\{name\}/(approve|suspend|resume|rollback|rollback/plan)": "admin",
    r"POST /api/v1/destinations/\{name\}/approve": "admin",
    r"POST /api/v1/commands/\{command\}": "viewer",
    r"POST /apis/ccompat/v7/.*": "viewer",
    r"POST /apis/registry/v3/.*/contract/(execute|migrate)": "viewer",
    r"POST /apis/registry/v3/search/versions": "viewer",
    r"(PUT|DELETE) /apis/registry/v3/admin/.*": "admin",
    r"(POST|PUT|DELETE) /apis/registry/v3/.*": "member",
    r"POST /api/v1/runs/.*/cancel": "viewer",  # with edit access to the run's suite
    r"GET /apis?/.*": "viewer",
}
# By a path's last step, where an empty body would be refused before the role is looked at.
BODIES = {
    "versions": {"content": {"content": '"string"'}},
    "rules": {"config": "NONE"},
    "COMPATIBILITY": {"config": "NONE"},
    "status": {"status": "STABLE"},
    "promote": {"targetStage": "STAGE"},
    "compatibility-group": {"compatibilityGroup": "a"},
    "tags": {"tags": []},
}
SUITE = "/api/v1/suites/{suite_id}"
# The least access to the suite that each route below it needs, and a body for it.
SUITE_ROUTES = {
    "GET ": ("view", None),
    "PATCH ": ("edit", {}),
    "DELETE ": ("admin", None),
    "POST /apply": ("edit", {"document": document(), "dry_run": True}),
    "GET /export": ("view", None),
    "GET /settings": ("edit", None),
    "PATCH /settings": ("edit", {}),
    "GET /shares": ("view", None),
    "POST /shares": ("admin", {"user": "x", "permission": "view"}),
    "DELETE /shares/{user}": ("admin", None),
    "POST /suspend": ("edit", {"reason": "x"}),
    "POST /resume": ("edit", None),
    "GET /checks": ("view", None),
    "POST /checks": ("edit", check("b")),
    "GET /checks/{check_id}": ("view", None),
    "PATCH /checks/{check_id}": ("edit", {}),
    "DELETE /checks/{check_id}": ("edit", None),
    "GET /checks/{check_id}/versions": ("view", None),
    "POST /checks/{check_id}/versions/{version_no}/restore": ("edit", None),
    "GET /checks/{check_id}/results": ("view", None),
    "GET /results": ("view", None),
    "POST /results": ("edit", {}),
    "POST /run": ("edit", None),
    "POST /checks/{check_id}/rebaseline": ("edit", None),
}
SUBMITTED = {"submitted": {"data": document()}}
# The least role, or the least access to the suite `Parcels`, and arguments.
COMMAND_NEEDS = {
    "audit.events": ("viewer", {}),
    "audit.resource_id": ("viewer", {"name": "Parcels"}),
    "audit.verify": ("admin", {}),
    "contracts.list_contracts": ("viewer", {}),
    "contracts.show_contract": ("viewer", {"name": "a/b"}),
    "destinations.status": ("viewer", {}),
    "destinations.published_as": ("viewer", {"resource_id": "x"}),
    "destinations.forget": ("admin", {"name": "x"}),
    "passes.plan": ("planner", {"name": "x"}),
    "pins.published": ("viewer", {"name": "x"}),
    "results.report": ("suite edit", {"suite": "Parcels", "validation": {}}),
    "results.across_suites": ("suite view", {"suite": "Parcels"}),
    "results.checks_by_source": ("viewer", {}),
    "dbt_results.with_checks": ("suite edit", {"suite": "Parcels", "ids": []}),
    "dbt_results.report": ("suite edit", {"suite": "Parcels", "results": []}),
    "runners.claim": ("admin", {"rooms": [], "known": "", "seconds": 1}),
    "runners.renew": ("member", {"holders": [], "seconds": 1}),
    "runners.finish": ("member", {"run_id": "x", "holder": "x", "outcome": None}),
    "runs.select": ("suite view", {"suites": ["Parcels"]}),
    "runs.get_task": ("suite view", {"suite": "Parcels"}),
    "runs.begin": ("suite edit", {"suite": "Parcels", "seconds": 1, "open_to_all": None}),
    "runs.rebaseline": ("suite edit", {"suite": "Parcels"}),
    "sinks.skip": ("admin", {"name": "x", "through": 1, "reason": "x"}),
    "sources.status": ("viewer", {}),
    "sources.history": ("viewer", {}),
    "sources.approve": ("admin", {"hold_id": "x"}),
    "sources.suspend": ("admin", {"name": "x", "reason": "x"}),
    "sources.resume": ("admin", {"name": "x"}),
    "rollbacks.plan_rollback": ("admin", {"name": "x", "revision": "x"}),
    "rollbacks.rollback": ("admin", {"name": "x", "revision": "x"}),
    "sources.release": ("admin", {"name": "x"}),
    "suites.list_suites": ("viewer", {}),
    "suites.id_in_env": ("suite view", {"suite": "Parcels", "env": "dev"}),
    "suites.suspend": ("suite edit", {"suite": "Parcels", "reason": "x"}),
    "suites.resume": ("suite edit", {"suite": "Parcels"}),
    "suite_documents.validate": ("member", SUBMITTED | {"connection": "default"}),
    "suite_documents.import_suite": ("member", SUBMITTED | {"connection": "nowhere"}),
    "suite_documents.apply": ("suite edit", SUBMITTED | {"suite": "Parcels"}),
    "suite_documents.export": ("suite view", {"suites_named": ["Parcels"]}),
    "tokens.create": ("admin", {"user": "x", "role": "viewer"}),
    "tokens.list_tokens": ("viewer", {}),
    "tokens.revoke": ("viewer", {"token_id": "x"}),
}


def routes(api):
    paths = api.viewer.get("/openapi.json").json()["paths"]
    return [(method.upper(), path) for path, operations in paths.items() for method in operations]


def filled(path, **values):
    return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], "1"), path)


def verdict(response):
    if "suite_not_found" in response.text:
        return "hidden"
    return {401: "unknown", 403: "forbidden"}.get(
        response.status_code, "broken" if response.is_server_error else "let in"
    )


def from_rank(least, ranks):
    return ["let in" if rank >= ranks.index(least) else "forbidden" for rank in range(len(ranks))]


def shared_suite(api):
    suite = imported(api, check("a"))
    for user, level in (*zip(LEVELS, LEVELS, strict=True), ("viewer", "admin"), ("planner", "admin")):
        created(api.member.post(f"{suite}/shares", json={"user": user, "permission": level}))
    return suite


def callers_of_a_suite(api, least):
    """Each client, and what it should hear."""
    expected = from_rank(least, LEVELS)
    return [
        (api.user("stranger"), "hidden"),
        (api.viewer, expected[0]),  # a viewer only views, whatever is shared with them
        (api.planner, expected[0]),
        *zip(map(api.user, LEVELS), expected, strict=True),
        (api.member, "let in"),
        (api.user("root", "admin"), "let in"),
    ]


def test_only_health_metrics_and_hooks_are_open_without_a_live_token(api):
    expired = api.client(api.token("late", "admin", seconds=0.001))
    time.sleep(0.002)
    for method, path in [*routes(api), ("GET", "/docs"), ("GET", "/openapi.json")]:
        for client in (api.anonymous, expired):
            is_open = client.request(method, filled(path)).status_code != 401
            assert is_open == bool(re.fullmatch(OPEN, f"{method} {path}")), (method, path)


def test_each_route_needs_its_role(api):
    seen, expected = {}, {}
    for method, path in routes(api):
        route = f"{method} {path}"
        if not (path.startswith(SUITE) or re.fullmatch(OPEN, route)):
            least = next(role for pattern, role in ROUTES.items() if re.fullmatch(pattern, route))
            url = filled(path, connection_id=NO_ID)
            body = BODIES.get(url.rpartition("/")[2], {})
            seen[route] = [verdict(getattr(api, role).request(method, url, json=body)) for role in ROLES]
            expected[route] = from_rank(least, ROLES)
    assert seen == expected


def test_each_route_of_a_suite_needs_its_access(api):
    below = {f"{method} {path.removeprefix(SUITE)}" for method, path in routes(api) if path.startswith(SUITE)}
    assert below == SUITE_ROUTES.keys()
    suite = None
    for route, (least, body) in SUITE_ROUTES.items():
        method, path = route.split(" ")
        for client, expected in callers_of_a_suite(api, least):
            if suite is None:
                suite = shared_suite(api)
                check_id = checks_of(api, suite)[0]["id"]
            response = client.request(method, suite + filled(path, check_id=check_id), json=body)
            assert verdict(response) == expected, (route, response.text)
            if response.status_code == 204:
                suite = None


def test_each_command_needs_its_role_or_access(api):
    for module in pkgutil.iter_modules(services.__path__):
        importlib.import_module(f"{services.__name__}.{module.name}")
    assert COMMANDS.keys() == COMMAND_NEEDS.keys()
    shared_suite(api)
    for name, (least, arguments) in COMMAND_NEEDS.items():

        def send(client, name=name, arguments=arguments):
            response = client.post(f"/api/v1/commands/{name}", json=arguments)
            assert "validation_error" not in response.text, name
            return response

        if least in ROLES:
            expected = dict(zip(ROLES, from_rank(least, ROLES), strict=True))
            if name == "tokens.revoke":  # the one write that a viewer may make
                expected["planner"] = "forbidden"
            assert {role: verdict(send(getattr(api, role))) for role in ROLES} == expected, name
        else:
            for client, expected in callers_of_a_suite(api, least.removeprefix("suite ")):
                assert verdict(send(client)) == expected, name


def test_a_runner_may_only_claim_renew_and_finish(api):
    runner = api.user("worker", "runner")
    for method, path in [*routes(api), ("GET", "/"), ("GET", "/suites"), ("GET", "/audit")]:
        if not re.fullmatch(OPEN, f"{method} {path}"):
            assert verdict(runner.request(method, filled(path))) == "forbidden", (method, path)
    for name, (_, arguments) in COMMAND_NEEDS.items():
        is_let_in = verdict(runner.post(f"/api/v1/commands/{name}", json=arguments)) == "let in"
        assert is_let_in == name.startswith("runners."), name
    assert api.anonymous.post("/sign-in", data={"token": runner.token}).status_code == 401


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
