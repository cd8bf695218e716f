"""How each suite's data is doing, and the events that tell when that changes."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import sqlalchemy as sa
from msgspec import structs

from trueup.planning.model import Credit
from trueup.suites.health import FAILING, Health, failing_among
from trueup.suites.model import Check, Suite
from trueup.suites.results import STATUSES, CheckResult, Status, reaches, worst
from trueup.workspace import results, suite_index
from trueup.workspace.bulk import delete_in, insert_rows, select_in
from trueup.workspace.database import Db
from trueup.workspace.results import Result
from trueup.workspace.runs.digests import definition_of
from trueup.workspace.runs.tables import suite_health
from trueup.workspace.tables import checks, resources, suites
from trueup.workspace.writer import Writer

MOST_NAMED = 20  # checks, in one event

_CANNOT_JUDGE = ("unsupported", "unowned")
_COUNTS = [suite_health.c[f"{status}_checks"] for status in STATUSES]
_VERDICTS = sa.select(suite_health.c.suite_id, suite_health.c.verdict)
_FAILING_SINCE = sa.select(suite_health.c.suite_id, suite_health.c.failing_since).where(
    sa.or_(*(suite_health.c[f"{status}_checks"] > 0 for status in FAILING))
)
_PATHS = sa.select(resources.c.id, resources.c.path)
_IS_LIVE = sa.exists().where(suites.c.id == suite_health.c.suite_id)
_SUMS = sa.select(
    suites.c.id,
    sa.select(sa.func.count()).where(checks.c.suite_id == suites.c.id, checks.c.enabled).scalar_subquery(),
    suite_index.scheduled_for(suites.c.id),
    suite_health.c.failing_since,
    *_COUNTS,
).outerjoin(suite_health, suite_health.c.suite_id == suites.c.id)


def of_suites(db: Db, suite_ids: Iterable[str], late_by: str) -> dict[str, Health]:
    """By id, from the sums that the metrics count."""
    found = {}
    for suite_id, enabled, due_at, failing_since, *sums in select_in(db, _SUMS, suites.c.id, suite_ids):
        counts = {status: count for status, count in zip(STATUSES, sums, strict=True) if count}
        found[suite_id] = Health(
            counts,
            without_result=max(0, enabled - sum(counts.values())),
            has_run=sums[0] is not None,
            due_at=due_at,
            is_overdue=due_at is not None and due_at <= late_by,
            failing_since=failing_since,
        )
    return found


def as_judged(result: Result) -> Result:
    """`report` stores a check that raised an error, or was missing, as one that did not run."""
    is_error = result.status == "not_run" and result.reason in ("error", "missing")
    return structs.replace(result, status="error") if is_error else result


def current_results(suite: Suite, latest: Iterable[Result]) -> list[Result]:
    """What the latest results say of the suite as it is now, under its checks' present names."""
    by_check = {result.check_id: result for result in latest}
    return [
        _as_of_now(suite, check, by_check[check.id])
        for check in suite.checks
        if check.enabled and check.id in by_check
    ]


def without_blanks(
    db: Db, suite_id: str, suite: Suite, checks: Sequence[CheckResult | None]
) -> list[CheckResult | None]:
    """`checks`, with None for each that could not be judged and already has a verdict.

    A pipeline cannot run a monitor, nor a worker every expectation. Neither erases the other's verdict.
    """
    if not any(each and each.reason in _CANNOT_JUDGE for each in checks):
        return list(checks)
    current = current_results(suite, results.latest(db, [suite_id])[suite_id])
    judged = {result.check_id for result in current if result.status != "not_run"}
    return [
        None if result and result.reason in _CANNOT_JUDGE and check.id in judged else result
        for check, result in zip(suite.checks, checks, strict=True)
    ]


def has_any_results(db: Db) -> bool:
    return db.scalar(sa.select(suite_health.c.suite_id).limit(1)) is not None


def with_results(db: Db, suite_ids: Iterable[str]) -> list[str]:
    return [suite_id for suite_id, _ in select_in(db, _VERDICTS, suite_health.c.suite_id, suite_ids)]


