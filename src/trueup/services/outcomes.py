"""What a runner says of a run is input like any other."""

import math

from msgspec import json, structs

from trueup.documents.json_values import LARGEST
from trueup.errors import redacted
from trueup.runs.model import Outcome
from trueup.services.errors import Invalid
from trueup.suites.model import Check
from trueup.suites.results import CheckResult
from trueup.workspace.runs import baselines

MAX_TEXT = 1000  # characters
MAX_BASELINE_BYTES = 1_000_000
MAX_SECONDS = 365 * 86400


def failure_of(checks: list[Check], why: str) -> Outcome:
    results = [
        CheckResult(check.name, "error", why)
        if check.enabled
        else CheckResult(check.name, "not_run", "disabled")
        for check in checks
    ]
    return Outcome(results, failure=why)


def accepted(outcome: Outcome, checks: list[Check]) -> Outcome:
    """Without its samples, which are rows. Raises `Invalid` unless it could be these checks' outcome."""
    if len(outcome.checks) != len(checks):
        raise _invalid(f"has {len(outcome.checks):,} results for {len(checks):,} checks")
    counts = (count for check in outcome.checks for count in (check.element_count, check.unexpected_count))
    if not all(0 <= count <= LARGEST for count in counts if count) or not 0 <= outcome.seconds <= MAX_SECONDS:
        raise _invalid("has a count or a duration that is out of range")
    if outcome.baselines.keys() - {check.id for check in checks if check.kind in baselines.KINDS}:
        raise _invalid("has a baseline for a check that keeps none")
    if any(len(json.encode(baseline)) > MAX_BASELINE_BYTES for baseline in outcome.baselines.values()):
        raise _invalid("has a baseline that is larger than the limit of 1 MB")
    return _fit_to_store(outcome)


def _fit_to_store(outcome: Outcome) -> Outcome:
    checks = [
        structs.replace(
            check,
            reason=_text(check.reason),
            detail=_text(check.detail),
            metric=check.metric if check.metric is None or math.isfinite(check.metric) else None,
        )
        for check in outcome.checks
    ]
    return Outcome(checks, outcome.baselines, outcome.seconds, _text(outcome.failure))


def _text(text: str | None) -> str | None:
    # Passwords are taken out first: one that is cut short would no longer be recognised.
    return text and redacted(text[: MAX_TEXT * 10]).replace("\0", "")[:MAX_TEXT]


def _invalid(fault: str) -> Invalid:
    return Invalid("outcome_invalid", f"the run's outcome {fault}")
