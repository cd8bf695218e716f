"""Try rules on a record that came as JSON, and report as the API and the command line do."""

from typing import Any

from msgspec import UNSET, Struct, json

from trueup.contracts.rules.edition import Edition
from trueup.contracts.rules.migration import Migration
from trueup.contracts.rules.outcomes import Outcome, Violation
from trueup.contracts.rules.reshaping import typed, with_text_keys

encode_result = json.Encoder(decimal_format="number").encode


class Result(Struct, kw_only=True, rename="camel"):
    passed: bool
    transformed_record: Any = UNSET
    violations: tuple[Violation, ...]
    executed_rules: int
    failed_rules: int


def try_rules(edition: Edition, mode: str, record: Any, fail_fast: bool) -> Result:
    outcome = edition.run(mode, typed(record, edition.codec.root), fail_fast)
    if not outcome.transformed:
        return _result(outcome, UNSET)
    # A rejected record may have stopped short of its encryption.
    return _result(outcome, outcome.record if outcome.passed else edition.without_secrets(outcome.record))


def try_migration(migration: Migration, record: Any, fail_fast: bool) -> Result:
    outcome = migration.run(Outcome(typed(record, migration.source.codec.root)), fail_fast)
    return _result(outcome, outcome.record)


def _result(outcome: Outcome, record: Any) -> Result:
    return Result(
        passed=outcome.passed and not outcome.undecided,
        transformed_record=with_text_keys(record),
        violations=outcome.violations,
        executed_rules=outcome.executed,
        failed_rules=len(outcome.violations),
    )
