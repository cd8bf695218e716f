"""Confluent's calls and replies, and the ways in which the servers that imitate it differ."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count
from typing import Any

from msgspec import Struct

from trueup.destinations.client import (
    CallFailed,
    Client,
    NotLetIn,
    OddReply,
    Params,
    Rejected,
    segment,
    shaped,
)

PAGE = 1000
_MOST_PAGES = 10_000
_MOST_IMPORTS = 1000
_NO_SUBJECT, _NO_VERSION, _NO_SCHEMA, _NO_CONFIG = 40401, 40402, 40403, 40408


class Reference(Struct, frozen=True):
    name: str
    subject: str
    version: int


class Metadata(Struct, frozen=True):
    properties: dict[str, str] | None = None
    tags: dict[str, list[str]] | None = None
    sensitive: list[str] | None = None


class Registered(Struct, frozen=True, rename="camel"):
    """One version of a subject."""

    subject: str
    version: int
    id: int
    schema: str
    schema_type: str | None = None
    references: Sequence[Reference] | None = None
    metadata: Metadata | None = None
    rule_set: dict[str, Any] | None = None

    @property
    def type(self) -> str:
        return self.schema_type or "AVRO"


class _Config(Struct, rename="camel"):
    compatibility_level: str | None = None


class Registry:
    """It keeps the versions that it has seen: `forget` one whose number may have been used again."""

    def __init__(self, client: Client) -> None:
        self.client = client
        client.headers |= {
            "Accept": "application/vnd.schemaregistry.v1+json, application/json",
            "Confluent-Accept-Unknown-Properties": "true",
        }
        self._seen: dict[tuple[str, int], Registered] = {}

    def subjects(self, *, in_all_contexts: bool) -> list[str]:
        return shaped(self.client.get("/subjects", _contexts(in_all_contexts)), list[str])

    def live_versions(self, *, in_all_contexts: bool) -> list[Registered] | None:
        """Of every subject. None if the server has no such listing, as Redpanda has not.

        Karapace lists soft-deleted versions unless it is asked for them, and Confluent only if it is. What
        both listings have is live on either.
        """
        try:
            first, second = (
                {
                    (each.subject, each.version): each
                    for each in self._pages(_contexts(in_all_contexts) | more)
                }
                for more in ({}, {"deleted": "true"})
            )
        except Rejected as error:
            if error.status in (403, 404, 405):
                return None
            raise
        live = {key: each for key, each in first.items() if key in second}
        self._seen |= live
        return list(live.values())

    def numbers(self, subject: str) -> list[int]:
        """Of its live versions, the oldest first."""
        found = self._unless_absent("GET", f"{path_of(subject)}/versions")
        if found == []:
            raise CallFailed("the server lists no version of the subject, yet does not say that it is absent")
        return sorted(shaped(found or [], list[int]))

    def version(self, subject: str, number: int) -> Registered:
        if (subject, number) not in self._seen:
            if (found := self._unless_absent("GET", f"{path_of(subject)}/versions/{number}")) is None:
                raise CallFailed(
                    f"version {number} of `{subject}` is listed or referred to, but is not there"
                )
            self._seen[subject, number] = shaped(found, Registered)
        return self._seen[subject, number]

    def seen(self, subject: str, number: int) -> Registered | None:
        return self._seen.get((subject, number))

    def forget(self, subject: str, numbers: Iterable[int]) -> None:
        for number in numbers:
            self._seen.pop((subject, number), None)

    def imports_of(self, importer: Registered) -> dict[str, str]:
        """The text of each file that it needs, at any depth, by the name of its reference."""
        texts: dict[str, str] = {}
        pending = list(importer.references or ())
        for reference in pending:
            if reference.name not in texts and len(texts) < _MOST_IMPORTS:
                imported = self.version(_beside(importer.subject, reference.subject), reference.version)
                texts[reference.name] = imported.schema
                pending += imported.references or ()
        return texts

    def is_referred_to(self, subject: str, number: int) -> bool:
        """By a live schema, which makes the server refuse to delete it."""
        return bool(self.client.find(f"{path_of(subject)}/versions/{number}/referencedby"))

    def look_up(self, subject: str, body: dict[str, Any]) -> Registered | None:
        if (found := self._unless_absent("POST", path_of(subject), body)) is None:
            return None
        registered = shaped(found, Registered)
        self._seen.setdefault((subject, registered.version), registered)
        return registered

    def register(self, subject: str, body: dict[str, Any]) -> None:
        self.client.post(f"{path_of(subject)}/versions", body)

    def level(self, subject: str) -> str:
        """The compatibility level in force, whether it is the subject's own or inherited."""
        found = self._unless_absent("GET", f"/config/{segment(subject)}", params={"defaultToGlobal": "true"})
        return (found and shaped(found, _Config).compatibility_level) or self.global_level

    @cached_property
    def global_level(self) -> str:
        return shaped(self.client.get("/config"), _Config).compatibility_level or "BACKWARD"

    @cached_property
    def is_karapace(self) -> bool:
        """It alone has this call. Others may answer a path that they do not know with any error."""
        try:
            reply = self.client.get("/master_available")
        except (Rejected, NotLetIn, OddReply):
            return False
        return isinstance(reply, dict) and "master_available" in reply

    def set_level(self, subject: str, level: str) -> None:
        self.client.put(f"/config/{segment(subject)}", {"compatibility": level})

    def _pages(self, params: dict[str, str]) -> Iterator[Registered]:
        """No total is given, and a server may cap a page at fewer than were asked for, or ignore paging."""
        offset, firsts = 0, set()
        for pages in count():
            page = shaped(
                self.client.get("/schemas", {**params, "offset": offset, "limit": PAGE}), list[Registered]
            )
            if not page or (first := (page[0].subject, page[0].version)) in firsts or pages > _MOST_PAGES:
                return
            yield from page
            if len(page) > PAGE:
                return
            firsts.add(first)
            offset += len(page)

    def _unless_absent(self, method: str, path: str, body: Any = None, params: Params | None = None) -> Any:
        """A 404 without one of the registry's own codes comes from a wrong URL or a proxy."""
        try:
            return self.client.call(method, path, body, params, reads=True)
        except Rejected as error:
            code = error.body.get("error_code") if isinstance(error.body, dict) else None
            if code in (_NO_SUBJECT, _NO_VERSION, _NO_SCHEMA, _NO_CONFIG):
                return None
            raise


def path_of(subject: str) -> str:
    return f"/subjects/{segment(subject)}"


def _contexts(in_all: bool) -> dict[str, str]:
    return {"subjectPrefix": ":*:"} if in_all else {}


def context_of(subject: str) -> str:
    """Such as `:.staging:`; empty for the default one."""
    return subject[: subject.find(":", 1) + 1] if subject.startswith(":.") else ""


def _beside(importer: str, subject: str) -> str:
    """A reference is in its importer's context, unless it names one."""
    return subject if context_of(subject) else context_of(importer) + subject