def refresh(writer: Writer, live: Mapping[str, Suite], credits: Mapping[str, Credit]) -> None:
    """Sum up these suites' results again. Runs, reports and edits all come here, with the suites locked."""
    db, rows, statuses = writer.db, [], []
    verdicts = dict(select_in(db, _VERDICTS, suite_health.c.suite_id, live))
    failing_since = dict(select_in(db, _FAILING_SINCE, suite_health.c.suite_id, live))
    paths = dict(select_in(db, _PATHS, resources.c.id, live))
    latest = results.latest(db, live)
    for suite_id, suite in live.items():
        current = current_results(suite, latest[suite_id])
        counts = Counter(result.status for result in current)
        before = verdicts.get(suite_id, "not_run")
        status = worst(counts)
        # Having judged nothing is no recovery.
        verdict = before if status == "not_run" else status
        began = min((result.reported_at for result in current if result.status in FAILING), default=None)
        since = began and failing_since.get(suite_id, began)
        rows.append((suite_id, verdict, since, *(counts[each] for each in STATUSES)))
        statuses.append((suite_id, status, failing_among(counts)))
        if verdict != before and (reaches(verdict, "fail") or reaches(before, "fail")):
            failing = [result for result in current if reaches(result.status, "fail")]
            failing.sort(key=lambda result: -STATUSES.index(result.status))
            writer.event(
                "suite.fail" if failing else "suite.recover",
                suite_id,
                credits[suite_id],
                name=suite.header.name,
                path=paths[suite_id],
                status=status,
                previous=None if before == "not_run" else before,
                checks=[{"name": each.name, "status": each.status} for each in failing[:MOST_NAMED]],
                failing=len(failing),
                reason=_in_words(status, before, failing),
            )
    delete_in(db, suite_health.c.suite_id, live)
    columns = ("suite_id", "verdict", "failing_since", *(each.name for each in _COUNTS))
    insert_rows(db, suite_health, rows, columns=columns)
    suite_index.set_statuses(db, statuses)


def suites_with(db: Db, statuses: Sequence[Status]) -> list[str]:
    """The live suites that have a check in one of these."""
    has_one = sa.or_(*(suite_health.c[f"{status}_checks"] > 0 for status in statuses))
    return list(db.scalars(sa.select(suite_health.c.suite_id).where(has_one, _IS_LIVE)))


def count_checks(db: Db, team: str | None = None) -> dict[str | None, dict[Status, int]]:
    """By source and status."""
    query = (
        sa.select(resources.c.source, *map(sa.func.sum, _COUNTS))
        .join(resources, resources.c.id == suite_health.c.suite_id)
        .where(~resources.c.deleted, sa.true() if team is None else resources.c.team == team)
        .group_by(resources.c.source)
    )
    return {source: dict(zip(STATUSES, map(int, sums), strict=True)) for source, *sums in db.execute(query)}


def count_checks_by_team(db: Db) -> dict[tuple[str | None, str], dict[Status, int]]:
    """By source and team. Each team that has a suite is there, even before any result."""
    query = (
        sa.select(resources.c.source, resources.c.team, *map(sa.func.sum, _COUNTS))
        .outerjoin(suite_health, resources.c.id == suite_health.c.suite_id)
        .where(resources.c.kind == "suite", ~resources.c.deleted)
        .group_by(resources.c.source, resources.c.team)
    )
    return {
        (source, team): {status: int(sum_ or 0) for status, sum_ in zip(STATUSES, sums, strict=True)}
        for source, team, *sums in db.execute(query)
    }


def _as_of_now(suite: Suite, check: Check, result: Result) -> Result:
    """A failure stands until a run says otherwise. A pass holds only for the check that passed."""
    result = as_judged(structs.replace(result, name=check.name))
    has_changed = result.definition not in (None, definition_of(suite, check)) or result.reason == "disabled"
    if has_changed and not reaches(result.status, "fail"):
        unmeasured = dict.fromkeys(("metric", "element_count", "unexpected_count", "detail"))
        return structs.replace(result, status="not_run", reason="changed", **unmeasured)
    return result


def _in_words(status: Status, before: Status, failing: Sequence[Result]) -> str:
    if not failing:
        return f"{status}, was {before}"
    more = [f"{len(failing) - 5:,} more"] if len(failing) > 5 else []
    return f"{status}: " + ", ".join([result.name for result in failing[:5]] + more)
