"""A shortcut: if only a contract's metadata was edited, reuse its stored versions and parse no schema."""

from collections.abc import Collection, Iterator
from contextlib import suppress

from trueup.batches import batched
from trueup.documents.problems import Refused
from trueup.documents.reading import MAX_BYTES, Document, read_document
from trueup.planning.files import File
from trueup.planning.scopes import trespasses
from trueup.reconcile.pass_state import PassState
from trueup.sources.snapshot import Snapshot
from trueup.workspace import inventory, resources
from trueup.workspace.database import Db
from trueup.workspace.stores import load_stored


def read_metadata_edits(
    db: Db, state: PassState, snapshot: Snapshot, paths: Collection[str]
) -> Iterator[File]:
    """The files among `paths` that allow it. Nothing that they need may have changed since the last pass."""
    source, last = state.job.name, state.checkpoint
    # One with anything to report, even a warning, is read in full to report it again.
    owned = resources.owned_by(db, source, (path for path in paths if path not in last.paths))
    contracts = [each for each in owned if each.kind == "contract" and not each.orphaned]
    if not (contracts and last.commit and (earlier := snapshot.at(last.commit.id))):
        return
    from trueup.contracts.redescribing import redescribed
    from trueup.planning.kinds.contract import declaration_of

    for chunk in batched(contracts):
        stored = load_stored(db, chunk)
        for resource in chunk:
            path, applied = resource.path or "", stored[resource.id].state.applied
            with suppress(Refused):  # the full reading says why
                old, new = _contract_at(earlier, path), _contract_at(snapshot, path)
                if old and new and applied and (declared := redescribed(old, new, applied)):
                    needs = tuple(sorted(inventory.needed_by(db, source, [path])))
                    declaration = declaration_of(declared, new)
                    if not any(trespasses(declaration, state.job.policy)):
                        yield File(path, [declaration], needs=needs)


def _contract_at(snapshot: Snapshot, path: str) -> Document | None:
    [(_, content)] = snapshot.read([path], MAX_BYTES)
    return read_document(path, content) if isinstance(content, bytes) and b"artifactId" in content else None
