"""Bringing the commit that a ref names into the cache."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from trueup.errors import CannotRun
from trueup.sources.git.cache import Cache
from trueup.sources.git.commits import FULL_ID
from trueup.sources.git.objects import Objects
from trueup.sources.git.refs import SemverRange, listed_refs
from trueup.sources.git.remote import Remote, RemoteFailed
from trueup.sources.git.trees import find_commit

_FETCH = (
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-recurse-submodules",
    "--no-write-fetch-head",
    "--no-auto-gc",
    "--no-show-forced-updates",
    "--update-shallow",  # the source may be a CI job's shallow clone
)
_COMMIT_ID = re.compile(r"[0-9a-f]{4,64}", re.IGNORECASE)
# Faults of our own repository. What the other side reports starts with `remote:`.
_DAMAGE = re.compile(
    r"^(?!remote:).*(is corrupt|is empty|bad object|bad config|not a git repository:"
    r"|inflate|packfile|index file|cannot lock ref|shallow line|packed-refs"
    r"|unable to (read(?! askpass| config)|unpack|parse)|failed to read (delta|object)"
    r"|unresolved delta|reference broken|did not send all)",
    re.MULTILINE,
)


class NoSuchRef(CannotRun):
    pass


class Fetcher:
    """Call it while holding the cache's fetching lock."""

    def __init__(self, remote: Remote, cache: Cache, first_fetch_timeout: float) -> None:
        self._remote = remote
        self._cache = cache
        self._first_fetch_timeout = first_fetch_timeout
        self._last_meaning = ("", "")  # a short name and its full one, which spares each poll a listing
        self._last_tie: tuple[dict[str, str], str] = ({}, "")  # tags with their ids, and the one that won

    def fetch(self, wanted: str | SemverRange) -> str:
        """The id of the commit, or of the annotated tag, that `wanted` names now."""
        try:
            return self._fetch(wanted)
        except RemoteFailed as failure:
            if "mismatched algorithms" in failure.stderr:
                self._cache.create(sha256="server sha256" in failure.stderr)
            elif re.search(r"\.lock': File exists", failure.stderr):
                self._cache.sweep()
            elif _DAMAGE.search(failure.stderr):
                self._cache.create()
            else:
                raise
        return self._fetch(wanted)

    def _fetch(self, wanted: str | SemverRange) -> str:
        if isinstance(wanted, SemverRange):
            return self._fetch_ref(self._highest_tag(wanted))
        if wanted == "HEAD" or wanted.startswith("refs/"):
            return self._fetch_ref(wanted)
        if FULL_ID.fullmatch(wanted.lower()):
            return self._fetch_commit(wanted.lower())
        if self._last_meaning[0] == wanted:
            with suppress(NoSuchRef):
                return self._fetch(self._last_meaning[1])
        return self._fetch_short_name(wanted)

    def _highest_tag(self, wanted: SemverRange) -> str:
        listed = self._list("--tags")
        tied = {tag: listed[tag] for tag in wanted.highest(listed)}
        if not tied:
            raise NoSuchRef(f"{self._remote.url} has no tag in the range {wanted.text!r}")
        if len(set(tied.values())) == 1:
            return max(tied)
        if tied != self._last_tie[0]:
            self._last_tie = (tied, self._tag_of_newest_commit(list(tied)))
        return self._last_tie[1]

    def _tag_of_newest_commit(self, tags: list[str]) -> str:
        """A commit is newer than its ancestors, whatever the clocks said. Others go by their commit time."""
        ours = {f"refs/all/{number}": tag for number, tag in enumerate(tags)}
        with self._fetched_for_now(*(f"+{tag}:{ref}" for ref, tag in ours.items())) as objects:
            commits = {found[0].id: tag for ref, tag in ours.items() if (found := find_commit(objects, ref))}
            if not commits:
                return max(tags)
            newest = objects.query("rev-list", "--date-order", "--max-count=1", *commits, "--")
        return commits[newest.decode().strip()]

    def _fetch_short_name(self, name: str) -> str:
        listed = self._list("--heads", "--tags")
        # The branch wins, as in `git clone --branch`: pushing a tag named `main` must not take over a source.
        full_name = next((ref for ref in (f"refs/heads/{name}", f"refs/tags/{name}") if ref in listed), None)
        if full_name:
            self._last_meaning = (name, full_name)
            return self._fetch_ref(full_name)
        if _COMMIT_ID.fullmatch(name):
            commit_id = self._fetch_commit(name.lower())
            self._last_meaning = (name, commit_id)
            return commit_id
        with suppress(NoSuchRef):  # `pull/1/head`, or `origin/main` in a local clone
            return self._fetch_ref(name)
        raise self._no_such_ref(name)

    def _fetch_ref(self, name: str) -> str:
        before = self._cache.held(name)
        try:
            self._run_fetch(f"+{name}:{self._cache.ref_for(name)}")
        except RemoteFailed as failure:
            if "couldn't find remote ref" in failure.stderr:
                raise self._no_such_ref(name) from None
            raise
        after = self._cache.held(name)
        if after is None:
            raise self._no_such_ref(name)
        if after != before:
            self._cache.count_fetch()
        return after

    def _fetch_commit(self, commit_id: str) -> str:
        if FULL_ID.fullmatch(commit_id):
            if held := self._cache.held(commit_id):
                return held
            try:
                return self._fetch_ref(commit_id)
            except NoSuchRef:
                # Git takes an id of another length than the cache's for a name. Fetching any real ref shows
                # whether the remote uses the other hash.
                pass
            except RemoteFailed as failure:
                if not re.search("not our ref|unadvertised object", failure.stderr):
                    raise
        # A server knows no abbreviations, and may give out only what a ref names.
        every_ref = ("+refs/heads/*:refs/all/heads/*", "+refs/tags/*:refs/all/tags/*")
        with self._fetched_for_now(*every_ref) as objects:
            if (found := find_commit(objects, commit_id)) is None:
                raise self._no_such_ref(commit_id)
            return self._fetch_ref(found[0].id)

    @contextmanager
    def _fetched_for_now(self, *refspecs: str) -> Iterator[Objects]:
        """Fetch into `refs/all`, which is removed again afterwards."""
        try:
            self._run_fetch(*refspecs)
            self._cache.count_fetch()
            with closing(self._cache.objects()) as objects:
                yield objects
        finally:
            self._cache.sweep()

    def _list(self, *kinds: str) -> dict[str, str]:
        return listed_refs(self._remote.run(self._cache.git, ["ls-remote", "--refs", *kinds], []))

    def _run_fetch(self, *refspecs: str) -> None:
        timeout = self._first_fetch_timeout if self._cache.is_empty() else None
        self._remote.run(self._cache.git, _FETCH, refspecs, timeout)

    def _no_such_ref(self, name: str) -> NoSuchRef:
        if name == "HEAD":
            return NoSuchRef(
                f"{self._remote.url} has no commit on its default branch: push one, or give a ref"
            )
        return NoSuchRef(f"{self._remote.url} has no branch, tag or commit {name!r}")
