"""The bare repository that commits are fetched into, shared by every process that reads one source.

Two locks guard it, and the kernel frees both when their holder dies. One process fetches at a time, so
any of git's own lock files or partial packs that it finds are a dead one's. Snapshots share the other
lock; only its sole holder may delete objects.

The objects of a repository on this machine are borrowed, not copied, which makes a fetch cost the same
at any size. If that repository drops one that we need, the cache counts as damaged and starts afresh.
"""

import fcntl
import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from trueup.errors import CannotRun
from trueup.sources.git.changes import LinkIndex
from trueup.sources.git.commits import FULL_ID
from trueup.sources.git.objects import Objects
from trueup.sources.git.process import Git
from trueup.sources.git.remote import Remote
from trueup.sources.repositories import complete_objects

FETCHES_BETWEEN_REPACKS = 100
KEPT_REFS = 16
KEPT_URLS = 3

_CONFIG = """\
[core]
repositoryformatversion = {format_version}
bare = true
hooksPath = /dev/null
logAllRefUpdates = false
looseCompression = 0
commitGraph = false
alternateRefsPrefixes = refs/heads
[gc]
auto = 0
[maintenance]
auto = false
[fetch]
writeCommitGraph = false
[repack]
writeBitmaps = false
updateServerInfo = false
"""


class Cache:
    def __init__(self, cache_dir: Path, remote: Remote, timeout: float, long_timeout: float) -> None:
        self._folder = cache_dir / _digest(remote.url)
        self._lender = remote.local_path
        self._repository = self._folder / "repository.git"
        self._refs = self._repository / "refs" / "held"
        self._fetch_count = self._repository / "fetch-count"
        self._damage_marker = self._repository / "damaged"
        self._long_timeout = long_timeout
        self.git = Git(self._repository, timeout)
        self.link_index = LinkIndex(self._repository / "links")

    def objects(self) -> Objects:
        # Their own runner: an interruption ends a fetch, but lets the pass in hand finish reading.
        return Objects(Git(self._repository, self.git.timeout), self._damage_marker)

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self._lock("reading", fcntl.LOCK_SH):
            yield
        with suppress(CannotRun, OSError):  # it is tried again after as many fetches more
            self._repack_if_due()

    @contextmanager
    def fetching(self) -> Iterator[None]:
        with self._lock("fetching", fcntl.LOCK_EX) as lock:
            os.utime(lock)
            if self._damage_marker.exists() or not (self._repository / "HEAD").is_file():
                self.create()
            elif os.fstat(lock).st_size:  # the last holder was killed
                self.sweep()
            os.ftruncate(lock, 1)
            try:
                yield
            except BaseException:
                self.sweep()
                raise
            finally:
                os.ftruncate(lock, 0)

    def create(self, *, sha256: bool = False) -> None:
        """Start empty. Written by hand, so that no template or default of the user's shapes it."""
        shutil.rmtree(self._repository, ignore_errors=True)
        self._refs.mkdir(parents=True, exist_ok=True)
        (self._repository / "objects" / "info").mkdir(parents=True, exist_ok=True)
        if self._lender and (borrowed := complete_objects(self._lender)):
            (self._repository / "objects" / "info" / "alternates").write_bytes(os.fsencode(borrowed))
        extensions = "[extensions]\nobjectFormat = sha256\n" if sha256 else ""
        (self._repository / "config").write_text(_CONFIG.format(format_version=int(sha256)) + extensions)
        (self._repository / "HEAD").write_text("ref: refs/heads/unused\n")
        self._forget_other_urls()

    def sweep(self) -> None:
        """Remove what an unfinished fetch leaves."""
        shutil.rmtree(self._repository / "refs" / "all", ignore_errors=True)
        for pattern in (
            "*.lock",
            "refs/held/*.lock",
            "objects/*/tmp_*",
            "objects/pack/.tmp-*",
            "objects/pack/*.keep",
        ):
            for leftover in self._repository.glob(pattern):
                leftover.unlink(missing_ok=True)

    def is_empty(self) -> bool:
        return not self._fetch_count.exists()

    def count_fetch(self) -> None:
        with self._fetch_count.open("ab") as tally:
            tally.write(b".")

    def ref_for(self, name: str) -> str:
        """Our ref for a remote's. Flat names cannot collide, as `x` and `x/y` would."""
        return f"refs/held/{_digest(name)}"

    def held(self, name: str) -> str | None:
        """The object last fetched under a name. Our refs are never packed, so this needs no process."""
        ref = self._repository / self.ref_for(name)
        try:
            object_id = ref.read_text(errors="replace").strip()
        except FileNotFoundError:
            return None
        os.utime(ref)
        return object_id if FULL_ID.fullmatch(object_id) else None

    def _repack_if_due(self) -> None:
        if self._fetch_count.stat().st_size < FETCHES_BETWEEN_REPACKS:
            return
        with self._lock("reading", fcntl.LOCK_EX, wait=False), self.fetching():
            self._fetch_count.write_bytes(b"")
            for unused in sorted(self._refs.iterdir(), key=os.path.getmtime)[:-KEPT_REFS]:
                unused.unlink()
            if any(place.parent.name != "info" for place in self._repository.glob("objects/*/*")):
                self.git.run("repack", "-adlq", timeout=self._long_timeout)
                self.git.run("prune", timeout=self._long_timeout)

    def _forget_other_urls(self) -> None:
        """Delete the caches of the source's older URLs.

        A few stay, because a `plan` of another URL must not cost the daemon its cache.
        """
        locks = sorted(self._folder.parent.glob("*/fetching"), key=os.path.getmtime)
        for folder in (lock.parent for lock in locks[:-KEPT_URLS]):
            with suppress(OSError), (folder / "reading").open("rb") as readers:
                fcntl.flock(readers, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder / "repository.git")

    @contextmanager
    def _lock(self, name: str, kind: int, *, wait: bool = True) -> Iterator[int]:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor = os.open(self._folder / name, os.O_RDWR | os.O_CREAT, 0o600)
        except OSError as error:
            raise self.unusable(error) from None
        try:
            patience = self._long_timeout if self.is_empty() else self.git.timeout
            deadline = time.monotonic() + (patience if wait else 0)
            while not _try_lock(descriptor, kind):
                self.git.stop_if_interrupted()
                if time.monotonic() >= deadline:
                    raise CannotRun(
                        f"another process has held the git cache {self._folder} for {patience:g} s"
                    )
                time.sleep(0.005)
            yield descriptor
        finally:
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing would not do, if a worker was forked meanwhile
            os.close(descriptor)

    def unusable(self, error: OSError) -> CannotRun:
        return CannotRun(f"cannot use the git cache {self._folder}: {error.strerror}")


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:24]
