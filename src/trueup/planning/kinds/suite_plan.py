"""The rules for bringing one stored suite in line with a wanted one."""

from collections.abc import Sequence
from typing import Any

from msgspec import structs

from trueup.documents.problems import Problem
from trueup.packing import is_compact
from trueup.planning.model import Change, CheckChange, Declaration, Outcome, Risk, Stored, Terms
from trueup.suites.catalog.validation import sampling_fault
from trueup.suites.diff import changed_fields, merged, pair_checks
from trueup.suites.encoding import decode_wanted, encode
from trueup.suites.model import Check, Header, Settings, Suite, SuiteEdit, WantedCheck, WantedSuite
from trueup.suites.wanted import IMPORT_INVALID

INHERITED = "these checks were in the workspace before their suite was adopted, and git never declared them"


def survey(declarations: Sequence[Declaration], facts: Any) -> None:
    """One suite never depends on another."""


def plan(declaration: Declaration, stored: Stored | None, terms: Terms) -> Outcome:
    wanted = decode_wanted(declaration.body)
    suite: Suite = stored.state if stored else Suite(wanted.header)
    exists = stored is not None and stored.live
    header = wanted.header
    if header.description is None:
        header = structs.replace(header, description=suite.header.description)
    moves = header.connection_id != suite.header.connection_id
    if moves and "move" in terms.denied:
        return Outcome(postponed=True)

    outcome = Outcome()
    settings = _settings(wanted, suite.settings, terms)
    edit = SuiteEdit(header, settings)
    steps, extra = _plan_checks(wanted, suite, terms, edit, outcome, exists=exists, revalidate=moves)
    if outcome.problems:
        return outcome
    if terms.from_source and (terms.adopting or settings.inherited):
        inherited = (check.id for check in extra if terms.adopting or check.id in settings.inherited)
        edit.settings = settings = structs.replace(settings, inherited=tuple(inherited))
    kept = _prune(extra, settings, terms, edit, outcome)
    steps += [CheckChange(check.name, "delete") for check in edit.deleted]
    outcome.unmanaged = sorted(check.name for check in kept)
    if moves:
        move = f"move to the connection {declaration.scope}"
        outcome.risks.append(Risk("move", (move,), resources=1, checks=len(suite.checks) - len(edit.deleted)))

    if not exists:
        edit.created += kept
        outcome.change = Change("suite", header.identity, header.name, "create", (), steps)
    else:
        fields = (*header_fields(suite.header, header), *_settings_fields(suite.settings, settings))
        if not (fields or steps or settings != suite.settings):
            return outcome
        action: Any = "update" if fields or steps else "unchanged"
        outcome.change = Change("suite", header.identity, header.name, action, fields, steps)
    if settings == suite.settings:
        edit.settings = None
    outcome.change.state = encode(edit, compactly=is_compact(declaration.body))
    return outcome


def removal_risk(stored: Stored, terms: Terms) -> Risk:
    suite: Suite = stored.state
    reason = INHERITED if any(check.id in suite.settings.inherited for check in suite.checks) else ""
    return Risk("delete", ("delete",), reason, resources=1, checks=len(suite.checks))


def as_stored(declaration: Declaration, terms: Terms) -> Stored:
    wanted = decode_wanted(declaration.body)
    checks = [
        structs.replace(entry.check, id=entry.check.name) for entry in wanted.checks if not entry.problem
    ]
    return Stored(Suite(wanted.header, _settings(wanted, Settings(), terms), checks), declaration.identity)


def header_fields(before: Header, after: Header) -> tuple[str, ...]:
    fields = {"name": "name", "description": "description", "connection_id": "connection"}
    return tuple(shown for field, shown in fields.items() if getattr(before, field) != getattr(after, field))


def _settings(wanted: WantedSuite, stored: Settings, terms: Terms) -> Settings:
    settings = stored if wanted.settings is None else wanted.settings
    if wanted.target and not settings.target:
        settings = structs.replace(settings, target=wanted.target)
    if terms.from_source and wanted.editors != settings.editors:
        settings = structs.replace(settings, editors=wanted.editors)
    return settings


