"""Which paths of a snapshot are documents, and which of those turn out to be something else."""

from collections.abc import Iterable, Mapping, Set

from msgspec import structs

from trueup.documents.problems import Problem, Refused
from trueup.documents.reading import MAX_BYTES, TOO_LONG
from trueup.planning.discovery import Discovery
from trueup.planning.files import NOT_A_DOCUMENT, File
from trueup.planning.policy import Policy
from trueup.sources.snapshot import Snapshot, Unreadable

MAX_PATH_BYTES = 1024  # a document's and one that it needs share a key, and PostgreSQL indexes 2,700


def list_documents(snapshot: Snapshot, discovery: Discovery) -> list[str]:
    """A submodule or a broken link where documents are expected is listed too, to be refused."""
    opaque = snapshot.opaque_paths()
    return [
        p
        for p in snapshot.paths()
        if discovery.is_document(p) or (p in opaque and discovery.could_hold_documents(p))
    ]


def excluded_paths(snapshot: Snapshot, discovery: Discovery, gone: Set[str]) -> set[str]:
    """Paths that the manifest has stopped taking, as against files that were deleted."""
    left_out = {path for path in gone if not discovery.is_document(path)}
    return set(filter(discovery.excludes, left_out)) | snapshot.fingerprints(left_out).keys()


def check_path_lengths(paths: Iterable[str]) -> None:
    """Refuses the whole source, because refusing one file means storing its path, which is too long."""
    for path in filter(is_too_long, paths):
        message = f"the path is longer than the limit of {MAX_PATH_BYTES:,} bytes; shorten or exclude it"
        raise Refused(Problem(path=path, code="limit_exceeded", message=message))


def is_too_long(path: str) -> bool:
    return len(path.encode()) > MAX_PATH_BYTES


def why_unreadable(path: str, content: Unreadable, max_bytes: int) -> Problem:
    """The limit on a document is told in characters, as the manual states it, and not in bytes."""
    too_long = content.code == "limit_exceeded" and max_bytes == MAX_BYTES
    return Problem(path=path, code=content.code, message=TOO_LONG if too_long else content.reason)


def check_document_count(count: int, policy: Policy) -> None:
    if count > policy.max_documents:
        message = f"{count:,} documents are past --max-documents ({policy.max_documents:,})"
        raise Refused(Problem(code="limit_exceeded", message=message))


def sort_out_others(
    files: Mapping[str, File], discovery: Discovery, policy: Policy, used: Set[str], held_documents: Set[str]
) -> dict[str, File]:
    """Decide what each file that declares nothing is: a schema, another source's kind, or a broken document.

    `used` are the paths that documents need. `held_documents` are those that have resources in the workspace.
    """

    def settled(path: str, file: File) -> File:
        if file.declarations or (file.problems and path in held_documents):
            return file
        if path in used:
            return File(path, needs=file.needs)
        if file.problems and discovery.likely_groups(path).isdisjoint(policy.kinds):
            # The other kind's problems are not this source's. But an ODCS file is of both.
            first = file.problems[0]
            message = f"is unreadable, and taken for a kind that this source leaves alone ({first.message})"
            warning = Problem(path=path, line=1, code=NOT_A_DOCUMENT, message=message)
            return File(path, warnings=[warning], needs=file.needs)
        if path in held_documents and file.is_stray:
            message = "held a document before, and now has neither `kind` nor `checks`"
            return File(path, problems=[structs.replace(file.warnings[0], message=message)])
        return file

    return {path: settled(path, file) for path, file in files.items()}


def needed_by(files: Iterable[File]) -> set[str]:
    return {path for file in files for path in file.needs}
