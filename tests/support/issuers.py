"""Issuers of JWTs on loopback: one whose keys and faults a test chooses, and npm's oidc-provider."""

import base64
import contextlib
import json
import secrets
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

from joserfc import jwt
from joserfc.jwk import ECKey, RSAKey

from tests.support.tools import missing, program
from trueup.config.secret import Secret
from trueup.config.sign_in import IssuerSettings, OidcSettings, Workload

RSA_KEY = RSAKey.generate_key(2048, {"kid": "first"})
ROLES = {"admin": frozenset({"platform"}), "member": frozenset({"engineering"})}

_INSTALLED = Path(__file__).parents[2] / ".tools/oidc-provider"


def new_key(kid):
    return ECKey.generate_key("P-256", {"kid": kid})


def segment(data):
    content = data if isinstance(data, bytes) else json.dumps(data).encode()
    return base64.urlsafe_b64encode(content).rstrip(b"=").decode()


class Issuer:
    def __init__(self, address):
        self.url = f"{address}/{secrets.token_hex(4)}"  # keys are kept by URL, and a port can come again
        self.keys, self.requests, self.is_down = [RSA_KEY], [], False
        self.answering = threading.Event()
        self.answering.set()
        endpoints = ("authorization", "token", "device_authorization", "revocation")
        self.discovery = {"issuer": self.url, "jwks_uri": f"{self.url}/keys"}
        self.discovery |= {f"{name}_endpoint": f"{self.url}/{name}" for name in endpoints}
        self.replies = {}  # by the last part of the path: a function from the form to a status and a body

    def oidc(self, **settings):
        usual = {"client_id": "trueup", "roles": ROLES, "client_secret": Secret("client-secret")}
        return OidcSettings(IssuerSettings(self.url), **usual | settings)

    def workload(self, **settings):
        usual = {"name": "ci", "issuer": IssuerSettings(self.url), "audience": "jobs", "role": "planner"}
        return Workload(**usual | {"claims": {"repository": ("acme/quality",)}} | settings)

    def claims(self, **changes):
        """An engineer's. None takes one away."""
        now = int(time.time())
        usual = {"iss": self.url, "aud": "trueup", "sub": "u1", "iat": now, "exp": now + 600}
        claims = usual | {"groups": ["engineering"]} | changes
        return {name: value for name, value in claims.items() if value is not None}

    def jwt(self, key=RSA_KEY, **changes):
        algorithm = "RS256" if key.key_type == "RSA" else "ES256"
        return jwt.encode({"alg": algorithm, "kid": key.kid}, self.claims(**changes), key)

    def asked(self, name):
        return [request for request in self.requests if request["name"] == name]

    def answer(self, name, headers, form):
        self.requests.append({"name": name, "headers": headers, "form": form})
        self.answering.wait(60)
        if self.is_down:
            return 502, "Bad gateway"
        if name in self.replies:
            return self.replies[name](form)
        return 200, {"keys": [key.as_dict() for key in self.keys]} if name == "keys" else self.discovery


@contextlib.contextmanager
def running_issuer(tls=None):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            form = dict(parse_qsl(self.rfile.read(int(self.headers.get("content-length", 0))).decode()))
            status, body = issuer.answer(self.path.rpartition("/")[2], self.headers, form)
            with contextlib.suppress(OSError):
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        issuer = Issuer(f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield issuer
        finally:
            issuer.answering.set()
            server.shutdown()


@contextlib.contextmanager
def running_oidc_provider(clients, accounts):
    """Yields its URL. Any password signs an account in."""
    if not (_INSTALLED / "node_modules/oidc-provider").exists():
        missing("npm's oidc-provider in .tools/, as .ci/run installs it")
    script = Path(__file__).with_name("oidc_provider.mjs")
    given = json.dumps({"clients": clients, "accounts": accounts})
    command = [program("node", "nodejs"), script, _INSTALLED, given]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield next(line.strip() for line in process.stdout if line.startswith("http"))
        finally:
            process.kill()
