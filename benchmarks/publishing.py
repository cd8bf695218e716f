"""Calls to a destination that has 1,000 objects, and how soon a commit is there. On SQLite.

The registries are stand-ins, or the empty real one that TRUEUP_TEST_REGISTRY_URL names.
"""

import os
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks import publishing_dataq
from benchmarks.publishing_daemon import through_a_daemon
from benchmarks.table import Row, median_seconds, print_table
from tests.support.contracts import avro, contract, optional, version
from tests.support.harness import GitOps
from tests.support.live_systems import serving
from tests.support.publishing import Publishing
from tests.support.registries import ApicurioRegistry, ConfluentRegistry

SUBJECTS = 1000
VERSIONS = 3
COMMITS = 5
GROWTH_RUNS = 3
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
    server = live.settings.server
    destination = {"name": "live", "type": server.type, "url": server.url}
    edits = (contract_files(number * 97, VERSIONS + 1) for number in range(COMMITS))
    return through_a_daemon(live.gitops, destination, edits)


def registry_rows(label, type_, url):
    with ExitStack() as stack:
        live, _ = published(stack, type_, url, SUBJECTS)
        where = f"{SUBJECTS:,} subjects of {VERSIONS} versions on {label}"
        yield Row(f"An idle round, {where}", max(live.round().calls for _ in range(3)), "calls", at_most=50)
        calls, seconds = zip(*commits(live), strict=True)
        yield Row(f"One changed contract, {where}", max(calls), "calls", at_most=10)
        yield Row(f"From the pass until it is there, {where}", statistics.median(seconds), "s", at_most=1)


def first_and_idle_seconds(count):
    with ExitStack() as stack:
        url = stack.enter_context(serving(ConfluentRegistry())).url
        live, first = published(stack, "confluent", url, count)
        return first, median_seconds(live.round, 3)


def growth_rows():
    """The sizes take turns: the machine's speed drifts by more than the 20% that the target leaves."""
    large, small = [], []
    for _ in range(GROWTH_RUNS):
        small.append(first_and_idle_seconds(SUBJECTS // 10))
        large.append(first_and_idle_seconds(SUBJECTS))
    for at, what in enumerate(("A first round", "An idle round")):
        ours, baseline = (statistics.median(run[at] for run in runs) for runs in (large, small))
        label = f"{what}, {SUBJECTS:,} subjects, no limit of rate"
        yield Row(label, ours, "s", baseline, "a tenth of them", at_most=12)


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
