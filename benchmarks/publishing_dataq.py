"""Calls to a DataQ server that has 1,000 suites, and how soon a daemon carries a commit there.

The servers are the stand-in for an older DataQ and a second trueup, or the real one that the tests are given.
"""

import os
import statistics
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.publishing_daemon import through_a_daemon
from benchmarks.table import Row, print_table
from tests.support.dataq import dataq_server, real_dataq, trueup_as_dataq
from tests.support.dataq_publisher import between, publishing, suite

SUITES = 1000
CHECKS = 20  # in the suites that change. The others have one, since each costs a call to set up
CHANGED = range(97, 500, 97)
LABELS = {"old": "an older DataQ (stand-in)", "new": "another trueup", "real": "a real DataQ"}


def suite_numbered(number, edition=0):
    count = CHECKS if number in CHANGED else 1
    checks = [between(f"c{n}", max_value=edition if n == 0 else n) for n in range(count)]
    return suite(f"s{number}", *checks, target={"table": f"t{number}"}, schedule="0 6 * * *")


def idle_calls(publisher):
    publisher.push(*map(suite_numbered, range(SUITES)))
    ran = publisher.publish()
    assert ran.code == 0 and not publisher.dataq.writes(), ran.out
    return len(publisher.dataq.front.received)


def commits(publisher):
    changed = (suite_numbered(number, edition=1) for number in CHANGED)
    edits = ({f"suites/{it['name']}.yaml": it | {"connection": publisher.dataq.warehouse}} for it in changed)
    return through_a_daemon(publisher.gitops, publisher.settings | {"rate": None}, edits)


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
            yield Row(f"From the pass until it is there, {where}", statistics.median(seconds), "s", at_most=1)


if __name__ == "__main__":
    print_table(measure())
