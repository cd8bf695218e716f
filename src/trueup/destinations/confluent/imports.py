"""The subjects that hold the files which a Protobuf schema imports.

Confluent's serializers look such a file up under its import path, so that is where it goes. If somebody else
has that subject, or it will not take the new text, the file gets a subject of its own.
"""

from collections.abc import Container, Mapping
from typing import Any

from msgspec import to_builtins

from trueup.contracts.model import fingerprint
from trueup.contracts.schemas.serving import Served
from trueup.destinations.client import CallFailed, Rejected
from trueup.destinations.confluent.wire import Reference, Registry
from trueup.destinations.model import Notes

_INCOMPATIBLE = 409


class Imports:
    def __init__(self, registry: Registry, contracts: Container[str], notes: Notes) -> None:
        """`contracts` are the subjects that contracts have."""
        self._registry, self._contracts = registry, contracts
        self._made: list[str] = notes.setdefault("imports", [])
        self._found: dict[tuple[str, str], Reference] = {}

    def body_of(
        self, file: Served, schema_type: str, context: str, used: Mapping[str, str], *, writes: bool
    ) -> dict[str, Any] | None:
        """A request for the file. None if it needs an import that is not there, and `writes` is false.

        `used` has the subject that the latest version takes each import from.
        """
        references = []
        for name, imported in file.references.items():
            body = self.body_of(imported, schema_type, context, used, writes=writes)
            if not (reference := body and self._reference(name, body, context, used, writes)):
                return None
            references.append(to_builtins(reference))
        request = {"schema": file.text, "schemaType": schema_type}
        return {**request, "references": references} if references else request

    def missing(
        self, file: Served, schema_type: str, context: str, used: Mapping[str, str]
    ) -> dict[str, Served]:
        """The files that `body_of` would register, by name."""

        def is_there(name: str, imported: Served) -> bool:
            body = self.body_of(imported, schema_type, context, used, writes=False)
            return bool(body and self._reference(name, body, context, used, writes=False))

        return {name: each for name, each in reversed(file.imported().items()) if not is_there(name, each)}

    def take_over(self, subject: str) -> None:
        """Keep a subject as an import of ours, now that git has deleted its contract."""
        if subject not in self._made:
            self._made.append(subject)

    def _reference(
        self, name: str, body: dict[str, Any], context: str, used: Mapping[str, str], writes: bool
    ) -> Reference | None:
        key = context + name, fingerprint(body)[:12]
        usual, own = key[0], "@".join(key)
        if key not in self._found:
            subjects = dict.fromkeys((used.get(name, usual), usual, own))
            found = next(filter(None, (self._look_up(name, subject, body) for subject in subjects)), None)
            if not (found or writes):
                return None
            self._found[key] = found or self._register(name, body, usual, own)
        return self._found[key]

    def _register(self, name: str, body: dict[str, Any], usual: str, own: str) -> Reference:
        is_free = usual not in self._contracts and (usual in self._made or not self._registry.numbers(usual))
        subject = usual if is_free else own
        if is_free and usual not in self._made:
            self._made.append(usual)
        try:
            self._registry.register(subject, body)
        except Rejected as error:
            if subject == own or error.status != _INCOMPATIBLE:
                raise
            self._registry.register(subject := own, body)
        if (reference := self._look_up(name, subject, body)) is None:
            raise CallFailed(f"the import `{name}` was registered, but the server does not find it")
        return reference

    def _look_up(self, name: str, subject: str, body: dict[str, Any]) -> Reference | None:
        found = self._registry.look_up(subject, body)
        return Reference(name, subject, found.version) if found else None
