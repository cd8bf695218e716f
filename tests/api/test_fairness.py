"""No caller can take the server's memory, or keep another waiting."""

import contextlib
import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.api.suite_calls import NO_ID, SUITES, imported, on_sqlite
from tests.api.test_who_may_do_what import COMMAND_NEEDS, ROLES, filled, routes
from tests.support.api import error_of, ok
from tests.support.daemon import eventually
from trueup.api import sockets
from trueup.api.calls import call_of
from trueup.api.errors import Failure
from trueup.api.turns import Turns
from trueup.serdes import RegistryError, Serializer

pytestmark = on_sqlite

JSON = {"Content-Type": "application/json"}
ARTIFACT = "/apis/registry/v3/groups/g/artifacts/a"
LARGE = 2_000_000


@pytest.fixture
def connect(api):
    """Opens a connection and sends these bytes."""
    url = httpx.URL(api.url)
    with contextlib.ExitStack() as stack:

        def connect(data):
            connection = stack.enter_context(socket.create_connection((url.host, url.port), timeout=30))
            connection.sendall(data)
            return connection

        yield connect


def head(request, token=None, length=0, *headers):
    lines = [f"{request} HTTP/1.1", "Host: x", "Content-Type: application/json", f"Content-Length: {length}"]
    return "\r\n".join(
        [*lines, *([f"Authorization: Bearer {token}"] if token else []), *headers, "", ""]
    ).encode()


def status_on(connection):
    return int(connection.recv(12)[9:])


def is_closed(connection):
    with contextlib.suppress(ConnectionError):
        while connection.recv(1 << 20):
            pass
    return True


def fill_the_line(connect, token, request):
    """With 100 large bodies that never come. The first is asked for, and the others wait behind it."""
    waiting = [connect(head(request, token, LARGE)) for _ in range(100)]
    assert status_on(connect(head(request, token, LARGE))) == 429
    return waiting


def test_a_body_is_asked_for_only_from_a_role_that_may_send_it(api, connect):
    suite = imported(api).rpartition("/")[2]
    requests = {
        (method, filled(path, suite_id=suite, connection_id=NO_ID)): {}
        for method, path in routes(api)
        if method in ("POST", "PUT", "PATCH") and path.startswith("/api") and "{command}" not in path
    }
    requests |= {("POST", f"/api/v1/commands/{name}"): body for name, (_, body) in COMMAND_NEEDS.items()}
    for (method, path), body in requests.items():
        for role in ROLES[:-1]:
            client = getattr(api, role)
            with connect(head(f"{method} {path}", client.token, LARGE, "Expect: 100-continue")) as connection:
                status = status_on(connection)
            if status == 100 and not path.endswith("tokens.revoke"):
                assert "needs the" not in client.request(method, path, json=body).text, (role, path)
            elif status != 100:
                assert status == 403
                assert call_of(method, path).edits_a_suite or client.request(method, path).status_code == 403
            if "/api/v1/suites/" in path and role != "member":
                assert status == 403, path


def test_a_client_that_asks_to_close_still_hears_why_its_large_body_was_refused(api, connect):
    request = head(f"POST {SUITES}", api.viewer.token, 8_000_000, "Connection: close")
    assert status_on(connect(request + b" " * 8_000_000)) == 403


def test_a_full_line_is_a_429_in_each_apis_format_for_all_of_that_users_tokens_and_nobody_else(api, connect):
    waiting = fill_the_line(connect, api.member.token, f"POST {SUITES}")
    another_token, padded = api.client(api.token("member", "member")), b"{}".ljust(LARGE)
    replies = [
        another_token.post(path, content=padded, headers=JSON)
        for path in (SUITES, f"{ARTIFACT}/versions", "/apis/ccompat/v7/subjects/a")
    ]
    assert {(each.status_code, each.headers["retry-after"]) for each in replies} == {(429, "1")}
    assert error_of(replies[0]) == (429, "too_many_requests")
    assert (replies[1].json()["name"], replies[2].json()["error_code"]) == ("TooManyRequestsException", 42901)

    assert ok(another_token.get(SUITES)) == []
    assert api.user("other").post(SUITES, content=padded, headers=JSON).status_code == 422
    for connection in waiting:
        connection.close()
    eventually(lambda: another_token.post(SUITES, content=padded, headers=JSON).status_code == 422)


