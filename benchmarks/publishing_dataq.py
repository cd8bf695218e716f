"""Calls to a DataQ server that has 1,000 suites, and how soon a daemon carries a commit there.

The servers are the stand-in for an older DataQ and a second trueup, or the real one that the tests are given.
"""

import os
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.table import Row, print_table
from tests.support.daemon import eventually, running_daemon
from tests.support.dataq import dataq_server, real_dataq, trueup_as_dataq
from tests.support.dataq_publisher import between, publishing, suite
from trueup import clock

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
    """For each, its calls and the seconds from the end of the pass to the write. The rate is the default."""
    gitops, dataq = publisher.gitops, publisher.dataq
    destination = {key: value for key, value in publisher.settings.items() if key != "rate"}
    config = {"database": gitops.database_url, "destinations": [destination | {"interval": "1h"}]}
    config["sources"] = [{"url": gitops.repo.url, "interval": "1s"}]
    with running_daemon(config=config | {"log_level": "debug"}) as daemon:
        eventually(lambda: daemon.logged("published"), 120)
        for edition in range(1, COMMITS + 1):
            time.sleep(4)  # commits that follow each other closely are paced
            dataq.front.received.clear()
            changed = suite_numbered(edition * 97, edition) | {"connection": dataq.warehouse}
            gitops.commit({f"suites/{changed['name']}.yaml": changed})
            eventually(dataq.writes)
            eventually(lambda n=edition: sum(each["changes"] for each in daemon.logged("published")) == n)
            applied_at = clock.epoch_seconds(daemon.logged("pass applied")[-1]["timestamp"])
            written_at = next(call.at for call in dataq.front.received if call.method == "PATCH")
            yield len(dataq.front.received), written_at - applied_at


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
            yield Row(f"From the pass to its write, {where}", statistics.median(seconds), "s", at_most=1)


if __name__ == "__main__":
    print_table(measure())
