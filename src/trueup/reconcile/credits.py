"""Why each change of a pass is made, and who is behind it. It names the right commit and person, or none."""

from collections.abc import Mapping, Sequence

from msgspec import json, structs

from trueup.planning.gates import Approval
from trueup.planning.identity import Resource
from trueup.planning.kinds import KINDS
from trueup.planning.manifest import MANIFEST_PATH
from trueup.planning.model import Change, Credit, Declaration, Fields
from trueup.planning.steps import Step
from trueup.reconcile.blame import (
    FieldKey,
    FieldOrigin,
    are_same,
    by_one_author,
    last_edit,
    only_edit,
    origins,
)
from trueup.reconcile.changed_files import ChangedFiles
from trueup.reconcile.pass_state import PassState
from trueup.sources.snapshot import Commit, Edit
from trueup.suites.connections import Connection

_EXISTS = ("", "")
_MOST_PASSING = 20  # documents that came and went between passes; each new resource is looked for in all


def cause_of(path: str, state: PassState, changed: ChangedFiles) -> str:
    """Why the resources at this path change: `commit`, `rollback` or `drift`."""
    if path in changed.from_source or state.checkpoint.status_of(path).from_commit:
        return source_cause(state)
    return "drift"


def source_cause(state: PassState) -> str:
    return "rollback" if state.rolled_back_by else "commit"


def with_approval(change: Change, approval: Approval | None, *, of_plan: bool) -> Change:
    """Approving a hold on a suite's checks vouches for their deletion, and not for its other changes."""
    if approval is None:
        return change

    def approved(credit: Credit) -> Credit:
        return structs.replace(credit, approved_by=approval.by, hold=approval.hold)

    deleted = [check.name for check in change.checks if check.action == "delete"]
    if deleted and not of_plan and "connection" not in change.fields:
        credits = {
            **(change.check_credits or {}),
            **{name: approved(change.credit_of(name)) for name in deleted},
        }
        return structs.replace(change, check_credits=credits)
    credits = {name: approved(credit) for name, credit in (change.check_credits or {}).items()}
    return structs.replace(change, credit=approved(change.credit), check_credits=credits)


