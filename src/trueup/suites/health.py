"""How a suite's data is doing: its checks' latest results, and whether a scheduled run is late."""

from collections.abc import Mapping
from typing import Literal, get_args

from msgspec import Struct

from trueup.suites.results import Status, worst

OVERDUE_SECONDS = 60  # after its schedule was due
FAILING: tuple[Status, ...] = ("fail", "critical")

# The most pressing first.
State = Literal["error", "critical", "fail", "overdue", "warn", "not_run", "pass"]
STATES: tuple[State, ...] = get_args(State)


class Health(Struct):
    counts: Mapping[Status, int]  # of the checks that are switched on and have a result
    without_result: int  # checks that are switched on
    has_run: bool
    due_at: str | None  # by its schedule
    is_overdue: bool
    failing_since: str | None = None  # since when some check has been failing, without a break

    @property
    def status(self) -> Status:
        return worst(status for status, count in self.counts.items() if count)

    @property
    def state(self) -> State:
        return state_of(self.status, is_overdue=self.is_overdue)

    @property
    def failing(self) -> int:
        return failing_among(self.counts)

    @property
    def unjudged(self) -> int:
        return self.without_result + self.counts.get("not_run", 0)


def failing_among(counts: Mapping[Status, int]) -> int:
    """The checks that found bad data. Another check's error is the worse status, but must not hide them."""
    return sum(counts.get(status, 0) for status in FAILING)


def state_of(status: Status, *, is_overdue: bool) -> State:
    """A failure stands however old it is. A pass is no news once its next run is late."""
    signs: list[State] = [status, "overdue"] if is_overdue else [status]
    return min(signs, key=STATES.index)
