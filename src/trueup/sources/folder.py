"""A folder as a source: it is read only once it is quiet."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from trueup.errors import CannotRun
from trueup.sources.address import spell_location
from trueup.sources.files import FILE, FolderSnapshot, Hashes, Stamp
from trueup.sources.layout import DOCUMENTS_AND_SCHEMAS, LINK, as_text, join
from trueup.sources.repositories import enclosing_repository, git_folder, unfetched_submodules
from trueup.sources.snapshot import Snapshot, SourceChanged

QUIET_SECONDS = 0.1
SECOND_LOOK_SECONDS = 0.5
# A lock older than this belongs to a git that crashed, or that waits for a commit message.
CHECKOUT_SECONDS = 5.0
MAX_WAIT_SECONDS = 15.0

Stamps = dict[bytes, Stamp]


class FolderSource:
    def __init__(self, folder: Path, path: str, timeout: float) -> None:
        self.location = as_text(os.fsencode(spell_location(str(folder), path)))
        self._folder = folder
        self._root = folder / path
        self._max_wait = min(timeout, MAX_WAIT_SECONDS)
        self._hashes: Hashes = {}
        self._last_read: Stamps = {}
        self._last_snapshot: FolderSnapshot | None = None
        self._interrupted = threading.Event()

    @contextmanager
    def snapshot(self, revision: str | None = None) -> Iterator[Snapshot]:
        if revision is not None:
            raise CannotRun(f"{self.location} is read as files on disk, which have no revisions: give a ref")
        if (last := self._last_snapshot) and self._still_holds(last):
            yield last  # the same object, which tells a pass that it need not compare again
            return
        self._last_snapshot = None
        snapshot, stamps = self._wait_for_quiet()
        for gone in self._last_read.keys() - stamps.keys():
            self._hashes.pop(gone, None)
        self._last_read, self._last_snapshot = stamps, snapshot
        yield snapshot

    def watched_folders(self) -> list[str]:
        # git-sync publishes by swapping a link, which only the link's parent gets to see.
        for place in (*reversed(self._root.parents), self._root):
            if place.is_relative_to(self._folder) and _is_swappable_link(place):
                return [str(place.parent)]
        return [os.path.realpath(self._root)]

    def interrupt(self) -> None:
        self._interrupted.set()

    def _still_holds(self, snapshot: FolderSnapshot) -> bool:
        """Whether the folder is unchanged. Not if a link was followed: an absolute one can change unseen."""
        disk = snapshot.disk
        return (
            not (self._interrupted.is_set() or disk.targets)
            and snapshot.has_exact_stamps
            and disk.root == os.path.realpath(os.fsencode(self._root))
            and disk.submodules == unfetched_submodules(Path(os.fsdecode(disk.root)))
            and disk.is_as_listed()
        )

    def _wait_for_quiet(self) -> tuple[FolderSnapshot, Stamps]:
        deadline = time.monotonic() + self._max_wait
        earlier: Stamps | None = None
        pause = 0.0
        while not self._interrupted.wait(pause):
            started = time.time_ns()
            try:
                snapshot, stamps = self._look()
            except SourceChanged:
                if time.monotonic() > deadline:
                    raise
                earlier, pause = None, QUIET_SECONDS
                continue
            if self._last_read and stamps == self._last_read:
                return snapshot, stamps

            last_change = max([snapshot.disk.last_entry_change, *(stamp[3] for stamp in stamps.values())])
            is_old = started - last_change > QUIET_SECONDS * 1e9
            has_lost_files = bool(self._last_read.keys() - stamps.keys())
            if (stamps == earlier or (is_old and not has_lost_files)) and not self._checkout_under_way():
                return snapshot, stamps
            if earlier is not None and time.monotonic() > deadline:
                moving = min(stamps.items() ^ earlier.items(), default=(b".git",))[0]
                raise CannotRun(
                    f"{self.location} was not quiet for a moment in {self._max_wait:g} s: "
                    f"{as_text(moving)!r} keeps changing"
                )
            earlier, pause = stamps, SECOND_LOOK_SECONDS if has_lost_files else QUIET_SECONDS
        raise CannotRun(f"reading {self.location} was interrupted")

    def _look(self) -> tuple[FolderSnapshot, Stamps]:
        snapshot = FolderSnapshot(self._root, self._hashes)
        if not Path(os.fsdecode(snapshot.disk.root)).is_relative_to(os.path.realpath(self._folder)):
            raise CannotRun(f"the path of {self.location} leads outside the source")
        snapshot.paths()
        # Only these must hold still: a log or a database beside the documents may never do so.
        stamps = {
            join(folder, name): stamp
            for folder, listing in snapshot.disk.listings.items()
            for name, (mode, stamp) in listing.items()
            if mode == LINK or (mode == FILE and name.lower().endswith(DOCUMENTS_AND_SCHEMAS))
        }
        return snapshot, stamps

    def _checkout_under_way(self) -> bool:
        found = enclosing_repository(self._root)
        try:
            locked_at = (git_folder(found[0]) / "index.lock").stat().st_mtime if found else 0
        except OSError:
            return False
        return abs(time.time() - locked_at) < CHECKOUT_SECONDS


def _is_swappable_link(place: Path) -> bool:
    """Whether it links to a sibling or into a hidden one, as git-sync's does.

    The parent of any other link is not worth watching: it may be a whole home folder.
    """
    if not os.path.islink(place):
        return False
    first, *rest = os.path.relpath(os.path.realpath(place), os.path.realpath(place.parent)).split("/")
    return first != ".." and (first.startswith(".") or not rest)
