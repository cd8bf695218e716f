"""What must not grow in the soak: the daemon's use of the machine, its metrics, and tables with a bound."""

import os
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

from tests.soak.author import COUNTS
from tests.soak.reloads import GUEST
from tests.soak.runs import AT_ONCE

SECONDS_TO_COME_TO_REST = 30
MOST_CHILDREN = AT_ONCE + 2  # multiprocessing has a fork server and a tracker of its own
_SUITES = COUNTS["suite"] + COUNTS["odcs"]
# A table, what its rows are counted by, and how many each may have.
BOUNDS = (
    ("sessions", "credential", 101),
    ("worker_offers", None, 3),  # with and without `on_change`, and before the connection is there
    ("run_queue", None, 2 * _SUITES),  # a schedule and a change
    ("runs", "suite_id", 101),
    ("check_results", "suite_id, check_id", 100),
    ("passes", "source", 1000),
    ("holds", None, 0),
    ("destination_links", None, COUNTS["published"]),
    ("destinations", None, 1),
    ("sources", None, 1),
    # These keep a row for each name that was ever configured.
    (f"pass_requests WHERE source NOT LIKE '%{GUEST}%'", None, 2),
    (f"leases WHERE name NOT LIKE '%{GUEST}%'", None, 5),
)


class Usage(NamedTuple):
    memory_mb: float
    child_memory_mb: float
    descriptors: int
    threads: int
    children: int
    series: int
    cache_kb: float


class Growth:
    def __init__(self, soak):
        self.soak = soak
        self.routine = {self.sign_in: 0.2}
        self.mishaps = []
        self.checks = [self.check_tables, self.check_series, self.check_children]

    def sign_in(self):
        """More often than sessions are kept."""
        http = self.soak.daemon.http
        for _ in range(105):
            assert http.post("/sign-in", data={"token": self.soak.config["admin_token"]}).status_code == 303
            http.cookies.clear()

    def settle(self):
        """The other parts have come to rest."""

    def check_tables(self):
        for table, by, most in BOUNDS:
            counts = self.soak.gitops.sql(f"SELECT count(*) FROM {table}" + (f" GROUP BY {by}" if by else ""))
            assert max(counts, default=(0,)) <= (most,), f"{table} has {max(counts)[0]} rows for {most}"

    def check_series(self):
        left = [line for line in self._series() if GUEST in line]
        assert not left, f"series have outlived their subject: {left}"

    def check_children(self):
        children = self._lasting_children()
        assert not (strays := self._strays(children)), f"children were left behind: {strays}"
        assert len(children) <= MOST_CHILDREN, f"too many children: {children}"

    def usage(self):
        """Of the daemon, at rest. A round, a delivery or a scrape needs a little more for a moment."""
        process, children = psutil.Process(self.soak.daemon.process.pid), self._lasting_children()
        # That one has a series for each method and status that a destination has ever answered with.
        series = sum(not line.startswith("trueup_destination_requests") for line in self._series())
        walk = os.walk(self.soak.gitops.folder / "state" / "git")
        cache = sum(os.path.getsize(f"{folder}/{name}") for folder, _, names in walk for name in names)
        moments = [time.sleep(0.03) or (process.num_fds(), process.num_threads()) for _ in range(5)]
        largest = 0
        for child in children:
            with suppress(psutil.NoSuchProcess):
                largest = max(largest, child.memory_info().rss)
        counts = *map(min, zip(*moments, strict=True)), len(children), series
        return Usage(process.memory_info().rss / 1e6, largest / 1e6, *counts, cache / 1e3)

    def _series(self):
        return [line for line in self.soak.daemon.http.get("/metrics").text.splitlines() if line[0] != "#"]

    def _lasting_children(self):
        """A pass that was asked for during the last one may still be running git. A leaked child stays."""
        deadline = time.monotonic() + SECONDS_TO_COME_TO_REST
        while self._strays(children := self.soak.children()) and time.monotonic() < deadline:
            time.sleep(0.05)
        return children

    def _strays(self, children):
        """Children other than those that make runs, and whatever an earlier daemon has left running."""
        strays = []
        for process in (*children, *self.soak.orphans):
            with suppress(psutil.NoSuchProcess):
                if process in self.soak.orphans:
                    strays += [process] * (process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
                else:
                    strays += [process] * (not process.name().startswith("python"))
        return strays
