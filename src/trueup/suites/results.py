"""The result of a check, whether trueup ran it or a pipeline reported it."""

from collections.abc import Iterable, Sequence
from typing import Literal, get_args

from msgspec import Struct

Band = Literal["pass", "warn", "fail", "critical"]
BANDS: tuple[Band, ...] = get_args(Band)
# From the best to the worst.
Status = Literal["not_run", "pass", "warn", "fail", "critical", "error"]
STATUSES: tuple[Status, ...] = get_args(Status)
# A threshold of 0 is reached by clean data. This percentage is reached by one bad row in any table.
ANY_SHARE = 1e-15
# An aggregate has no thresholds. These keys of its config hold each band's lower and upper bound.
AGGREGATE_BANDS: tuple[tuple[Band, str, str], ...] = (
    ("warn", "warn_min", "warn_max"),
    ("fail", "min_value", "max_value"),
    ("critical", "critical_min", "critical_max"),
)


class CheckResult(Struct, frozen=True):
    """It holds verdicts, metrics and counts, and never a value from a row."""

    name: str
    status: Status
    reason: str | None = None  # of `not_run`, one word such as "disabled"; of `error`, the cause
    metric: float | None = None
    element_count: int | None = None
    unexpected_count: int | None = None
    detail: str | None = None  # more for a person: what is unsupported, or which columns have drifted


def band(metric: float | None, thresholds: Sequence[float | None], *, holds: bool) -> Band:
    """By the thresholds for warn, fail and critical. Without any, or a metric, by the check's own test."""
    if metric is None or all(threshold is None for threshold in thresholds):
        return "pass" if holds else "fail"
    reached = [
        name for name, at in zip(BANDS[1:], thresholds, strict=True) if at is not None and metric >= at
    ]
    return reached[-1] if reached else "pass"


def percent(part: int, whole: int) -> float | None:
    """Multiplied first: 29 / 100 * 100 is just below 29, and would pass a threshold of 29."""
    return part * 100 / whole if whole else None


def worst(statuses: Iterable[Status]) -> Status:
    """What judged nothing is `not_run`, which is no pass."""
    return max(statuses, key=STATUSES.index, default="not_run")


def reaches(status: Status, limit: Band) -> bool:
    return STATUSES.index(status) >= STATUSES.index(limit)
