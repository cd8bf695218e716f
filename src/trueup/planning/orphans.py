"""What git no longer declares, and which of that may only have moved into a file that cannot be read."""

from collections.abc import Container, Sequence, Set

from msgspec import Struct, structs

from trueup.documents.problems import Problem
from trueup.planning.doubts import may_hide_resources
from trueup.planning.files import File
from trueup.planning.identity import Identities, Resource
from trueup.planning.steps import PlanInput, Remembered

_NOTHING = Remembered()


class Shelter(Struct, frozen=True):
    resources: Set[str]  # the ids of orphans that stay as they are until a file is mended
    broken_since: dict[str, int]  # those files, each with the last pass whose orphans it may hold
    problems: dict[str, list[Problem]]  # for those of them that would otherwise only be a warning


def undeclared(given: PlanInput, identities: Identities) -> list[Resource]:
    matched = {resource.id for resource in identities.matches.values()}
    # A file that was refused before it got a match still asks for its identity.
    asked_for = identities.declared - identities.matches.keys()
    return [
        resource
        for resource in given.resources
        if resource.source == given.source
        and not (resource.is_pruned or resource.id in matched or resource.key in asked_for)
        and (resource.path in given.gone or resource.path in given.files)
    ]


def shelter(
    given: PlanInput, identities: Identities, refused: Container[str], orphans: Sequence[Resource]
) -> Shelter:
    """Find the orphans that may have moved into a file that is not understood.

    A file that declares nothing legible may hold any orphan from before its last edit. A file that is only
    suspect may hold those that appeared with it. It is suspect if it looks like no document, or if it is
    refused and brings something new or in doubt.
    """

    def orphaned_at(resource: Resource) -> int:
        return given.remembered.get(resource.path or "", _NOTHING).unsettled_since or given.number

    oldest = min(map(orphaned_at, orphans), default=None)
    any_new = not all(resource.orphaned for resource in orphans)
    broken_since = {}
    for path, file in given.files.items():
        earlier = given.remembered.get(path, _NOTHING).broken_since
        if file.too_broken:
            broken_since[path] = given.number if path in given.edited or not earlier else earlier
        elif oldest and (file.is_stray or (path in refused and _brings_something(file, identities))):
            since = given.number if path in given.edited and any_new else earlier
            if since >= oldest:
                broken_since[path] = since

    last_break = max(broken_since.values(), default=0)
    sheltered = [resource for resource in orphans if orphaned_at(resource) <= last_break]
    sheltered.sort(key=lambda it: it.key)  # the first is named, whatever order the database gave
    strays = (given.files[path] for path in broken_since if given.files[path].is_stray)
    problems = {file.path: [_may_hold(file, sheltered[0])] for file in strays}
    return Shelter({resource.id for resource in sheltered}, broken_since, problems)


def _brings_something(file: File, identities: Identities) -> bool:
    matches = (identities.matches.get((each.kind, each.identity)) for each in file.declarations)
    return may_hide_resources(file) or any(it is None or it.path != file.path for it in matches)


def _may_hold(stray: File, orphan: Resource) -> Problem:
    message = (
        f"{stray.warnings[0].message}; it came as the {orphan.kind} `{orphan.name}` left {orphan.path}; "
        "nothing is deleted until this file is mended, removed or excluded"
    )
    return structs.replace(stray.warnings[0], message=message)