class Credits:
    def __init__(self, state: PassState, changed: ChangedFiles) -> None:
        self._state, self._changed, self._snapshot = state, changed, changed.reader.snapshot
        self._earlier, self._status = changed.earlier, state.checkpoint.status_of
        self._passing: dict[str, list[str]] = {}
        self._added: dict[tuple[str, str], list[str]] = {}
        self._marked = {mark.resource_id for mark in state.marks}
        # Where no one commit is behind a change, it carries the revision that was read.
        self._heal = Credit("drift", changed.revision, requested_by=state.job.requested_by)
        self._unnamed = Credit(source_cause(state), changed.revision, requested_by=state.rolled_back_by)

    def for_step(self, step: Step, change: Change) -> Change:
        declaration, resource = step.declaration, step.resource
        path = declaration.path
        if cause_of(path, self._state, self._changed) == "drift":
            return structs.replace(change, credit=self._heal)
        if change.action == "unchanged" or (since := self._since(path, resource)) is None:
            return structs.replace(change, credit=self._unnamed)
        documents = self._documents(path, resource)
        if resource is None:  # it may have been made in another file, and only moved here
            if len(passing := self._passing_documents(since)) > _MOST_PASSING:
                return structs.replace(change, credit=_by(None))
            documents += passing
        inputs = [*documents, *self._needs_of([path]), *self._manifest_for(documents)]
        from_edit = any(self._status(each).from_edit for each in documents)
        was_edited = bool(step.id in self._marked or step.sql_edit or from_edit)
        if (
            not was_edited
            and self._was_in_sync(step, documents, since)
            and (commit := only_edit(self._snapshot, inputs, since))
        ):
            return structs.replace(change, credit=_by(commit))

        final = {_EXISTS: True, **KINDS[change.kind].rules().fields_of(declaration)}
        groups = {"": [("", field) for field in change.fields] or [_EXISTS]}
        groups |= {c.name: [(c.name, field) for field in c.fields or ("",)] for c in change.checks}

        def fields_at(commit: str) -> Fields | None:
            return self._fields_at(commit, documents, change, declaration, resource)

        edits = self._snapshot.edits(inputs, since)
        keys = [key for its_keys in groups.values() for key in its_keys]
        found = origins(edits, keys, final, fields_at, stays=change.action == "update")
        credits = {
            name: self._traced(its, found, edits, was_edited=was_edited) for name, its in groups.items()
        }
        if was_edited and self._was_applied(resource, inputs):
            # Its path is unsettled only by what waits to be deleted. The rest undoes the edit.
            deleted = {check.name for check in change.checks if check.action == "delete"}
            credits |= {name: self._heal for name in credits if name not in deleted}
        own = credits.pop("")
        if change.action == "update" and not change.fields:
            own = next(iter(credits.values()), own)
        return structs.replace(
            change, credit=own, check_credits={n: c for n, c in credits.items() if c != own}
        )

    def for_deletion(self, resource: Resource, change: Change) -> Change:
        path = resource.path or ""
        if (since := self._since(path, resource)) is None:
            return structs.replace(change, credit=self._unnamed)
        documents = [path]
        while True:
            edit = self._deleting_edit(resource, change, documents, since)
            # It may only have moved there, and been deleted later.
            moved_to = self._documents_added_by(edit, since) if edit else []
            fields = (
                self._fields_at(edit.commit, moved_to, change, None, resource) if edit and moved_to else {}
            )
            if not fields or set(moved_to) <= set(documents):
                commit = self._commit(edit) if fields == {} else None
                return structs.replace(change, credit=_by(commit))
            documents += moved_to

    def for_connection(self, change: Change) -> Change:
        wanted = json.decode(change.state, type=Connection)
        if self._state.checkpoint.connections.get(wanted.id) == wanted.type:
            return structs.replace(change, credit=self._heal)
        if (since := self._since(MANIFEST_PATH, None)) is None:
            return structs.replace(change, credit=self._unnamed)

        def fields_at(commit: str) -> Fields | None:
            if (reader := self._earlier.reader_at(commit)) is None:
                return None
            types = {each.id: each.type for each in reader.discovery.manifest.connections}
            return {_EXISTS: types.get(wanted.id)}

        final = fields_at(self._changed.revision) or {}
        edits = self._snapshot.edits([MANIFEST_PATH], since)
        found = origins(edits, [_EXISTS], final, fields_at, stays=False)
        return structs.replace(change, credit=self._traced([_EXISTS], found, edits, was_edited=False))

    def for_paths(self, paths: Sequence[str]) -> Credit:
        """For an event about files: a refusal, a hold, a change of owner."""
        if not paths or (since := self._since(paths[0], None)) is None:
            return self._unnamed
        inputs = [*paths, *self._needs_of(paths), *self._manifest_for(paths)]
        return _by(last_edit(self._snapshot, inputs, since))

    def commits_of(self, paths: Sequence[str]) -> list[Commit]:
        """The commits that have changed these files since each was last in sync, the newest first."""
        by_since: dict[str, list[str]] = {}
        for path in paths:
            if since := self._since(path, None):
                by_since.setdefault(since, []).append(path)
        edits = dict.fromkeys(
            edit
            for since, its in by_since.items()
            for edit in self._snapshot.edits([*its, *self._needs_of(its), *self._manifest_for(its)], since)
        )
        return sorted(filter(None, map(self._commit, edits)), key=lambda commit: -commit.time)

    def _needs_of(self, paths: Sequence[str]) -> list[str]:
        files = self._changed.files
        needs = (each for path in paths if path in files for each in files[path].needs)
        return list(dict.fromkeys(self._changed.reader.projects.with_paths(needs)))

    def _since(self, path: str, resource: Resource | None) -> str | None:
        """The commit at which the path was last in sync. None if there is no history to look at."""
        state = self._state
        if (
            state.rolled_back_by
            or state.job.dry_run
            or not (state.checkpoint.commit and self._snapshot.commit)
        ):
            return None
        statuses = map(self._status, self._documents(path, resource))
        if unsettled := [status for status in statuses if status.unsettled_since]:
            longest = min(unsettled, key=lambda status: status.unsettled_since)
            return longest.settled_at or (resource.revision if resource else None)
        return state.checkpoint.commit.id

    def _documents(self, path: str, resource: Resource | None) -> list[str]:
        is_ours = resource is not None and resource.source == self._state.job.name
        return sorted({path, resource.path or path} if resource and is_ours else {path})

    def _manifest_for(self, paths: Sequence[str]) -> list[str]:
        changed = self._changed
        matters = any(path in changed.by_manifest or self._status(path).unsettled_since for path in paths)
        return [MANIFEST_PATH] if matters else []

    def _was_applied(self, resource: Resource | None, inputs: Sequence[str]) -> bool:
        """Whether the resource was written from its files as they are now."""
        if not (resource and resource.revision and resource.is_declared_by(self._state.job.name)):
            return False
        return are_same(self._snapshot, inputs, resource.revision, self._changed.revision)

    def _was_in_sync(self, step: Step, documents: Sequence[str], since: str) -> bool:
        """Whether the workspace held just what the file said, so that all of the change comes from git."""
        state, resource = self._state, step.resource
        statuses = list(map(self._status, documents))
        # While a part of its file waited, the resource may have been written from another commit.
        written_at = resource.revision if resource and any(it.unsettled_since for it in statuses) else None
        if written_at and not are_same(self._snapshot, documents, written_at, since):
            return False
        is_as_declared = resource is None or (resource.source == state.job.name and not resource.orphaned)
        same_settings = state.settings == state.checkpoint.settings
        return is_as_declared and same_settings and not any(status.unmanaged for status in statuses)

    def _traced(
        self,
        keys: list[FieldKey],
        found: Mapping[FieldKey, FieldOrigin],
        edits: Sequence[Edit],
        *,
        was_edited: bool,
    ) -> Credit:
        """For the fields of one event: the newest commit behind them, if one person made them all."""
        behind = [found[key] for key in keys if key in found]
        if len(behind) < len(keys):
            return self._heal if was_edited and not behind else _by(None)
        makers = {origin.edit for origin in behind}
        suspects = [edit for edit in edits if edit in makers]
        if not all(origin.is_certain for origin in behind):
            suspects += edits
        return _by(None if None in makers else by_one_author(map(self._commit, suspects)))

    def _passing_documents(self, since: str) -> list[str]:
        """The documents that were added after that commit, and have been deleted again."""
        if since not in self._passing:
            events, changed = self._snapshot.timeline(since).events, self._changed
            gone = (path for path, its in events.items() if not its[-1].exists and path not in changed.gone)
            self._passing[since] = list(filter(changed.reader.discovery.is_document, gone))
        return self._passing[since]

    def _documents_added_by(self, edit: Edit, since: str) -> list[str]:
        if (key := (edit.commit, since)) not in self._added:
            paths = self._snapshot.added_by(edit, since)
            self._added[key] = list(filter(self._changed.reader.discovery.is_document, paths))
        return self._added[key]

    def _deleting_edit(
        self, resource: Resource, change: Change, documents: list[str], since: str
    ) -> Edit | None:
        edits = self._snapshot.edits(documents, since)
        if (
            len(documents) == 1
            and documents[0] in self._changed.gone
            and only_edit(self._snapshot, documents, since)
        ):
            return edits[0]

        def fields_at(commit: str) -> Fields | None:
            return self._fields_at(commit, documents, change, None, resource)

        origin = origins(edits, [_EXISTS], {}, fields_at, stays=False).get(_EXISTS)
        return origin.edit if origin and origin.is_certain else None

    def _fields_at(
        self,
        commit: str,
        paths: list[str],
        change: Change,
        wanted: Declaration | None,
        resource: Resource | None,
    ) -> Fields | None:
        """Empty if those files do not declare the resource at that commit."""
        if (files := self._earlier.read(commit, paths)) is None:
            return None
        declared = [
            each
            for file in files
            if not file.problems
            for each in file.declarations
            if each.kind == change.kind
        ]
        identities = (change.identity, resource.identity if resource else None)
        found = [each for each in declared if each.identity in identities]
        if wanted and resource and wanted.slot is not None and resource.path == wanted.path:
            found += [each for each in declared if (each.path, each.slot) == (wanted.path, wanted.slot)]
        if found:
            return {_EXISTS: True, **KINDS[change.kind].rules().fields_of(found[0])}
        return None if any(file.problems for file in files) else {}

    def _commit(self, edit: Edit | None) -> Commit | None:
        snapshot = self._snapshot.at(edit.commit) if edit else None
        return snapshot.commit if snapshot else None


def _by(commit: Commit | None) -> Credit:
    return Credit("commit", commit.id, commit.author) if commit else Credit("commit")
