"""From a task to the measures of its checks, and from findings back to results."""

import secrets
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import structs

from trueup.runs.compile import compile_check
from trueup.runs.compile.model import Config, Finding, Measure, Scope, Unsupported
from trueup.runs.dialects import Dialect
from trueup.runs.engines.model import CheckError, Table
from trueup.runs.model import Task
from trueup.suites.catalog.types import CHECK_TYPES, GX_TYPES
from trueup.suites.catalog.validation import check_fault
from trueup.suites.checks import DeclaredCheck
from trueup.suites.model import Check
from trueup.suites.results import CheckResult, band


def settled_beforehand(check: Check, task: Task) -> CheckResult | None:
    """The result of a check that is not to run. One that was edited in SQL may hold anything."""
    if not check.enabled:
        return CheckResult(check.name, "not_run", "disabled")
    if check.expectation_type not in CHECK_TYPES:
        return failed(check, Unsupported("trueup has no such type"))
    if type(config := check.config_data()) is not dict:
        return failed(check, CheckError("its `config` is not a mapping"))
    declared = DeclaredCheck(
        check.name, check.expectation_type, check.kind, check.engine, config, *check.thresholds
    )
    fault = check_fault(declared, task.connection, task.sources.get(check.source_connection_id or ""))
    return failed(check, CheckError(fault.message)) if fault else None


def compile_checks(
    task: Task, configs: dict[int, Config], scope: Scope
) -> Iterator[tuple[int, Measure | CheckResult]]:
    for position, config in configs.items():
        check = task.checks[position]
        own = structs.replace(scope, baseline=task.baselines.get(check.id), is_recorded=bool(check.id))
        own = structs.replace(own, takes_plain_names=check.expectation_type not in GX_TYPES)
        try:
            yield position, compile_check(check.expectation_type, config, own)
        except Exception as error:
            yield position, failed(check, error)


def scope_of(task: Task, dialect: Dialect, table: Table, now: datetime) -> Scope:
    sampling: dict[str, Any] | None = (task.target or {}).get("sampling")
    if sampling and sampling.get("seed") is None:
        sampling = sampling | {"seed": secrets.randbits(31)}  # every statement must see the same sample
    return Scope(dialect, table, now, sampling)


def result_of(check: Check, finding: Finding) -> CheckResult:
    if finding.is_warming_up:
        return CheckResult(check.name, "not_run", "warming_up", detail=finding.detail)
    status = finding.status or band(finding.metric, check.thresholds, holds=finding.holds)
    metric = None if finding.metric is None else float(finding.metric)
    counts = (finding.element_count, finding.unexpected_count)
    return CheckResult(check.name, status, None, metric, *counts, finding.detail)


def failed(check: Check, error: Exception) -> CheckResult:
    if isinstance(error, Unsupported):
        return CheckResult(check.name, "not_run", "unsupported", detail=str(error))
    # Any other error's text may quote a row.
    cause = str(error) if isinstance(error, CheckError) else f"it failed with {type(error).__name__}"
    return CheckResult(check.name, "error", cause)


def all_failed(task: Task, cause: str) -> list[CheckResult]:
    return [settled_beforehand(check, task) or failed(check, CheckError(cause)) for check in task.checks]
