"""The rules for bringing one stored contract, of any type, in line with a declared one."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct, structs, to_builtins

from trueup.contracts.claims import Claims, clashes, gather, takeovers
from trueup.contracts.evolution import MIGRATION_REQUIRED
from trueup.contracts.in_place.judging import is_a_revert
from trueup.contracts.lifecycle import STAGE_INVALID, STATUS_INVALID, steps_in_words
from trueup.contracts.lost_protection import lost_in_added_versions
from trueup.contracts.merging import KEEP_EVERY_VERSION, dated, differences, overlaid
from trueup.contracts.model import (
    DEPRECATED,
    INCOMPATIBLE,
    STABLE,
    Contract,
    Finding,
    Metadata,
    fingerprint,
    major_of,
    schema_id,
)
from trueup.contracts.records import (
    THE_FILES_ALONE,
    Applied,
    Declared,
    Facts,
    Receipt,
    Record,
    decode_declared,
    decode_receipt,
    encode_record,
)
from trueup.contracts.retagging import only_tags_differ, retagged
from trueup.contracts.steps import judge_as_new, judge_step, replayed
from trueup.documents.problems import Problem, spell
from trueup.planning.kinds import contract_in_place
from trueup.planning.losses import STAYS_AWAY
from trueup.planning.model import (
    DELETE,
    Action,
    Change,
    Declaration,
    Fields,
    Outcome,
    Past,
    PlanOptions,
    Risk,
    Stored,
)

LIFECYCLE = "lifecycle"
VERSIONS = "versions"
UNDO = "undo"


class Survey(Struct):
    claims: Claims
    pins: Mapping[str, list[Any]]  # by the contract's identity


def survey(declarations: Sequence[Declaration], facts: Facts | None) -> Survey:
    facts = facts or Facts()
    pins: Mapping[str, list[Any]] = {}
    if facts.pins or any(declaration.kind == "pin" for declaration in declarations):
        from trueup.planning.kinds.pin import pins_by_contract

        pins = pins_by_contract(declarations, facts.pins)
    return Survey(gather(declared_contracts(declarations), facts.ids, facts.subjects), pins)


def declared_contracts(declarations: Iterable[Declaration]) -> Iterable[Contract]:
    return (decode_declared(d.body).contract for d in declarations if d.kind == "contract" and d.body)


def plan(declaration: Declaration, stored: Stored | None, options: PlanOptions) -> Outcome:
    declared = decode_declared(declaration.body)
    wanted = declared.contract
    # Only git brings a deleted contract back; through the API its name is simply free again.
    record: Record | None = stored.state if stored and (stored.live or options.from_source) else None
    applied = record.applied if record else None
    base = _base(record, options)
    before = applied.contract if applied and options.from_source else base
    if options.takes_over and base and applied:
        # An earlier env may be ahead. The result is as if this env had come first, so it is no step.
        before, unset = None, dict.fromkeys(applied.receipt.states)
        base = structs.replace(base, metadata=structs.replace(base.metadata, **unset))
    # What was pruned comes back as a step from where it stood, with only the versions that the file lists.
    prune = applied is None or ((options.prune or options.takes_over) and VERSIONS not in options.denied)
    target = overlaid(wanted, base, prune)
    receipt = _receipt(declared)

    outcome = Outcome()
    findings = list(clashes(wanted, before, options.survey.claims))
    taken_over = list(takeovers(wanted, options.survey.claims))
    if options.from_source:
        outcome.depends_on = [(holder, _problem(finding, declared)) for holder, finding in taken_over]
    else:  # an edit changes one contract
        findings += [finding for _, finding in taken_over]
    heals = (
        options.from_source
        and not options.adopting
        and applied is not None
        and applied.receipt.digest == receipt.digest
    )
    in_place = declared.in_place and (before is None or before.artifact_type == wanted.artifact_type)
    if in_place and applied and applied.receipt.digest == receipt.digest and (heals or options.takes_over):
        target = contract_in_place.healed(target, wanted, applied.contract)
    elif in_place:
        # A new contract that no history could mend would have all of it scanned on every pass.
        is_hopeless = before is None and (
            findings or judge_as_new(wanted, options.governance, declared.proven)
        )
        if options.past is None and not is_hopeless:
            return Outcome(asks_past=True)
        start, target, step = contract_in_place.grown(
            declared, before, None if before else base, target, options.past or Past(), options
        )
        if before and start:
            reverts = is_a_revert(start, wanted)
            step = _as_held_step(step, start, target, receipt, options, outcome, reverts)
            outcome.past_is_spent = start == before and any(finding.refuses for finding in step)
        findings += step
    elif not heals:
        findings += declared.unmatched
        stepped = overlaid(wanted, before, prune)
        step = judge_step(before, stepped, options.governance, declared.proven)
        findings += lost_in_added_versions(before, stepped)
        if before and options.past and (reached := _legal_by_history(before, wanted, options.past, options)):
            step = [finding for finding in step if not _depends_on_order(finding)]
            target = structs.replace(target, metadata=reached)
        outcome.asks_past = before is not None and any(finding.refuses for finding in step)
        if before and options.from_source:
            step = _as_held_step(step, before, target, receipt, options, outcome)
        findings += step
    if before and options.from_source and not any(finding.refuses for finding in findings):
        # Git must stay enough to rebuild the workspace, so the file has to pass without what is stored.
        findings += judge_as_new(wanted, options.governance, declared.proven)
    if declared.in_place:
        findings = [contract_in_place.placed(finding, wanted, before) for finding in findings]
    outcome.problems = [_problem(finding, declared) for finding in findings if finding.refuses]
    if outcome.problems:
        return outcome

    metadata = dated(
        target.metadata, wanted.metadata, record.current.metadata if record else Metadata(), options.today
    )
    target = structs.replace(target, metadata=metadata)
    # A file that says nothing new is read on a full pass, as after an upgrade.
    if options.from_source and base and only_tags_differ(base, target):
        target = retagged(target, fresh={version.version for version in wanted.versions})
    outcome.notices = [
        _problem(finding, declared) for finding in findings + _left_behind(before, target, options)
    ]
    if base and applied and not in_place:
        _note_undeclared_versions(base, wanted, options, outcome)
    elif base and (missing := sum(not target.version(each.version) for each in base.versions)):
        outcome.risks.append(Risk(STAYS_AWAY, effect="other", versions=missing))
    if options.rollback:
        outcome.unstated = _unstated(wanted, target, in_place)
    written = Applied(target, receipt) if options.from_source else _applied_after_edit(record, target)
    outcome.change = _change(stored, Record(target, written))
    return outcome


def removal_risk(stored: Stored, options: PlanOptions) -> Risk:
    record: Record = stored.state
    contracts = [record.current, *([record.applied.contract] if record.applied else [])]
    in_use = any(_in_use(contract, options) for contract in contracts)
    versions = len(record.current.versions)
    return Risk(DELETE, ("delete",), "in_use" if in_use else None, resources=1, versions=versions)


def as_stored(declaration: Declaration, options: PlanOptions) -> Stored:
    declared = decode_declared(declaration.body)
    contract = declared.contract
    return Stored(Record(contract, Applied(contract, _receipt(declared))), declaration.identity)


def fields_of(declaration: Declaration) -> Fields:
    fields = to_builtins(decode_declared(declaration.body).contract)
    return {("", field): value for field, value in (fields.pop("metadata", {}) | fields).items()}


def _unstated(wanted: Contract, target: Contract, in_place: bool) -> list[str]:
    kept = [
        f"its {field}, {getattr(target.metadata, field)}"
        for field in ("status", "stage")
        if getattr(target.metadata, field) != getattr(wanted.metadata, field)
    ]
    if in_place or wanted.artifact_type in KEEP_EVERY_VERSION:
        kept += [
            f"the version {each.version}" for each in target.versions if not wanted.version(each.version)
        ]
    return kept


def _receipt(declared: Declared) -> Receipt:
    wanted = declared.contract
    states = tuple(field for field in ("status", "stage") if getattr(wanted.metadata, field))
    return Receipt(fingerprint(wanted), states, declared.states_backward)


def _applied_after_edit(record: Record | None, target: Contract) -> Applied:
    """An API edit to a contract from a file is drift, unless it is a step that the file leaves open."""
    applied = record.applied if record else None
    if record is None or applied is None or not applied.receipt.digest:
        return Applied(target)
    edited = set(differences(record.current, target))
    if edited & {*THE_FILES_ALONE, *applied.receipt.states}:
        return Applied(target)  # only an orphan allows this; should its file return, that is no healing
    stepped = {field: getattr(target.metadata, field) for field in edited & {"status", "stage"}}
    metadata = structs.replace(applied.contract.metadata, **stepped)
    return Applied(structs.replace(applied.contract, metadata=metadata), applied.receipt)


def _base(record: Record | None, options: PlanOptions) -> Contract | None:
    """The stored contract that supplies all that the declaration leaves out.

    For a source, its versions are as that source last applied them.
    """
    if record is None:
        return None
    if record.applied is None or not options.from_source or record.current == record.applied.contract:
        return record.current
    applied = record.applied.contract
    names = applied.group_id, applied.artifact_id
    added = tuple(  # in SQL, so perhaps under the id of the row that was copied
        structs.replace(version, global_id=schema_id(*names, version.version, version.fingerprint))
        for version in record.current.versions
        if not applied.version(version.version)
    )
    metadata = _without_sql_steps(record.current.metadata, applied.metadata)
    return structs.replace(applied, metadata=metadata, versions=applied.versions + added)


def _without_sql_steps(current: Metadata, applied: Metadata) -> Metadata:
    """The metadata as it was last applied, which undoes a change of status made in SQL.

    A step through the API is in `applied` too, but the date that it set is only in `current`.
    """
    stable = current.stable_date if applied.status in (STABLE, DEPRECATED) else None
    deprecated = current.deprecated_date if applied.status == DEPRECATED else None
    return structs.replace(
        applied,
        stable_date=applied.stable_date or stable,
        deprecated_date=applied.deprecated_date or deprecated,
    )


def _depends_on_order(finding: Finding) -> bool:
    """Whether smaller steps might avoid this refusal. They never cure schemas that do not fit."""
    return finding.refuses and finding.code not in (INCOMPATIBLE, MIGRATION_REQUIRED)


def _legal_by_history(
    before: Contract, wanted: Contract, past: Past, options: PlanOptions
) -> Metadata | None:
    """The metadata that the file's commits lead to, if its last step is legal when each is taken in turn."""
    if not past.declared:
        return None
    reached = replayed(before, declared_contracts(past.declared), options.governance)
    after = overlaid(wanted, reached)
    step = judge_step(reached, after, options.governance)
    return None if any(map(_depends_on_order, step)) else after.metadata


