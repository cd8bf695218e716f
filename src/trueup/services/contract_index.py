"""All contracts as a search sees them, in memory. Only those that have changed are read again.

SQL would be slower, and neither database ignores accents without an extension.
"""

import re
from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from threading import Lock

from msgspec import Struct

from trueup.batches import batched
from trueup.contracts.claims import subjects_of
from trueup.contracts.odcs.stored import ARTIFACT_TYPE as ODCS
from trueup.contracts.outlines import classifications_of
from trueup.documents.folding import folded
from trueup.services.cache import remembered
from trueup.workspace.contracts import entries
from trueup.workspace.contracts.rows import load_live
from trueup.workspace.database import Db, Workspace

_WORDS = re.compile(r"[^\W_]+").findall
_AT_ONCE = 100  # contracts, each with all its schemas
_ORDER = attrgetter("order")


class Entry(Struct, gc=False):
    id: str
    order: tuple[str, str, str]
    text: str  # see `squeezed`
    status: str | None
    stage: str | None
    classification: str | None
    source: str | None
    team: str
    owners: tuple[str, ...]  # its team and its domain
    folded_owners: tuple[str, ...]
    tagged: dict[str, list[str]]  # the paths that some version has tagged, by the tag in one letter case
    tags: tuple[str, ...]  # as they are spelled


@dataclass(frozen=True)
class Index:
    """It never changes, so a request can read it while another makes the next."""

    entries: list[Entry] = field(default_factory=list)  # by name
    uses: dict[str, Counter[str]] = field(default_factory=lambda: _uses([]))  # of each owner, team and tag


@dataclass
class _Kept:
    index: Index = field(default_factory=Index)
    stamp: object = None
    newest: str = ""
    generations: dict[str, int] = field(default_factory=dict)
    by_id: dict[str, Entry] = field(default_factory=dict)
    turn: Lock = field(default_factory=Lock)


def words_of(text: str) -> list[str]:
    return _WORDS(folded(text))


def squeezed(*texts: str | None) -> str:
    """Each without spaces or punctuation, so that `parceldelivered` finds `parcel-delivered` too."""
    return " ".join("".join(words_of(text)) for text in texts if text)


def current(workspace: Workspace) -> Index:
    kept = remembered(workspace, "contracts", None, _Kept)
    # Inside the lock, so that no older snapshot of the database can follow a newer one.
    with kept.turn, workspace.reading() as db:
        if (stamp := entries.stamp(db)) != kept.stamp:
            _catch_up(kept, db)
            kept.stamp = stamp
        return kept.index


def _catch_up(kept: _Kept, db: Db) -> None:
    survey = entries.survey(db, kept.newest)
    written = entries.generations(db, survey.written)
    generations = kept.generations | written
    changed = list(written)
    if (len(generations), sum(generations.values())) != (survey.contracts, survey.generations):
        # One was deleted or moved, or a write that began earlier was committed later.
        generations = entries.generations(db)
        changed = list({id_ for id_, _ in generations.items() ^ kept.generations.items()})
    if changed:
        come = list(_entries(db, [id_ for id_ in changed if id_ in generations]))
        gone = [kept.by_id.pop(id_) for id_ in changed if id_ in kept.by_id]
        kept.by_id |= {entry.id: entry for entry in come}
        kept.index = _replaced(kept.index, gone, come)
    kept.generations, kept.newest = generations, survey.newest


def _replaced(index: Index, gone: list[Entry], come: list[Entry]) -> Index:
    ordered = list(index.entries)
    for entry in gone:
        del ordered[bisect_left(ordered, entry.order, key=_ORDER)]
    for entry in come:
        insort(ordered, entry, key=_ORDER)
    before, lost, gained = index.uses, _uses(gone), _uses(come)
    return Index(ordered, {name: before[name] + gained[name] - lost[name] for name in gained})


def _uses(some: list[Entry]) -> dict[str, Counter[str]]:
    return {
        "owner": Counter(owner for entry in some for owner in entry.owners),
        "team": Counter(entry.team for entry in some if entry.team),
        "tag": Counter(tag for entry in some for tag in entry.tags),
    }


def _entries(db: Db, ids: list[str]) -> Iterator[Entry]:
    """An ODCS property's classification counts as a tag. Only the schema has it, so those are loaded."""
    for rows in batched(list(entries.searchable(db, ids)), _AT_ONCE):
        odcs = [row.id for row in rows if row.contract.artifact_type == ODCS]
        classified = {
            id_: {
                (word, path) for it in whole.versions for path, word in classifications_of(whole, it).items()
            }
            for id_, whole in (load_live(db, odcs) if odcs else {}).items()
        }
        yield from (_entry(row, classified.get(row.id, set())) for row in rows)


def _entry(row: entries.Searchable, classified: set[tuple[str, str]]) -> Entry:
    contract, metadata = row.contract, row.contract.metadata
    owners = tuple(filter(None, (metadata.owner_team, metadata.owner_domain)))
    pairs = classified | {(tag, path) for level in row.tags for path, tags in level.items() for tag in tags}
    tagged = defaultdict(set)
    for tag, path in pairs:
        tagged[tag.casefold()].add(path)
    texts = contract.name, contract.description, metadata.support_contact, *owners, *subjects_of(contract)
    return Entry(
        row.id,
        (contract.group_id, contract.artifact_id, row.id),
        squeezed(*texts),
        metadata.status,
        metadata.stage,
        metadata.classification,
        row.source,
        row.team,
        owners,
        tuple(map(folded, owners)),
        {tag: sorted(paths) for tag, paths in tagged.items()},
        tuple({tag for tag, _ in pairs}),
    )
