"""The fields that carry a tag, or are classified so, across contracts. Every role may read."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Struct

from trueup.batches import batched
from trueup.contracts.definition import schema_of
from trueup.contracts.model import Contract, Version
from trueup.contracts.outlines import classifications_of, fields_of
from trueup.contracts.outlines.model import Described
from trueup.contracts.schemas.tags import has_path
from trueup.documents.problems import Refused
from trueup.services.contract_index import Entry
from trueup.services.contract_search import Filter, matching
from trueup.services.session import Session
from trueup.workspace.contracts import search
from trueup.workspace.contracts.rows import load_live
from trueup.workspace.contracts.search import Summary

_AT_ONCE = 100  # contracts, each with all its schemas


class TaggedField(Struct):
    contract: Summary
    team: str
    path: str
    tags: list[str]  # all that it has in `version`
    version: str  # the newest in which it carries the tag; messages of that version may still be in use
    classification: str  # its own, in that version
    described: Described | None  # if that was asked for, and the schema lists it


class Tagged(Struct):
    """The contracts that have a field with `tag`, in any letter case."""

    tag: str
    contracts: list[Entry]
    fields: int


def with_tag(session: Session, *, tag: str, only: Filter) -> Tagged:
    tag = tag.casefold()
    found = [entry for entry in matching(session, only) if tag in entry.tagged]
    return Tagged(tag, found, sum([len(entry.tagged[tag]) for entry in found]))


def fields(
    session: Session, tagged: Tagged, offset: int = 0, limit: int | None = None, *, described: bool = False
) -> Iterator[TaggedField]:
    """By contract and path. To have them `described` costs a reading of each schema."""
    for chunk in batched(_window(tagged, offset, tagged.fields if limit is None else limit), _AT_ONCE):
        ids = [entry.id for entry, _ in chunk]
        with session.workspace.reading() as db:
            summaries, contracts = {it.id: it for it in search.summaries(db, ids)}, load_live(db, ids)
        for entry, paths in chunk:
            if entry.id in summaries and entry.id in contracts:
                contract = contracts[entry.id]
                found = _last_tagged(contract, tagged.tag, paths)
                versions = {it.version: it for it, _, _ in found.values()} if described else {}
                outlines = {
                    (name, it.path): it for name in versions for it in fields_of(contract, versions[name])
                }
                for path, (version, tags, word) in found.items():
                    outline = outlines.get((version.version, path))
                    yield TaggedField(
                        summaries[entry.id], entry.team, path, tags, version.version, word, outline
                    )


def _window(tagged: Tagged, offset: int, limit: int) -> Iterator[tuple[Entry, list[str]]]:
    for entry in tagged.contracts:
        if limit <= 0:
            return
        paths = entry.tagged[tagged.tag]
        if shown := paths[offset : offset + limit]:
            yield entry, shown
        offset, limit = max(0, offset - len(paths)), limit - len(shown)


def _last_tagged(
    contract: Contract, tag: str, paths: Sequence[str]
) -> dict[str, tuple[Version, list[str], str]]:
    """For each path, the newest version in which it has the tag, with its tags and classification there."""
    found: dict[str, tuple[Version, list[str], str]] = {}
    for version in reversed(contract.versions):
        tags = contract.field_tags(version)
        here = {path for path in paths if path not in found and tag in map(str.casefold, tags.get(path, ()))}
        # An external tag may name a field that only an earlier version has. The oldest is the last left.
        if (doubtful := here - version.tags.keys()) and version is not contract.versions[0]:
            with suppress(Refused):
                schema = schema_of(contract, version)
                here -= {path for path in doubtful if not has_path(schema, path)}
        words = classifications_of(contract, version)
        here |= {path for path in paths if path not in found and words.get(path, "").casefold() == tag}
        found |= {path: (version, tags.get(path, []), words.get(path, "")) for path in here}
        if len(found) == len(paths):
            break
    return {path: found[path] for path in paths if path in found}
