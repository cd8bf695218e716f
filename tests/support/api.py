"""The HTTP application on a loopback socket, served by a thread of this process."""

import contextlib
import socket
import threading

import httpx

from tests.support.daemon import eventually
from trueup.api.app import create_app
from trueup.api.server import http_server
from trueup.config.settings import Settings, SourceSettings
from trueup.daemon.daemon import Daemon
from trueup.planning.policy import Policy
from trueup.services import tokens


class Server:
    """One serves a whole test run, because building the application takes longer than most tests."""

    def __init__(self, app, url):
        self.app, self.url = app, url


@contextlib.contextmanager
def serving():
    app = create_app(None)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = http_server(app)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        eventually(lambda: server.started)
        yield Server(app, f"http://127.0.0.1:{listener.getsockname()[1]}")
        server.should_exit = True
        thread.join(10)


class Api:
    """`gitops`'s workspace over HTTP. No pass runs unless the test runs one."""

    def __init__(self, server, gitops, stack):
        self.app, self.url, self.gitops, self._stack = server.app, server.url, gitops, stack
        self._clients = {}
        self.configure()
        self.anonymous = self.client(None)

    def configure(self, **settings):
        """Serve with other daemon settings, such as `governance`."""
        state_dir = self.gitops.folder / "state"
        state_dir.mkdir(exist_ok=True)
        daemon = Daemon(Settings(self.gitops.database_url, state_dir, **settings))
        self._stack.callback(daemon.workspace.close)
        self.app.state.daemon = daemon
        return daemon

    @contextlib.contextmanager
    def reconciling(self, **policy):
        """Serve with a daemon that makes passes over the repository of `gitops`."""
        source = SourceSettings(self.gitops.name, self.gitops.address, Policy(**policy), interval=3600)
        daemon = self.configure(sources=(source,))
        daemon.start()
        try:
            eventually(daemon.opened.is_set)
            yield daemon
        finally:
            daemon.stop(10)

    def token(self, user, role, **options):
        return tokens.create(self.gitops.session, user=user, role=role, **options).token

    def client(self, token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        client = httpx.Client(base_url=self.url, headers=headers, trust_env=False, verify=False, timeout=60)
        client.token = token
        return self._stack.enter_context(client)

    def user(self, name, role="member"):
        if (name, role) not in self._clients:
            self._clients[name, role] = self.client(self.token(name, role))
        return self._clients[name, role]

    @property
    def viewer(self):
        return self.user("viewer", "viewer")

    @property
    def planner(self):
        return self.user("planner", "planner")

    @property
    def member(self):
        return self.user("member", "member")

    @property
    def admin(self):
        return self.user("admin", "admin")


def error_of(response):
    return response.status_code, response.json()["error"]["code"]


def created(response):
    assert response.status_code == 201, response.text
    return response.json()


def ok(response):
    assert response.status_code == 200, response.text
    return response.json()
