"""Real git servers on loopback, and keys to sign commits with."""

import base64
import getpass
import os
import socket
import ssl
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

from tests.support.repos import GIT_ENV
from tests.support.tools import program


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, **options).stdout


def descendants(pid="self"):
    """The id and the arguments of each process below one, zombies too."""
    found = {}
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child in children.read_text().split():
                found[int(child)] = Path(f"/proc/{child}/cmdline").read_bytes().decode(errors="replace")
                found |= descendants(child)
    return found


class _Backend(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.on_request()
        if server.redirect_to:
            return self.answer(302, f"Location: {server.redirect_to}{self.path}".encode())
        basic = self.headers.get("Authorization", "").removeprefix("Basic ")
        username, _, password = base64.b64decode(basic).decode().partition(":")
        if basic:
            server.logins.append((username, password))
        if server.token and server.token != (password or username):
            return self.answer(401, b'WWW-Authenticate: Basic realm="git"')
        path, _, query = self.path.partition("?")
        env = GIT_ENV | {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", "") if server.protocol_v2 else "",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        output = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True).stdout
        headers, _, content = output.partition(b"\r\n\r\n")
        status = int(headers.split()[1]) if headers.startswith(b"Status:") else 200
        return self.answer(status, headers, content)

    do_POST = do_GET

    def answer(self, status, headers, content=b""):
        head = b"HTTP/1.0 %d -\r\n%s\r\nContent-Length: %d\r\n\r\n" % (status, headers, len(content))
        stall = self.server.stall_packs and b"packfile" in content[:200]
        with suppress(OSError):
            self.wfile.write(head + (content[: len(content) // 2] if stall else content))
            if stall:
                self.rfile.read(1)  # until the client hangs up

    def log_message(self, *_):
        pass


class _HttpsServer(ThreadingHTTPServer):
    redirect_to = None
    stall_packs = False
    protocol_v2 = True

    def on_request(self):
        """Replace this to look around while a fetch is under way."""

    def handle_error(self, request, client_address):
        pass  # clients that refuse the certificate, or are killed

    def url(self, name):
        return f"{self.origin}/{name}"


@contextmanager
def https_server(root, token=None):
    """`git http-backend` over TLS for each repository in `root`. Set `.token` to rotate it."""
    with tempfile.TemporaryDirectory() as keys, _HttpsServer(("127.0.0.1", 0), _Backend) as server:
        server.ca_file, key = f"{keys}/ca.pem", f"{keys}/key.pem"
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=127.0.0.1"
        extension = ["-addext", "subjectAltName=IP:127.0.0.1"]
        run(
            program("openssl", "openssl"),
            *request.split(),
            *extension,
            "-keyout",
            key,
            "-out",
            server.ca_file,
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(server.ca_file, key)
        server.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        server.root, server.token, server.logins = root, token, []
        server.origin = f"https://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def ssh_key(path):
    """A new private key at `path`, with its public half beside it as `.pub`."""
    run(program("ssh-keygen", "openssh-client"), "-q", "-t", "ed25519", "-N", "", "-C", "test", "-f", path)
    return Path(path)


@contextmanager
def ssh_server(folder):
    """An sshd that lets `.key_file` in as the current user. `.url(path)` names a repository on it."""
    sshd = program("sshd", "openssh-server")
    folder.mkdir(parents=True)
    host_key, client_key = ssh_key(folder / "host"), ssh_key(folder / "client")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    known_hosts = folder / "known_hosts"
    known_hosts.write_text(f"[127.0.0.1]:{port} {host_key.with_suffix('.pub').read_text()}")
    (folder / "config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {host_key}\nAuthorizedKeysFile {client_key}.pub\n"
        "PidFile none\nStrictModes no\nUsePAM no\nAuthenticationMethods publickey\nAcceptEnv GIT_PROTOCOL\n"
        "KexAlgorithms curve25519-sha256\n"
    )
    if os.getuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # its service would make this
    with subprocess.Popen([sshd, "-D", "-E", folder / "log", "-f", folder / "config"]) as process:
        try:
            while not ((folder / "log").exists() and "listening" in (folder / "log").read_text()):
                assert process.poll() is None, (folder / "log").read_text()
                time.sleep(0.01)
            yield SimpleNamespace(
                url=lambda path: f"ssh://{getpass.getuser()}@127.0.0.1:{port}{path}",
                port=port,
                key_file=str(client_key),
                known_hosts_file=str(known_hosts),
            )
        finally:
            process.terminate()


@contextmanager
def silent_server():
    """The port of a server that lets clients connect and never says a word."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


def commit_signed_with_ssh(repo, key):
    signing = ["-c", "gpg.format=ssh", "-c", f"user.signingKey={key}"]
    repo.git(*signing, "commit", "-q", "-S", "--allow-empty", "-m", "Signed")
    return repo.git("rev-parse", "HEAD")


@contextmanager
def gpg_signer():
    """A new GPG key: `.public_key` is its armoured text, and `.commit(repo)` signs with it."""
    gpg = program("gpg", "gnupg")
    with tempfile.TemporaryDirectory() as home:  # a short path, for the agent's socket
        env = os.environ | GIT_ENV | {"GNUPGHOME": home}

        def commit(repo):
            run("git", "-C", repo.path, "commit", "-q", "-S", "--allow-empty", "-m", "Signed", env=env)
            return repo.git("rev-parse", "HEAD")

        try:
            name = "Test Author <author@example.com>"
            run(gpg, "--batch", "--passphrase", "", "--quick-generate-key", name, "ed25519", env=env)
            yield SimpleNamespace(public_key=run(gpg, "--armor", "--export", env=env).decode(), commit=commit)
        finally:
            run("gpgconf", "--kill", "gpg-agent", env=env)
