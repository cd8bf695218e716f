"""Calls to a destination that has 1,000 objects, and how soon a commit is there. On SQLite.

The registries are stand-ins, or the empty real one that TRUEUP_TEST_REGISTRY_URL names.
"""

import os
import queue
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import structlog

from benchmarks import publishing_dataq
from benchmarks.table import Row, median_seconds, print_table
from tests.support.contracts import avro, contract, optional, version
from tests.support.harness import GitOps
from tests.support.live_systems import serving
from tests.support.publishing import Publishing
from tests.support.registries import ApicurioRegistry, ConfluentRegistry
from trueup.daemon.leases import Alone
from trueup.daemon.publisher import Publisher

SUBJECTS = 1000
VERSIONS = 3
COMMITS = 5
STAND_INS = {
    "Confluent (stand-in)": ("confluent", ConfluentRegistry),
    "Karapace (stand-in)": ("confluent", lambda: ConfluentRegistry("karapace")),
    "Apicurio (stand-in)": ("apicurio", ApicurioRegistry),
}


def contract_files(number, versions):
    entries = [version(str(n), content=f"../schemas/{number}/{n}.avsc") for n in range(versions)]
    files = {f"contracts/{number}.yaml": contract(*entries, artifactId=f"c{number}")}
    for n in range(versions):
        fields = (optional(f"field_{number}_{each}") for each in range(20 + n))
        files[f"schemas/{number}/{n}.avsc"] = avro(*fields)
    return files


def published(stack, type_, url, count):
    """And the seconds that the first round took."""
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    gitops = GitOps(folder, f"sqlite:///{folder}/workspace.db")
    stack.enter_context(closing(gitops.workspace))
    gitops.sync({path: it for n in range(count) for path, it in contract_files(n, VERSIONS).items()})
    live, started = Publishing(gitops, type_, url), time.perf_counter()
    assert live.round().resources["synced"] == count
    return live, time.perf_counter() - started


def commits(live):
    """For each, its calls and the seconds from the end of the pass to the end of the read-back.

    The daemon's own worker carries it, at the default rate, and has to notice the pass by itself.
    """
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    rounds = queue.Queue()
    settings = replace(live.settings, server=replace(live.settings.server, rate=None), interval=3600)
    worker = Publisher(live.gitops.workspace, settings, (), Alone(), rounds.put)
    worker.start()
    try:
        rounds.get(timeout=120)
        for number in range(COMMITS):
            time.sleep(1)  # commits that follow each other closely are paced
            live.gitops.sync(contract_files(number * 97, VERSIONS + 1))
            applied = time.perf_counter()
            report = rounds.get(timeout=120)
            assert len(report.changes) == 1
            yield report.calls, time.perf_counter() - applied
    finally:
        worker.stop()
        worker.thread.join()


def registry_rows(label, type_, url):
    with ExitStack() as stack:
        live, _ = published(stack, type_, url, SUBJECTS)
        where = f"{SUBJECTS:,} subjects of {VERSIONS} versions on {label}"
        yield Row(f"An idle round, {where}", max(live.round().calls for _ in range(3)), "calls", at_most=50)
        calls, seconds = zip(*commits(live), strict=True)
        yield Row(f"One changed contract, {where}", max(calls), "calls", at_most=10)
        yield Row(f"From the pass until it is there, {where}", statistics.median(seconds), "s", at_most=1)


def growth_rows():
    firsts, idles = [], []
    for count in (SUBJECTS // 10, SUBJECTS):
        with ExitStack() as stack:
            live, first = published(
                stack, "confluent", stack.enter_context(serving(ConfluentRegistry())).url, count
            )
            firsts.append(first)
            idles.append(median_seconds(live.round, 3))
    for what, (small, large) in (("A first round", firsts), ("An idle round", idles)):
        yield Row(
            f"{what}, {SUBJECTS:,} subjects, no limit of rate",
            large,
            "s",
            small,
            "a tenth of them",
            at_most=12,
        )


def measure_registries():
    if url := os.environ.get("TRUEUP_TEST_REGISTRY_URL"):
        yield from registry_rows("a real registry", "confluent", url)
        return
    for label, (type_, make) in STAND_INS.items():
        with serving(make()) as registry:
            yield from registry_rows(label, type_, registry.url)
    yield from growth_rows()


def measure():
    yield from measure_registries()
    yield from publishing_dataq.measure()


if __name__ == "__main__":
    print_table(measure())
