"""Runs in the soak: each is made once, whatever becomes of the data, the suite or the daemon."""

from contextlib import suppress

import duckdb
import psutil

from tests.soak.author import CONNECTION
from tests.support.running import make_due

AT_ONCE = 2
_PERCENT_NULL = 2.5  # among the author's thresholds, so that commits make suites fail and recover
_ROWS = "CREATE TABLE orders AS SELECT nullif(range, 0) AS id FROM range(40)"
_RUNS = (
    "SELECT id, trigger, status, failure_reason, (SELECT sum(number) FROM run_totals) FROM runs "
    "WHERE finished_at IS NOT NULL"
)
_RECORDINGS = "SELECT queued_run_id, count(DISTINCT run_id) FROM check_results GROUP BY queued_run_id"


class Runs:
    def __init__(self, soak):
        self.soak, self.sql = soak, soak.gitops.sql
        self.routine = {self.request_run: 8, self.cancel_run: 1, self.let_schedules_come_due: 0.3}
        self.mishaps = [self.lose_datasource]
        self.checks = [self.check_runs, self.check_health]
        self.requested, self.cancelled = set(), set()
        self.ended = set()  # the workspace keeps only the newest
        self._file = soak.gitops.folder / "shop.duckdb"
        with duckdb.connect(self._file) as db:
            db.execute(_ROWS)
        datasource = {"connection": CONNECTION, "url": f"duckdb:///{self._file}", "concurrency": AT_ONCE}
        soak.config |= {"run_lease": "2s", "datasources": [datasource | {"on_change": True}]}

    def request_run(self):
        suite_id, _ = self.soak.some_check()
        return suite_id and self._request(suite_id)

    def cancel_run(self):
        if (run := self.request_run()) and self.soak.api("POST", f"runs/{run}/cancel", or_=409).is_success:
            self.cancelled.add(run)

    def let_schedules_come_due(self):
        make_due(self.soak.gitops, "schedule")

    def lose_datasource(self):
        self.soak.restore()
        away = self._file.rename(self._file.with_suffix(".away"))
        # A session that is open already outlives its file for a moment.
        self.soak.until(lambda: self._wait_for(self.request_run(), "finished_at")[0] == "failed")
        self.soak.commit()
        away.rename(self._file)

    def kill_daemon_during_a_run(self):
        self.soak.restore()
        self._wait_for(self.request_run(), "finished_at")
        self._drain()
        children = self.soak.children()
        try:
            _each(children, psutil.Process.suspend)  # so that the next run cannot end
            self._wait_for(run := self.request_run(), "started_at")
            self.soak.orphans += children
            self.soak.daemon.process.kill()
        finally:
            _each(children, psutil.Process.resume)
        self.soak.restart_daemon()
        status, lapses = self._wait_for(run, "finished_at")
        assert lapses and (status == "succeeded" or lapses == 3), (status, lapses)

    def settle(self):
        """Until each suite has had a run since it last changed, and none waits."""
        for name, suite_id in self.soak.gitops.suite_ids().items():
            if name in self.soak.author.documents:
                self._request(suite_id)
        self._drain()

    def check_runs(self):
        rows, recordings = self.sql(_RUNS), dict(self.sql(_RECORDINGS))
        new = [row for row in rows if row[0] not in self.ended]
        for run, trigger, status, why, _ in new:
            assert (trigger == "request") == (run in self.requested), f"nobody asked for the run {run}"
            was_called_off = run in self.cancelled or why == "its suite was deleted"
            assert (status == "cancelled") == was_called_off, f"the run {run} ended as {status}"
            times = recordings.get(run, 0)
            assert times == (status != "cancelled"), f"the run {run} was recorded {times} times"
        ended = self.ended | {run for run, *_ in new}
        assert self.requested <= ended, f"runs were lost: {self.requested - ended}"
        assert rows[0][-1] == len(ended), f"{len(ended)} runs were counted as {rows[0][-1]}"
        self.ended = ended

    def check_health(self):
        due = (
            "SELECT s.name, min(fail_threshold) FROM suites s JOIN checks ON suite_id = s.id GROUP BY s.name"
        )
        verdicts = dict(self.sql("SELECT name, verdict FROM suites JOIN suite_health ON suite_id = id"))
        for name, threshold in self.sql(due):
            if name in self.soak.author.documents:
                expected = "fail" if threshold < _PERCENT_NULL else "pass"
                assert verdicts.get(name) == expected, f"{name} has the verdict {verdicts.get(name)}"

    def _request(self, suite_id):
        run = self.soak.api("POST", f"suites/{suite_id}/run").json()["id"]
        # One that went back to the queue is the answer too, whatever began it.
        if self.sql("SELECT 1 FROM runs WHERE id = :id AND trigger = 'request'", id=run):
            self.requested.add(run)
        return run

    def _wait_for(self, run, time):
        query = f"SELECT status, lapses FROM runs WHERE id = :id AND {time} IS NOT NULL"
        return self.soak.until(lambda: self.sql(query, id=run))[0]

    def _drain(self):
        reasons = "'request', 'lease'" + ", 'change'" * self.soak.config["datasources"][0]["on_change"]
        waiting = (
            "SELECT 1 FROM run_queue JOIN connections c ON c.id = connection_id "
            f"WHERE c.name = '{CONNECTION}' AND (reason IN ({reasons}) OR due_at < '2002') "
            "AND suite_id IN (SELECT id FROM suites)"
        )
        self.soak.until(lambda: not self.sql(waiting))


def _each(processes, action):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            action(process)
