"""Status only moves forward, and stage one step up. From unset, either may start anywhere."""

from trueup.contracts.model import DEPRECATED, DRAFT, STABLE, STAGES, STATUSES, Finding, Metadata

STATUS_INVALID = "status_transition_invalid"
STAGE_INVALID = "stage_transition_invalid"


def illegal_steps(before: Metadata, after: Metadata) -> list[Finding]:
    findings = []
    if _distance(STATUSES, before.status, after.status) < 0:
        message = (
            f"the status cannot go back from {before.status} to {after.status}; it only moves forward "
            f"({', '.join(STATUSES)})"
        )
        findings.append(Finding(STATUS_INVALID, message, ("metadata", "status")))
    stages = _distance(STAGES, before.stage, after.stage)
    if stages not in (0, 1):
        way_out = f"promote it to {STAGES[1]} first" if stages > 0 else "a contract is never demoted"
        message = f"the stage cannot go from {before.stage} to {after.stage}; {way_out}"
        findings.append(Finding(STAGE_INVALID, message, ("metadata", "stage")))
    return findings


def steps_in_words(before: Metadata, after: Metadata) -> tuple[str, ...]:
    steps = (("status", before.status, after.status), ("stage", before.stage, after.stage))
    return tuple(f"{name} {old or 'unset'} to {new}" for name, old, new in steps if old != new)


def steps_passed(first: Metadata, now: Metadata) -> set[str]:
    """Those behind `now` that a contract which began at `first` is known to have been through.

    No stage can be skipped. STABLE can, and only its date tells that it was not.
    """
    passed = set()
    if first.stage in STAGES and now.stage in STAGES:
        passed |= set(STAGES[STAGES.index(first.stage) : STAGES.index(now.stage)])
    if first.status == DRAFT != now.status:
        passed.add(DRAFT)
    if now.status == DEPRECATED and now.stable_date:
        passed.add(STABLE)
    return passed


def _distance(order: tuple[str, ...], before: str | None, after: str | None) -> int:
    return order.index(after) - order.index(before) if before in order and after in order else 0
