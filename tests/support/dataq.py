"""A DataQ server for a test, and a person at work on it: the stand-in, a trueup daemon, or a real one."""

import contextlib
import os
import uuid

import httpx
import pytest

from tests.support.daemon import running_daemon
from tests.support.faulty_front import Front, forwarding_to
from tests.support.live_systems import serving
from tests.support.old_dataq import OldDataQ

REAL = pytest.param("real", marks=pytest.mark.opt_in)
on_old = pytest.mark.parametrize("dataq", ["old", REAL], indirect=True)
on_stand_in = pytest.mark.parametrize("dataq", ["old"], indirect=True)
on_new = pytest.mark.parametrize("dataq", ["new"], indirect=True)

_SNOWFLAKE = dict.fromkeys(("account", "user", "database", "schema", "warehouse", "role"), "unused")
_ADMIN_TOKEN = "a-token-for-the-second-daemon-0123456789"


class DataQServer:
    """The publisher calls `front.url`. The methods here go round the front, as an admin."""

    def __init__(self, kind, front, http, token):
        self.kind, self.front, self.http, self.token = kind, front, http, token
        # A server may outlive the test, so each has connections of its own.
        self.prefix = f"test-{uuid.uuid4().hex[:8]}-"
        self.connection_ids, self.connection_types = {}, {}  # by name and env
        self.warehouse = self.add_connection("warehouse")

    def call(self, method, path, body=None):
        reply = self.http.request(method, f"/api/v1{path}", json=body)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def add_connection(self, name, env="dev", type_="snowflake"):
        name = self.prefix + name
        body = {"name": name, "env": env, "type": type_, "config": _SNOWFLAKE, "skip_test": True}
        self.connection_types[name, env] = type_
        self.connection_ids[name, env] = self.call("POST", "/connections", body)["id"]
        return name

    def add_suite(self, name, *checks, connection=None, env="dev", description=None, **fields):
        document = {"name": name, "description": description, "checks": checks}
        connection_id = self.connection_ids[connection or self.warehouse, env]
        suite = self.call("POST", "/suites/import", {"connection_id": connection_id, "document": document})
        return self.call("PATCH", f"/suites/{suite['id']}", fields) if fields else suite

    def suites(self):
        ours = self.connection_ids.values()
        return [suite for suite in self.call("GET", "/suites") if suite["connection_id"] in ours]

    def names(self):
        return sorted(suite["name"] for suite in self.suites())

    def suite(self, name):
        [suite] = [suite for suite in self.suites() if suite["name"] == name]
        return suite

    def path(self, suite, check=None):
        path = f"/suites/{self.suite(suite)['id']}"
        return f"{path}/checks/{self.checks(suite)[check]['id']}" if check else path

    def checks(self, suite):
        """By name, none of which may repeat."""
        listed = self.call("GET", f"{self.path(suite)}/checks")
        by_name = {check["name"]: check for check in listed}
        assert len(by_name) == len(listed), listed
        return by_name

    def versions(self, suite, check):
        return len(self.call("GET", f"{self.path(suite, check)}/versions"))

    def _schedules(self, suite):
        if self.kind == "new":
            return self.call("GET", f"{self.path(suite)}/settings")["schedules"]
        return self.call("GET", f"/schedules?suite_id={self.suite(suite)['id']}")

    def schedules(self, suite):
        return sorted(
            (each["cron"], each["timezone"], each.get("enabled", True)) for each in self._schedules(suite)
        )

    def add_schedule(self, suite, cron, timezone="UTC", enabled=True):
        schedule = {"cron": cron, "timezone": timezone, "enabled": enabled}
        if self.kind == "new":
            self.call(
                "PATCH", f"{self.path(suite)}/settings", {"schedules": [*self._schedules(suite), schedule]}
            )
        else:
            self.call("POST", "/schedules", schedule | {"suite_id": self.suite(suite)["id"]})

    def edit_schedule(self, suite, **fields):
        [schedule] = self._schedules(suite)
        if self.kind == "new":
            self.call("PATCH", f"{self.path(suite)}/settings", {"schedules": [schedule | fields]})
        else:
            self.call("PATCH", f"/schedules/{schedule['id']}", fields)

    def writes(self):
        """The publisher's calls that could write, since `front.received` was cleared."""
        asks = (b"{}", b'"dry_run":true}')
        calls = (
            call for call in self.front.received if call.method != "GET" and "/validate" not in call.target
        )
        return [
            str(call)
            for call in calls
            if not (call.target.endswith("/apply") and call.content.endswith(asks))
        ]

    def clear(self):
        for suite in self.suites():
            self.call("DELETE", f"/suites/{suite['id']}")


@contextlib.contextmanager
def trueup_as_dataq(folder):
    """Its URL and an admin's token."""
    env = {"TRUEUP_ADMIN_TOKEN": _ADMIN_TOKEN, "TRUEUP_DB": f"sqlite:///{folder}/second.db"}
    with running_daemon(config={}, env=env) as daemon:
        yield daemon.url, _ADMIN_TOKEN


def real_dataq():
    """Its URL and an admin's token."""
    url, token = (os.environ.get(f"TRUEUP_TEST_DATAQ_{name}") for name in ("URL", "TOKEN"))
    if not (url and token):
        pytest.skip("TRUEUP_TEST_DATAQ_URL and TRUEUP_TEST_DATAQ_TOKEN name no server")
    return url, token


@contextlib.contextmanager
def dataq_server(kind, url=None, token="admin-token"):
    """Without a `url`, the stand-in."""
    with contextlib.ExitStack() as stack:
        backend = stack.enter_context(forwarding_to(url)) if url else OldDataQ()
        front = stack.enter_context(serving(Front(backend)))
        direct = url or stack.enter_context(serving(Front(backend))).url
        headers = {"Authorization": f"Bearer {token}"}
        http = stack.enter_context(
            httpx.Client(base_url=direct, headers=headers, trust_env=False, timeout=60)
        )
        server = DataQServer(kind, front, http, token)
        stack.callback(server.clear)
        yield server
