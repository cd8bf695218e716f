"""What a contract that is edited in place declared at the commits that no pass has applied.

The history is scanned once for all the contracts of a pass, and only back to where they were last in sync.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from operator import attrgetter

from trueup.contracts.schemas.avro.patterns import AT_ANY_DEPTH, IN_THE_FOLDER, SchemaIndex, unless_too_many
from trueup.documents.problems import Refused
from trueup.documents.reading import MAX_BYTES, read_document
from trueup.planning.discovery import SUFFIXES
from trueup.planning.files import read_file
from trueup.planning.identity import Resource
from trueup.planning.model import Declaration, Past
from trueup.reconcile.changed_files import ChangedFiles
from trueup.reconcile.listings import is_group, need_for, needs_on
from trueup.reconcile.pass_state import PassState
from trueup.reconcile.reading import Reader
from trueup.sources.snapshot import Snapshot
from trueup.workspace.database import Db
from trueup.workspace.history import all_states

_STEP = attrgetter("step")


class EarlierSchemas:
    def __init__(self, db: Db, state: PassState, changed: ChangedFiles) -> None:
        self._db, self._files, self._reader = db, changed.files, changed.reader
        self._source, self._last = state.job.name, state.checkpoint
        self._spans: dict[str | None, _Span] = {}

    def past(self, declaration: Declaration, resource: Resource | None) -> Past:
        from trueup.workspace.contracts.store import meanings_of

        since, path = self._last_in_sync(declaration.path, resource), declaration.path
        if resource and resource.source not in (self._source, None) and not resource.orphaned:
            resource = None  # another env's copy is replaced, as if this env had come first
        elif resource:
            since = since or resource.revision
        elif since and _identity_at(self._reader.snapshot.at(since), path) == declaration.identity:
            since = None  # it is new only to this workspace, as when `include` begins to take it
        is_whole = resource is None and since is None
        needs = self._files[path].needs
        declared = self._span(since).states(declaration, needs, resource) if since or is_whole else []
        stored = all_states(self._db, resource.id) if resource else ()
        facts = meanings_of(self._db, declared) if declared else {}
        return Past(declared, stored, has_workspace=True, is_whole=is_whole, facts=facts)

    def _last_in_sync(self, path: str, resource: Resource | None) -> str | None:
        for each in (path, resource.path if resource else None):
            if (status := self._last.paths.get(each or "")) and status.unsettled_since:
                # A document that moved may have waited for longer under its former path.
                has_moved = resource is not None and resource.path != each
                return status.refused_until or (None if has_moved else status.settled_at)
        return self._last.commit.id if self._last.commit else None

    def _span(self, since: str | None) -> "_Span":
        if since not in self._spans:
            self._spans[since] = _Span(self._reader, since)
        return self._spans[since]


class _Span:
    """The commits after one, up to the pass's own. A *step* is a position among them."""

    def __init__(self, reader: Reader, since: str | None) -> None:
        self._reader = reader
        self._timeline = reader.snapshot.timeline(since)
        self._steps = {commit: step for step, commit in enumerate(self._timeline.commits)}

    def states(self, now: Declaration, needs: Sequence[str], resource: Resource | None) -> list[Declaration]:
        """Walks back from change to change, since each state tells which files it was made of."""
        step = len(self._steps) - 1
        applied = self._steps.get(resource.revision or "", -1) if resource else -1
        documents = list(dict.fromkeys([now.path, *self._former_paths.get(now.identity, ())]))
        snapshot: Snapshot | None = self._reader.snapshot
        found = []
        while snapshot and (step := self._last_change(snapshot, [*documents, *needs], step) - 1) > applied:
            if snapshot := self._at(step):
                declared, needs = self._read(snapshot, step, documents, now)
                found += declared
        return found[::-1]

    def _last_change(self, snapshot: Snapshot, paths: Sequence[str], until: int) -> int:
        """The last step, up to `until`, at which any of `paths` may have changed; 0 if there is none."""
        changes = [self._regroupings.get(path, []) for path in filter(is_group, paths)]
        for path in (path for path in paths if not is_group(path)) if until > 0 else ():
            real = snapshot.real_name(path)
            # A folder has events only as a link or a submodule.
            names = {real, *(path[:end] for end, mark in enumerate(f"{path}/") if mark == "/")}
            changes += (list(map(_STEP, self._timeline.events.get(name, ()))) for name in names)
            changes.append(self._timeline.relinked if real != path else [])
        return max((steps[at - 1] for steps in changes if (at := bisect_right(steps, until))), default=0)

    def _read(
        self, snapshot: Snapshot, step: int, documents: Sequence[str], now: Declaration
    ) -> tuple[list[Declaration], list[str]]:
        """Its declaration there, unless that is missing or refused; and the files that it needed."""
        needs: set[str] = set()

        def list_folder(folder: str, pattern: str) -> list[str]:
            needs.add(need_for(folder, pattern))
            paths = self._every_schema.matching(folder, pattern)
            return unless_too_many(path for path in paths if self._exists(path, step))

        context = replace(replace(self._reader, snapshot=snapshot).context(needs), list_folder=list_folder)
        for path, content in list(snapshot.read(documents, MAX_BYTES)):
            if isinstance(content, bytes):
                file = read_file(path, content, context, self._reader.policy, may_be_other=True)
                if same := [
                    it for it in file.declarations if (it.kind, it.identity) == (now.kind, now.identity)
                ]:
                    return [] if file.problems else same, sorted(needs)
        return [], []

    def _at(self, step: int) -> Snapshot | None:
        return self._reader.snapshot.at(self._timeline.commits[step])

    def _exists(self, path: str, step: int) -> bool:
        if not (events := self._timeline.events.get(path)):
            return True
        past = bisect_right(events, step, key=_STEP)
        return events[past - 1].exists if past else events[0].existed

    @cached_property
    def _every_schema(self) -> SchemaIndex:
        """The schema files that exist at any step. To list a large folder at each step would be slow."""
        snapshot, by_folder = self._reader.snapshot, defaultdict(list)
        for path in self._timeline.events:
            for end in (0, *(end for end, mark in enumerate(path) if mark == "/")):
                by_folder[path[:end]].append(path)
        return SchemaIndex(lambda folder: {*snapshot.paths_under(folder), *by_folder.get(folder, ())})

    @cached_property
    def _regroupings(self) -> dict[str, list[int]]:
        """By group of files, the steps at which it gained or lost one.

        Groups that take any name are left out, or each new file would have every contract read again.
        """
        steps: dict[str, list[int]] = defaultdict(list)
        for path, events in self._timeline.events.items():
            for need in needs_on(path):
                if not need.endswith((need_for("", IN_THE_FOLDER), AT_ANY_DEPTH)):
                    steps[need] += (event.step for event in events if event.existed != event.exists)
        return {need: sorted(each) for need, each in steps.items()}

    @cached_property
    def _former_paths(self) -> dict[str, list[str]]:
        """The documents that were deleted, the last first, by the contract that each then declared."""
        paths = defaultdict(list)
        for step, path in sorted(self._deletions(), reverse=True):
            if identity := _identity_at(self._at(step - 1), path):
                paths[identity].append(path)
        return paths

    def _deletions(self) -> Iterator[tuple[int, str]]:
        for path, events in self._timeline.events.items():
            if path.lower().endswith(SUFFIXES):
                yield from ((event.step, path) for event in events if not event.exists)


def _identity_at(snapshot: Snapshot | None, path: str) -> str | None:
    """The contract that the file declares there. No schema is read."""
    from trueup.contracts.document import names_in

    [(_, content)] = snapshot.read([path], MAX_BYTES) if snapshot else [(path, None)]
    if not isinstance(content, bytes) or b"artifactId" not in content:
        return None
    try:
        names = names_in(read_document(path, content))
    except Refused:
        return None
    return "/".join(names) if names else None
