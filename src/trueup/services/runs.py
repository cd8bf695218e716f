"""Ask for a run, follow it, cancel it, or make it oneself; and reset baselines."""

from msgspec import Struct

from trueup import clock
from trueup.runs.model import Task
from trueup.services import leasing, tasks
from trueup.services.errors import Conflict, Invalid, NotFound
from trueup.services.leasing import Claim
from trueup.services.runners import LONGEST_LEASE
from trueup.services.session import Session, command
from trueup.services.suites import find_suite, list_suites, lock_suite, visible_suites
from trueup.suites.access import allows
from trueup.suites.connections import Connection
from trueup.suites.dbt_results import is_ephemeral
from trueup.suites.model import Check
from trueup.suites.targets import TARGET_INVALID
from trueup.workspace import resources, results
from trueup.workspace.connections import connections_by_id
from trueup.workspace.database import Db
from trueup.workspace.results import Result
from trueup.workspace.runs import baselines, history, queue
from trueup.workspace.runs.history import StoredRun
from trueup.workspace.suites import load_live


class RunDetail(Struct):
    run: StoredRun
    checks: list[Check]  # the suite's, as they are now
    results: list[Result]


class Selected(Struct):
    id: str
    name: str
    connection_id: str
    is_owned: bool
    may_record: bool
    has_checks: bool
    is_ephemeral: bool


class Selection(Struct):
    suites: list[Selected]
    connections: list[Connection]  # all of the workspace's


def request(session: Session, *, suite: str, since: str | None = None) -> StoredRun:
    """If a run is waiting already, that is the answer: it has yet to look at the data.

    So is one that was asked for a moment ago, but after `since`: a worker may take it between two clicks.
    """
    with session.workspace.writing() as db:
        found = lock_suite(session, db, suite, "edit")
        if not found.target:
            raise Invalid(TARGET_INVALID, "the suite has no target, so there is nothing to run it on")
        for run in history.open_runs(db, [found.id]):
            if run.status == "queued":
                return run
        if since and (again := history.requested_after(db, found.id, max(since, _a_moment_ago(db)))):
            return again
        run = leasing.new_run(db, found.id, "request", session.caller.name, queue.now(db))
        leasing.enqueue(db, run, load_live(db, [found.id])[found.id])
    return run


def get_run(session: Session, *, run_id: str) -> RunDetail:
    with session.workspace.reading() as db:
        run = _find_run(session, db, run_id)
        kept = results.of_batch(db, run.suite_id, run.batch_id) if run.batch_id else []
        return RunDetail(run, load_live(db, [run.suite_id])[run.suite_id].checks, kept)


def cancel(session: Session, *, run_id: str) -> StoredRun:
    """The lease stays until the worker has stopped, so that the next run does not overlap this one."""
    with session.workspace.writing() as db:
        found = lock_suite(session, db, _find_run(session, db, run_id).suite_id, "edit")
        run = _find_run(session, db, run_id)
        if run.finished_at:
            raise Conflict(
                "run_finished", f"the run is over, with the status {run.status}", status=run.status
            )
        queue.remove(db, [found.id], "request", run_id=run.id)
        writer = session.writer(db, found.source)
        leasing.end(writer, run, "cancelled")
        writer.finish()
    return run


@command
def rebaseline(session: Session, *, suite: str, check: str | None = None) -> list[str]:
    """Have one monitor, by id or name, or all of the suite's, start anew. Returns their names."""
    with session.workspace.writing() as db:
        found = lock_suite(session, db, suite, "edit")
        checks = load_live(db, [found.id])[found.id].checks
        named = [each for each in checks if check is None or check in (each.id, each.name)]
        if check is not None and not named:
            raise NotFound("check_not_found", f"the suite has no check `{check}`", check_id=check)
        if not (monitors := [each for each in named if each.kind in baselines.KINDS]):
            which = "no check of the suite is" if check is None else f"the check `{named[0].name}` is not"
            message = f"{which} of a kind that keeps a baseline: {', '.join(baselines.KINDS)}"
            raise Invalid("check_config_invalid", message)
        baselines.forget(db, found.id, [each.id for each in monitors])
        for run in history.open_runs(db, [found.id]):
            run.claimed = None  # it was given the old baselines, so its outcome no longer counts
            history.save(db, run)
        writer = session.writer(db, found.source)
        for each in monitors:
            writer.event("check.rebaseline", found.id, name=found.name, path=found.path, check=each.name)
        writer.finish()
    return [each.name for each in monitors]


@command
def select(
    session: Session,
    *,
    suites: tuple[str, ...] = (),
    tags: tuple[str, ...] = (),
    env: str | None = None,
    team: str | None = None,
) -> Selection:
    """Those that are named, and those of `team` that have all of `tags`. With nothing given: all."""
    tagged = list_suites(session, tags=tags, team=team) if tags or team is not None or not suites else []
    with session.workspace.reading() as db:
        listed = [find_suite(session, db, suite, "view") for suite in suites]
        listed += [each for each in tagged if env in (None, each.env)]
        connections = list(connections_by_id(db).values())
        targetless = load_live(db, [each.id for each in listed if each.derived and not each.target])
    ephemeral = {id_ for id_, it in targetless.items() if is_ephemeral(it.settings.target, it.checks)}
    selected = [
        Selected(
            it.id,
            it.name,
            it.connection_id,
            bool(it.source),
            allows(it.my_permission or "view", "edit"),
            bool(it.check_count),
            it.id in ephemeral,
        )
        for it in {each.id: each for each in listed}.values()
    ]
    return Selection(selected, connections)


@command
def get_task(session: Session, *, suite: str) -> Task:
    with session.workspace.reading() as db:
        suite_id = find_suite(session, db, suite, "view").id
        return tasks.task_of(db, suite_id, load_live(db, [suite_id])[suite_id], connections_by_id(db))


@command
def begin(
    session: Session, *, suite: str, seconds: float, open_to_all: tuple[str, ...] | None
) -> Claim | None:
    """A run that the caller makes. None while another is under way.

    `open_to_all`: the connections on which checks from outside git may run; None for every one.
    """
    with session.workspace.writing() as db:
        [resource] = resources.by_ids(db, [lock_suite(session, db, suite, "edit").id])
        live, now = load_live(db, [resource.id])[resource.id], queue.now(db)
        writer = session.writer(db, resource.source)
        if not leasing.make_free(writer, resource, live, now):
            return None
        task, unowned = tasks.without_unowned(
            db,
            resource,
            tasks.task_of(db, resource.id, live, connections_by_id(db)),
            lambda id_: open_to_all is None or id_ in open_to_all,
        )
        run = leasing.new_run(db, resource.id, "command", session.caller.name, now)
        holder = leasing.lease(db, run, live, now, min(seconds, LONGEST_LEASE))
        writer.finish()
    return Claim(run.id, holder, task, unowned)


def _a_moment_ago(db: Db) -> str:
    return clock.later(queue.now(db), -30)


def _find_run(session: Session, db: Db, run_id: str) -> StoredRun:
    run = history.find(db, run_id)
    if run is None or not visible_suites(session, db, [run.suite_id]):
        raise NotFound("http_error", "there is no such run")  # the code that DataQ gives
    return run
