"""Search and filter contracts, and the files that would have declared one. Every role may."""

from collections.abc import Collection
from itertools import chain
from operator import attrgetter

from msgspec import Struct, structs

from trueup.config.guards import decode_guards
from trueup.contracts.model import CLASSIFICATIONS, STAGES, STATUSES
from trueup.documents.folding import folded
from trueup.documents.problems import Problem
from trueup.planning.teams import team_of
from trueup.services import contract_index, standings
from trueup.services.cache import remembered
from trueup.services.contract_index import Entry, squeezed, words_of
from trueup.services.session import Session
from trueup.workspace.contracts import entries
from trueup.workspace.contracts import search as stored
from trueup.workspace.contracts.search import Summary

_MOST_WORDS = 10
_METADATA_FILTERS = ("status", "stage", "classification", "owner")


class Filter(Struct, frozen=True):
    """All that are given must hold."""

    q: str = ""  # each word must be in the name, title, description, owner, contact or a subject
    status: str = ""
    stage: str = ""
    classification: str = ""
    owner: str = ""  # the team or the domain of its metadata
    team: str = ""  # that the configuration gives its file
    env: str = ""  # of its source
    source: str = ""


class RefusedFile(Struct):
    sources: list[str]  # those that read it, and find the same problems
    location: str
    revision: str | None
    path: str
    problems: list[Problem]
    team: str
    text: str
    may_be_moved: bool  # a stored resource may have moved into it


def search(session: Session, *, only: Filter, offset: int, limit: int) -> tuple[list[Summary], int]:
    """One page by name, and how many match in all."""
    found = matching(session, only)
    with session.workspace.reading() as db:
        return stored.summaries(db, [entry.id for entry in found[offset : offset + limit]]), len(found)


def matching(session: Session, only: Filter) -> list[Entry]:
    found = contract_index.current(session.workspace).entries
    for name in ("status", "stage", "classification", "team", "source"):
        if wanted := getattr(only, name):
            value_of = attrgetter(name)
            found = [entry for entry in found if value_of(entry) == wanted]
    if owner := folded(only.owner):
        found = [entry for entry in found if owner in entry.folded_owners]
    if only.env:
        there = {name for name, env in _envs(session).items() if env == only.env}
        found = [entry for entry in found if entry.source in there]
    for word in _words(only):
        found = [entry for entry in found if word in entry.text]
    return found


def choices(session: Session) -> dict[str, Collection[str]]:
    """The values that each filter can take."""
    uses, envs = contract_index.current(session.workspace).uses, _envs(session)
    # The filter takes no notice of case, so one spelling stands for all.
    owners = {folded(owner): owner for owner in sorted(uses["owner"], reverse=True)}
    return {
        "status": STATUSES,
        "stage": STAGES,
        "classification": CLASSIFICATIONS,
        "owner": [owners[key] for key in sorted(owners)],
        "team": sorted({*uses["team"], *(team.name for team in session.teams)}),
        "env": sorted(set(envs.values())),
        "source": sorted(envs),
    }


def field_tags(session: Session) -> list[str]:
    """The most used first, each in its most used spelling."""
    uses = contract_index.current(session.workspace).uses["tag"]
    spellings: dict[str, str] = {}
    for tag in sorted(uses, key=lambda tag: (-uses[tag], tag)):
        spellings.setdefault(tag.casefold(), tag)
    return list(spellings.values())


def refused_files(session: Session, *, only: Filter) -> list[RefusedFile]:
    """Refused files that have no stored contract yet. A filter on metadata matches none of them."""
    if any(getattr(only, name) for name in _METADATA_FILTERS):
        return []
    by_source = [
        _refused_in(session, source)
        for name, source in standings.of_sources(session).items()
        if source.status.problems and only.source in ("", name) and only.env in ("", source.status.env)
    ]
    found = remembered(session.workspace, "refused contracts", by_source, lambda: _once_each(by_source))
    if only.team:
        found = [file for file in found if file.team == only.team]
    for word in _words(only):
        found = [file for file in found if word in file.text]
    return found


def _once_each(by_source: list[list[RefusedFile]]) -> list[RefusedFile]:
    """The sources of several envs may read one repository."""
    found: dict[object, RefusedFile] = {}
    for file in chain.from_iterable(by_source):
        same = found.get(key := (file.location, file.path, file.team, *file.problems))
        found[key] = structs.replace(same, sources=same.sources + file.sources) if same else file
    return list(found.values())


def _refused_in(session: Session, source: standings.SourceStanding) -> list[RefusedFile]:
    status = source.status

    def read() -> list[RefusedFile]:
        refused = {path: it for path, it in source.paths.items() if it.refused_kind == "contract"}
        with session.workspace.reading() as db:
            new = sorted(refused.keys() - entries.paths_with_a_contract(db, status.name, refused))
            guards = entries.guards_of(db, status.name)
        teams = decode_guards(guards).policy.teams if guards else ()
        origin = [status.name], status.location, status.revision
        moved_to = {path for it in source.paths.values() for path in it.refused_in.values()}
        return [
            RefusedFile(
                *origin, path, refused[path].problems, team_of(teams, path), squeezed(path), path in moved_to
            )
            for path in new
        ]

    stamp = status.last_success_at, source.paths
    return remembered(session.workspace, ("refused contracts", status.name), stamp, read)


def _envs(session: Session) -> dict[str, str]:
    """By source."""
    return {name: source.status.env for name, source in standings.of_sources(session).items()}


def _words(only: Filter) -> list[str]:
    """Punctuation alone matches nothing, not everything."""
    return words_of(only.q)[:_MOST_WORDS] or only.q.split()[:1]
