"""A daemon under ten greedy clients: whether passes go on, how soon an admin is answered, and its memory."""

import contextlib
import json
import socket
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import psutil

from benchmarks.table import Row, print_table
from benchmarks.workload import commit_one_file, make_repository, suite_text
from tests.support.contracts import contract
from tests.support.daemon import eventually, running_daemon
from trueup.api.bodies import MOST_JSON_PARTS

ADMIN = "the-admin-token-of-this-benchmark"
CONNECTIONS_EACH = 8
SOURCE = "/api/v1/sources/default"
EXECUTE = "/apis/registry/v3/groups/greedy/artifacts/ids/versions/1/contract/execute"
IDS = {"type": "record", "name": "R", "fields": [{"name": "ids", "type": {"type": "array", "items": "long"}}]}
QUADRATIC = {"name": "unique", "kind": "CONDITION", "type": "JSONATA", "mode": "WRITE"} | {
    "expr": "$count($distinct(ids)) = $count(ids)"
}


@dataclass
class Greed:
    """One user, who sends the same request on several connections and waits for no `Retry-After`."""

    role: str
    request: str
    body: bytes = b""
    sends_slowly: bool = False
    reads: bool = True


@dataclass
class Outcome:
    statuses: dict = field(default_factory=dict)  # by client, counted
    admins_seconds: list = field(default_factory=list)
    probes_seconds: list = field(default_factory=list)
    commits_seconds: list = field(default_factory=list)  # from each commit until it is applied
    peak_mb: float = 0