def _settings_fields(before: Settings, after: Settings) -> list[str]:
    differing = (
        field for field in before.__struct_fields__ if getattr(before, field) != getattr(after, field)
    )
    return [field for field in differing if field != "inherited"]


def _plan_checks(
    wanted: WantedSuite,
    suite: Suite,
    terms: Terms,
    edit: SuiteEdit,
    outcome: Outcome,
    *,
    exists: bool,
    revalidate: bool,
) -> tuple[list[CheckChange], list[Check]]:
    """Add the checks to create and update to `edit`. Returns those steps, and the checks not wanted."""
    if wanted.only_check is None:
        concerned = suite.checks
        paired = pair_checks(wanted, suite, recall=terms.from_source) if concerned else {}
    else:
        concerned = [check for check in suite.checks if check.id == wanted.only_check]
        paired = {entry.check.name: concerned for entry in wanted.checks}
    removed = {check.name: check for check in suite.removed} if terms.from_source else {}
    target = edit.settings.target if edit.settings else None
    position = max((check.position for check in suite.checks + suite.removed), default=-1)
    steps: list[CheckChange] = []

    def report(to: list[Problem], index: int, entry: WantedCheck, code: str, message: str) -> None:
        location = entry.location or f"checks[{index}]"
        to.append(Problem(location=location, check_name=entry.check.name, code=code, message=message))

    for index, entry in enumerate(wanted.checks):
        check, fields = entry.check, None
        if matches := paired.get(check.name):
            if refusal := _cannot_update(check, matches, suite):
                report(outcome.problems, index, entry, IMPORT_INVALID, refusal)
                continue
            check = merged(entry, matches[0])
            fields = changed_fields(matches[0], check) if exists else None
        elif check.name in removed and removed[check.name].kind == check.kind:
            check = merged(entry, removed[check.name])
        else:
            check.position = position = position + 1

        if fields is None:
            edit.created.append(check)
            steps.append(CheckChange(check.name, "create"))
        elif fields:
            edit.updated.append(check)
            steps.append(CheckChange(check.name, "update", fields))
        if fields != () or revalidate:
            if entry.problem:
                outcome.problems.append(entry.problem)
            elif target and (fault := sampling_fault(check.expectation_type, target)):
                report(outcome.problems, index, entry, fault.code, fault.message)
        if not check.enabled and not entry.states_enabled:
            message = "switched off in the workspace; write `enabled: false` to keep that, or `enabled: true`"
            report(outcome.warnings, index, entry, "check_disabled", message)

    taken = {check.id for checks in paired.values() for check in checks}
    return steps, [check for check in concerned if check.id not in taken]


def _cannot_update(wanted: Check, matches: list[Check], suite: Suite) -> str | None:
    stored = matches[0]
    if len(matches) > 1:
        return f"the suite has {len(matches)} checks of this name; rename or delete all but one"
    # Only an edit in SQL gives a check another kind, and putting that back is no change of kind.
    if stored.kind != wanted.kind and (stored.id, wanted.kind) not in ((v.id, v.kind) for v in suite.former):
        return (
            f"a check's kind cannot change, and this one is `{stored.kind}`; give the new check another name"
        )
    return None


def _prune(
    extra: list[Check], settings: Settings, terms: Terms, edit: SuiteEdit, outcome: Outcome
) -> list[Check]:
    """Add the checks to delete to `edit`. Returns the ones that stay."""
    if not terms.prune:
        return extra
    kept: list[Check] = []
    inherited = set(settings.inherited)
    for risk, reason in (("checks", ""), ("inherited_checks", INHERITED)):
        checks = [check for check in extra if (check.id in inherited) == bool(reason)]
        if risk in terms.denied:
            kept += checks
        elif checks:
            edit.deleted += checks
            items = tuple(sorted(f"delete the check {check.name}" for check in checks))
            outcome.risks.append(Risk(risk, items, reason, checks=len(checks)))
    return kept
