"""A daemon's process, Chromium and npm's oidc-provider, which demands PKCE and gives opaque access tokens."""

import json
import os
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium
from tests.support.daemon import running_daemon
from tests.support.issuers import running_oidc_provider
from tests.support.postgres import free_port
from trueup.cli import saved_logins

SECRET = "a secret: with %41 & more"
ACCOUNTS = {
    "engineer": {"email": "engineer@acme.test", "email_verified": True, "groups": ["engineering"]},
    "admin": {"email": "engineer@acme.test", "email_verified": False, "groups": ["sales"]},
}
DEVICE_GRANTS = ["urn:ietf:params:oauth:grant-type:device_code", "refresh_token"]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield context.new_page()


@pytest.fixture(scope="module")
def port():
    return free_port()


@pytest.fixture(scope="module")
def provider(port):
    dashboard = {
        "client_id": "trueup",
        "client_secret": SECRET,
        "redirect_uris": [f"http://127.0.0.1:{port}/sign-in/callback"],
        "grant_types": ["authorization_code", *DEVICE_GRANTS],
    }
    public = {"token_endpoint_auth_method": "none", "grant_types": DEVICE_GRANTS, "response_types": []}
    with running_oidc_provider([dashboard, {"client_id": "trueup-cli"} | public], ACCOUNTS) as url:
        yield url


def daemon_with(provider, *arguments, **more):
    oidc = {"issuer": provider, "client_id": "trueup", "client_secret": SECRET} | more
    return running_daemon(*arguments, config={"oidc": oidc | {"roles": {"member": ["engineering"]}}})


@pytest.fixture(scope="module")
def daemon(provider, port):
    with daemon_with(provider, "--listen", f"127.0.0.1:{port}") as running:
        yield running


def sign_in_at_the_provider(page, account):
    page.locator("[name=login]").fill(account)
    page.locator("[name=password]").fill("any")
    page.get_by_role("button", name="Sign-in").click()
    page.get_by_role("button", name="Continue").click()


def test_a_person_signs_in_reaches_the_page_they_wanted_and_signs_out(page, daemon):
    page.goto(f"{daemon.url}/suites?q=a+b")
    page.get_by_role("link", name="single sign-on").click()
    sign_in_at_the_provider(page, "engineer")
    page.wait_for_url(f"{daemon.url}/suites?q=a+b")
    expect(page.get_by_role("banner")).to_contain_text("engineer@acme.test")
    assert page.goto(f"{daemon.url}/docs").status == 200
    assert page.request.get(f"{daemon.url}/api/v1/suites").status == 401

    cookies = page.context.cookies(daemon.url)
    page.goto(daemon.url)
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url(f"{daemon.url}/sign-in")
    page.context.add_cookies(cookies)
    page.goto(daemon.url)
    expect(page.get_by_role("alert")).to_contain_text("sign-in has ended")


def test_somebody_in_no_listed_group_gets_nothing(page, daemon):
    page.goto(f"{daemon.url}/docs")
    page.get_by_role("link", name="single sign-on").click()
    sign_in_at_the_provider(page, "admin")
    expect(page.get_by_role("alert")).to_contain_text("oidc:admin, who is in no group")
    page.goto(daemon.url)
    assert page.url == f"{daemon.url}/sign-in"


@pytest.fixture(params=["the dashboard's client", "a public client"])
def server(request, provider):
    if "public" not in request.param:
        yield request.getfixturevalue("daemon").url
        return
    with daemon_with(provider, cli_client_id="trueup-cli") as running:
        yield running.url


def test_the_device_flow_logs_in_refreshes_and_revokes(page, server, cli, tmp_path):
    command = [sys.executable, "-m", "trueup", "login", "--url", server]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | {"TRUEUP_TOKEN": ""}, text=True, **pipes) as process:
        try:
            page.goto(process.stderr.readline().removeprefix("Open ").strip())
            expect(page.locator("code")).to_have_text(process.stderr.readline().split()[-1])
            page.get_by_role("button", name="Continue").click()
            sign_in_at_the_provider(page, "engineer")
            assert (
                process.communicate(timeout=60)[0]
                == f"Signed in to {server} as engineer@acme.test (member).\n"
            )
        finally:
            process.kill()
    assert cli("status", "--url", server).code == 0

    [file] = tmp_path.glob(".config/trueup/logins/*.json")
    first = json.loads(file.read_text())
    file.write_text(json.dumps(first | {"refresh_at": 0, "token": "spent"}))
    assert cli("status", "--url", server).code == 0
    assert saved_logins.load(server).refresh_token != first["refresh_token"]

    copy = json.loads(file.read_text())
    assert cli("logout", "--url", server).err == ""
    file.write_text(json.dumps(copy | {"refresh_at": 0}))
    assert "your sign-in has ended" in cli("status", "--url", server).err
