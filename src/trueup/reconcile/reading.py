"""Read documents from a snapshot: a few in this process, many in worker processes."""

import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

from msgspec import structs

from trueup.contracts.schemas.avro.patterns import SchemaIndex
from trueup.contracts.schemas.files import MAX_SCHEMA_BYTES
from trueup.contracts.schemas.scratch import sharing_one_folder
from trueup.documents.problems import Problem, Refused
from trueup.documents.reading import MAX_BYTES, Document, read_document
from trueup.errors import CannotRun
from trueup.planning.discovery import Discovery
from trueup.planning.files import File, file_of, read_file, with_lines
from trueup.planning.kinds import PROJECTS
from trueup.planning.manifest import MANIFEST_PATH, Manifest, ProjectEntry, fingerprint_of, unknown_env
from trueup.planning.model import Context
from trueup.planning.policy import Policy
from trueup.reconcile.documents import check_path_lengths, is_too_long, why_unreadable
from trueup.reconcile.listings import need_fingerprints, need_for, regrouped
from trueup.reconcile.projects import Projects, is_question
from trueup.sources.snapshot import Snapshot, Unreadable
from trueup.suites.connections import Connection
from trueup.suites.envs import DEFAULT_ENVS

# These are refused: to ignore one would land every suite on the wrong connection.
_MISNAMED_MANIFESTS = ("trueup.yml", "trueup.YAML", "Trueup.yaml", ".trueup.yaml", "trueup.yaml.txt")
_WORKERS_PAY_FROM = 1000  # documents; for fewer, starting workers costs more than it saves
_CROWDED_FROM = 15_000  # documents; from there on, declarations are compressed to save memory
_RENDERED_PER_PARSED = 2  # so many suites are rendered in the time that one file is parsed
_PER_TASK = 200

Progress = Callable[[str, int, int], None]  # what is being done, how much of it is, and of how much


def silent(_stage: str, _done: int, _total: int) -> None:
    """Progress that nobody watches."""


