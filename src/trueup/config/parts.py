"""One mapping of the configuration file: its secrets and files, and the line of whatever is wrong."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from trueup.config.secret import Secret
from trueup.documents.problems import Location, Refused
from trueup.documents.reading import Document, load, read_document
from trueup.documents.shapes import Shape
from trueup.errors import CannotRun, require_file

S = TypeVar("S", bound=Shape)


@dataclass
class Draft(Document):
    """A file that is only checked: its secrets are not looked for, and its refusals are gathered."""

    refusals: list[tuple[Location, str]] = field(default_factory=list)


class _Unread(Secret):
    """Stands in for a secret of a draft, with a value that passes for a URL and for a token."""

    def read(self) -> str:
        return "https://unread.invalid/unread"


@dataclass(frozen=True)
class Part(Generic[S]):
    shape: S
    document: Document
    at: Location = ()

    def refuse(self, key: str, message: str) -> None:
        """Raises `Refused`. For a draft it returns, so that the next problem is found too."""
        self._refuse_at((*self.at, key), message)

    def refuse_item(self, key: str, index: int, message: str) -> None:
        self._refuse_at((*self.at, key, index), message)

    def _refuse_at(self, at: Location, message: str) -> None:
        if not isinstance(self.document, Draft):
            raise Refused(self.document.problem(at, "config_invalid", message))
        self.document.refusals.append((at, message))

    def check_files(self, key: str, check: Callable[[], object]) -> None:
        """`check` reads what `key` names, and raises `CannotRun`. It runs only if that exists."""
        try:
            if not isinstance(self.document, Draft):
                require_file(getattr(self.shape, key), key)
                check()
        except CannotRun as error:
            self.refuse(key, str(error))

    def required_secret(self, key: str) -> Secret:
        if (secret := self.secret(key)) is None:
            self.refuse(key, f"`{key}` is required")
        return secret or _Unread()

    def overridden(self, flags: Mapping[str, Any]) -> "Part[S]":
        given = {key: value for key, value in flags.items() if key in type(self.shape).model_fields}
        rivals = {rival: None for key in given for rival in spellings(key.removesuffix("_file"))}
        rivals |= {"semver": None} if "ref" in given else {}
        return Part(self.shape.model_copy(update=rivals | given), self.document, self.at)

    def secret(self, key: str, check: Callable[[str], object] = str) -> Secret | None:
        """`check` raises `CannotRun` for a value that could never work."""
        given = {name: value for name in spellings(key) if (value := getattr(self.shape, name))}
        if not given:
            return None
        name, value = given.popitem()
        if given:
            self.refuse(name, f"give `{name}` or `{next(iter(given))}`, not both")
        if name != key and isinstance(self.document, Draft):
            return _Unread(file=value) if name.endswith("_file") else _Unread("unread")
        if name.endswith("_env") and not (value := os.environ.get(value, "").strip()):
            self.refuse(name, f"the variable that `{name}` names is not set, or is empty")
        secret = Secret(file=value) if name.endswith("_file") else Secret(value)
        try:
            if secret.file:
                require_file(secret.file, name)
            check(secret.read())
        except CannotRun as error:
            self.refuse(name, str(error))
        return secret

    def file(self, key: str) -> str | None:
        path: str | None = getattr(self.shape, key)
        if not path or isinstance(self.document, Draft):
            return path
        file = os.path.expanduser(path)
        self.check_files(key, lambda: _require_regular(file))
        return file


def _require_regular(path: str) -> None:
    if not os.path.isfile(path):
        raise CannotRun(f"{path} is not a file")


def read_config(file: Path | None) -> Document:
    if file is None:
        return Document("", {})
    return read_document(str(file), load(file))


def parts_of(document: Document, key: str, shapes: Sequence[Any]) -> list[Part[Any]]:
    parts = [Part(shape, document, (key, index)) for index, shape in enumerate(shapes)]
    first: dict[str, Part[Any]] = {}
    for part in parts:
        if first.setdefault(part.shape.name, part) is not part:
            part.refuse("name", f"two {key} are called `{part.shape.name}`; give each its own `name`")
    return parts


def spellings(key: str) -> tuple[str, str, str]:
    return key, f"{key}_file", f"{key}_env"
