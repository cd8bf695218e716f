"""Status only moves forward, and stage one step up. From unset, either may start anywhere."""

from trueup.contracts.model import STAGES, STATUSES, Finding, Metadata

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


def _distance(order: tuple[str, ...], before: str | None, after: str | None) -> int:
    return order.index(after) - order.index(before) if before in order and after in order else 0
