"""What a plan tells its reader beyond the report of a pass. It may hold values, so it is never stored."""

from collections import Counter
from collections.abc import Sequence

from msgspec import UNSET, UnsetType, structs

from trueup.planning.gates import Gated
from trueup.planning.kinds import KINDS
from trueup.planning.plan import Plan
from trueup.planning.renames import Rename, likely_renames
from trueup.planning.steps import Lookups, Step
from trueup.planning.values import ValueChange, value_changes
from trueup.reconcile.report import Report, Summary


class Preview(Report, kw_only=True):
    once_approved: Summary  # `summary`, with all that is held
    returning: Sequence[str] = ()  # the ids of what it creates again, after a prune or a deletion
    renames: Sequence[Rename] = ()  # that would keep the history of suites which it drops
    values: list[ValueChange] | UnsetType = UNSET  # only if they were asked for


def preview_of(report: Report, plan: Plan, gated: Gated, lookups: Lookups, *, show_values: bool) -> Preview:
    """`plan` is what git asks for, before the gates."""
    held, refused = _held(report), gated.plan.refused
    changes = [
        change
        for change in plan.changes
        if change.action != "unchanged"
        and ((change.id or (change.kind, change.name, change.path)) in held or change.path not in refused)
    ]
    once_approved = report.summary
    if report.held:
        made = [change for change in changes if change.id not in gated.suspended]
        changing = {change.id for change in made}
        only_held = sum(not step.drift and step.id in changing for step in gated.plan.steps)
        actions = Counter(str(change.action) for change in made)
        once_approved = Summary(**actions, unchanged=report.summary.unchanged - only_held)
    return Preview(
        **structs.asdict(report),
        once_approved=once_approved,
        returning=[it.id for it in changes if it.action == "create" and it.id and it.kind in KINDS],
        renames=likely_renames(plan, lookups),
        values=list(value_changes(plan, changes, lookups)) if show_values else UNSET,
    )


def steps_once_approved(report: Report, plan: Plan, gated: Gated) -> list[Step]:
    held = _held(report)
    return [
        step
        for step in plan.steps
        if (it := step.declaration).path not in gated.plan.refused
        or (step.id or (it.kind, it.name, it.path)) in held
    ]


def _held(report: Report) -> set[str | tuple[str, str, str | None]]:
    """All that approvals would let through, each by its id if it has one."""
    return {it.id or (it.kind, it.name, it.path) for hold in report.held for it in hold.lets_through}


def as_preview(report: Report, *, show_values: bool) -> Preview:
    """A pass that had nothing to do, or whose whole source was refused, made no plan to add to."""
    if isinstance(report, Preview):
        return report
    return Preview(
        **structs.asdict(report), once_approved=report.summary, values=[] if show_values else UNSET
    )
