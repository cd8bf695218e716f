"""Pure: the steps from a subject as it is to a contract."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import Struct, structs

from trueup.destinations.confluent.extras import PARTS, PROPERTIES, RULES, TAGS, Extras, extras_in, extras_of
from trueup.destinations.confluent.wire import Registered
from trueup.destinations.model import Conflict, Difference, Step
from trueup.destinations.registries.additions import Addition, additions, left_out
from trueup.destinations.registries.editions import (
    Edition,
    loses_a_tag,
    loses_a_transform,
    refuse_if_protected,
)
from trueup.destinations.registries.history import align, still_the_latest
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
    current: Registered | None = None  # the newest version with git's latest schema
    same: Mapping[str, str] = field(default_factory=dict)  # git's meanings that the server takes for others
    referred: Set[int] = frozenset()  # versions that git has dropped, and that other schemas need

    @property
    def import_subjects(self) -> dict[str, str]:
        """The subject that the latest version takes each import from."""
        return {each.name: each.subject for each in (self.latest and self.latest.references) or ()}


# The `data` of steps, with `Addition`.


class Describe(NamedTuple):
    """Register git's latest schema again, with other extras."""

    edition: Edition
    lifts: bool  # it goes above versions that are about to be deleted, and need not fit them


class SetLevel(NamedTuple):
    level: str


class Delete(NamedTuple):
    number: int


def diff(editions: list[Edition], level: str, subject: Subject, keeps_rules: bool | None) -> Difference:
    """`keeps_rules` is None until the server has been tried."""
    there, names = [each.meaning for each in subject.entries], [str(each.number) for each in subject.entries]
    keys = [subject.same.get(each.meaning, each.meaning) for each in editions]
    aligned = align(keys, there, names, subject.ours, adopting=subject.is_foreign)
    added = additions(editions, keys, aligned.to_add, there, subject.ours)
    unsupported = list(left_out(editions, keys, there, aligned, added).values())
    unsupported += [f"what is new in version {it.name}" for it in editions if it.meaning in subject.same]
    extras = extras_of(editions[-1])
    if keeps_rules is False:
        refuse_if_protected(editions, "rules")
        unsupported += [f"its {RULES}"] if extras[RULES] else []
        extras[RULES] = {}

    steps = []
    for at, addition in added.items():
        step = _register(addition, aligned.buried)
        if step.droppable and keys[at] == keys[-1]:
            step = structs.replace(step, if_undone=_cannot_return(editions[at]))
        steps.append(step)
    if not steps:
        steps += _describe(editions[-1], extras, subject, subject.current)
    elif subject.latest:  # the new versions carry the extras
        steps += [it for it in _describe(editions[-1], extras, subject, subject.latest) if it.is_adoption]

    if level != subject.level:
        step = Step(
            f"set the compatibility to {level}", "overwrite" if there else "add", data=SetLevel(level)
        )
        # Loosen before registering, and tighten after. Not every server takes a level for an empty subject.
        steps.insert(len(steps) if is_tighter(level, subject.level) else 0 if there else 1, step)
    for at in aligned.to_delete:
        why = still_the_latest(names[-1]) if at in aligned.abandoned else ""
        delete = Delete(subject.entries[at].number)
        if delete.number not in subject.referred:
            steps.append(
                Step(f"delete version {names[at]}", "delete", versions=1, data=delete, if_undone=why)
            )
        elif why:
            raise Conflict(
                f"git has dropped version {names[at]} there, which stands above git's latest, and another "
                "schema refers to it: put it back in the contract, or add a newer version"
            )
        else:
            unsupported.append(f"the deletion of version {names[at]}, which another schema refers to")
    return Difference(steps, unsupported)


def _register(addition: Addition, buried: str | None) -> Step:
    edition = addition.edition
    claims = [edition.meaning, *(part for part, value in extras_of(edition).items() if value)]
    step = Step(f"register version {edition.name}", data=addition, claim="\n".join(claims))
    if buried:
        return structs.replace(step, what=f"{step.what} above its version {buried}", effect="overwrite")
    words = f"version {edition.name}, whose schema it has in an earlier version"
    return structs.replace(step, droppable=words) if addition.again else step


def _cannot_return(edition: Edition) -> str:
    return (
        f"this registry does not make an earlier schema the latest again, as version {edition.name} asks: "
        "soft-delete the version there that has this schema, or change a `doc` or an option in git"
    )


def _unprotected(edition: Edition, part: str) -> str:
    if part == PROPERTIES or not (rule := edition.protecting_rule()):
        return ""
    return (
        f"the registry has dropped its {part}, so producers skip the rule `{rule}`, which protects data: "
        "mend the registry, and change the contract to have it sent again"
    )


def _describe(edition: Edition, wanted: Extras, subject: Subject, found: Registered | None) -> list[Step]:
    """`found` is the version that would be the latest without these steps."""
    assert subject.latest and found
    there, latest = extras_in(found), extras_in(subject.latest)
    wanted = {part: it if it or part in subject.stated else latest[part] for part, it in wanted.items()}
    unprotects = {
        RULES: loses_a_transform(there[RULES], wanted[RULES]),
        TAGS: loses_a_tag(there[TAGS], wanted[TAGS]),
    }
    return [
        Step(
            f"set its {part}",
            "overwrite" if there[part] else "add",
            droppable=f"its {part}",
            if_undone=_unprotected(edition, part),
            data=Describe(edition, lifts=found.version != subject.latest.version),
            claim=part,
            is_adoption=part not in subject.stated and latest[part] not in ({}, wanted[part]),
            unprotects=unprotects.get(part, False),
        )
        for part in PARTS
        if wanted[part] != there[part]
    ]
