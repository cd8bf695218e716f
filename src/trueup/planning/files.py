"""From one file's bytes to what it declares, whatever its kind."""

from collections.abc import Iterable

from msgspec import Struct, structs

from trueup.documents.problems import Problem, Refused, did_you_mean, spell
from trueup.documents.reading import Document, NotAMapping, read_document
from trueup.planning.kinds import DOCUMENTS, KINDS
from trueup.planning.model import Context, Declaration, Doubt, Reading
from trueup.planning.policy import Policy
from trueup.planning.scopes import trespasses

NOT_A_DOCUMENT = "not_a_document"


class File(Struct, frozen=True):
    """A document's path and all that reading it showed."""

    path: str
    declarations: list[Declaration] = []
    problems: list[Problem] = []
    warnings: list[Problem] = []
    doubts: list[Doubt] = []
    envs: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()  # the other paths that were looked at, absent ones too

    @property
    def too_broken(self) -> bool:
        """Whether it is refused without one identity being made out, so that it may declare anything."""
        return bool(self.problems) and not self.declarations

    @property
    def is_stray(self) -> bool:
        """It lies among the contracts, and is neither a document nor a schema that one uses."""
        return not self.declarations and any(warning.code == NOT_A_DOCUMENT for warning in self.warnings)


def read_file(path: str, content: bytes, context: Context, policy: Policy, *, may_be_other: bool) -> File:
    """`may_be_other`: the file lies where things that are not documents live too."""
    try:
        document = read_document(path, content)
        if may_be_other and not document.data.keys() & {"kind", "checks"}:
            return _stray(path)
        reading = read_kind(document, context)
    except NotAMapping as refusal:
        return _stray(path) if may_be_other else File(path, problems=refusal.problems)
    except Refused as refusal:
        return File(path, problems=refusal.problems)
    return file_of(document, reading, policy)


def file_of(document: Document, reading: Reading, policy: Policy) -> File:
    """The file, with only the declarations of the kinds that the source reads, checked against its scope."""
    path = document.path
    declarations = [
        structs.replace(d, path=path) for d in reading.declarations if KINDS[d.kind].group in policy.kinds
    ]
    if reading.declarations and not declarations:
        return File(path)
    for declaration in declarations:
        for message in trespasses(declaration, policy):
            reading.problems.append(document.problem((), "out_of_scope", message))
    return File(
        path,
        declarations,
        reading.problems,
        reading.warnings,
        reading.doubts,
        reading.envs,
        reading.variables,
    )


def read_kind(document: Document, context: Context) -> Reading:
    """Raises `Refused`."""
    kind = document.data.get("kind")
    if "kind" not in document.data or (isinstance(kind, str) and kind in DOCUMENTS):
        return DOCUMENTS[kind].reader().read(document, context)
    known = list(filter(None, DOCUMENTS))
    hint = (
        did_you_mean(str(kind), known)
        or f"; a plain suite has no `kind`, and the others are {', '.join(known)}"
    )
    raise Refused(
        document.problem(("kind",), "unknown_kind", f"{'unknown' if kind else 'empty'} `kind`{hint}")
    )


def warnings_beside(problems: Iterable[Problem], file: File) -> list[Problem]:
    """The file's warnings, less those that planning has made problems of."""
    refusals = {(problem.code, problem.location) for problem in problems}
    return [warning for warning in file.warnings if (warning.code, warning.location) not in refusals]


def with_lines(problems: list[Problem], document: Document) -> list[Problem]:
    """Add the line numbers: planning knows where in a document a problem lies, but not on which line."""
    lines = {spell(location): line for location, line, _ in document.locate()} if problems else {}

    def line_of(location: str) -> int | None:
        while location and location not in lines:
            location = location[: max(location.rfind("."), location.rfind("["), 0)]
        return lines.get(location or "document")

    return [
        structs.replace(p, line=line_of(p.location)) if p.line is None and p.path == document.path else p
        for p in problems
    ]


def _stray(path: str) -> File:
    message = "has neither `kind` nor `checks`, and no contract uses it as a schema"
    return File(path, warnings=[Problem(path=path, line=1, code=NOT_A_DOCUMENT, message=message)])
