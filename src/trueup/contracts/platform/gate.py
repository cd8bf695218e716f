"""The version gate: what changed between two versions of a contract, and the bump that each change needs."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, TypeVar

from trueup.contracts.model import BUMP_REQUIRED, Contract, Finding
from trueup.contracts.platform.document import platform_of
from trueup.contracts.platform.model import Column, Field, Platform, Projection, Record, version_parts

Bump = Literal["MAJOR", "MINOR", "PATCH"]
BUMPS: tuple[Bump, ...] = ("MAJOR", "MINOR", "PATCH")  # in the order of a version's parts

Part = TypeVar("Part", Record, Projection, Field, Column)


class Edit(NamedTuple):
    bump: Bump
    what: str


def judge(before: Contract, after: Contract) -> list[Finding]:
    reason = why_refused(platform_of(before.versions[-1]), platform_of(after.versions[-1]))
    return [Finding(BUMP_REQUIRED, reason, at=("schemaVersion",))] if reason else []


def why_refused(published: Platform, proposed: Platform) -> str | None:
    """Why `proposed` may not follow `published`, or None if it may."""
    before, after = version_parts(published.version), version_parts(proposed.version)
    found = sorted(edits(published, proposed), key=lambda edit: BUMPS.index(edit.bump))
    least = before
    if found:
        part = BUMPS.index(found[0].bump)
        least = (*before[:part], before[part] + 1, 0, 0)[:3]
    if after >= least:
        return None
    message = f"`schemaVersion` must be at least {'.'.join(map(str, least))}, not {proposed.version}"
    if after < before:
        message += f"; it never goes down, and {published.version} is published"
    if found:
        listed = "; ".join(f"{edit.what} ({edit.bump})" for edit in found)
        message += f". Since {published.version}: {listed}"
    return message


def edits(old: Platform, new: Platform) -> Iterator[Edit]:
    yield from _attributes("the contract", old, new, description="PATCH")
    for name, before, record in _paired(old.records, new.records):
        yield from _record_edits(f"record `{name}`", before, record)
    for name, earlier, projection in _paired(old.projections, new.projections):
        yield from _projection_edits(f"projection `{name}`", earlier, projection)
    yield from _reordering("the records", old.records, new.records)
    yield from _reordering("the projections", old.projections, new.projections)


def _record_edits(subject: str, old: Record | None, new: Record | None) -> Iterator[Edit]:
    if old is None or new is None:
        yield _coming_or_going(subject, new)
        return
    yield from _attributes(subject, old, new, primary_key="MAJOR", description="PATCH")
    for name, before, after in _paired(old.fields, new.fields):
        yield from _field_edits("field", f"{new.name}.{name}", before, after)
    yield from _reordering(f"the fields of {subject}", old.fields, new.fields)


def _projection_edits(subject: str, old: Projection | None, new: Projection | None) -> Iterator[Edit]:
    if old is None or new is None:
        yield _coming_or_going(subject, new)
        return
    yield from _attributes(subject, old, new, source="MAJOR", cardinality="MAJOR", description="PATCH")
    for name, before, after in _paired(old.fields, new.fields):
        column = f"field `{new.name}.{name}`"
        if before is None or after is None:
            yield _coming_or_going(column, after)
        else:
            yield from _attributes(column, before, after, origin="MAJOR", description="PATCH")
    for name, earlier, parameter in _paired(old.parameters, new.parameters):
        yield from _field_edits("parameter", f"{new.name}.{name}", earlier, parameter)
    yield from _reordering(f"the fields of {subject}", old.fields, new.fields)
    yield from _reordering(f"the parameters of {subject}", old.parameters, new.parameters)


def _field_edits(noun: str, name: str, old: Field | None, new: Field | None) -> Iterator[Edit]:
    subject = f"{noun} `{name}`"
    if old is None and new is not None and not new.nullable:
        yield Edit("MAJOR", f"required {subject} was added")
    elif old is None or new is None:
        yield _coming_or_going(subject, new)
    else:
        if old.type != new.type:
            yield Edit("MAJOR", f"{subject} changed type from {old.type} to {new.type}")
        if old.nullable != new.nullable:
            if noun == "parameter" and new.nullable:  # every call that worked still does
                yield Edit("MINOR", f"{subject} became optional")
            else:
                yield Edit("MAJOR", f"{subject} became {'nullable' if new.nullable else 'required'}")
        yield from _attributes(subject, old, new, semantic_type="PATCH", description="PATCH")


def _coming_or_going(subject: str, new: object) -> Edit:
    return Edit("MAJOR", f"{subject} was removed") if new is None else Edit("MINOR", f"{subject} was added")


def _attributes(subject: str, old: object, new: object, **bumps: Bump) -> Iterator[Edit]:
    for attribute, bump in bumps.items():
        if getattr(old, attribute) != getattr(new, attribute):
            yield Edit(bump, f"the {attribute.replace('_', ' ')} of {subject} changed")


def _paired(old: Sequence[Part], new: Sequence[Part]) -> Iterator[tuple[str, Part | None, Part | None]]:
    before, after = {part.name: part for part in old}, {part.name: part for part in new}
    return ((name, before.get(name), after.get(name)) for name in before | after)


def _reordering(subject: str, old: Sequence[Part], new: Sequence[Part]) -> Iterator[Edit]:
    kept = {part.name for part in old} & {part.name for part in new}
    if [part.name for part in old if part.name in kept] != [part.name for part in new if part.name in kept]:
        yield Edit("PATCH", f"the order of {subject} changed")
