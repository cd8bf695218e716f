"""Registry reads, and the import and export of a suite, on PostgreSQL and with a stored token.

With TRUEUP_BENCH_REGISTRY set to the URL of another schema registry, such as Karapace, the same reads
are timed there too. The benchmark registers its subjects in it.
"""

import asyncio
import contextlib
import itertools
import json
import os
import statistics
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks.contracts import avro
from benchmarks.table import Row
from benchmarks.workload import make_repository, suite_text
from tests.support.contracts import contract
from tests.support.daemon import running_daemon
from tests.support.postgres import running_postgres
from trueup.services import tokens
from trueup.services.session import Caller, Session
from trueup.workspace.database import open_workspace

SUBJECTS, CONNECTIONS, RUNS = 200, 16, 2000
# Neither is run here. These are their times beside 0.1.0, on two cores and with one client.
KARAPACE_MS = {"latest": 1.5, "by id": 1.4, "look-up": 2.3}
DATAQ_MS = {"import": 27, "export": 7.7}

SCHEMAS = [avro(number, [f"field_{i}" for i in range(20)]) for number in range(SUBJECTS)]


class Server:
    """Speaks just enough HTTP, so that under load the time is still the server's."""

    def __init__(self, url, token=None):
        self.url, self.token = urlsplit(url), token

    def request(self, path, body=None):
        content = json.dumps(body).encode() if body else b""
        lines = [
            f"{'POST' if body else 'GET'} {self.url.path.rstrip('/')}{path} HTTP/1.1",
            f"Host: {self.url.netloc}",
            *([f"Authorization: Bearer {self.token}"] if self.token else []),
            *(["Content-Type: application/json", f"Content-Length: {len(content)}"] if body else []),
        ]
        return "\r\n".join([*lines, "", ""]).encode() + content

    async def _send(self, requests):
        reader, writer = await asyncio.open_connection(self.url.hostname, self.url.port)
        replies = []
        with contextlib.closing(writer):
            for request in requests:
                start = time.perf_counter()
                writer.write(request)
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                body = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
                assert head.startswith(b"http/1.1 20"), body
                replies.append(((time.perf_counter() - start) * 1000, body))
        return replies

    def in_turn(self, requests):
        """The median milliseconds, and the replies."""
        times, bodies = zip(*asyncio.run(self._send(requests)), strict=True)
        return statistics.median(times), bodies

    def json(self, requests):
        return [json.loads(body) for body in self.in_turn(requests)[1]]

    def per_second(self, requests):
        async def together():
            await asyncio.gather(*(self._send(requests[n::CONNECTIONS]) for n in range(CONNECTIONS)))

        start = time.perf_counter()
        asyncio.run(together())
        return len(requests) / (time.perf_counter() - start)


def reads_of(server):
    """For each kind of read, one request for each subject."""
    subjects = {f"/subjects/benchmark-{n}-value": {"schema": schema} for n, schema in enumerate(SCHEMAS)}
    registered = server.json([server.request(f"{path}/versions", body) for path, body in subjects.items()])
    return {
        "latest": [server.request(f"{path}/versions/latest") for path in subjects],
        "by id": [server.request(f"/schemas/ids/{each['id']}") for each in registered],
        "look-up": [server.request(path, body) for path, body in subjects.items()],
    }


def repeated(requests):
    return list(itertools.islice(itertools.cycle(requests), RUNS))


def registry_rows(url, token):
    probe, ours = Server(url), Server(f"{url}/apis/ccompat/v7", token)
    peer_url = os.environ.get("TRUEUP_BENCH_REGISTRY")
    peer = peer_url and Server(peer_url)
    peer_reads = peer and reads_of(peer)
    for what, requests in reads_of(ours).items():
        name = f"Registry read, {what}"
        first, _ = ours.in_turn(requests)
        healthz, _ = probe.in_turn(repeated([probe.request("/healthz")]))
        again, _ = ours.in_turn(repeated(requests))
        if peer:
            baseline = peer.per_second(repeated(peer_reads[what])), "the peer"
        else:
            baseline = 1000 / KARAPACE_MS[what], "Karapace with one client, from an earlier run"
        yield Row(f"{name}: the first after a change to a contract", first, "ms", healthz, "/healthz")
        yield Row(f"{name}: one at a time", again, "ms", healthz, "/healthz", at_most=1.5)
        rate = ours.per_second(repeated(requests))
        yield Row(f"{name}: {CONNECTIONS} at a time", rate, "a second", *baseline, at_least=2)


def suite_rows(url, token):
    api = Server(f"{url}/api/v1", token)
    [[first, *_]] = api.json([api.request("/suites")])
    documents = (
        {"connection_id": first["connection_id"], "document_yaml": suite_text(n)} for n in range(300)
    )
    importing, made = api.in_turn([api.request("/suites/import", body) for body in documents])
    exporting, _ = api.in_turn([api.request(f"/suites/{json.loads(each)['id']}/export") for each in made])
    for what, ours, times in (("import", importing, 5), ("export", exporting, 3)):
        name = f"HTTP {what} of a suite of 20 checks"
        yield Row(name, ours, "ms", DATAQ_MS[what], "DataQ, from an earlier run", at_most=round(1 / times, 3))


@contextlib.contextmanager
def serving():
    with (
        tempfile.TemporaryDirectory() as folder,
        running_postgres(durable=True) as postgres,
        postgres.database() as database,
    ):
        repo = make_repository(Path(folder, "repo"), 100)
        files = {}
        for n, schema in enumerate(SCHEMAS):
            files[f"contracts/{n}/v1.avsc"] = schema
            files[f"contracts/{n}/c.yaml"] = contract(artifactId=f"e{n}", subjects=[f"benchmark-{n}-value"])
        repo.commit(files)
        with contextlib.closing(open_workspace(database)) as workspace:
            token = tokens.create(
                Session(workspace, Caller("admin", "admin")), user="app", role="member"
            ).token
        with running_daemon(repo.url, "--interval", "1h", "--db", database) as daemon:
            daemon.wait_for_pass()
            yield daemon.url, token


def measure():
    with serving() as (url, token):
        return [*registry_rows(url, token), *suite_rows(url, token)]
