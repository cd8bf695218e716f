"""The rules for bringing one stored suite in line with a wanted one."""

from collections.abc import Sequence
from typing import Any

from msgspec import structs

from trueup.documents.problems import Problem
from trueup.packing import is_compact
from trueup.planning.losses import STAYS_AWAY
from trueup.planning.model import (
    ADOPT,
    DELETE,
    Action,
    Change,
    CheckChange,
    Declaration,
    Fields,
    Leftovers,
    Outcome,
    PlanOptions,
    Risk,
    Stored,
)
from trueup.planning.takebacks import settings_in, switches_off
from trueup.suites.catalog.validation import sampling_fault
from trueup.suites.diff import CHECK_FIELDS, changed_fields, merged, pair_checks
from trueup.suites.encoding import decode_wanted, encode
from trueup.suites.model import Check, Header, Settings, Suite, SuiteEdit, WantedCheck, WantedSuite
from trueup.suites.wanted import IMPORT_INVALID

_ADOPTION = Risk(ADOPT, ("adopt",), "private", effect="other")  # it names no check: anybody can read a hold
_UNSET = Settings()


def survey(declarations: Sequence[Declaration], facts: Any) -> None:
    """One suite never depends on another."""


def plan(declaration: Declaration, stored: Stored | None, options: PlanOptions) -> Outcome:
    wanted = decode_wanted(declaration.body)
    suite: Suite = stored.state if stored else Suite(wanted.header)
    exists = stored is not None and stored.live
    header = wanted.header
    if header.description is None:
        header = structs.replace(header, description=suite.header.description)
    moves = header.connection_id != suite.header.connection_id
    if not options.denied.isdisjoint(("move", ADOPT)):
        return Outcome(postponed=True)

    outcome = Outcome()
    if header.description and wanted.header.description is None:
        _leftovers(outcome).description = True
    settings = _settings(wanted, suite.settings, options)
    edit = SuiteEdit(header, settings)
    steps, extra = _plan_checks(wanted, suite, options, edit, outcome, exists=exists)
    if outcome.problems:
        return outcome
    outcome.undeclared = [] if options.pruned else [check.name for check in extra]
    if options.rollback:
        outcome.unstated = _unstated(wanted, header, settings, outcome.leftovers or Leftovers())
    if options.from_source and (options.adopting or settings.inherited):
        inherited = (check.id for check in extra if options.adopting or check.id in settings.inherited)
        edit.settings = settings = structs.replace(settings, inherited=tuple(inherited))
    kept = _prune(extra, settings, options, edit, outcome)
    steps += [CheckChange(check.name, "delete") for check in edit.deleted]
    outcome.unmanaged = sorted(check.name for check in kept)
    if moves:
        move = f"move to the connection {declaration.scope}"
        outcome.risks.append(
            Risk("move", (move,), None, "move", resources=1, checks=len(suite.checks) - len(edit.deleted))
        )
    fields = (*header_fields(suite.header, header), *_settings_fields(suite.settings, settings))
    shows_more = extra or header != wanted.header or (settings.target and not wanted.target)
    if options.private and (fields or steps or shows_more or not exists):
        outcome.risks.append(_ADOPTION)

    if not exists:
        edit.created += kept
    elif not (fields or steps or settings != suite.settings):
        return outcome
    if settings == suite.settings:
        edit.settings = None
    action: Action = "create" if not exists else "update" if fields or steps else "unchanged"
    state = encode(edit, compactly=is_compact(declaration.body))
    outcome.change = Change(
        "suite", header.identity, header.name, action, fields if exists else (), steps, state
    )
    return outcome


def removal_risk(stored: Stored, options: PlanOptions) -> Risk:
    suite: Suite = stored.state
    inherited = any(check.id in suite.settings.inherited for check in suite.checks)
    return Risk(
        DELETE, ("delete",), "inherited" if inherited else None, resources=1, checks=len(suite.checks)
    )


def as_stored(declaration: Declaration, options: PlanOptions) -> Stored:
    wanted = decode_wanted(declaration.body)
    checks = [
        structs.replace(entry.check, id=entry.check.name) for entry in wanted.checks if not entry.problem
    ]
    return Stored(Suite(wanted.header, _settings(wanted, Settings(), options), checks), declaration.identity)


def fields_of(declaration: Declaration) -> Fields:
    wanted = decode_wanted(declaration.body)
    header = wanted.header
    own = {"name": header.name, "description": header.description, "connection": header.connection_id}
    fields: dict[tuple[str, str], Any] = {
        ("", field): value for field, value in (own | wanted.stated()).items()
    }
    for entry in wanted.checks:
        check = entry.check
        values = {field: getattr(check, field) for field in CHECK_FIELDS} | {
            "": True,
            "config": check.config_data(),
            "enabled": check.enabled if entry.states_enabled else None,
            "dimension": check.dimension if entry.states_dimension else None,
            "source_connection": check.source_connection_id,
        }
        fields |= {(check.name, field): value for field, value in values.items()}
    return fields


