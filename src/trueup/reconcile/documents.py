"""Which paths of a snapshot are documents, and which of those turn out to be something else."""

from collections.abc import Iterable, Mapping, Set

from msgspec import structs

from trueup.documents.problems import Problem, Refused
from trueup.planning.discovery import Discovery
from trueup.planning.files import NOT_A_DOCUMENT, File
from trueup.planning.policy import Policy
from trueup.sources.snapshot import Snapshot


def list_documents(snapshot: Snapshot, discovery: Discovery) -> list[str]:
    """A submodule or a broken link where documents are expected is listed too, to be refused."""
    opaque = snapshot.opaque_paths()
    return [
        p
        for p in snapshot.paths()
        if discovery.is_document(p) or (p in opaque and discovery.could_hold_documents(p))
    ]


def check_document_count(count: int, policy: Policy) -> None:
    if count > policy.max_documents:
        message = f"{count:,} documents are past --max-documents ({policy.max_documents:,})"
        raise Refused(Problem(code="limit_exceeded", message=message))


def sort_out_others(
    files: Mapping[str, File], discovery: Discovery, policy: Policy, used: Set[str], held_documents: Set[str]
) -> None:
    """Settle files that declare nothing: `used` as a schema, not ours to read, or a document no more."""
    for path, file in files.items():
        if file.declarations:
            continue
        group = "contracts" if discovery.is_among_contracts(path) else "suites"
        if path in used or (group not in policy.kinds and path not in held_documents):
            file.problems, file.warnings = [], []
        elif path in held_documents and any(warning.code == NOT_A_DOCUMENT for warning in file.warnings):
            message = "held a document before, and now has neither `kind` nor `checks`"
            file.problems, file.warnings = [structs.replace(file.warnings[0], message=message)], []


def needed_by(files: Iterable[File]) -> set[str]:
    return {path for file in files for path in file.needs}
