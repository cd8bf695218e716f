"""Pure: the steps from a subject as it is to a contract."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import Struct, structs

from trueup.destinations.confluent.extras import PARTS, RULES, Extras, extras_in, extras_of
from trueup.destinations.confluent.wire import Registered
from trueup.destinations.model import Difference, Step
from trueup.destinations.registries.editions import Edition, refuse_if_protected
from trueup.destinations.registries.history import align
from trueup.destinations.registries.levels import is_tighter


class Entry(Struct, frozen=True, array_like=True):
    """What is remembered of one version there, so that it need not be fetched again."""

    number: int
    id: int
    meaning: str


@dataclass(frozen=True)
class Subject:
    entries: Sequence[Entry] = ()
    latest: Registered | None = None
    level: str = ""
    ours: Set[str] = frozenset()  # the meanings that git has or has had
    stated: Set[str] = frozenset()  # the extras that it has or has had
    is_foreign: bool = False


# The `data` of steps.


class Register(NamedTuple):
    edition: Edition
    again: bool  # the subject has this schema already, and would answer with that version


class Describe(NamedTuple):
    """Register the latest schema again, with other extras."""

    edition: Edition


class SetLevel(NamedTuple):
    level: str


class Delete(NamedTuple):
    number: int


def diff(editions: list[Edition], subject: Subject, keeps_rules: bool | None) -> Difference:
    """`keeps_rules` is None until the server has been tried."""
    there, names = [each.meaning for each in subject.entries], [str(each.number) for each in subject.entries]
    aligned = align(
        [each.meaning for each in editions], there, names, subject.ours, adopting=subject.is_foreign
    )
    unsupported = [f"version {editions[at].name}, which is older than its latest" for at in aligned.too_old]
    extras = extras_of(editions[-1])
    if keeps_rules is False:
        refuse_if_protected(editions, "rules")
        unsupported += [f"its {RULES}"] if extras[RULES] else []
        extras[RULES] = {}

    steps, known = [], set(there)
    for edition in (editions[at] for at in aligned.to_add):
        steps.append(_register(edition, edition.meaning in known, aligned.buried))
        known.add(edition.meaning)
    described = _describe(editions[-1], extras, subject) if subject.latest else []
    if steps:  # they carry the extras
        steps += [step for step in described if step.is_adoption]
    elif there[-1] == editions[-1].meaning:
        steps += described

    level = editions[-1].contract.compatibility
    if level != subject.level:
        step = Step(
            f"set the compatibility to {level}", "overwrite" if there else "add", data=SetLevel(level)
        )
        # Loosen before registering, and tighten after. Not every server takes a level for an empty subject.
        steps.insert(len(steps) if is_tighter(level, subject.level) else 0 if there else 1, step)
    for entry in (subject.entries[at] for at in aligned.to_delete):
        steps.append(Step(f"delete version {entry.number}", "delete", versions=1, data=Delete(entry.number)))
    return Difference(steps, unsupported)


def _register(edition: Edition, again: bool, buried: str | None) -> Step:
    claims = [edition.meaning, *(part for part, value in extras_of(edition).items() if value)]
    step = Step(f"register version {edition.name}", data=Register(edition, again), claim="\n".join(claims))
    if buried:
        return structs.replace(step, what=f"{step.what} above its version {buried}", effect="overwrite")
    words = f"version {edition.name}, whose schema it has in an earlier version"
    return structs.replace(step, droppable=words) if again else step


def _describe(edition: Edition, wanted: Extras, subject: Subject) -> list[Step]:
    assert subject.latest
    there = extras_in(subject.latest)
    return [
        Step(
            f"set its {part}",
            "overwrite" if there[part] else "add",
            # A protecting rule that did not arrive is a failure, to be tried again.
            droppable="" if part == RULES and edition.protecting_rule() else f"its {part}",
            data=Describe(edition),
            claim=part,
            is_adoption=bool(there[part]) and part not in subject.stated,
        )
        for part in PARTS
        if wanted[part] != there[part] and (wanted[part] or part in subject.stated)
    ]
