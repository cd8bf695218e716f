"""Pure: the steps from an artifact as it is to a contract."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec import Struct, structs

from trueup.contracts.labels import LABELS
from trueup.contracts.model import Contract
from trueup.destinations.apicurio.lifecycle import why_too_far
from trueup.destinations.apicurio.returns import name_for_return, name_in_git
from trueup.destinations.apicurio.wire import DEPRECATED, DISABLED, ENABLED, RETIRED, Artifact, plain_labels
from trueup.destinations.model import Conflict, Difference, Step
from trueup.destinations.registries.additions import Addition, additions, left_out
from trueup.destinations.registries.editions import (
    LONGEST_LABEL,
    Edition,
    can_be_stated,
    labels_of,
    loses_a_tag,
    loses_a_transform,
    plain_ruleset,
    refuse_if_protected,
)
from trueup.destinations.registries.history import align, still_the_latest
from trueup.destinations.registries.levels import is_tighter

# Parts that have a call of their own, by its path below the artifact's.
RULES, TAGS = "contract/ruleset", "contract/tags"

_LONGEST_NAME, _LONGEST_DESCRIPTION = 512, 1024
_UNLESS_STATED = {LABELS["status"], LABELS["stage"]}


class Entry(Struct, frozen=True, array_like=True):
    """What is remembered of one version there, so that its text need not be fetched again."""

    name: str
    id: int
    state: str
    meaning: str


class Abilities(NamedTuple):
    keeps_rules: bool = True
    is_trueup: bool = False


@dataclass(frozen=True)
class Stored:
    """An artifact with all that it holds."""

    artifact: Artifact | None = None
    entries: Sequence[Entry] = ()
    level: str = ""
    parts: Mapping[str, Any] = field(default_factory=dict)  # those that git has or has had, by path
    ours: Set[str] = frozenset()  # the names of versions, and the paths of parts, that git has or has had
    retired: Set[str] = frozenset()  # the versions that were so when it was adopted
    is_foreign: bool = False
    has_own_level: bool = False  # else it inherits it

    @property
    def labels(self) -> dict[str, str]:
        return plain_labels(self.artifact.labels if self.artifact else None)


# The `data` of steps, with `Addition`.


class Create(NamedTuple):
    pass


class Put(NamedTuple):
    path: str  # below the artifact's
    body: Any


class SetLevel(NamedTuple):
    level: str


def parts_of(contract: Contract, names: Iterable[str] = ()) -> dict[str, Any]:
    """Its rules and tags by path, in the form in which they are compared. `names` are of versions there."""
    own = {each.version: each.ruleset for each in contract.versions}
    rulesets = {RULES: contract.ruleset} | {
        f"versions/{name}/{RULES}": own.get(name_in_git(name, own)) for name in (*own, *names)
    }
    parts = {path: plain_ruleset(ruleset.as_json()) for path, ruleset in rulesets.items() if ruleset}
    return parts | {TAGS: contract.tags} if contract.tags else parts


def put_of(path: str, part: Mapping[str, Any]) -> Put:
    tagged = {"tags": [{"fieldPath": name, "tags": tags} for name, tags in part.items()]}
    return Put(path, tagged if path == TAGS else part)


def diff(editions: list[Edition], level: str, stored: Stored, can: Abilities) -> Difference:
    contract, in_git = editions[-1].contract, {each.name: each for each in editions}
    _insist_on_same_schemas(in_git, stored)
    if can.is_trueup and (why := why_too_far(contract, stored.labels)):
        raise Conflict(why)
    # A version that is deprecated is how a deleted one looks.
    live = [it for it in stored.entries if it.state not in RETIRED or name_in_git(it.name, in_git) in in_git]
    names = [each.name for each in live]
    keys, there = list(in_git), [name_in_git(name, in_git) for name in names]
    aligned = align(keys, there, names, stored.ours, adopting=stored.is_foreign)
    added = additions(editions, keys, aligned.to_add, there, stored.ours)
    missing = left_out(editions, keys, there, aligned, added)

    adds = [_add(each, stored, aligned.buried) for each in added.values()]
    adds = adds or _above_the_dropped(in_git, stored, bool(aligned.abandoned))
    parts, lacking = _kept_parts(editions, [*names, *(step.data.name for step in adds)], can)
    absent = {f"versions/{keys[at]}/{RULES}" for at in missing}
    puts = {path: step for path, step in _part_steps(parts, stored) if path not in absent}
    # Rules come before the schemas that they protect, unless they need tags, which need a schema.
    early = [puts.pop(RULES)] if RULES in puts and TAGS not in parts else []
    set_level = [_set_level(level, stored)] if level != stored.level else []
    tightens = bool(stored.artifact) and is_tighter(level, stored.level)
    steps = [] if stored.artifact else [Step("create", data=Create())]
    steps += (*early, *adds, *set_level) if tightens else (*set_level, *early, *adds)
    steps += (puts[path] for path in sorted(puts, key=lambda path: path != TAGS))
    steps += _describe(contract, stored.artifact)
    steps += (
        _set_state(each.name, ENABLED, "overwrite")
        for each in live
        if each.state in RETIRED and each.name not in stored.retired
    )
    if can.is_trueup:
        lacking += [f"the deletion of version {names[at]}" for at in aligned.to_delete]
    else:
        steps += (_set_state(names[at], DEPRECATED, "delete") for at in aligned.to_delete)
    return Difference(steps, [*missing.values(), *lacking])


def _insist_on_same_schemas(in_git: Mapping[str, Edition], stored: Stored) -> None:
    artifact_type = next(iter(in_git.values())).contract.artifact_type
    if stored.artifact and stored.artifact.artifact_type != artifact_type:
        raise Conflict(
            f"it is there as {stored.artifact.artifact_type}, and an artifact's type cannot change"
        )
    for entry in stored.entries:
        edition = in_git.get(name_in_git(entry.name, in_git))
        if edition and entry.meaning not in ("", edition.meaning, edition.meaning_as_served):
            raise Conflict(f"its version {entry.name} has another schema there, and a version cannot change")


def _above_the_dropped(in_git: Mapping[str, Edition], stored: Stored, is_live: bool) -> list[Step]:
    """A version that git has dropped stays the latest there, deprecated or not, until another is added."""
    served = [each.name for each in stored.entries if each.state != DISABLED]
    if not served or served[-1] not in stored.ours or name_in_git(served[-1], in_git) in in_git:
        return []
    step = _add(Addition([*in_git.values()][-1], again=True, lifts=True), stored, None)
    # To producers that is the deletion, so it waits for whatever a deletion does.
    return [
        structs.replace(step, effect="delete", if_undone=still_the_latest(served[-1])) if is_live else step
    ]


def _kept_parts(
    editions: list[Edition], names: list[str], can: Abilities
) -> tuple[dict[str, Any], list[str]]:
    """The parts that this server keeps, and in words those that it does not."""
    contract = editions[-1].contract
    parts, lacking = parts_of(contract, names), ["its subjects"] if contract.subjects else []
    if not can.keeps_rules and parts.keys() - {TAGS}:
        refuse_if_protected(editions, "rules")
        parts, lacking = {path: it for path, it in parts.items() if path == TAGS}, [*lacking, "its rules"]
    if not can.is_trueup and parts.pop(TAGS, None):
        refuse_if_protected(editions, "field tags but those in the schema")
        lacking.append("its field tags")
    return parts, lacking


def _add(addition: Addition, stored: Stored, buried: str | None) -> Step:
    edition = addition.edition
    name = (
        name_for_return(edition.name, {it.name for it in stored.entries}) if addition.again else edition.name
    )
    claims = [name, *([f"versions/{name}/{RULES}"] if edition.version.ruleset else [])]
    step = Step(f"add version {name}", data=addition._replace(name=name), claim="\n".join(claims))
    above = f"{step.what} above its version {buried}"
    return structs.replace(step, what=above, effect="overwrite") if buried else step


def _set_level(level: str, stored: Stored) -> Step:
    return Step(
        f"set the compatibility to {level}", "overwrite" if stored.artifact else "add", data=SetLevel(level)
    )


def _set_state(version: str, state: str, effect: Any) -> Step:
    what = f"{'enable' if state == ENABLED else 'deprecate'} version {version}"
    put = Put(f"versions/{version}/state", {"state": state})
    return Step(what, effect, versions=int(effect == "delete"), data=put)


def _part_steps(parts: Mapping[str, Any], stored: Stored) -> Iterator[tuple[str, Step]]:
    for path in {**parts, **stored.parts}:
        wanted, there = parts.get(path, {}), stored.parts.get(path, {})
        if wanted != there:
            of_version = f" of version {path.split('/')[1]}" if path.startswith("versions/") else ""
            step = Step(
                "set the field tags" if path == TAGS else f"set the rules{of_version}",
                "overwrite" if there else "add",
                data=put_of(path, wanted),
                claim=path,
                is_adoption=bool(there) and path not in stored.ours,
                unprotects=(loses_a_tag if path == TAGS else loses_a_transform)(there, wanted),
            )
            yield path, step


def _describe(contract: Contract, artifact: Artifact | None) -> Iterator[Step]:
    """Labels are replaced whole, and a contract's metadata is among them: so both go in one call."""
    labels = plain_labels(artifact.labels if artifact else None)
    left_alone = {
        key: value for key, value in labels.items() if key in _UNLESS_STATED or not can_be_stated(key, value)
    }
    there = _described(artifact and artifact.name, artifact and artifact.description, labels)
    wanted = _described(contract.name, contract.description, left_alone | labels_of(contract))
    if differing := [name for name in wanted if wanted[name] != there[name]]:
        loses = not there["labels"].items() <= wanted["labels"].items()
        overwrites = loses or any(there[name] for name in differing if name != "labels")
        body = {name: wanted[name] for name in differing}
        if "labels" in body:
            body["labels"] = left_alone | labels_of(contract)
        yield Step(
            f"set the {', '.join(differing)}", "overwrite" if overwrites else "add", data=Put("", body)
        )


def _described(name: Any, description: Any, labels: Mapping[str, str]) -> dict[str, Any]:
    """Each cut to the length that Apicurio keeps."""
    return {
        "name": (name or "")[:_LONGEST_NAME],
        "description": (description or "")[:_LONGEST_DESCRIPTION],
        "labels": {key: value[:LONGEST_LABEL] for key, value in labels.items()},
    }