def test_a_token_that_is_revoked_while_its_request_waits_does_nothing(api, connect):
    waiting = connect(head(f"POST {SUITES}", api.member.token, 2, "Expect: 100-continue"))
    assert waiting.recv(100).startswith(b"HTTP/1.1 100")
    api.gitops.sql("DELETE FROM tokens")
    time.sleep(0.2)
    waiting.sendall(b"{}")
    assert status_on(waiting) == 401


def test_the_command_line_waits_as_it_is_told(api, connect, cli, tmp_path, monkeypatch):
    imported(api)
    waiting, pauses = fill_the_line(connect, api.member.token, f"POST {SUITES}"), []

    def pause(seconds, sleep=time.sleep):
        pauses.append(seconds)
        for connection in waiting:
            connection.close()
        sleep(0.1)

    monkeypatch.setattr("trueup.busy.sleep", pause)
    (tmp_path / "a.yaml").write_text("name: A\nchecks: []\n" + "# é\n" * 240_000)
    env = {"TRUEUP_URL": api.url, "TRUEUP_TOKEN": api.member.token}
    assert cli("validate", "a.yaml", "--connection", "default", env=env).code == 0
    assert pauses and min(pauses) >= 1


def test_a_serializer_waits_as_it_is_told(api, monkeypatch):
    own, refusals, pauses = Turns.own, [Failure(429, "too_many_requests", "busy")] * 2, []

    def busy_at_first(turns, caller):
        if refusals:
            raise refusals.pop()
        return own(turns, caller)

    monkeypatch.setattr(Turns, "own", busy_at_first)
    monkeypatch.setattr("trueup.busy.sleep", pauses.append)
    with pytest.raises(RegistryError, match="does not know it"):
        Serializer(api.url, api.viewer.token, "g", "a")({})
    assert len(pauses) == 2 and min(pauses) >= 1


def test_parallel_clients_on_one_token_are_all_served(api):
    imported(api)
    member, connection_id = api.member, ok(api.member.get(SUITES))[0]["connection_id"]

    def work(number):
        body = json.dumps({"name": f"S{number}", "connection_id": connection_id}).ljust(number * 30_000)
        return member.post(SUITES, content=body, headers=JSON).status_code, member.get(SUITES).status_code

    with ThreadPoolExecutor(40) as pool:
        assert set(pool.map(work, range(40))) == {(201, 200)}


def test_steering_leases_and_probes_wait_for_no_other_work(api, connect, monkeypatch):
    admin, runner = api.admin, api.user("worker", "runner")
    tokens = [admin.token, *(api.token(f"user-{number}", "member") for number in range(8))]
    with contextlib.ExitStack() as stack:
        stuck, ended = [], threading.Event()

        def hang(*_arguments, **_options):
            stuck.append(1)
            ended.wait()
            raise Failure(404, "not_found", "gone")

        stack.callback(ended.set)
        for service in ("sources.status", "passes.plan", "runs.cancel"):
            monkeypatch.setattr(f"trueup.services.{service}", hang)
        for request in (
            "GET /api/v1/sources",
            "POST /api/v1/sources/x/plan",
            f"POST /api/v1/runs/{NO_ID}/cancel",
        ):
            for token in tokens * 4:
                connect(head(request, token))
        eventually(lambda: len(stuck) == 6 + 3 + 2 + 4 + 2)

        bodies = {
            "suspend": {"reason": "x"},
            "resume": {},
            "approve": {"id": "x"},
            "rollback": {"revision": "x"},
        }
        for action, body in bodies.items():
            assert admin.post(f"/api/v1/sources/x/{action}", json=body).status_code == 404
            assert admin.post(f"/sources/x/{action}").status_code in (404, 422)
        assert admin.post("/api/v1/commands/sources.resume", json={"name": "x"}).status_code == 404
        assert ok(runner.post("/api/v1/commands/runners.renew", json={"holders": [], "seconds": 1})) == []
        assert api.anonymous.get("/metrics").is_success
        assert "not open yet" in api.anonymous.get("/readyz").text


