"""The dashboard's sessions, and the code flow as a client that is no browser can bend it."""

import base64
import hashlib

import httpx
import pytest

from tests.support.api import serving
from tests.support.issuers import new_key, segment
from tests.support.pages import Page, opened, signed_in, sqlite_only
from trueup.config.settings import Team
from trueup.daemon.daemon import Daemon
from trueup.workspace import sign_ins

COOKIE = "trueup_session"


def begin(browser, **headers):
    response = browser.get("/sign-in/oidc?next=/suites", headers=headers)
    assert response.status_code == 303, response.text
    return httpx.URL(response.headers["location"]).params


def come_back(browser, issuer, asked, **claims):
    id_token = issuer.jwt(**{"nonce": asked["nonce"]} | claims)
    issuer.replies["token"] = lambda _: (200, {"access_token": "opaque", "id_token": id_token})
    return browser.get("/sign-in/callback", params={"state": asked["state"], "code": "the-code"})


def as_person(api, issuer, **claims):
    browser = api.client(None)
    assert come_back(browser, issuer, begin(browser), **claims).headers["location"] == "/suites"
    return browser


def is_in(browser):
    """It keeps the cookie, as a thief would."""
    cookies = httpx.Cookies(browser.cookies)
    statuses = browser.get("/openapi.json").status_code, browser.get("/").status_code
    browser.cookies = cookies
    assert statuses in ((200, 200), (401, 303))
    return statuses[0] == 200


def test_signing_out_ends_a_copy_of_the_cookie_on_another_replica(api):
    browser = signed_in(api, "viewer")
    with serving() as replica, httpx.Client(base_url=replica.url, trust_env=False) as thief:
        replica.app.state.daemon = daemon = Daemon(api.app.state.daemon.settings)
        thief.cookies = httpx.Cookies(browser.cookies)
        assert is_in(thief)
        browser.post("/sign-out", data={"form_key": opened(browser, "/").field("form_key")})
        assert not is_in(thief)
    daemon.workspace.close()


@sqlite_only
def test_the_cookie_is_no_token_and_is_not_stored(api):
    browser, token = api.client(None), api.token("ada", "admin")
    browser.post("/sign-in", data={"token": token})
    cookie, stored = browser.cookies[COOKIE], str(api.gitops.sql("SELECT * FROM sessions"))
    assert token not in cookie + stored and cookie not in stored
    assert is_in(browser)
    assert api.client(cookie).get("/api/v1/suites").status_code == 401
    assert api.client(token).get("/api/v1/suites").status_code == 200
    browser.cookies = {COOKIE: token}
    assert not is_in(browser)


@pytest.mark.parametrize("table", ["tokens", "sessions"])
def test_a_session_ends_with_its_token_or_its_own_time(api, table):
    browser = signed_in(api, "viewer")
    assert is_in(browser)
    api.gitops.sql(f"UPDATE {table} SET expires_at = '2020-01-01T00:00:00.000000Z'")
    assert not is_in(browser)


@sqlite_only
@pytest.mark.parametrize("later", [None, "b" * 40])
def test_another_admin_token_ends_the_sessions_of_the_first(api, reload, later):
    reload(admin_token="a" * 40)
    browser = api.client(None)
    browser.post("/sign-in", data={"token": "a" * 40})
    assert is_in(browser)
    reload(admin_token=later)
    assert not is_in(browser)


def test_old_sessions_are_swept_and_nobody_pushes_out_anothers_first(api, monkeypatch):
    monkeypatch.setattr(sign_ins, "MOST_FOR_ONE_CREDENTIAL", 2)
    monkeypatch.setattr(sign_ins, "MOST", 4)
    signed_in(api, "viewer", "gone")
    api.gitops.sql("UPDATE sessions SET expires_at = '2020'")
    first, token = signed_in(api, "viewer"), api.token("eager", "viewer")
    browsers = [api.client(None) for _ in range(4)]
    for browser in browsers:
        browser.post("/sign-in", data={"token": token})
    assert list(map(is_in, [first, *browsers])) == [True, False, False, True, True]
    assert len(api.gitops.sql("SELECT * FROM sessions")) == 3
    later = [signed_in(api, "viewer", name) for name in "ab"]
    assert list(map(is_in, [first, *later])) == [False, True, True]


@sqlite_only
def test_a_strangers_browser_is_sent_from_the_api_description_to_sign_in(api):
    response = api.anonymous.get("/docs", headers={"Accept": "text/html,*/*"}, follow_redirects=True)
    assert Page(response).field("next") == "/docs"
    assert api.anonymous.get("/docs").status_code == 401
    assert signed_in(api, "viewer").get("/docs").status_code == 200


