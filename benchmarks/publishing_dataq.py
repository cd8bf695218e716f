"""Calls to a DataQ server that has 1,000 suites, and how soon a round carries a commit there.

The servers are the stand-in for an older DataQ and a second trueup, or the real one that the tests are given.
"""

import os
import statistics
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from benchmarks.table import Row, print_table
from tests.support.dataq import dataq_server, real_dataq, trueup_as_dataq
from tests.support.dataq_publisher import between, publishing, suite
from trueup.config.publishing import load_publishing
from trueup.destinations.client import Client
from trueup.destinations.job import Job
from trueup.destinations.rounds import publish

SUITES = 1000
CHECKS = 20
COMMITS = 5
LABELS = {"old": "an older DataQ (stand-in)", "new": "another trueup", "real": "a real DataQ"}


def suite_numbered(number, edition=0):
    checks = [between(f"c{n}", max_value=edition if n == 0 else n) for n in range(CHECKS)]
    return suite(f"s{number}", *checks, target={"table": f"t{number}"}, schedule="0 6 * * *")


def idle_calls(publisher):
    publisher.push(*map(suite_numbered, range(SUITES)))
    ran = publisher.publish()
    assert ran.code == 0 and not publisher.dataq.writes(), ran.out
    return len(publisher.dataq.front.received)


def commits(publisher):
    """For each, the round that a daemon makes after a pass: its calls, and the seconds to its write."""
    gitops, dataq = publisher.gitops, publisher.dataq
    [settings] = load_publishing(gitops.folder / "config.json", {}, None).destinations
    at_the_default_rate = replace(settings.server, rate=None)
    for edition in range(1, COMMITS + 1):
        changed = suite_numbered(edition * 97, edition) | {"connection": dataq.warehouse}
        gitops.sync({f"suites/{changed['name']}.yaml": changed}, prune=True)
        dataq.front.received.clear()
        started = time.time()
        report = publish(gitops.workspace, Job(settings, Client(at_the_default_rate), compares=False))
        assert len(report.changes) == 1, report
        [written_at] = (call.at for call in dataq.front.received if call.method == "PATCH")
        yield len(dataq.front.received), written_at - started


def measure():
    for kind in ["real"] if os.environ.get("TRUEUP_TEST_DATAQ_URL") else ["old", "new"]:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            reached = real_dataq() if kind == "real" else ()
            reached = stack.enter_context(trueup_as_dataq(folder)) if kind == "new" else reached
            dataq = stack.enter_context(dataq_server(kind, *reached))
            publisher = stack.enter_context(publishing(folder, dataq))
            where = f"{SUITES:,} suites on {LABELS[kind]}"
            yield Row(f"An idle round, {where}", idle_calls(publisher), "calls", at_most=50)
            calls, seconds = zip(*commits(publisher), strict=True)
            yield Row(f"One changed suite, {where}", max(calls), "calls", at_most=10)
            # The other half of the second is the longest that a daemon takes to notice a pass.
            yield Row(f"Round's start to its write, {where}", statistics.median(seconds), "s", at_most=0.5)


if __name__ == "__main__":
    print_table(measure())
