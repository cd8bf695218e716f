"""Which stored resource each declaration is, and whether this source may have it."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Set

from msgspec import Struct

from trueup.documents.problems import Problem
from trueup.planning.files import File
from trueup.planning.model import Declaration, Placement

OWNED_BY_OTHER_SOURCE = "owned_by_other_source"

Key = tuple[str, str]


class Resource(Struct, frozen=True, gc=False):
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
    stated: str = ""  # as in `Declaration`
    created_by: str | None = None  # the user, if no source made it
    team: str = ""  # that has its file

    @property
    def placement(self) -> Placement:
        return Placement(self.identity, self.source, self.path, self.slot, self.stated, self.orphaned)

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
    files: Mapping[str, File],
    resources: Iterable[Resource],
    source: str,
    gone: Set[str],
    siblings: Container[str] = (),
    aliases: Mapping[str, str] = {},
) -> Identities:
    """`resources` must hold all that have a declared identity, and the source's own at these paths.

    A path that is neither in `files` nor `gone` has not changed, and still declares what it did. What one of
    `siblings`, the sources of this repository's other envs, owns is matched and not refused. `aliases` are
    the other identities that resources have had, each with its resource's id.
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
            if candidates and (match := _choose(winner, candidates, source, siblings, found)):
                found.matches[key] = match
            # A live resource that was renamed comes before a pruned one that once had the name.
            if all(candidate.is_pruned for candidate in candidates):
                new.append(winner)

    def may_be_renamed(resource: Resource) -> bool:
        path = resource.path or ""
        let_go = path in gone or (path in files and not files[path].too_broken)
        return resource.source == source and let_go and not resource.is_pruned and resource.key not in claims

    if new:
        let_go = [resource for group in stored.values() for resource in group if may_be_renamed(resource)]
        found.matches |= _renamed(new, let_go, aliases)
        found.matches |= _renamed_back(new, claims, stored, found.matches, source)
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
    declaration: Declaration,
    candidates: list[Resource],
    source: str,
    siblings: Container[str],
    found: Identities,
) -> Resource | None:
    if owner := next((r for r in candidates if r.source and not r.orphaned), None):
        if owner.source == source or owner.source in siblings:
            return owner
        message = f"belongs to the source `{owner.source}` ({owner.path}) until that has applied its removal"
        _refuse(declaration, OWNED_BY_OTHER_SOURCE, message, found)
        return None
    live = [resource for resource in candidates if not resource.deleted]
    live = [resource for resource in live if resource.source == source][:1] or live
    if len(live) > 1:
        ids = ", ".join(sorted(resource.id for resource in live)[:5])
        message = f"matches {len(live)} in the workspace ({ids}); rename or delete all but the one to adopt"
        _refuse(declaration, "ambiguous_adoption", message, found)
        return None
    return max(live or candidates, key=lambda it: (it.source == source, it.path == declaration.path, it.id))


def _renamed(
    new: list[Declaration], let_go: list[Resource], aliases: Mapping[str, str]
) -> dict[Key, Resource]:
    """Match new declarations to resources that lost theirs.

    It tries the manifest's renames, then aliases, then the same name on another connection, and last the
    same slot of the same file.
    """
    matches: dict[Key, Resource] = {}
    by_key = {resource.key: resource for resource in let_go}
    for declaration in new:
        keys = ((declaration.kind, former) for former in declaration.former_identities)
        if former_key := next((key for key in keys if key in by_key), None):
            matches[declaration.kind, declaration.identity] = by_key.pop(former_key)
    keys_by_id = {resource.id: key for key, resource in by_key.items()}
    for each in new if aliases else ():
        if (each.kind, each.identity) not in matches and aliases.get(each.identity) in keys_by_id:
            matches[each.kind, each.identity] = by_key.pop(keys_by_id.pop(aliases[each.identity]))

    free = [resource for resource in by_key.values() if resource.slot is not None and not resource.orphaned]
    unmatched = [each for each in new if (each.kind, each.identity) not in matches]
    by_name = {(resource.kind, resource.name): resource for resource in free}
    holders = Counter((resource.kind, resource.name) for resource in free)
    askers = Counter((each.kind, name) for each in unmatched for name in (each.name, *each.former_names))
    by_place = {(resource.kind, resource.path, resource.slot): resource for resource in free}
    for each in unmatched:
        names = ((each.kind, name) for name in (each.name, *each.former_names))
        if name := next((name for name in names if holders[name] == askers[name] == 1), None):
            resource = matches[each.kind, each.identity] = by_name[name]
            by_place.pop((resource.kind, resource.path, resource.slot), None)
    for each in unmatched:
        if (each.kind, each.identity) not in matches and (each.kind, each.path, each.slot) in by_place:
            matches[each.kind, each.identity] = by_place.pop((each.kind, each.path, each.slot))
    return matches


def _renamed_back(
    new: list[Declaration],
    claims: Mapping[Key, list[Declaration]],
    stored: Mapping[Key, list[Resource]],
    matches: Mapping[Key, Resource],
    source: str,
) -> dict[Key, Resource]:
    """Matches for a revert that undoes both a prune and a rename onto the pruned suite's name.

    Each of the two files gets back the resource that it had.
    """
    unmatched = {(d.kind, d.path, d.slot): d for d in new if (d.kind, d.identity) not in matches}
    swapped: dict[Key, Resource] = {}
    for key, live in matches.items() if unmatched else ():
        if live.is_declared_by(source) and (stays := unmatched.get((live.kind, live.path or "", live.slot))):
            path = claims[key][0].path
            pruned = (
                it for it in stored.get(key, ()) if it.is_pruned and (it.source, it.path) == (source, path)
            )
            if returning := next(pruned, None):
                swapped |= {key: returning, (stays.kind, stays.identity): live}
    return swapped


def _refuse(declaration: Declaration, code: str, predicate: str, found: Identities) -> None:
    message = f"the {declaration.kind} `{declaration.name}` {predicate}"
    found.problems[declaration.path].append(
        Problem(path=declaration.path, line=declaration.line, code=code, message=message)
    )
