"""Signing in, pacing and failing, against servers on loopback."""

import base64
import datetime
import ipaddress
import ssl
import threading
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.live_systems import CUT_REPLY, LOSE_REPLY, StandIn
from trueup.config.destinations import OAuth, Server
from trueup.config.secret import Secret
from trueup.destinations.client import CallFailed, Client, Rejected, Unreachable
from trueup.outbound.waits import retry_after

SECRET = "s3cret/+value"


class Waits(threading.Event):
    """Takes no time."""

    def __init__(self):
        super().__init__()
        self.asked = []

    def wait(self, timeout=None):
        self.asked.append(timeout)
        return False


@pytest.fixture
def server(serve):
    it = serve(StandIn())
    it.replies = []
    it.meddle = lambda method, path: it.replies.pop(0) if it.replies else (200, {"ok": True})
    it.answer = lambda *_: {"ok": True}
    return it


def client_of(server, waits=None, **settings):
    return Client(Server("confluent", server.url, **{"rate": 1e6} | settings), waits or Waits())


def test_a_token_is_sent_as_a_bearer_or_a_password_and_may_be_rotated(server, tmp_path):
    (file := tmp_path / "token").write_text("\ufeffone\r\n")
    client = client_of(server, token=Secret(file=str(file)))
    client.get("/")
    assert server.headers["authorization"] == "Bearer one"
    file.write_text("two")
    client.get("/")
    assert server.headers["authorization"] == "Bearer two"
    client_of(server, username="key", token=Secret("pw")).get("/")
    assert server.headers["authorization"] == "Basic " + base64.b64encode(b"key:pw").decode()


def test_an_access_token_is_kept_until_it_is_refused(server, serve):
    issuer = serve(StandIn())
    issuer.meddle = lambda method, path: (200, {"access_token": f"t{len(issuer.calls)}", "expires_in": 300})
    client = client_of(server, oauth=OAuth(f"{issuer.url}/token", "me", Secret(SECRET), "registry"))
    client.get("/"), client.get("/")
    assert (server.headers["authorization"], issuer.content) == (
        "Bearer t1",
        b"grant_type=client_credentials&scope=registry",
    )
    assert base64.b64decode(issuer.headers["authorization"].split()[1]) == b"me:s3cret%2F%2Bvalue"
    server.replies = [(401, {})]
    client.post("/", {})
    assert server.headers["authorization"] == "Bearer t2"
    server.replies = [(401, {})]
    issuer.meddle = lambda method, path: (
        400,
        {"error": "invalid_client", "error_description": f"Not {SECRET}"},
    )
    with pytest.raises(Unreachable, match=r"signing in .* 400: Not \*\*\*$"):
        client.get("/")


def test_a_client_certificate_and_a_private_authority(serve, tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name.from_rfc4514_string("CN=test")
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), 1, now - datetime.timedelta(1), now + datetime.timedelta(1)
    )
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    pem, cert, key_file = serialization.Encoding.PEM, tmp_path / "cert.pem", tmp_path / "key.pem"
    cert.write_bytes(builder.add_extension(loopback, False).sign(key, hashes.SHA256()).public_bytes(pem))
    key_file.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=cert)
    tls.load_cert_chain(cert, key_file)
    tls.verify_mode = ssl.CERT_REQUIRED
    server = serve(StandIn(), tls=tls)
    server.meddle = lambda method, path: (200, [1])
    assert client_of(server, ca_file=str(cert), cert_file=str(cert), key_file=str(key_file)).get("/") == [1]
    with pytest.raises(Unreachable, match="certificate"):
        client_of(server).get("/")
    with pytest.raises((CallFailed, Unreachable)):
        client_of(server, ca_file=str(cert)).get("/")


@pytest.mark.parametrize("status", [301, 307])
def test_no_redirect_is_followed(server, serve, status):
    elsewhere = serve(StandIn())
    server.replies = [(status, None, {"Location": f"{elsewhere.url}/?token={SECRET}"})]
    with pytest.raises(Unreachable, match="redirects") as raised:
        client_of(server, token=Secret(SECRET)).get("/")
    assert (elsewhere.calls, SECRET in str(raised.value)) == ([], False)


@pytest.mark.parametrize("status", [401, 422, 500])
@pytest.mark.parametrize("username", [None, "key"])
def test_a_server_that_quotes_the_request_leaks_nothing(server, status, username):
    server.meddle = lambda *_: (
        status,
        {"message": [f"\x1b[2J{server.headers['authorization']}\n", SECRET, "x" * 9999]},
    )
    with pytest.raises((Rejected, CallFailed, Unreachable)) as raised:
        client_of(server, username=username, token=Secret(SECRET)).get("/")
    message = str(raised.value)
    assert server.headers["authorization"].split()[1] not in message
    assert (SECRET in message, message.isprintable(), len(message) < 700) == (False, True, True)


@pytest.mark.parametrize("header", [lambda: "30", lambda: formatdate(time.time() + 31, usegmt=True)])
def test_retry_after_is_obeyed_in_both_forms_and_a_write_is_then_sent_again(server, header):
    server.replies, waits = [(429, {}, {"Retry-After": header()})], Waits()
    assert client_of(server, waits).post("/", {}) == {"ok": True}
    assert 20 < max(waits.asked) <= 31


@pytest.mark.parametrize(
    "header", ["", "soon", "-5", "nan", "9" * 400, "Thu, 01 Jan 1970 00:00:00 GMT", "1 Jan 99999 0:0"]
)
def test_a_retry_after_that_makes_no_sense_asks_for_nothing(header):
    assert retry_after(header) == 0


def test_a_long_wait_ends_the_round_and_holds_for_the_next(server):
    server.replies, client = [(429, {}, {"Retry-After": "3600"})], client_of(server)
    for _ in range(2):
        with pytest.raises(Unreachable) as raised:
            client.get("/")
        assert (3500 < raised.value.retry_after <= 3600, len(server.calls)) == (True, 1)


def test_calls_keep_to_the_rate_after_a_burst_even_on_a_machine_that_has_just_started(server, monkeypatch):
    monkeypatch.setattr("trueup.destinations.client.time", SimpleNamespace(monotonic=lambda: 5.0))
    client = client_of(server, waits := Waits(), rate=0.01)
    for _ in range(13):
        client.get("/")
    assert [round(seconds, -2) for seconds in waits.asked if seconds > 50] == [100, 200, 300]


@pytest.mark.parametrize("fault", [LOSE_REPLY, CUT_REPLY, (503, b"")])
def test_a_read_is_tried_again_and_a_write_never(server, fault):
    client, server.replies = client_of(server), [fault]
    assert client.get("/") == {"ok": True}
    server.replies = [fault]
    with pytest.raises(CallFailed):
        client.post("/", {})
    assert len(server.writes) == 1


def test_a_reply_is_bounded_in_time_size_and_form(server, monkeypatch):
    monkeypatch.setattr("trueup.destinations.client.MAX_REPLY_BYTES", 1 << 20)
    for body, cause in [
        (b" " * (2 << 20), "larger than 1 MB"),
        (b"<html>", "not JSON"),
        (b"[" * 99999, "not JSON"),
    ]:
        server.replies = [(200, body)]
        with pytest.raises(CallFailed, match=cause):
            client_of(server).post("/", {})
    server.meddle = lambda method, path: time.sleep(0.3)
    with pytest.raises(CallFailed, match=r"no answer in 0\.05 s"):
        client_of(server, timeout=0.05).post("/", {})
