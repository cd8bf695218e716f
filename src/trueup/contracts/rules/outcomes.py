"""Run compiled rules in order, and decide what their results mean for the record."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from trueup.contracts.rules.errors import CannotEvaluate
from trueup.contracts.rules.model import DLQ_TOPIC, Action, Rule
from trueup.contracts.rules.steps import NotMet, Step


class Violation(Struct, frozen=True, rename="camel"):
    rule_name: str
    message: str  # names the rule, and holds nothing from the record
    action: Action


class Outcome(Struct):
    record: Any  # as the last transform left it
    passed: bool = True
    violations: tuple[Violation, ...] = ()
    executed: int = 0
    undecided: bool = False  # a rule could not run, so nobody may be told that the record passed
    transformed: bool = False
    as_read: Any = None  # after a migration: the record as a reader of the target version would decode it
    dlq_topics: dict[Violation, str] = {}  # of those whose rule names one

    def report(self, violation: Violation) -> None:
        self.violations += (violation,)
        self.passed = self.passed and violation.action == "NONE"


def run_steps(steps: Sequence[Step], outcome: Outcome, fail_fast: bool) -> Outcome:
    """Add what `steps` make of `outcome.record` to `outcome`."""
    for rule, apply, protects in steps:
        outcome.executed += 1
        try:
            outcome.record = apply(outcome.record)
        except NotMet as unmet:
            violation = Violation(
                rule.name, f"Condition failed: {rule.name}{unmet}", rule.on_failure or "ERROR"
            )
        except Exception as error:
            violation, outcome.undecided = _unanswered(rule, protects, error), True
        else:
            if rule.kind == "TRANSFORM":
                outcome.transformed = True
            if rule.on_success is None or rule.on_success == "NONE":
                continue
            violation = Violation(rule.name, f"Rule matched: {rule.name}", rule.on_success)
        outcome.report(violation)
        if DLQ_TOPIC in rule.params:
            outcome.dlq_topics[violation] = rule.params[DLQ_TOPIC]
        if fail_fast and violation.action == "ERROR":
            break
    return outcome


def _unanswered(rule: Rule, protects: bool, error: Exception) -> Violation:
    # Any other exception's text may quote the record.
    reason = error if isinstance(error, CannotEvaluate) else f"it met a {type(error).__name__}"
    action = rule.on_failure or "ERROR"
    if action == "NONE" and protects:
        action = "ERROR"
    # A rule that rejects what it matches has not shown that this record is no match.
    if action == "NONE" and rule.on_success:
        action = rule.on_success
    return Violation(rule.name, f"Rule {rule.name} could not run: {reason}", action)
