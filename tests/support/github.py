"""As much of GitHub Enterprise Server as an app needs, on loopback: tokens, git over HTTPS, and statuses."""

import base64
import json
import re
import secrets
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from email.utils import formatdate

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from tests.support.git_servers import _Backend, https_server

APP, INSTALLATION = 1234, 98765432


def app_key(file):
    key = rsa.generate_private_key(65537, 2048)
    as_github_gives_it = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    file.write_bytes(key.private_bytes(*as_github_gives_it, serialization.NoEncryption()))
    return key.public_key()


def _is_genuine(jwt, key, now):
    header, claims, signature = (base64.urlsafe_b64decode(f"{part}==") for part in jwt.split("."))
    try:
        key.verify(signature, jwt.rpartition(".")[0].encode(), padding.PKCS1v15(), hashes.SHA256())
    except InvalidSignature:
        return False
    claims = json.loads(claims)
    is_in_time = claims["iat"] <= now < claims["exp"] <= now + 600
    return is_in_time and str(claims["iss"]) == str(APP) and json.loads(header)["alg"] == "RS256"


class _GitHub(_Backend):
    def do_POST(self):
        if not self.path.startswith("/api/v3/"):
            return self.do_GET()
        server, now = self.server, time.time() + self.server.clock_ahead
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        bearer = self.headers["Authorization"].removeprefix("Bearer ")
        status, reply = 404, {}
        if found := re.fullmatch(r"/api/v3/repos/acme/pay/statuses/(\w+)", self.path):
            status = 201 if server.tokens.get(bearer) == {"statuses": "write"} else 401
            if status == 201:
                server.statuses[found[1]] = sent["state"]
        elif not _is_genuine(bearer, server.key, now):
            status, reply = 401, {"message": f"cannot decode {bearer}"}
        elif self.path == f"/api/v3/app/installations/{INSTALLATION}/access_tokens":
            status = 201 if sent["permissions"].items() <= server.granted.items() else 422
            if status == 201:
                server.issued.append(token := f"ghs_{secrets.token_hex(18)}")
                server.tokens[token] = sent["permissions"]
                server.token = token if "contents" in sent["permissions"] else server.token
                expiry = datetime.fromtimestamp(now + 3600, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
                reply = {"token": token, "expires_at": expiry}
        return self.answer(
            status, f"Date: {formatdate(now, usegmt=True)}".encode(), json.dumps(reply).encode()
        )


@contextmanager
def running_github(root):
    """`.app` is what a source needs to sign in."""
    with https_server(root, "none yet") as server:
        server.RequestHandlerClass, server.key = _GitHub, app_key(root / "app.pem")
        server.issued, server.tokens, server.statuses, server.clock_ahead = [], {}, {}, 0
        server.granted = {"contents": "read", "statuses": "write"}
        server.app = {"id": APP, "installation_id": INSTALLATION, "key_file": str(root / "app.pem")}
        yield server
