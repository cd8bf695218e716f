"""The projects of one snapshot, and the questions that documents ask them.

A document needs a question as it needs a file. The need is written `/?folder//question`, which no path is,
and its fingerprint is a digest of the answer, and then the files that it comes from, a line each.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from typing import Any, TypeVar

from msgspec import json

from trueup.documents.problems import Refused
from trueup.planning.kinds import PROJECTS
from trueup.planning.manifest import Manifest, ProjectEntry
from trueup.planning.projects import Answer, Ask, Project
from trueup.reconcile.documents import why_unreadable
from trueup.sources.snapshot import Snapshot, Unreadable

T = TypeVar("T")

_START, _JOINT = "/?", "//"
_MOST_EXTRACTS = 100_000
# The latest of each path, with its fingerprint. A daemon's next pass then parses only what has changed.
_extracts: dict[tuple[object, str], tuple[str, Any]] = {}


def is_question(need: str) -> bool:
    return need.startswith(_START)


def subject_of(need: str) -> str:
    """What a question asks about, after its first word."""
    return need.partition(_JOINT)[2].partition(" ")[2]


def paths_in(fingerprint: str) -> list[str]:
    return fingerprint.split("\n")[1:]


class Projects:
    def __init__(self, snapshot: Snapshot, manifest: Manifest) -> None:
        self._manifest = manifest
        self._files = _Files(snapshot)
        self._opened: dict[str, Project] = {}
        self._answers: dict[str, Answer | Refused] = {}

    def open(self, entry: ProjectEntry) -> Project:
        if entry.folder not in self._opened:
            self._opened[entry.folder] = PROJECTS[entry.kind].reader().open_project(entry, self._files)
        return self._opened[entry.folder]

    def asking(self, entry: ProjectEntry, needs: set[str]) -> Ask:
        def ask(question: str) -> Any:
            needs.add(need := _need_for(entry, question))
            if isinstance(answer := self._answer(need), Refused):
                raise Refused(*answer.problems)
            return answer.value

        return ask

    def fingerprint(self, need: str) -> str:
        answer = self._answer(need)
        value = answer.problems if isinstance(answer, Refused) else answer.value
        paths = () if isinstance(answer, Refused) else answer.paths
        return "\n".join((sha256(json.encode(value)).hexdigest()[:40], *paths))

    def with_paths(self, needs: Iterable[str]) -> Iterator[str]:
        """Each question is replaced by the files that its answer comes from."""
        for need in needs:
            if not is_question(need):
                yield need
            elif isinstance(answer := self._answer(need), Answer):
                yield from answer.paths

    def needs_on(self, paths: Iterable[str]) -> set[str]:
        """The questions whose answers these files have a say in."""
        needs: set[str] = set()
        for path in paths:
            # Where the settings are broken, every document is read again in any case.
            for entry in (each for each in self._manifest.projects if path.startswith(each.folder)):
                with suppress(Refused):
                    needs.update(_need_for(entry, each) for each in self.open(entry).questions_on(path))
        return needs

    def _answer(self, need: str) -> Answer | Refused:
        if need not in self._answers:
            folder, _, question = need.removeprefix(_START).partition(_JOINT)
            entry = next(
                (each for each in self._manifest.projects if each.folder.rstrip("/") == folder), None
            )
            try:
                self._answers[need] = self.open(entry).answer(question) if entry else Answer(None)
            except Refused as refusal:
                self._answers[need] = refusal
        return self._answers[need]


def _need_for(entry: ProjectEntry, question: str) -> str:
    return _START + entry.folder.rstrip("/") + _JOINT + question


class _Files:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def paths_under(self, folder: str) -> Iterable[str]:
        return self._snapshot.paths_under(folder)

    def extract(
        self, paths: Iterable[str], facts_of: Callable[[str, bytes], T], max_bytes: int
    ) -> dict[str, T | Refused]:
        fingerprints = self._snapshot.fingerprints(paths)
        known = ((path, _extracts.get((facts_of, path), ("", None))) for path in fingerprints)
        found = {path: facts for path, (fingerprint, facts) in known if fingerprint == fingerprints[path]}
        if len(_extracts) > _MOST_EXTRACTS:
            _extracts.clear()
        for path, content in self._snapshot.read([p for p in fingerprints if p not in found], max_bytes):
            try:
                if isinstance(content, Unreadable):
                    raise Refused(why_unreadable(path, content, max_bytes))
                found[path] = facts_of(path, content or b"")
            except Refused as refusal:
                found[path] = Refused(*refusal.problems)  # without the frames, which hold the content
            _extracts[facts_of, path] = fingerprints[path], found[path]
        return {path: found[path] for path in fingerprints}