def _as_held_step(
    step: list[Finding],
    before: Contract,
    target: Contract,
    receipt: Receipt,
    options: PlanOptions,
    outcome: Outcome,
    reverts_schema: bool = False,
) -> list[Finding]:
    """What is still wrong with a step once a person has approved what can be approved. That becomes a risk.

    A person may let a status or stage go back, and a file return to a state that was applied before.
    So may a schema that is edited in place return to a stored version, which a rebuild never applied.
    """
    refusals = [finding for finding in step if finding.refuses]
    if not refusals or not options.denied.isdisjoint((LIFECYCLE, UNDO)):
        return step
    if all(finding.code in (STATUS_INVALID, STAGE_INVALID) for finding in refusals):
        steps = steps_in_words(before.metadata, target.metadata)
        outcome.risks.append(Risk(LIFECYCLE, steps, "lifecycle", effect="other"))
    elif not (
        (reverts_schema and not any(map(_depends_on_order, refusals)))
        or (
            options.past
            and any(it and it.digest == receipt.digest for it in map(decode_receipt, options.past.stored))
        )
    ):
        return step
    elif not (all(map(_depends_on_order, refusals)) and _only_restores_versions(before, target)):
        steps = (f"go back ({', '.join(differences(before, target))})", f"to the state {receipt.digest[:12]}")
        outcome.risks.append(Risk(UNDO, (" ".join(steps),), "undo", effect="other"))
    return [finding for finding in step if not finding.refuses]


