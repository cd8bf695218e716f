"""Take the results of a dbt run, for all the suites that they concern."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from msgspec import Struct

from trueup.batches import batched
from trueup.services.errors import Conflict, NotFound
from trueup.services.results import record
from trueup.services.session import Session, command
from trueup.services.suites import described, find_suite, listing, lock_suite, visible_suites
from trueup.suites.dbt_results import Reported, result_of, stamp_of
from trueup.suites.results import CheckResult, Status, worst
from trueup.workspace.database import Db
from trueup.workspace.suite_listing import Listed
from trueup.workspace.suites import load_live


class SuiteRun(Struct):
    id: str
    name: str
    status: Status  # of these checks, which may not be all of the suite's
    checks: list[CheckResult]


class DbtRun(Struct):
    status: Status
    suites: list[SuiteRun]
    unmatched: list[str]  # dbt's ids of the results that belong to no check


@command
def with_checks(
    session: Session, *, ids: tuple[str, ...], suite: str | None = None, env: str | None = None
) -> list[str]:
    """Those of dbt's ids that a check has. The figure of any other test need not be a count of rows."""
    with session.workspace.reading() as db:
        return sorted({id_ for id_, _ in _holders(session, db, set(ids), suite, env)})


@command
def report(
    session: Session, *, results: tuple[Reported, ...], suite: str | None = None, env: str | None = None
) -> DbtRun:
    """A check that the run left out or skipped keeps its last result, so a failure stands until it passes."""
    by_id = {each.id: each for each in results if each.id}
    runs, matched = [], set()
    with session.workspace.writing() as db:
        # All are locked before the audit chain is, and in one order.
        locked = [lock_suite(session, db, id_, "edit") for id_ in _suite_ids(session, db, by_id, suite, env)]
        writers = {source: session.writer(db, source) for source in {each.source for each in locked}}
        for found in sorted(locked, key=lambda each: each.name):
            live = load_live(db, [found.id])[found.id]
            ids = [(stamp_of(check).get("dbt_id", ""), check) for check in live.checks]
            judged = [result_of(check, by_id[id_]) if id_ in by_id else None for id_, check in ids]
            matched |= {id_ for (id_, _), result in zip(ids, judged, strict=True) if result}
            if any(kept := [it if it and it.status != "not_run" else None for it in judged]):
                record(writers[found.source], found.id, live, kept, found.revision)
            if checks := list(filter(None, judged)):
                runs.append(SuiteRun(found.id, found.name, worst(it.status for it in checks), checks))
        for writer in writers.values():
            writer.finish()
    if not runs:
        message = "no result belongs to a check; is the project synced, and from the commit that dbt ran?"
        raise NotFound("result_unmatched", message)
    return DbtRun(worst(run.status for run in runs), runs, sorted(by_id.keys() - matched))


def _suite_ids(
    session: Session, db: Db, ids: Collection[str], suite: str | None, env: str | None
) -> list[str]:
    """Each env has the very same checks on other data, and dbt's files do not tell which one it ran on."""
    holders: dict[str, dict[str, Listed]] = defaultdict(dict)
    for id_, holder in _holders(session, db, ids, suite, env):
        holders[id_][holder.id] = holder
    suites = {id_: holder for its in holders.values() for id_, holder in its.items()}
    by_env = {holder.env or "": holder for holder in suites.values()}
    if rivals := next((its for its in (*holders.values(), by_env) if len(its) > 1), None):
        pick = "give --env" if len(by_env) > 1 else "give --suite with an id"
        message = (
            f"these results could be of several suites; {pick}: {listing(map(described, rivals.values()))}"
        )
        raise Conflict("suite_ambiguous", message)
    return sorted(suites)


def _holders(
    session: Session, db: Db, ids: Collection[str], suite: str | None, env: str | None
) -> Iterator[tuple[str, Listed]]:
    """Each id with a suite that has a check of it."""
    if suite is None:
        projects = {id_.partition(".")[2].partition(".")[0] for id_ in ids}
        listed = [
            each
            for each in visible_suites(session, db)
            if each.name.partition("/")[0] in projects and env in (None, each.env)
        ]
    else:
        listed = [find_suite(session, db, suite, "edit", env)]
    for chunk in batched(listed):
        live = load_live(db, [each.id for each in chunk])
        for each in chunk:
            stamped = (stamp_of(check).get("dbt_id") for check in live[each.id].checks)
            yield from ((id_, each) for id_ in stamped if id_ and id_ in ids)
