"""JWTs at the API, signed with keys that the tests make."""

import hmac
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api.suite_calls import check, imported
from tests.support.api import created, error_of, ok
from tests.support.daemon import eventually
from tests.support.issuers import RSA_KEY, new_key, segment
from tests.support.pages import opened, sqlite_only
from trueup.api import cache
from trueup.config.secret import Secret
from trueup.config.sign_in import IssuerSettings
from trueup.identities import calling, issuers
from trueup.services import tokens
from trueup.services.errors import Invalid

pytestmark = sqlite_only

SUITES = "/api/v1/suites"


@pytest.fixture(autouse=True)
def configured(api, issuer):
    return api.configure(oidc=issuer.oidc(), workload_identities=(issuer.workload(groups=frozenset({"ci"})),))


def get(api, token, path=SUITES):
    return api.anonymous.get(path, headers={"Authorization": f"Bearer {token}"})


def caller(api, token):
    ok(get(api, token))
    return api.app.state.daemon.session_for(token).caller


def test_a_person_has_the_highest_role_of_their_groups(api, issuer, reload):
    person = caller(api, issuer.jwt(groups=["engineering", "platform", 7]))
    assert (person.role, person.groups) == ("admin", {"engineering", "platform"})
    assert person.credential == f"{issuer.url}#u1"
    assert caller(api, issuer.jwt(groups="engineering", aud=["other", "trueup"])).role == "member"
    for groups in (["sales"], ["*"], [], None, {"platform": 1}, "platform-x"):
        assert error_of(get(api, issuer.jwt(groups=groups))) == (403, "no_role")
        assert get(api, issuer.jwt(groups=groups), "/").status_code == 403

    reload(oidc=issuer.oidc(roles={"viewer": frozenset("*"), "admin": frozenset("a")}, groups_claim="x.y"))
    assert caller(api, issuer.jwt()).role == "viewer"
    assert (
        caller(api, issuer.jwt(x={"y": ["a"]})).role
        == caller(api, issuer.jwt(**{"x.y": "a"})).role
        == "admin"
    )


def test_a_workload_needs_every_claim_and_has_only_the_configured_groups(api, issuer, reload):
    claims = {"repository": ("acme/quality",), "ref": ("main", "next"), "protected": ("true",)}
    reload(workload_identities=(issuer.workload(claims=claims, groups=frozenset({"ci"})),))
    right = {"aud": "jobs", "repository": "acme/quality", "ref": "next", "protected": True}
    job = caller(api, issuer.jwt(**right, groups=["platform"], email="a@b.c", email_verified=True))
    assert (job.name, job.role, job.groups) == ("workload:ci", "planner", {"ci"})
    for wrong in (
        *({"repository": it} for it in ("acme/quality2", "Acme/quality", None, ["acme/quality"])),
        {"ref": "other"},
        {"protected": False},
        {"aud": "others"},
    ):
        assert get(api, issuer.jwt(**right | wrong)).status_code == 401, wrong


def test_whatever_is_wrong_with_a_jwt_its_sender_hears_what_a_wrong_token_hears(api, issuer):
    def unsigned(header, claims=None):
        return f"{segment(header)}.{segment(issuer.claims() if claims is None else claims)}"

    def with_the_public_key(key):
        signed = unsigned({"alg": "HS256", "kid": "first"})
        return f"{signed}.{segment(hmac.digest(key, signed.encode(), 'sha256'))}"

    now, (head, _, signature) = int(time.time()), issuer.jwt().split(".")
    forger = new_key("first")
    bad = [
        *(issuer.jwt(iss=it) for it in (f"{issuer.url}/", "http://127.0.0.1:1", None, [issuer.url])),
        *(issuer.jwt(aud=it) for it in ("other", "trueup2", [], None, 1, {"trueup": 1}, [["trueup"]])),
        *(issuer.jwt(exp=it) for it in (now - 1, None, "never", True, float("nan"), -(10**400))),
        *(issuer.jwt(**{name: now + 300}) for name in ("nbf", "iat")),
        *(issuer.jwt(sub=it) for it in (None, "", 1)),
        *(unsigned({"alg": it}) + "." for it in ("none", "None", "RS256", "", None, ["RS256"])),
        *map(with_the_public_key, (RSA_KEY.as_pem(private=False), RSA_KEY.as_der(private=False), b"")),
        *(unsigned(it) + ".AA" for it in ([], ["alg"], "alg", 1, {}, b"\xff", b"[" * 5000)),
        *(unsigned({"alg": "RS256"} | it) + ".AA" for it in ({"kid": []}, {"crit": ["x"]}, {"crit": 1})),
        *(unsigned({"alg": "RS256"}, it) + ".AA" for it in ([], b"\xff", b'{"a":' + b"[" * 5000)),
        unsigned({"alg": "ES256", "jwk": forger.as_dict(), "jku": f"{issuer.url}/theirs"}) + ".AA",
        issuer.jwt(forger),
        issuer.jwt(new_key("unknown")),
        f"{head}.{segment(issuer.claims(groups=['platform']))}.{signature}",
        "a.b.c",
    ]
    ok(get(api, issuer.jwt(nbf=now + 20, exp=10**400)))
    wrong_token = get(api, "trueup_wrong").json()
    for number, token in enumerate(bad):
        response = get(api, token)
        assert (response.status_code, response.json()) == (401, wrong_token), number
    assert [request["name"] for request in issuer.requests] == ["openid-configuration", "keys"]


