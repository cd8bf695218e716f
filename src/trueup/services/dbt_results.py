"""Take the results of a dbt run, for all the suites that they concern."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import UTC, datetime

from msgspec import Struct, structs

from trueup import clock
from trueup.batches import batched
from trueup.services.errors import Conflict, NotFound
from trueup.services.results import record
from trueup.services.session import Session, command
from trueup.services.suites import described, find_suite, listing, lock_suite, visible_suites
from trueup.suites.dbt_results import Reported, newest, result_of, stamp_of, verdict_of
from trueup.suites.results import CheckResult, Status, worst
from trueup.workspace.database import Db
from trueup.workspace.results import latest
from trueup.workspace.runs.health import current_results
from trueup.workspace.suite_listing import Listed
from trueup.workspace.suites import load_live
from trueup.workspace.writer import Writer


class SuiteRun(Struct):
    id: str
    name: str
    status: Status  # of these checks, which may not be all of the suite's
    checks: list[CheckResult]


class DbtRun(Struct):
    status: Status  # of all that dbt ran; never `pass` if it skipped a test
    suites: list[SuiteRun]
    unmatched: list[str]  # dbt's ids of the tests and sources that belong to no check
    unchecked: list[CheckResult]  # what has no check and did not pass, named by dbt's id
    outdated: list[str]  # dbt's ids of the results that were not recorded, since their checks have newer ones


@command
def with_checks(
    session: Session, *, ids: tuple[str, ...], suite: str | None = None, env: str | None = None
) -> list[str]:
    """Those of dbt's ids that a check has. No other source's age need leave the pipeline."""
    with session.workspace.reading() as db:
        return sorted({id_ for id_, _ in _holders(db, set(ids), _candidates(session, db, ids, suite, env))})


@command
def report(
    session: Session, *, results: tuple[Reported, ...], suite: str | None = None, env: str | None = None
) -> DbtRun:
    """A check that the run left out or skipped keeps its last result, so a failure stands until it passes."""
    by_id = newest(each for each in results if each.id)
    runs, outdated, unmatched = [], [], dict(by_id)
    with session.workspace.writing() as db:
        suite_ids = _suite_ids(db, by_id, _candidates(session, db, by_id, suite, env))
        # All are locked before the audit chain is, and in one order.
        locked = [lock_suite(session, db, id_, "edit") for id_ in suite_ids]
        writers = {source: session.writer(db, source) for source in {each.source for each in locked}}
        for found in sorted(locked, key=lambda each: each.name):
            checks = []
            for id_, result, is_outdated in _take(writers[found.source], found, by_id):
                unmatched.pop(id_, None)
                checks.append(result)
                outdated += [id_] * is_outdated
            if checks:
                runs.append(SuiteRun(found.id, found.name, worst(it.status for it in checks), checks))
        for writer in writers.values():
            writer.finish()
    unchecked = [verdict_of(id_, it) for id_, it in sorted(unmatched.items()) if it.status != "pass"]
    statuses = {each.status for each in (*unchecked, *(check for run in runs for check in run.checks))}
    status = worst(statuses - {"pass"} if "not_run" in statuses else statuses)
    named = sorted(id_ for id_, each in unmatched.items() if each.may_have_check)
    return DbtRun(status, runs, named, unchecked, outdated)


def _take(
    writer: Writer, suite: Listed, by_id: Mapping[str, Reported]
) -> list[tuple[str, CheckResult, bool]]:
    """Record a suite's results. Returns each with dbt's id, and whether a newer one stands in its place."""
    live = load_live(writer.db, [suite.id])[suite.id]
    standing = {it.check_id: it for it in current_results(live, latest(writer.db, [suite.id])[suite.id])}
    taken, fresh, times = [], {}, {}
    for check in live.checks:
        reported = by_id.get(stamp_of(check).get("dbt_id", ""))
        if reported is None or (result := result_of(check, reported)) is None:
            continue
        time, last, is_outdated = _time_of(reported, writer.now), standing.get(check.id), False
        if result.status != "not_run":
            if last and last.status != "not_run" and last.reported_at > time:
                # An old pass must not read as if all were well.
                status, is_outdated = worst([result.status, last.status]), True
                result = structs.replace(
                    result, status=status, detail=f"a newer result stands: {last.status}"
                )
            else:
                fresh[check.id], times[check.id] = result, time
        taken.append((reported.id, result, is_outdated))
    if fresh:
        record(writer, suite.id, live, [fresh.get(it.id) for it in live.checks], suite.revision, times=times)
    return taken


def _time_of(reported: Reported, now: str) -> str:
    """Never in the future, or a clock that is ahead would shut out later results."""
    if reported.ran_at is None or reported.ran_at >= clock.epoch_seconds(now):
        return now
    return clock.stamp(datetime.fromtimestamp(reported.ran_at, UTC))


def _candidates(
    session: Session, db: Db, ids: Collection[str], suite: str | None, env: str | None
) -> list[Listed]:
    """The suites of the projects that the ids name, in one env.

    dbt's files do not tell which env it ran on. Nor do the checks, since an env may be a commit behind.
    """
    if suite is not None:
        return [find_suite(session, db, suite, "edit", env)]
    projects = {id_.partition(".")[2].partition(".")[0] for id_ in ids}
    everywhere = [
        it for it in visible_suites(session, db) if it.derived and it.name.partition("/")[0] in projects
    ]
    envs = {f"`{each.env}`" for each in everywhere}
    if not everywhere:
        message = f"no suite is of the dbt project {listing(f'`{it}`' for it in projects)}; is it synced?"
        raise NotFound("result_unmatched", message)
    if env is None and len(envs) > 1:
        raise Conflict("suite_ambiguous", f"the project is in several envs; give --env: {listing(envs)}")
    if not (there := [each for each in everywhere if env in (None, each.env)]):
        raise NotFound("result_unmatched", f"the project is not in the env `{env}`, only in {listing(envs)}")
    return there


def _suite_ids(db: Db, ids: Collection[str], candidates: list[Listed]) -> list[str]:
    holders: dict[str, dict[str, Listed]] = defaultdict(dict)
    for id_, holder in _holders(db, ids, candidates):
        holders[id_][holder.id] = holder
    if rivals := next((its.values() for its in holders.values() if len(its) > 1), None):
        message = "these results could be of several suites; give --suite with an id"
        raise Conflict("suite_ambiguous", f"{message}: {listing(map(described, rivals))}")
    return sorted({suite_id for its in holders.values() for suite_id in its})


def _holders(db: Db, ids: Collection[str], candidates: list[Listed]) -> Iterator[tuple[str, Listed]]:
    """Each id with a suite that has a check of it."""
    for chunk in batched(candidates):
        live = load_live(db, [each.id for each in chunk])
        for each in chunk:
            stamped = (stamp_of(check).get("dbt_id") for check in live[each.id].checks)
            yield from ((id_, each) for id_ in stamped if id_ and id_ in ids)