@dataclass(frozen=True)
class Reader:
    snapshot: Snapshot
    discovery: Discovery
    connections: Mapping[tuple[str, str], Connection]
    policy: Policy
    known: int = 0  # how many documents the source is known to have

    def read(self, paths: Sequence[str], progress: Progress = silent) -> dict[str, File]:
        check_path_lengths(paths)
        files: dict[str, File] = {}
        for chunk in replace(self, known=max(self.known, len(paths)))._chunks(paths):
            files.update((file.path, file) for file in chunk)
            progress("Reading", len(files), len(paths))
        return files

    def _chunks(self, paths: Sequence[str]) -> Iterator[list[File]]:
        """Read in this process until what is left is worth starting workers for.

        One file can render to thousands of suites, so the first files are a sample of the work in the rest.
        """
        done = declared = 0
        while left := len(paths) - done:
            weight = max(1, declared // (done or 1) // _RENDERED_PER_PARSED)
            if left > 1 and left * weight >= _WORKERS_PAY_FROM:
                from trueup.reconcile.reading_workers import read_in_workers

                without_caches = replace(self)
                yield from read_in_workers(
                    without_caches.read_here, paths[done:], max(1, _PER_TASK // weight)
                )
                return
            yield (chunk := self.read_here(paths[done : done + min(1 + 3 * done, _PER_TASK)]))
            done, declared = done + len(chunk), declared + sum(len(file.declarations) for file in chunk)

    def read_here(self, paths: Sequence[str]) -> list[File]:
        # A document may ask for other files, so the batch must be out of the pipe before it is parsed.
        contents = list(self.snapshot.read(paths, MAX_BYTES))
        with sharing_one_folder():
            return [self._read_one(path, content) for path, content in contents]

    @cached_property
    def schemas(self) -> SchemaIndex:
        return SchemaIndex(self.snapshot.paths_under)

    @cached_property
    def projects(self) -> Projects:
        return Projects(self.snapshot, self.discovery.manifest)

    def fingerprints(self, needs: Iterable[str]) -> dict[str, str]:
        wanted = set(needs)
        answers = {need: self.projects.fingerprint(need) for need in filter(is_question, wanted)}
        return need_fingerprints(self.snapshot, self.schemas, wanted - answers.keys()) | answers

    def needs_reached_by(self, touched: set[str], since: str) -> set[str]:
        """The needs that are no paths, and that `touched` may have changed: see `listings` and `projects`."""
        reached, manifest = regrouped(self.snapshot, since, touched), self.discovery.manifest
        if manifest.projects and touched and (earlier := self.snapshot.at(since)):
            reached |= Projects(earlier, manifest).needs_on(touched) | self.projects.needs_on(touched)
        return reached

    def context(self, needs: set[str]) -> Context:
        """`needs` collects the other files, and the groups of files, that are asked for."""

        def list_needed(folder: str, pattern: str) -> list[str]:
            if is_too_long(need := need_for(folder, pattern)):
                return []
            needs.add(need)
            return self.schemas.list_folder(folder, pattern)

        def read_needed(path: str) -> bytes | None:
            path = posixpath.normpath(path)
            if path.partition("/")[0] in ("", ".", "..") or is_too_long(path):
                return None
            needs.add(path)
            return self._needed_content(path)

        crowded = self.known >= _CROWDED_FROM
        manifest = self.discovery.manifest
        return Context(self.policy.env, manifest, self.connections, read_needed, crowded, list_needed)

    @cached_property
    def _needed_content(self) -> Callable[[str], bytes | None]:
        """Thousands of documents in a row may ask for one template."""
        return lru_cache(maxsize=8)(partial(_content, self.snapshot, max_bytes=MAX_SCHEMA_BYTES))

    def add_lines(self, path: str, problems: list[Problem]) -> list[Problem]:
        """Planning tells where in a document a problem lies, and the file tells on which line that is."""
        if all(problem.line or problem.path != path for problem in problems):
            return problems
        try:
            return with_lines(problems, self._parse(path, _content(self.snapshot, path, MAX_BYTES) or b""))
        except Refused:
            return problems

    def _parse(self, path: str, content: bytes) -> Document:
        if (entry := self.discovery.project_of(path)) and not self.projects.open(entry).pass_over(path):
            return self.projects.open(entry).parse(path, content)
        return read_document(path, content)

    def _read_one(self, path: str, content: bytes | Unreadable | None) -> File:
        if content is None:
            raise CannotRun(f"{path} is listed in the source, but cannot be read")
        needs: set[str] = set()
        if hint := self.discovery.unnamed_project(path):
            return File(path, warnings=[hint])
        entry = self.discovery.project_of(path) if self.discovery.manifest.projects else None
        file = self._read_in_project(entry, path, content, needs) if entry else None
        file = file or self._read_own(path, content, needs)
        return structs.replace(file, needs=tuple(sorted(needs))) if needs else file

    def _read_own(self, path: str, content: bytes | Unreadable, needs: set[str]) -> File:
        if isinstance(content, Unreadable):
            return File(path, problems=[why_unreadable(path, content, MAX_BYTES)])
        may_be_other = self.discovery.is_among_contracts(path)
        return read_file(path, content, self.context(needs), self.policy, may_be_other=may_be_other)

    def _read_in_project(
        self, entry: ProjectEntry, path: str, content: bytes | Unreadable, needs: set[str]
    ) -> File | None:
        """None for one of trueup's own documents, which may lie among the project's files."""
        project = self.projects.open(entry)
        needs.update(each for each in project.settings_paths if each != path)
        may_be_own = path not in project.settings_paths and self.discovery.is_own_document(path)
        try:
            passed_over = project.pass_over(path)
        except Refused as refusal:
            # Naming a file on the command line does not say whose it is.
            is_own = may_be_own and path not in self.discovery.named
            return None if is_own else File(path, problems=refusal.problems)
        if passed_over:
            return None if may_be_own else File(path, doubts=passed_over.doubts)
        try:
            if isinstance(content, Unreadable):
                raise Refused(why_unreadable(path, content, MAX_BYTES))
            document = project.parse(path, content)
            if may_be_own and document.data.keys() & {"kind", "name", "checks"}:
                return None
            reading = project.read(document, self.context(needs), self.projects.asking(entry, needs))
        except Refused as refusal:
            return File(path, problems=refusal.problems)
        return file_of(document, reading, self.policy)


def load_manifest(snapshot: Snapshot, env: str | None, known: Manifest | None = None) -> Manifest:
    """The manifest as it reads in `env`; `known` itself if the file has not changed. Raises `Refused`."""
    content = _content(snapshot, MANIFEST_PATH, MAX_BYTES)
    if content is None and (misnamed := min(snapshot.fingerprints(_MISNAMED_MANIFESTS), default=None)):
        message = f"the manifest must be named {MANIFEST_PATH}"
        raise Refused(Problem(path=misnamed, code="manifest_invalid", message=message))
    if known and known.fingerprint == (fingerprint_of(content) if content is not None else ""):
        return _with_its_projects(known, snapshot)
    if content is None and env and env not in DEFAULT_ENVS:
        raise unknown_env(env, DEFAULT_ENVS)
    if content is None:
        return Manifest()
    from trueup.planning.manifest_reading import read_manifest

    return _with_its_projects(read_manifest(content, env), snapshot)


def _with_its_projects(manifest: Manifest, snapshot: Snapshot) -> Manifest:
    """A project that has moved, or whose folder is misspelt, must not read as one without tests."""
    for entry in manifest.projects:
        if not snapshot.fingerprints([marker := entry.folder + PROJECTS[entry.kind].marker]):
            raise Refused(entry.problem(f"there is no {marker}; `project` is the folder that holds it"))
    return manifest


def _content(snapshot: Snapshot, path: str, max_bytes: int) -> bytes | None:
    [(_, content)] = snapshot.read([path], max_bytes)
    if isinstance(content, Unreadable):
        raise Refused(why_unreadable(path, content, max_bytes))
    return content
