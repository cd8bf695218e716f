"""Suites from git on a warehouse connection, and a worker that does only what a test tells it to."""

from tests.support.repos import suite
from trueup.runs.model import Outcome
from trueup.services import results, runners, runs
from trueup.services.runners import Room
from trueup.services.session import Caller, Session
from trueup.suites.connections import connection_named
from trueup.suites.results import CheckResult
from trueup.workspace.runs.queue import Offer

LONG_AGO = "2001-01-01T00:00:00.000000Z"
DRIFT = {"name": "shape", "kind": "schema_drift", "expectation_type": "monitor:schema_drift", "config": {}}


def manifest(type_="duckdb", **binding):
    connections = [{"name": name, "env": "dev", "type": type_} for name in ("shop-db", "other")]
    bound = {"path": "suites/", "connection": "shop-db", "target": {"table": "orders"}, **binding}
    return {"trueup.yaml": {"connections": connections, "suites": [bound]}}


def orders(*checks):
    return {"suites/orders.yaml": suite("Orders", *checks)}


def synced(gitops, files, **options):
    report = gitops.sync(files, **options)
    assert not report.problems and not report.held, report


def make_due(gitops, reason):
    gitops.sql("UPDATE run_queue SET due_at = :at WHERE reason = :reason", at=LONG_AGO, reason=reason)


def statuses(gitops):
    """Of each check, by name."""
    return {it.name: it.status for each in results.across_suites(gitops.session) for it in each.checks}


def health_events(gitops):
    events = (it for it in gitops.events() if it["type"] in ("trueup.suite.fail", "trueup.suite.recover"))
    return [(it["type"].rpartition(".")[2], it["data"]["status"]) for it in events]


class ScriptedWorker:
    def __init__(self, gitops, *connections, free=4, **offer):
        self.gitops, self.session = gitops, Session(gitops.workspace, Caller("worker", "runner"))
        ids = [connection_named(name, "dev").id for name in connections or ["shop-db"]]
        self.rooms = [Room([Offer(id_, **offer)], free) for id_ in ids]

    def claim(self):
        known = runners.claim(self.session, rooms=[], known="", seconds=60).known
        return runners.claim(self.session, rooms=self.rooms, known=known, seconds=60, announce=True).claims

    def take(self):
        """Ask for a run of `Orders`, and claim it."""
        runs.request(self.gitops.session, suite="Orders")
        [claim] = self.claim()
        return claim

    def finish(self, claim, baselines=None, **verdicts):
        """A check that `verdicts` do not name passes."""
        checks = [
            CheckResult(it.name, verdicts.get(it.name, "pass"))
            if it.enabled
            else CheckResult(it.name, "not_run", "disabled")
            for it in claim.task.checks
        ]
        return self.send(claim, Outcome(checks, baselines or {}, seconds=0.3))

    def send(self, claim, outcome):
        about = {"run_id": claim.run_id, "holder": claim.holder, "unowned": tuple(claim.unowned)}
        return runners.finish(self.session, outcome=outcome, **about)

    def run(self, **verdicts):
        claim = self.take()
        assert self.finish(claim, **verdicts)
        return claim
