"""A suite's health, as pages show it. These are not macros, because a list calls them for each row."""

from markupsafe import Markup

from trueup.suites.health import Health
from trueup.web.states import draw_state
from trueup.web.wording import counted, number


def draw_health(health: Health, look: str = "") -> Markup:
    state = health.state
    return draw_state(state, look, "Never run" if state == "not_run" and not health.has_run else None)


def health_note(health: Health) -> str:
    """What the one word of `draw_health` leaves out."""
    status, notes = health.status, []
    shown_as_overdue = health.is_overdue and health.state == "overdue"
    if shown_as_overdue:
        notes.append(f"last: {status.replace('_', ' ')}" if health.has_run else "never run")
    elif status not in ("pass", "not_run"):
        notes.append(counted(health.counts[status], "check"))
    if status == "error" and health.failing:
        notes.append(f"{number(health.failing)} more failing")
    if health.is_overdue and not shown_as_overdue:
        notes.append("overdue")
    if health.unjudged and status != "not_run":
        notes.append(f"{number(health.unjudged)} not run")
    return ", ".join(notes)