def test_a_persons_role_and_teams_follow_the_configuration(api, issuer, reload):
    reload(oidc=issuer.oidc())
    browser = as_person(api, issuer)

    def session():
        return api.app.state.daemon.session_for(browser.cookies[COOKIE], is_cookie=True)

    assert (session().caller.role, session().caller.credential) == ("member", f"{issuer.url}#u1")
    teams = (Team("payments", ("a/",), members=frozenset({"group:engineering"})),)
    reload(oidc=issuer.oidc(roles={"viewer": frozenset({"engineering"})}), teams=teams)
    assert (session().caller.role, session().caller.groups, session().teams) == (
        "viewer",
        {"engineering"},
        teams,
    )
    for ending in (
        issuer.oidc(roles={}),
        issuer.oidc(groups_claim="roles"),
        issuer.oidc(client_id="b"),
        None,
    ):
        reload(oidc=issuer.oidc())
        assert is_in(browser)
        reload(oidc=ending)
        assert not is_in(browser)


@sqlite_only
@pytest.mark.parametrize("method", ["client_secret_basic", "client_secret_post"])
def test_the_code_is_redeemed_with_the_verifier_and_the_secret_on_any_replica(api, issuer, method):
    issuer.discovery["token_endpoint_auth_methods_supported"] = [method]
    api.configure(oidc=issuer.oidc())
    asked = begin(browser := api.client(None))
    api.configure(oidc=issuer.oidc())
    assert come_back(browser, issuer, asked).status_code == 303
    [request] = issuer.asked("token")
    form, basic = request["form"], request["headers"].get("authorization", "").removeprefix("Basic ")
    assert segment(hashlib.sha256(form["code_verifier"].encode()).digest()) == asked["code_challenge"]
    assert form["code_verifier"] not in str(asked) and form["redirect_uri"] == asked["redirect_uri"]
    sent = base64.b64decode(basic), form.get("client_secret")
    assert sent == ((b"trueup:client-secret", None) if "basic" in method else (b"", "client-secret"))
    assert list(browser.cookies) == [COOKIE]


@sqlite_only
def test_a_sign_in_that_was_tampered_with_gives_no_session(api, issuer, reload):
    reload(oidc=issuer.oidc(cli_client_id="cli"))
    browser, other = api.client(None), api.client(None)
    asked, others = begin(browser), begin(other)
    assert come_back(browser, issuer, others).status_code == 401
    assert come_back(api.anonymous, issuer, asked).status_code == 401
    assert not issuer.asked("token")
    for wrong in (
        *({"nonce": it} for it in (None, others["nonce"])),
        {"aud": "cli"},
        {"aud": ["trueup", "other"], "azp": "other"},
        {"iss": "http://127.0.0.1:1"},
        {"exp": 1},
        {"key": new_key("first")},
    ):
        assert come_back(browser, issuer, asked, **wrong).status_code == 401, wrong
    refused = come_back(browser, issuer, asked, groups=None)
    assert refused.status_code == 403 and "named no groups" in Page(refused).text()
    denied = browser.get("/sign-in/callback", params={"state": asked["state"], "error": "<b>access_denied"})
    assert "(<b>access_denied)" in Page(denied).text()
    assert not api.gitops.sql("SELECT * FROM sessions")


@sqlite_only
def test_the_redirect_url_follows_a_proxy_unless_it_is_configured(api, issuer, reload):
    def redirect(**headers):
        return begin(api.anonymous, **headers)["redirect_uri"].removesuffix("/sign-in/callback")

    reload(oidc=issuer.oidc())
    assert redirect() == api.url
    assert (
        redirect(host="trueup.test")
        == redirect(**{"x-forwarded-host": "trueup.test, b"})
        == "https://trueup.test"
    )
    assert redirect(**{"x-forwarded-proto": "https"}) == api.url.replace("http", "https")
    for host in ("a.test/path", "a.test@b.test", "a.test#", "a b"):
        assert api.anonymous.get("/sign-in/oidc", headers={"x-forwarded-host": host}).status_code == 401

    reload(oidc=issuer.oidc(redirect_url="https://trueup.test/sign-in/callback"))
    assert redirect(host="evil.test", **{"x-forwarded-host": "evil.test"}) == "https://trueup.test"
    assert "Secure" in api.anonymous.get("/sign-in/oidc").headers["set-cookie"]
    assert "https://trueup.test/sign-in/oidc" in opened(api.anonymous, "/sign-in").links()


@sqlite_only
def test_while_the_provider_is_down_the_page_says_so_and_takes_a_token(api, issuer, reload):
    reload(oidc=issuer.oidc())
    issuer.is_down = True
    response = api.anonymous.get("/sign-in/oidc")
    assert (response.status_code, Page(response).posts_to()) == (503, ["/sign-in"])
    assert "provider cannot be used" in response.text and issuer.url not in response.text
