"""Suites on one table, and results for them as a worker would record them."""

from tests.support.repos import check, suite
from tests.support.running import LONG_AGO, manifest
from trueup.services import results
from trueup.suites.results import CheckResult
from trueup.workspace import suite_index
from trueup.workspace.suites import load_live

SELDOM = {"cron": "0 3 29 2 *", "timezone": "Europe/Paris"}  # so that it does not fall due in a test


def bound(*names, **binding):
    """Each suite has the checks `one` and `two`."""
    files = {f"suites/{name.lower()}.yaml": suite(name, "one", check("two", "key")) for name in names}
    return manifest(**binding) | files


def record(gitops, name, *verdicts, at=None):
    """For each check in turn: a status, the fields of a `CheckResult` after its name, or None."""
    suite_id = gitops.suite_ids()[name]
    with gitops.workspace.writing() as db:
        writer, live = gitops.session.writer(db), load_live(db, [suite_id])[suite_id]
        given = [(it,) if isinstance(it, str) else it for it in verdicts]
        given += [None] * (len(live.checks) - len(given))
        found = [it and CheckResult(each.name, *it) for each, it in zip(live.checks, given, strict=True)]
        times = {each.id: at for each in live.checks if at}
        results.record(writer, suite_id, live, found, None, times=times)
        writer.finish()


def make_late(gitops, *names):
    """As if their schedules had been due long ago."""
    ids = [gitops.suite_ids()[name] for name in names]
    for id_ in ids:
        statement = "UPDATE run_queue SET due_at = :at WHERE reason = 'schedule' AND suite_id = :id"
        gitops.sql(statement, at=LONG_AGO, id=id_)
    with gitops.workspace.writing() as db:
        suite_index.refresh(db, ids)