def test_no_identity_can_choose_a_name_that_is_somebody_elses(api, issuer, reload):
    def name(**claims):
        return caller(api, issuer.jwt(**claims)).name

    assert name(email="Ada@acme.test", email_verified=True) == "ada@acme.test"
    assert name(sub="admin", name="sql", preferred_username="trueup") == "oidc:admin"
    for unproven in (None, False, "false", 1, "yes"):
        assert name(email="ada@acme.test", email_verified=unproven) == "oidc:u1"
    for odd in ("admin", "sql", "workload:ci@acme.test", "\u212aim@acme.test", "ada@acme.test\n"):
        assert name(email=odd, email_verified=True) == "oidc:u1"
    assert name(sub="a b\x1b%") == "oidc:a%20b%1B%25"

    reload(oidc=issuer.oidc(user_claim="upn"))
    assert name(upn="admin", email="ada@acme.test", email_verified=True) == "oidc:admin"
    assert get(api, issuer.jwt(sub="admin")).status_code == 403
    for identity in ("oidc:u1", "workload:ci"):
        with pytest.raises(Invalid):
            tokens.create(api.gitops.session, user=identity, role="viewer")


def test_a_suite_can_be_shared_with_an_identity_and_its_acts_bear_its_name(api, issuer):
    suite, person = imported(api, check("a")), api.client(issuer.jwt(sub="member"))
    assert person.get(suite).status_code == 404
    created(api.member.post(f"{suite}/shares", json={"user": "oidc:member", "permission": "edit"}))
    ok(person.patch(suite, json={"description": "theirs"}))
    assert "oidc:member" in opened(api.admin, "/audit").text()


def test_a_kept_jwt_ends_on_time_and_with_the_settings(api, issuer, reload):
    token = issuer.jwt()
    ok(get(api, token))
    brief = issuer.jwt(exp=(expiry := time.time() + 1))
    assert get(api, brief).status_code == 200 or time.time() > expiry
    time.sleep(max(0, expiry - time.time()) + 0.01)
    assert get(api, brief).status_code == 401
    reload(oidc=issuer.oidc(roles={"admin": frozenset({"platform"})}))
    assert get(api, token).status_code == 403
    reload(oidc=None)
    assert get(api, token).status_code == 401


def test_only_so_many_callers_are_kept(api, issuer, monkeypatch):
    sizes, keep = [], cache.Known.keep_session
    monkeypatch.setattr(cache, "MOST_SESSIONS", 3)
    monkeypatch.setattr(
        cache.Known, "keep_session", lambda it, *a: (keep(it, *a), sizes.append(len(it.sessions)))
    )
    for number in (0, 1, 2, 3, 4, 4):
        ok(get(api, issuer.jwt(sub=f"u{number}", iat=1, exp=2**32)))
    assert sizes == [1, 2, 3, 3, 3]


