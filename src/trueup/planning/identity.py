"""Which stored resource each declaration is, and whether this source may have it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set

from msgspec import Struct

from trueup.documents.problems import Problem
from trueup.planning.files import File
from trueup.planning.model import Declaration

Key = tuple[str, str]


class Resource(Struct, gc=False):
    """What the workspace records about any resource, whatever its kind."""

    id: str
    kind: str
    identity: str  # for an owned one, as its file last declared it
    name: str
    source: str | None = None
    path: str | None = None
    slot: str | None = None
    revision: str | None = None  # at which its file was last applied
    orphaned: bool = False  # its source no longer declares it
    deleted: bool = False
    generation: int = 0  # moves with every write, so that a pass notices one made since it planned

    @property
    def key(self) -> Key:
        return self.kind, self.identity

    def is_declared_by(self, source: str | None) -> bool:
        return self.source == source and not self.orphaned

    @property
    def is_pruned(self) -> bool:
        return self.deleted and (self.orphaned or self.source is None)


class Identities(Struct):
    matches: dict[Key, Resource]  # by the declared key; a new resource has none
    declared: set[Key]  # by any file, refused or not
    problems: dict[str, list[Problem]]  # by path


def identify(
    files: Mapping[str, File], resources: Iterable[Resource], source: str, gone: Set[str]
) -> Identities:
    """`resources` must hold all that have a declared identity, and the source's own at these paths.

    A path that is neither in `files` nor `gone` has not changed, and still declares what it did.
    """
    stored: dict[Key, list[Resource]] = defaultdict(list)
    for resource in resources:
        stored[resource.key].append(resource)
    claims: dict[Key, list[Declaration]] = defaultdict(list)
    for file in files.values():
        for declaration in file.declarations:
            claims[declaration.kind, declaration.identity].append(declaration)

    found = Identities({}, set(claims), defaultdict(list))
    new: list[Declaration] = []
    for key, rivals in claims.items():
        candidates = stored.get(key, [])
        holder = _holding_path(candidates, rivals, files, source, gone)
        if winner := _settle_duplicates(rivals, holder, found):
            if not candidates:
                new.append(winner)
            elif match := _choose(winner, candidates, source, found):
                found.matches[key] = match

    def may_be_renamed(resource: Resource) -> bool:
        path = resource.path or ""
        let_go = path in gone or (path in files and not files[path].too_broken)
        return resource.source == source and let_go and not resource.is_pruned and resource.key not in claims

    if new:
        _match_renamed(new, [r for group in stored.values() for r in group if may_be_renamed(r)], found)
    return found


def _holding_path(
    candidates: list[Resource],
    rivals: list[Declaration],
    files: Mapping[str, File],
    source: str,
    gone: Set[str],
) -> str | None:
    """The file that has held this identity so far, unless it has let go of it."""
    path = next((resource.path for resource in candidates if resource.is_declared_by(source)), None)
    if path is None or path in gone:
        return None
    keeps = path not in files or files[path].too_broken or any(rival.path == path for rival in rivals)
    return path if keeps else None


def _settle_duplicates(
    rivals: list[Declaration], holder: str | None, found: Identities
) -> Declaration | None:
    contenders = [rival for rival in rivals if holder in (None, rival.path)]
    winner = contenders[0] if len(contenders) == 1 else None
    for loser in rivals:
        if loser is not winner:
            other = holder or next(rival.path for rival in rivals if rival is not loser)
            _refuse(loser, "duplicate_resource", f"is also declared by {other}; rename or remove one", found)
    return winner


def _choose(
    declaration: Declaration, candidates: list[Resource], source: str, found: Identities
) -> Resource | None:
    if owner := next((r for r in candidates if r.source and not r.orphaned), None):
        if owner.source == source:
            return owner
        message = f"belongs to the source `{owner.source}` ({owner.path}) until that stops declaring it"
        _refuse(declaration, "owned_by_other_source", message, found)
        return None
    live = [resource for resource in candidates if not resource.deleted]
    live = [resource for resource in live if resource.source == source][:1] or live
    if len(live) > 1:
        ids = ", ".join(sorted(resource.id for resource in live)[:5])
        message = f"matches {len(live)} in the workspace ({ids}); rename or delete all but the one to adopt"
        _refuse(declaration, "ambiguous_adoption", message, found)
        return None
    return max(live or candidates, key=lambda resource: (resource.source == source, resource.id))


def _match_renamed(new: list[Declaration], let_go: list[Resource], found: Identities) -> None:
    """First by the manifest's renames, then by the place in a file that stayed where it was."""
    by_key = {resource.key: resource for resource in let_go}
    for declaration in new:
        keys = ((declaration.kind, former) for former in declaration.former_identities)
        if former_key := next((key for key in keys if key in by_key), None):
            found.matches[declaration.kind, declaration.identity] = by_key.pop(former_key)
    by_place = {(r.kind, r.path, r.slot): r for r in by_key.values() if r.slot is not None and not r.orphaned}
    for declaration in new:
        key, place = (
            (declaration.kind, declaration.identity),
            (declaration.kind, declaration.path, declaration.slot),
        )
        if key not in found.matches and place in by_place:
            found.matches[key] = by_place.pop(place)


def _refuse(declaration: Declaration, code: str, predicate: str, found: Identities) -> None:
    message = f"the {declaration.kind} `{declaration.name}` {predicate}"
    found.problems[declaration.path].append(
        Problem(path=declaration.path, line=declaration.line, code=code, message=message)
    )
