"""One mapping of the configuration file: its secrets and files, and the line of whatever is wrong."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, NoReturn, TypeVar

from trueup.config.secret import Secret
from trueup.documents.problems import Location, Refused
from trueup.documents.reading import Document, load, read_document
from trueup.documents.shapes import Shape
from trueup.errors import CannotRun

S = TypeVar("S", bound=Shape)


@dataclass(frozen=True)
class Part(Generic[S]):
    shape: S
    document: Document
    at: Location = ()

    def refuse(self, key: str, message: str) -> NoReturn:
        raise Refused(self.document.problem((*self.at, key), "config_invalid", message))

    def refuse_item(self, key: str, index: int, message: str) -> NoReturn:
        raise Refused(self.document.problem((*self.at, key, index), "config_invalid", message))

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
        if name.endswith("_env") and not (value := os.environ.get(value, "").strip()):
            self.refuse(name, f"the variable that `{name}` names is not set, or is empty")
        secret = Secret(file=value) if name.endswith("_file") else Secret(value)
        try:
            check(secret.read())
        except CannotRun as error:
            self.refuse(name, str(error))
        return secret

    def file(self, key: str) -> str | None:
        path: str | None = getattr(self.shape, key)
        if path and not os.path.isfile(path := os.path.expanduser(path)):
            self.refuse(key, f"there is no file {path}")
        return path


def read_config(file: Path | None) -> Document:
    if file is None:
        return Document("", {})
    return read_document(str(file), load(file))


def parts_of(document: Document, key: str, shapes: Sequence[Any]) -> list[Part[Any]]:
    parts: dict[str, Part[Any]] = {}
    for index, shape in enumerate(shapes):
        part = Part(shape, document, (key, index))
        if parts.setdefault(shape.name, part) is not part:
            part.refuse("name", f"two {key} are called `{shape.name}`; give each its own `name`")
    return list(parts.values())


def spellings(key: str) -> tuple[str, str, str]:
    return key, f"{key}_file", f"{key}_env"
