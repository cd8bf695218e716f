"""What a pass may ask of a source, whether it is a git repository or a folder.

Paths are relative to the source's root (after `--path`) and use `/`. A link that stays inside the source
is followed, to a file or to a folder, so callers never see one. Anything that stops a complete reading
raises `CannotRun`: failure must never look like an absent file.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from msgspec import Struct

from trueup.errors import CannotRun


class SourceChanged(CannotRun):
    """The snapshot can no longer be read as it was taken. A new one will do."""


class Commit(Struct, frozen=True):
    id: str
    author: str  # "Name <address>"
    time: float  # the committer's, in seconds since the epoch
    subject: str


class Edit(Struct, frozen=True):
    """A commit that itself changed a file. A merge is one only if its file differs from every parent's."""

    commit: str
    parents: tuple[str, ...]


class FileEvent(Struct, frozen=True, gc=False):
    step: int  # the commit's position in its timeline
    existed: bool
    exists: bool


class Timeline(Struct):
    """Some commits of a branch, the oldest first, and what each but the first changed."""

    commits: list[str] = []
    events: dict[str, list[FileEvent]] = {}  # by real path
    relinked: list[int] = []  # the steps at which a link changed


class Unreadable(Struct, frozen=True):
    """Something is at the path, but not content that we can read.

    A Git LFS pointer, a submodule, a link that is broken or leaves the source, a file past the size limit.
    """

    code: str  # "source_unreadable" or "limit_exceeded"
    reason: str


class Snapshot(Protocol):
    """One consistent state of a source. It can be pickled, so that worker processes read it too."""

    @property
    def commit(self) -> Commit | None:
        """None for a folder."""

    @property
    def root_name(self) -> str:
        """The name of the root folder itself (of the repository, without `--path`)."""

    def paths(self) -> Iterable[str]:
        """Every file outside hidden folders, and every submodule or link that cannot be followed."""

    def paths_under(self, folder: str) -> Iterable[str]:
        """Those of `paths` at any depth under a folder, at the cost of that folder alone."""

    def opaque_paths(self) -> set[str]:
        """Those submodules and links: they may stand where a folder of documents is expected."""

    def changed_since(self, commit: str) -> set[str] | None:
        """Every path whose fingerprint may differ from that commit's; None if it cannot tell."""

    def fingerprints(self, paths: Iterable[str]) -> dict[str, str]:
        """For each path that exists, a short text that changes exactly when its content does."""

    def read(self, paths: Iterable[str], max_bytes: int) -> Iterator[tuple[str, bytes | Unreadable | None]]:
        """Each path's content, in order; None if it is absent. A file past `max_bytes` is not loaded."""

    def history(self, paths: Sequence[str], since: str) -> Iterator["Snapshot"]:
        """The commits after `since` and before this one that changed any of `paths`, oldest first."""

    def timeline(self, since: str | None) -> Timeline:
        """The commits after `since`, or all, up to this one. Empty if it does not descend from `since`."""

    def real_name(self, path: str) -> str:
        """The path of the same file that passes through no link."""

    def edits(self, paths: Sequence[str], since: str) -> list[Edit]:
        """The commits after `since` that changed any of `paths`, on whichever branch, the newest first.

        Empty if it cannot tell.
        """

    def added_by(self, edit: Edit, since: str) -> list[str]:
        """The paths that one of the `edits` added, and that a later commit changed again."""

    def at(self, commit: str) -> "Snapshot | None":
        """The same folder in another commit, if it has both."""


class Source(Protocol):
    @property
    def location(self) -> str:
        """URL or absolute folder, and `--path`, with no credentials: it is stored and shown."""

    def snapshot(self, revision: str | None = None) -> AbstractContextManager[Snapshot]:
        """Fetch, and hold the head of the source's ref, or of `revision` (any ref or commit)."""

    def watched_folders(self) -> list[str]:
        """Local folders in which a write may mean that the source changed; none for a remote."""

    def interrupt(self) -> None:
        """From another thread: make a fetch in hand, and any later one, raise `CannotRun` at once."""