def test_a_new_key_is_fetched_when_it_is_first_seen_and_a_withdrawn_one_ends(api, issuer, monkeypatch):
    monkeypatch.setattr(issuers, "SECONDS_BETWEEN_FETCHES", 0)
    monkeypatch.setattr(cache, "SECONDS_FOR_A_SESSION", 0)
    old, second = issuer.jwt(), new_key("second")
    ok(get(api, old))
    issuer.keys.append(second)
    ok(get(api, issuer.jwt(second)))
    assert len(issuer.asked("keys")) == 2

    issuer.keys.remove(RSA_KEY)
    ok(get(api, old))
    monkeypatch.setattr(issuers, "SECONDS_FRESH", 0)
    eventually(lambda: get(api, old).status_code == 401)


def test_unknown_keys_cannot_make_us_hammer_the_issuer(api, issuer, monkeypatch):
    monkeypatch.setattr(issuers, "SECONDS_BETWEEN_FETCHES", 600)
    with ThreadPoolExecutor(8) as pool:
        responses = pool.map(lambda number: get(api, issuer.jwt(new_key(f"k{number}"))), range(40))
    assert {response.status_code for response in responses} == {401}
    assert len(issuer.requests) == 2


def test_known_keys_outlast_an_outage_for_a_day(api, issuer, monkeypatch):
    monkeypatch.setattr(issuers, "SECONDS_BETWEEN_FETCHES", 0)
    ok(get(api, issuer.jwt()))
    issuer.is_down = True
    monkeypatch.setattr(issuers, "SECONDS_FRESH", 0)
    eventually(
        lambda: ok(get(api, issuer.jwt(sub=str(time.time())))) is not None and len(issuer.requests) > 3
    )
    monkeypatch.setattr(issuers, "SECONDS_USABLE", 0)
    assert error_of(get(api, issuer.jwt(sub="late"))) == (503, "unavailable")


def test_a_provider_that_hangs_keeps_no_token_waiting(api, issuer, monkeypatch):
    for module, limit in ((cache, "_SECONDS_FOR_KEYS"), (calling, "SECONDS"), (issuers, "SECONDS")):
        monkeypatch.setattr(module, limit, 60)
    token = api.token("ada", "viewer")
    issuer.answering.clear()
    with ThreadPoolExecutor(60) as pool:
        waiting = [pool.submit(get, api, issuer.jwt(sub=f"u{number}")) for number in range(50)]
        waiting += [pool.submit(api.anonymous.get, "/sign-in/oidc") for _ in range(10)]
        eventually(lambda: issuer.requests)
        ok(get(api, token))
        browser = api.client(None)
        assert browser.post("/sign-in", data={"token": token}, follow_redirects=True).url.path == "/"
        assert get(api, issuer.jwt(aud="other")).status_code == 401
        assert not any(each.done() for each in waiting)
        issuer.answering.set()
    assert {each.result().status_code for each in waiting} == {200, 303}


@pytest.mark.parametrize(
    "change",
    [{"issuer": "http://127.0.0.1:1"}, {"token_endpoint": "http://login.invalid/token"}, {"jwks_uri": 1}],
)
def test_an_issuer_that_describes_itself_wrongly_is_not_believed(api, issuer, change):
    issuer.discovery |= change
    response = get(api, issuer.jwt())
    assert error_of(response) == (503, "unavailable")
    assert "127.0.0.1" not in response.text and not issuer.asked("keys")


def test_odd_keys_are_passed_over_and_kubernetes_gets_its_token(api, issuer, reload):
    odd = [{}, {"kty": "RSA"}, {"kty": "future"}, {"kty": "oct", "k": "AA"}, {"kty": "EC", "crv": 1}]
    issuer.replies["keys"] = lambda _: (200, {"keys": [*odd, RSA_KEY.as_dict()]})
    reload(workload_identities=(issuer.workload(issuer=IssuerSettings(issuer.url, token=Secret("pod"))),))
    ok(get(api, issuer.jwt(aud="jobs", repository="acme/quality")))
    assert [request["headers"]["authorization"] for request in issuer.requests] == ["Bearer pod"] * 2


def test_an_admin_token_that_looks_like_a_jwt_still_works(api, reload):
    reload(admin_token=(token := "a.b." + "c" * 40))
    assert caller(api, token).name == "admin"


def test_a_daemon_without_issuers_loads_no_jose_library():
    script = "import sys, trueup.api.app, trueup.cli.remote; print({'authlib', 'joserfc'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
