"""Apicurio's calls and replies."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, TypeVar

from msgspec import Struct

from trueup.contracts.model import DEFAULT_GROUP, fingerprint
from trueup.contracts.schemas.serving import Served
from trueup.destinations.client import CallFailed, Client, Params, Rejected, segment, shaped

T = TypeVar("T")

PAGE = 1000
ENABLED, DEPRECATED, DISABLED = "ENABLED", "DEPRECATED", "DISABLED"
RETIRED = (DEPRECATED, DISABLED, "SUNSET")
_MOST_IMPORTS = 1000


class _InGroup(Struct, frozen=True, kw_only=True, rename="camel"):
    group_id: str | None = None
    artifact_id: str

    @property
    def key(self) -> str:
        return f"{self.group_id or DEFAULT_GROUP}/{self.artifact_id}"

    @property
    def path(self) -> str:
        return f"/groups/{segment(self.group_id or DEFAULT_GROUP)}/artifacts/{segment(self.artifact_id)}"


class Artifact(_InGroup, frozen=True, kw_only=True):
    artifact_type: str
    name: str | None = None
    description: str | None = None
    labels: dict[str, str | None] | None = None
    modified_on: str | None = None


class ArtifactVersion(_InGroup, frozen=True, kw_only=True):
    version: str
    global_id: int
    state: str = ENABLED


class _Reference(_InGroup, frozen=True, kw_only=True):
    version: str | None = None
    name: str


class _Rule(Struct):
    config: str


class Registry:
    def __init__(self, client: Client) -> None:
        self.client = client
        self._imported: dict[str, tuple[str, list[_Reference]]] = {}  # by path
        self._inherited: dict[str, str | None] = {}
        self._forbidden: set[str] = set()  # the paths whose level we may not read
        self._made: set[str] = set()

    def artifacts(self) -> list[Artifact]:
        return list(self._pages("/search/artifacts", "artifacts", Artifact, {"orderby": "artifactId"}))

    def all_versions(self) -> list[ArtifactVersion]:
        return list(self._pages("/search/versions", "versions", ArtifactVersion, {"orderby": "globalId"}))

    def artifact(self, path: str) -> Artifact | None:
        """Unlike a search, this cuts no label."""
        try:
            return shaped(self.client.get(path), Artifact)
        except Rejected as error:
            # Any other 404 comes from a wrong URL or a proxy.
            if (
                error.status == 404
                and isinstance(error.body, dict)
                and "NotFound" in str(error.body.get("name"))
            ):
                return None
            raise

    def versions(self, artifact: Artifact) -> list[ArtifactVersion]:
        """The oldest first."""
        return list(
            self._pages(f"{artifact.path}/versions", "versions", ArtifactVersion, {"orderby": "globalId"})
        )

    def text(self, version: ArtifactVersion) -> str:
        return self.client.text(f"{version_path(version)}/content")

    def imports_of(self, version: ArtifactVersion) -> dict[str, str]:
        """The text of each file that it needs, at any depth, by the name of its reference."""
        texts: dict[str, str] = {}
        pending = self._references(version_path(version))
        for reference in pending:
            if reference.name not in texts and len(texts) < _MOST_IMPORTS:
                path = f"{reference.path}/versions/{segment(reference.version or 'branch=latest')}"
                if path not in self._imported:
                    self._imported[path] = self.client.text(f"{path}/content"), self._references(path)
                texts[reference.name], more = self._imported[path]
                pending += more
        return texts

    def own_level(self, artifact: Artifact) -> str | None:
        return self._level_at(artifact.path)

    def inherited_level(self, group: str) -> str:
        for path in _above(group):
            if path not in self._inherited:
                self._inherited[path] = self._level_at(path)
            if level := self._inherited[path]:
                return level
        return "NONE"

    def may_hide_a_level(self, group: str) -> bool:
        """Whether the group's artifacts may inherit another level than the `NONE` that we see."""
        return self.inherited_level(group) == "NONE" and not self._forbidden.isdisjoint(_above(group))

    def set_level(self, path: str, level: str) -> None:
        rule = {"ruleType": "COMPATIBILITY", "config": level}
        try:
            self.client.put(f"{path}/rules/COMPATIBILITY", rule)
        except Rejected as error:
            if error.status != 404:
                raise
            self.client.post(f"{path}/rules", rule)

    def content_of(self, file: Served, group: str, schema_type: str) -> dict[str, Any]:
        """A version's `content`. Each file that it imports is first made an artifact."""
        for name, imported in file.references.items():
            content = self.content_of(imported, group, schema_type)
            artifact = _import_id(name, content)
            if f"{group}/{artifact}" not in self._made:
                first = {"version": "1", "content": content}
                body = {"artifactId": artifact, "artifactType": schema_type, "firstVersion": first}
                self.client.post(
                    f"/groups/{segment(group)}/artifacts", body, {"ifExists": "FIND_OR_CREATE_VERSION"}
                )
                self._made.add(f"{group}/{artifact}")
        return _content(file, group, schema_type)

    def missing_imports(self, file: Served, group: str, schema_type: str) -> dict[str, Served]:
        """The files that `content_of` would make artifacts of, by name."""

        def is_there(name: str, imported: Served) -> bool:
            key = f"{group}/{_import_id(name, _content(imported, group, schema_type))}"
            return key in self._made or self.artifact(path_of(key)) is not None

        return {name: each for name, each in reversed(file.imported().items()) if not is_there(name, each)}

    @cached_property
    def keeps_rules(self) -> bool:
        """Older releases have no rulesets. Only an admin may read the global one, but a refusal shows it."""
        return self._has("/admin/contracts/ruleset")

    @cached_property
    def is_trueup(self) -> bool:
        """trueup also keeps field tags and a version's compatibility group, and has no state of a version."""
        return self._has("/tags")

    def _has(self, path: str) -> bool:
        try:
            self.client.get(path)
        except Rejected as error:
            return error.status == 403 and path.startswith("/admin")
        return True

    def _level_at(self, path: str) -> str | None:
        try:
            return shaped(self.client.get(f"{path}/rules/COMPATIBILITY"), _Rule).config
        except Rejected as error:
            # The default group has no rules, and few may read the global ones.
            if error.status not in (400, 403, 404):
                raise
            if error.status == 403:
                self._forbidden.add(path)
            return None

    def _references(self, path: str) -> list[_Reference]:
        return shaped(self.client.get(f"{path}/references"), list[_Reference])

    def _pages(self, path: str, key: str, shape: type[T], params: Params) -> Iterator[T]:
        offset = 0
        while True:
            reply = shaped(self.client.get(path, {**params, "offset": offset, "limit": PAGE}), dict[str, Any])
            page, total = shaped(reply.get(key), list[Any]), shaped(reply.get("count"), int)
            yield from (shaped(each, shape) for each in page)
            if (offset := offset + len(page)) >= total:
                return
            if not page:
                raise CallFailed(f"GET {path}: the listing ends after {offset:,} of {total:,}")


def _content(file: Served, group: str, schema_type: str) -> dict[str, Any]:
    artifacts = {
        name: _import_id(name, _content(it, group, schema_type)) for name, it in file.references.items()
    }
    references = [
        {"groupId": group, "artifactId": artifact, "version": "1", "name": name}
        for name, artifact in artifacts.items()
    ]
    content_type = "application/x-protobuf" if schema_type == "PROTOBUF" else "application/json"
    return {"content": file.text, "contentType": content_type, "references": references}


def _import_id(name: str, content: dict[str, Any]) -> str:
    """Another text is another artifact, so each has only one version."""
    return f"{name.replace('/', '.')[-400:]}@{fingerprint(content)[:12]}"


def _above(group: str) -> tuple[str, str]:
    """The paths from which an artifact inherits its rules, the nearest first."""
    return f"/groups/{segment(group)}", "/admin"


def version_path(version: ArtifactVersion) -> str:
    return f"{version.path}/versions/{segment(version.version)}"


def path_of(key: str) -> str:
    group, _, artifact = key.partition("/")
    return _InGroup(group_id=group, artifact_id=artifact).path


def plain_labels(labels: Mapping[str, str | None] | None) -> dict[str, str]:
    return {key: value or "" for key, value in (labels or {}).items()}