def test_slow_senders_and_clients_that_never_read_are_hung_up_on(api, connect, monkeypatch):
    monkeypatch.setattr(sockets, "PATIENCE_SECONDS", 0.5)
    token = api.member.token
    for sent in (b"", b"GET /healthz HTTP/1.1\r\nHost", head(f"POST {SUITES}", token, 10) + b"{"):
        assert is_closed(connect(sent))
    assert is_closed(connect(head(f"POST {SUITES}", token, LARGE) + b"{"))

    monkeypatch.setattr("trueup.services.sources.status", lambda _session, **_filters: ["x" * 20_000_000])
    deaf = connect(head("GET /api/v1/sources", token))
    assert status_on(deaf) == 200
    eventually(lambda: not sockets.Impatient._unread)
    with pytest.raises(ConnectionError):
        for _ in range(100):
            deaf.sendall(b" ")
            time.sleep(0.01)


def test_waiting_for_a_turn_or_for_the_server_is_not_held_against_a_client(api, monkeypatch):
    monkeypatch.setattr(sockets, "PATIENCE_SECONDS", 1)
    admin, body = api.client(api.admin.token), b'{"reason": "x"}'.ljust(LARGE)
    with ThreadPoolExecutor() as pool, api.gitops.workspace.writing():
        calls = [
            pool.submit(admin.post, "/api/v1/sources/x/suspend", content=body, headers=JSON) for _ in "ab"
        ]
        time.sleep(2)
    assert [call.result().status_code for call in calls] == [404, 404]


def test_unread_replies_and_idle_connections_make_way_for_new_ones(api, connect, monkeypatch):
    monkeypatch.setattr(sockets, "PATIENCE_SECONDS", 600)
    monkeypatch.setattr("trueup.services.sources.status", lambda _session, **_filters: ["x" * 30_000_000])
    deaf = []
    for number in range(4):
        deaf.append(connect(head("GET /api/v1/sources", api.token(f"user-{number}", "viewer"))))
        assert status_on(deaf[-1]) == 200
    eventually(lambda: len(sockets.Impatient._unread) == 3)
    assert is_closed(deaf[0])

    monkeypatch.setattr(sockets, "MOST_CONNECTIONS", 20)
    idle = [connect(b"") for _ in range(50)]
    assert api.client(None).get("/metrics").is_success
    assert is_closed(idle[0])


def test_a_head_has_limits(connect):
    for sent in (b"X: " + b"x" * 70_000, b"X: x\r\n" * 300, b"X: x\r\n" * 300 + b"\r\n"):
        assert status_on(connect(b"GET /healthz HTTP/1.1\r\n" + sent)) == 400
    assert status_on(connect(head("GET /metrics") * 100)) == 400


def test_a_form_or_a_hook_is_refused_before_its_body_and_in_its_own_format(api, connect):
    assert status_on(connect(head("POST /sources/x/suspend", None, LARGE))) == 401
    assert status_on(connect(head("POST /sources/x/suspend", api.viewer.token, 10))) == 403
    assert status_on(connect(head("POST /hooks/x", None, LARGE))) == 404
    page = api.anonymous.post("/sign-in", data={"token": "x" * 70_000})
    assert (page.status_code, page.headers["content-type"]) == (413, "text/html; charset=utf-8")
    assert "Content-Security-Policy" in page.headers


def test_a_body_with_very_many_faults_has_only_the_first_worded(api):
    many = dict.fromkeys(map(str, range(50_000)), 0)
    unknown = api.member.post(SUITES, json=many | {"name": "x", "connection_id": NO_ID}).json()["error"]
    assert {each["type"] for each in unknown["detail"]["errors"]} == {"extra_forbidden"}
    settings = api.member.patch(f"{imported(api)}/settings", json={"triggers": [0] * 50_000})
    assert len(settings.json()["error"]["detail"]["errors"]) == 1
    labels = api.member.put(ARTIFACT, json={"labels": many})
    assert labels.json()["title"] == "body.labels.0: Input should be a valid string"


def test_a_schema_of_too_many_parts_is_not_compiled(api):
    schema = json.dumps({"allOf": [{}] * 100_001})
    for response in (
        api.viewer.post("/apis/ccompat/v7/compatibility/subjects/a/versions", json={"schema": schema}),
        api.viewer.post("/apis/registry/v3/search/versions", content=schema),
        api.member.post(f"{ARTIFACT}/versions", json={"content": {"content": schema}}),
    ):
        assert response.status_code == 413


def test_a_body_of_too_many_parts_is_not_parsed(api):
    def sent(parts):
        return api.member.post(SUITES, content=b"[" + b"0," * (parts - 1) + b"0]", headers=JSON)

    assert (error_of(sent(500_001)), sent(500_000).status_code) == ((413, "limit_exceeded"), 422)
