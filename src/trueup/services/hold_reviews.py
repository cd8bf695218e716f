"""What somebody who is asked to approve a hold wants to know, and what became of one that has gone."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from msgspec import Struct

from trueup.errors import CannotRun
from trueup.planning.holds import Held, Hold
from trueup.planning.values import ValueChange
from trueup.services import passes
from trueup.services.cache import remembered
from trueup.services.errors import NotFound
from trueup.services.session import Session
from trueup.services.sources import Status
from trueup.workspace import audit, hold_events, holds

_WITHOUT_VALUES = (["create"], ["delete"], ["adopt"], ["release"])


class Fate(Struct):
    """`approved`: it waits only for a pass. `done`: it was approved, and has gone through."""

    state: Literal["waiting", "approved", "done", "lapsed"]
    hold: Hold | None = None  # while it is stored
    approved_by: str | None = None
    successor: Hold | None = None  # what is held in place of one that lapsed


def fate_of(session: Session, *, holder: str, hold_id: str, held: Sequence[Hold]) -> Fate:
    """`held`: the holds that the source or destination shows now. Raises `NotFound`."""
    hold = next((each for each in held if each.id == hold_id), None)
    if hold is None:
        with session.workspace.reading() as db:
            stored = next((each for each in holds.load_holds(db, holder) if each.id == hold_id), None)
            past = hold_events.past_of(db, holder, hold_id)
        if stored and (stored.approved_by or stored.shown):
            hold = stored.as_shown()
        elif stored:
            raise NotFound("hold_not_found", "nobody is asked for this just now, as it could not be applied")
        elif past is None:
            raise NotFound("hold_not_found", "there is no such hold")
        elif past.approved_by and not past.has_lapsed:
            return Fate("done", approved_by=past.approved_by)
        else:
            return Fate("lapsed", approved_by=past.approved_by, successor=_successor(past.reason, held))
    return Fate("approved" if hold.approved_by else "waiting", hold, hold.approved_by)


def approvers_of(session: Session, *, hold: Hold) -> list[str]:
    """Who may approve it besides any admin, each as `group:NAME` or `user:NAME`."""
    return sorted(each for team in session.teams if team.name == hold.team for each in team.approvers)


def have_values(held: Sequence[Held]) -> bool:
    return any(each.id and each.changes not in _WITHOUT_VALUES for each in held)


def values_of(session: Session, *, source: Status, hold: Hold) -> dict[str, list[ValueChange]]:
    """By resource id. Nothing stores values, so the commit is planned again, once for all who look.

    Raises `CannotRun`, also if that plan no longer has the hold.
    """
    with session.workspace.reading() as db:
        stamp = source.revision, source.pinned_revision, audit.last_seq(db)

    def plan() -> tuple[set[str], dict[str, list[ValueChange]]]:
        with session.daemons_job(source.name) as job:
            if job is None:
                raise CannotRun("this daemon does not read the source")
            if source.error:  # a page must not wait for a remote that is down
                raise CannotRun("the source cannot be read just now")
            revision = source.commit.id if source.commit and not source.pinned_revision else None
            preview = passes.preview(session.workspace, replace(job, revision=revision), show_values=True)
        values = defaultdict(list)
        for each in preview.values or ():
            values[each.id].append(each)
        return {each.id for each in preview.held}, dict(values)

    planned, values = remembered(session.workspace, ("values", source.name), stamp, plan)
    if hold.id not in planned:
        raise CannotRun("the plan has changed since the last pass")
    return values


def _successor(reason: str, held: Sequence[Hold]) -> Hold | None:
    waiting = [hold for hold in held if not hold.approved_by]
    alike = [hold for hold in waiting if hold.reason == reason] or waiting
    return alike[0] if len(alike) == 1 else None
