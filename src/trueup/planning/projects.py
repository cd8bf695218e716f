"""What passes between a pass and a *project kind*: another tool's folder, which the manifest names.

Its documents are parsed by that tool's rules, and lean on each other. So a document does not read its
neighbours: it asks the project questions, and is read again only when an answer changes.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

from trueup.documents.problems import Refused
from trueup.documents.reading import Document
from trueup.planning.manifest import ProjectEntry
from trueup.planning.model import Context, Reading

T = TypeVar("T")


class Answer(NamedTuple):
    value: Any  # that JSON can hold
    paths: Sequence[str] = ()  # that it comes from, so that a change can be traced to its commit


Ask = Callable[[str], Any]  # gives an answer's value, and remembers the question


class Files(Protocol):
    """One state of a source. Paths start at its root."""

    def paths_under(self, folder: str) -> Iterable[str]: ...

    def extract(
        self, paths: Iterable[str], facts_of: Callable[[str, bytes], T], max_bytes: int
    ) -> dict[str, T | Refused]:
        """What `facts_of` makes of each file that exists. It is pure, and cached until the file changes."""


class Project(Protocol):
    """One project in one state of a source. Any method may raise `Refused`."""

    @property
    def settings_paths(self) -> Sequence[str]:
        """When one of these files changes, appears or goes, every document is read again."""

    def pass_over(self, path: str) -> Reading | None:
        """What there is to say of a file that the tool would not read; None if it would."""

    def parse(self, path: str, content: bytes) -> Document: ...

    def read(self, document: Document, context: Context, ask: Ask) -> Reading: ...

    def answer(self, question: str) -> Answer: ...

    def questions_on(self, path: str) -> Iterable[str]:
        """The questions whose answers may depend on the file at this path."""


class ProjectKind(Protocol):
    """A package of `planning.kinds`."""

    def entry_shape(self) -> Any:
        """The pydantic model of an entry in the manifest. It has `project` and `connection`."""

    def open_project(self, entry: ProjectEntry, files: Files) -> Project: ...