def header_fields(before: Header, after: Header) -> tuple[str, ...]:
    fields = {"name": "name", "description": "description", "connection_id": "connection"}
    return tuple(shown for field, shown in fields.items() if getattr(before, field) != getattr(after, field))


def _settings(wanted: WantedSuite, stored: Settings, options: PlanOptions) -> Settings:
    settings = stored if wanted.settings is None else wanted.settings
    # What git takes back is cleared. What it never stated is the workspace's.
    if stated := {name: getattr(_UNSET, name) for name in settings_in(options.stated)} | wanted.stated():
        settings = structs.replace(settings, **stated)
    if options.from_source and wanted.editors != settings.editors:
        settings = structs.replace(settings, editors=wanted.editors)
    return settings


def _leftovers(outcome: Outcome) -> Leftovers:
    outcome.leftovers = outcome.leftovers or Leftovers()
    return outcome.leftovers


def _unstated(wanted: WantedSuite, header: Header, settings: Settings, left: Leftovers) -> list[str]:
    kept = ["its description"] if header != wanted.header and header.description else []
    kept += [
        f"its {name}"
        for name in ("target", "schedules", "tags")
        if getattr(settings, name) and name not in wanted.stated()
    ]
    kept += [f"the check {name}, switched off" for name in left.switched_off]
    kept += [f"the dimension of the check {name}" for name in left.dimensions]
    return kept


def _settings_fields(before: Settings, after: Settings) -> list[str]:
    differing = (
        field for field in before.__struct_fields__ if getattr(before, field) != getattr(after, field)
    )
    return [field for field in differing if field != "inherited"]


def _plan_checks(
    wanted: WantedSuite,
    suite: Suite,
    options: PlanOptions,
    edit: SuiteEdit,
    outcome: Outcome,
    *,
    exists: bool,
) -> tuple[list[CheckChange], list[Check]]:
    """Add the checks to create and update to `edit`. Returns those steps, and the checks not wanted."""
    if wanted.only_check is None:
        concerned = suite.checks
        paired = pair_checks(wanted, suite, recall=options.from_source) if concerned else {}
    else:
        concerned = [check for check in suite.checks if check.id == wanted.only_check]
        paired = {entry.check.name: concerned for entry in wanted.checks}
    removed = {check.name: check for check in suite.removed} if options.from_source else {}
    target = edit.settings.target if edit.settings else None
    position = max((check.position for check in suite.checks + suite.removed), default=-1)
    was_stated = frozenset(options.stated.split() if options.from_source else ())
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
            if not check.enabled and switches_off(was_stated, matches[0].name):
                check.enabled = entry.check.enabled  # git switched it off, so git can take that back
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
        # A source's file must also pass on its own, as it would in a workspace rebuilt from git.
        if fields != () or options.from_source:
            if entry.problem:
                outcome.problems.append(entry.problem)
            elif target and (fault := sampling_fault(check.expectation_type, target)):
                report(outcome.problems, index, entry, fault.code, fault.message)
        if check.dimension != entry.check.dimension:
            _leftovers(outcome).dimensions.append(check.name)
        if not check.enabled and not entry.states_enabled:
            _leftovers(outcome).switched_off.append(check.name)
            message = (
                f"switched off in the workspace's suite `{wanted.header.name}`; "
                "write `enabled: false` to keep that, or `enabled: true`"
            )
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
    extra: list[Check], settings: Settings, options: PlanOptions, edit: SuiteEdit, outcome: Outcome
) -> list[Check]:
    """Add the checks to delete to `edit`. Returns the ones that stay."""
    if not options.prune:
        return extra
    kept: list[Check] = []
    inherited = set(settings.inherited)
    for risk, are_inherited in (("checks", False), ("inherited_checks", True)):
        checks = [check for check in extra if (check.id in inherited) == are_inherited]
        if risk in options.denied:
            kept += checks
        elif checks:
            edit.deleted += checks
            items = tuple(sorted(f"delete the check {check.name}" for check in checks))
            if not options.pruned:
                outcome.risks.append(
                    Risk(risk, items, "inherited" if are_inherited else None, checks=len(checks))
                )
    if options.pruned and edit.deleted:
        outcome.risks.append(Risk(STAYS_AWAY, effect="other", checks=len(edit.deleted)))
    return kept
