"""Every HTTP client of ours obeys the proxy variables. The proxy and the server are both on loopback."""

import contextlib
import os

import httpx
import pytest

from tests.support.cli import run_cli
from tests.support.live_systems import StandIn, serving
from trueup.config.destinations import Server
from trueup.contracts.rules.keys import Keyring
from trueup.daemon.sinks.posting import Poster
from trueup.destinations.client import Client
from trueup.errors import CannotRun
from trueup.outbound.proxies import is_exempt
from trueup.serdes.errors import SerdeError
from trueup.serdes.registry import Registry
from trueup.services import providers


def destination(url):
    with contextlib.closing(Client(Server("confluent", url))) as client:
        client.get("/")


def provider(url):
    with providers.connect(url, None, 5) as client:
        client.get("/")


def comment(url):
    with open("plan.md", "w") as plan:
        plan.write("<!-- trueup plan: default -->")
    where = "--forge", "github", "--api-url", url, "--repository", "a/b", "--number", 1
    run_cli("comment", "plan.md", *where, env={"TRUEUP_FORGE_TOKEN": "token"})


CLIENTS = {
    "sink": lambda url: Poster(None).post(url, b"{}"),
    "destination": destination,
    "provider": provider,
    "comment": comment,
    "--url": lambda url: run_cli("status", "--url", url, env={"TRUEUP_TOKEN": "token"}),
    "serializer": lambda url: Registry(url, "token", 60, Keyring()).named("a", "b"),
}


@pytest.fixture(autouse=True)
def no_proxy_variables(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_goes_through_the_proxy_unless_a_range_exempts_its_server(monkeypatch, client):
    with serving(StandIn()) as server, serving(StandIn()) as proxy:
        server.meddle = proxy.meddle = lambda *_: (404, {})
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        for no_proxy, expected in (("fd00::/8", proxy), ("fd00::/8, 127.0.0.0/8", server)):
            monkeypatch.setenv("NO_PROXY", no_proxy)
            with contextlib.suppress(CannotRun, SerdeError):
                CLIENTS[client](server.url)
            assert [each for each in (server, proxy) if each.calls] == [expected]
            expected.calls.clear()


def test_a_kind_of_proxy_that_cannot_be_used_is_named(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks4://127.0.0.1:1")
    with pytest.raises(CannotRun, match="the proxy must be http or https"):
        destination("http://127.0.0.1:1")


@pytest.mark.parametrize(
    ("entry", "exempt", "proxied"),
    [
        ("fd00::/8", "http://[fd12::1]:8080", "http://[fe80::1]"),
        ("[fd00::]/8", "http://[fd12::1]", "http://10.0.0.1"),
        ("10.1.2.3/8", "http://10.200.0.1", "http://11.0.0.1"),
        ("::1", "http://[0::1]:1", "http://[::2]:1"),
        ("[::1]:8080", "http://[::1]:8080", "http://[::1]:8081"),
        ("10.0.0.1:8080", "http://10.0.0.1:8080", "http://10.0.0.1"),
        ("Example.com", "https://a.example.com", "https://anexample.com"),
        ("example.com.", "https://example.com", "https://example.com.au"),
        (".example.com", "https://a.example.com", "https://example.com"),
        ("*.example.com", "https://a.example.com", "https://example.org"),
        ("example.com:443", "https://example.com", "http://example.com"),
        ("https://example.com/", "https://example.com", "http://example.com"),
        ("<local> a:b,,[,::/999,.,localhost", "http://localhost:1", "http://example.com"),
    ],
)
def test_what_an_entry_exempts(entry, exempt, proxied):
    assert [is_exempt(httpx.URL(url), entry) for url in (exempt, proxied)] == [True, False]
    assert is_exempt(httpx.URL(proxied), f"{entry},*")