def clients(connection_id):
    def posted(data):
        return json.dumps(data, separators=(",", ":")).encode()

    document = {"connection_id": connection_id, "document_yaml": suite_text(0)}
    empties = posted({"connection_id": connection_id, "document": {"name": "a", "checks": [{}] * 2_600_000}})
    # These two are just within the limit on a body's parts, in the shapes that take most memory.
    most = MOST_JSON_PARTS - 100
    objects = [{"a": f"{number:020}"} for number in range(most // 2)]
    objects = posted({"connection_id": connection_id, "document": {"name": "a", "checks": objects}})
    schema = posted({"schema": '"string"', "padding": {f"{number:06}": "text" for number in range(most)}})
    long_suite = posted(document | {"document_yaml": suite_text(0, checks=300)})
    record = posted({"mode": "WRITE", "record": {"ids": list(range(100_000))}})
    return {
        "8 MB that it may not send": Greed("viewer", "POST /api/v1/suites/validate", empties),
        "8 MB of small objects": Greed("member", "POST /api/v1/suites/validate", objects),
        "8 MB to the registry": Greed("viewer", "POST /apis/ccompat/v7/subjects/ids-value", schema),
        "slow rules": Greed("viewer", f"POST {EXECUTE}", record),
        "imports": Greed("member", "POST /api/v1/suites/import", posted(document)),
        "long validations": Greed("member", "POST /api/v1/suites/validate", long_suite),
        "plans": Greed("planner", f"POST {SOURCE}/plan", b"{}"),
        "lists": Greed("viewer", "GET /api/v1/suites"),
        "sends slowly": Greed("member", "POST /api/v1/suites/validate", empties, sends_slowly=True),
        "never reads": Greed("viewer", "GET /api/v1/suites", reads=False),
    }


def _pester(url, token, greed, statuses, ended):
    lines = [
        f"{greed.request} HTTP/1.1",
        "Host: trueup",
        f"Authorization: Bearer {token}",
        "Content-Type: application/json",
        f"Content-Length: {len(greed.body)}",
    ]
    head = "\r\n".join([*lines, "", ""]).encode()
    while not ended.is_set():
        with contextlib.suppress(OSError), socket.create_connection((url.host, url.port)) as connection:
            if not greed.reads:
                connection.sendall(head * 30)
                ended.wait(40)
            elif greed.sends_slowly:
                connection.sendall(head)
                while not ended.wait(0.5):
                    connection.sendall(b" " * 100)
            else:
                connection.sendall(head)
                connection.sendall(greed.body)
                with connection.makefile("rb") as reply:
                    if status := reply.readline()[9:12].decode():
                        statuses[status] += 1
                ended.wait(0.05)  # or the clients would take the daemon's processors


def _watch_memory(pid, outcome, ended):
    """Of the daemon and its children. A page that they share counts once."""
    process = psutil.Process(pid)
    while not ended.wait(0.1):
        with contextlib.suppress(psutil.Error):
            used = sum(each.memory_full_info().pss for each in (process, *process.children()))
            outcome.peak_mb = max(outcome.peak_mb, used / 1e6)


def _steer(admin, repo, outcome):
    def call(method, path, times=outcome.admins_seconds, **options):
        start = time.perf_counter()
        response = admin.request(method, path, **options)
        times.append(time.perf_counter() - start)
        assert response.is_success, response.text
        return response

    call("POST", f"{SOURCE}/suspend", json={"reason": "an incident"})
    call("POST", f"{SOURCE}/resume")
    call("POST", "/api/v1/commands/runners.renew", json={"holders": ["a-worker"], "seconds": 30})
    for probe in ("/healthz", "/readyz", "/metrics"):
        call("GET", probe, outcome.probes_seconds)
    commit, start = commit_one_file(repo, 0, len(outcome.commits_seconds) + 1), time.perf_counter()
    eventually(lambda: call("GET", SOURCE).json()["revision"] == commit, 60)
    outcome.commits_seconds.append(time.perf_counter() - start)


@contextlib.contextmanager
def _serving(suites):
    with tempfile.TemporaryDirectory() as folder:
        repo = make_repository(Path(folder, "repo"), suites)
        names = {"groupId": "greedy", "artifactId": "ids", "subjects": ["ids-value"]}
        document = contract(**names, ruleset={"domainRules": [QUADRATIC]})
        repo.commit({"contracts/v1.avsc": json.dumps(IDS), "contracts/c.yaml": document})
        with running_daemon(repo.url, "--interval", "1s", env={"TRUEUP_ADMIN_TOKEN": ADMIN}) as daemon:
            daemon.wait_for_pass()
            daemon.http.headers["Authorization"] = f"Bearer {ADMIN}"
            yield daemon, repo


def under_greed(seconds, suites, is_enough=lambda outcome: True):
    outcome, ended = Outcome(), threading.Event()
    with _serving(suites) as (daemon, repo):
        admin, url = daemon.http, httpx.URL(daemon.url)
        threads = [threading.Thread(target=_watch_memory, args=(daemon.process.pid, outcome, ended))]
        connection_id = admin.get("/api/v1/connections").json()[0]["id"]
        for number, (name, greed) in enumerate(clients(connection_id).items()):
            statuses = outcome.statuses[name] = Counter()
            for _ in range(CONNECTIONS_EACH):  # each with a token of its own
                user = {"user": f"user-{number}", "role": greed.role}
                token = admin.post("/api/v1/commands/tokens.create", json=user).json()["token"]
                threads.append(threading.Thread(target=_pester, args=(url, token, greed, statuses, ended)))
        try:
            for thread in threads:
                thread.start()
            start = time.monotonic()
            while (spent := time.monotonic() - start) < seconds or not is_enough(outcome):
                assert spent < seconds + 180, outcome.statuses
                _steer(admin, repo, outcome)
        finally:
            ended.set()
            children = psutil.Process(daemon.process.pid).children()
            for process in (daemon.process, *children):
                with contextlib.suppress(psutil.Error):
                    process.kill()
    for thread in threads:
        thread.join()
    return outcome


def measure(seconds=60, suites=1000):
    outcome = under_greed(seconds, suites)
    under = f"Under ten greedy clients for {seconds} s"
    calls, commits = outcome.admins_seconds, outcome.commits_seconds
    return [
        Row(f"{under}: median of an admin's {len(calls)} calls", statistics.median(calls) * 1000, "ms"),
        Row(f"{under}: slowest of an admin's calls", max(calls) * 1000, "ms", at_most=1000),
        Row(f"{under}: slowest probe", max(outcome.probes_seconds) * 1000, "ms"),
        Row(f"{under}: slowest of {len(commits)} commits to be applied", max(commits), "s"),
        Row(f"{under}: peak memory, with its children", outcome.peak_mb, "MB", at_most=500),
    ]


if __name__ == "__main__":
    print_table(measure(*map(int, sys.argv[1:])))