def _only_restores_versions(before: Contract, after: Contract) -> bool:
    kept = tuple(version for version in after.versions if before.version(version.version))
    if after.artifact_type in KEEP_EVERY_VERSION:
        return False
    return not differences(before, structs.replace(after, versions=kept))


def _note_undeclared_versions(
    base: Contract, wanted: Contract, options: PlanOptions, outcome: Outcome
) -> None:
    if wanted.artifact_type in KEEP_EVERY_VERSION and wanted.artifact_type == base.artifact_type:
        return
    declared = {version.version for version in wanted.versions}
    extra = [version.version for version in base.versions if version.version not in declared]
    items = tuple(f"delete the version {name}" for name in extra)
    if not (options.prune or options.takes_over) or VERSIONS in options.denied:
        outcome.unmanaged = extra
    elif extra and options.takes_over:  # they come back when they are promoted
        outcome.risks.append(Risk(VERSIONS, items, effect="move", versions=len(extra)))
    elif extra:
        in_use = _in_use(base, options) or wanted.metadata.status == STABLE
        outcome.risks.append(Risk(VERSIONS, items, "in_use" if in_use else None, versions=len(extra)))


def _in_use(contract: Contract, options: PlanOptions) -> bool:
    return contract.metadata.status == STABLE or bool(options.survey.pins.get(contract.identity))


def _left_behind(before: Contract | None, target: Contract, options: PlanOptions) -> list[Finding]:
    pins = options.survey.pins.get(target.identity)
    if not pins or target.latest is None or (major := major_of(target.latest.version)) is None:
        return []
    if before and before.latest and major_of(before.latest.version) == major:
        return []
    from trueup.contracts.platform.pins import left_behind

    message = left_behind(pins, major)
    return [Finding("consumers_left_behind", message, (), target.latest.version, False)] if message else []


def _change(stored: Stored | None, written: Record) -> Change | None:
    identity = written.current.identity
    if stored is None or not stored.live:
        return Change("contract", identity, identity, "create", state=encode_record(written))
    record: Record = stored.state
    if record == written:
        return None
    # A reformatted file is no change, but a schema that was edited in SQL is put back to the letter.
    edited = record.applied is not None and record.applied.contract.versions != record.current.versions
    fields = differences(record.current, written.current, exactly=edited)
    action: Action = "update" if fields else "unchanged"
    return Change("contract", identity, identity, action, fields, state=encode_record(written))


def _problem(finding: Finding, declared: Declared) -> Problem:
    at, places = finding.at, declared.places
    if finding.version is not None:
        names = [version.version for version in declared.contract.versions]
        entry = ("versions", names.index(finding.version), *at) if finding.version in names else ("versions",)
        at = places.get("version", entry)
    elif len(at) == 2 and at[0] == "metadata":
        at = places.get(str(at[1]), at)
    return Problem(location=spell(at), code=finding.code, message=finding.message)
