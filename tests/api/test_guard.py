import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.api.suite_calls import SUITES, on_sqlite
from tests.support.api import error_of, ok
from trueup.api.receiving import MAX_BODY_BYTES

pytestmark = on_sqlite

JSON = {"Content-Type": "application/json"}


def status_without_a_body(api, *headers):
    """What the server answers to a request's head alone."""
    url = httpx.URL(api.url)
    with socket.create_connection((url.host, url.port), timeout=10) as connection:
        connection.sendall("\r\n".join([f"POST {SUITES} HTTP/1.1", "Host: x", *headers, "", ""]).encode())
        return int(connection.recv(100).split()[1])


def test_a_body_is_not_waited_for_if_it_is_too_large_or_a_strangers(api):
    token = f"Authorization: Bearer {api.member.token}"
    assert status_without_a_body(api, token, f"Content-Length: {MAX_BODY_BYTES + 1}") == 413
    assert status_without_a_body(api, "Content-Length: 10") == 401


def test_a_chunked_body_is_cut_off_at_the_limit(api):
    response = api.member.post(SUITES, content=(b" " * 2**20 for _ in range(9)), headers=JSON)
    assert error_of(response) == (413, "limit_exceeded")


def test_what_would_choke_a_parser_or_a_database_is_refused_and_not_echoed(api):
    for value in (
        rb'"hunter2\u0000"',
        rb'{"hunter2\u0000": 1}',
        rb'"hunter2\ud800"',
        b'"hunter2\xff"',
        b"NaN",
        b"1e999",
        b"9" * 5000,
        b"[" * 200 + b"]" * 200,
        b"[" * 200_000,
        b'{"hunter2": 1, "hunter2": 2}',
        b"hunter2",
    ):
        response = api.member.post(
            SUITES, content=b'{"name": "x", "target": {"a": %s}}' % value, headers=JSON
        )
        assert error_of(response) == (422, "validation_error"), value[:30]
        assert response.json()["error"]["detail"]["errors"][0]["type"] == "json_invalid"
        assert "hunter2" not in response.text
    for url in ("/api/v1/sources/a%00", "/api/v1/audit?actor=a%00", f"/api/v1/audit?after={10**30}"):
        assert error_of(api.member.get(url)) == (422, "validation_error")


def test_every_reply_has_a_request_id_and_every_error_its_envelope(api):
    assert api.anonymous.get("/healthz", headers={"X-Request-ID": "job-1"}).headers["x-request-id"] == "job-1"
    refused = api.anonymous.get(SUITES, headers={"X-Request-ID": "not one"})
    assert re.fullmatch("[0-9a-f]{32}", refused.headers["x-request-id"])
    assert (error_of(refused), refused.json()["error"]["detail"]) == ((401, "unauthenticated"), {})
    assert error_of(api.viewer.get("/api/v1/nothing")) == (404, "http_error")
    assert "Content-Type: application/json" in api.member.post(SUITES, data={"name": "x"}).text
    assert error_of(api.viewer.put(SUITES)) == (405, "http_error")


def test_basic_takes_the_token_as_password_but_not_from_another_pages_form(api):
    basic = ("anyone", api.admin.token)
    assert ok(api.anonymous.get(SUITES, auth=basic)) == []
    resume = "/api/v1/sources/default/resume"
    assert error_of(api.anonymous.post(resume, auth=basic)) == (404, "source_not_found")
    assert error_of(api.anonymous.post(resume, auth=basic, headers={"Origin": "null"})) == (
        403,
        "bearer_required",
    )
    for header in (b"Basic !!", b"Basic \xff", b"Basic Og==", b"Bearer \xff", b"Bearer trueup_x"):
        assert error_of(api.anonymous.get(SUITES, headers={b"Authorization": header})) == (
            401,
            "invalid_api_key",
        )


def test_a_broken_database_is_a_503_that_tells_a_stranger_nothing(api):
    viewer = api.viewer
    api.gitops.sql("DROP TABLE tokens")
    response = viewer.get(SUITES)
    assert error_of(response) == (503, "unavailable")
    assert "workspace.db" not in response.text


def test_reads_are_answered_while_many_writes_wait_for_a_pass(api):
    admin = api.admin
    with ThreadPoolExecutor(45) as pool, api.gitops.workspace.writing():
        writes = [pool.submit(admin.post, "/api/v1/sources/x/resume") for _ in range(45)]
        time.sleep(0.5)
        assert ok(admin.get(SUITES, timeout=10)) == []
        assert not any(write.done() for write in writes)
    assert {write.result().status_code for write in writes} == {404}


def test_the_docs_page_shows_every_route_and_loads_nothing_from_elsewhere(api):
    page = api.viewer.get("/docs").text
    assert all(f"<code>{path}</code>" in page for path in ok(api.viewer.get("/openapi.json"))["paths"])
    assert not re.search(r"<script|<link|src=|url\(|href=\"(?!#|openapi.json)", page)
    assert set(re.findall(r'href="#([^"%]*)"', page)) <= set(re.findall(r'id="([^"]*)"', page))
