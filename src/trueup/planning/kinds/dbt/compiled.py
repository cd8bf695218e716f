"""A committed manifest.json: what dbt itself worked out."""

from typing import Any

import msgspec
from msgspec import Struct

from trueup.documents.problems import Problem, Refused
from trueup.documents.reading import UNREADABLE, read_long_json

MAX_MANIFEST_BYTES = 200_000_000


class _Contract(Struct, frozen=True):
    enforced: bool = False


class _Config(Struct, frozen=True):
    contract: _Contract = _Contract()
    materialized: str | None = None
    enabled: bool = True
    severity: str | None = None
    where: str | None = None
    warn_if: str | None = None
    error_if: str | None = None
    limit: int | None = None
    fail_calc: str | None = None


class Node(Struct, frozen=True):
    resource_type: str
    name: str
    package_name: str
    database: str | None = None
    schema: str | None = None
    alias: str | None = None
    identifier: str | None = None
    source_name: str | None = None
    version: str | int | float | None = None
    latest_version: str | int | float | None = None
    config: _Config = _Config()


class _Metadata(Struct):
    dbt_schema_version: str
    project_name: str | None = None


class _Manifest(Struct):
    metadata: _Metadata
    nodes: dict[str, Node]
    sources: dict[str, Node]
    disabled: dict[str, list[Node]] | None = None


Key = tuple[str | None, str, str | None]  # its source, its name and its version


class Compiled(Struct, frozen=True):
    project: str | None = None
    tables: dict[Key, Node] = {}  # the latest version of a model also without one
    tests: dict[str, dict[str, Any]] = {}  # the config of each, by its id
    own: dict[Key, Node] = {}  # those of the project itself, enabled or not


def read_compiled(path: str, content: bytes) -> Compiled:
    manifest = _decoded(path, content)
    disabled = {
        id_: msgspec.structs.replace(node, config=msgspec.structs.replace(node.config, enabled=False))
        for id_, nodes in (manifest.disabled or {}).items()
        for node in nodes
    }
    compiled = Compiled(manifest.metadata.project_name, {}, {}, {})
    # One that is enabled beats one that is not, and then the project's own beats a package's.
    for id_, node in sorted(
        (disabled | manifest.nodes | manifest.sources).items(),
        key=lambda each: (each[1].config.enabled, each[1].package_name == compiled.project),
    ):
        if node.resource_type == "test":
            compiled.tests[id_] = msgspec.structs.asdict(node.config)
        elif node.resource_type in ("model", "seed", "snapshot", "source"):
            version = None if node.version is None else str(node.version)
            compiled.tables[node.source_name, node.name, version] = node
            if node.package_name == compiled.project:
                compiled.own[node.source_name, node.name, version] = node
            if version == str(node.latest_version):
                compiled.tables[node.source_name, node.name, None] = node
    return compiled


def _decoded(path: str, content: bytes) -> _Manifest:
    try:
        return msgspec.convert(read_long_json(path, content), _Manifest)
    except msgspec.ValidationError as error:
        message = f"not a manifest.json of dbt's: {error}"
        raise Refused(Problem(path=path, code=UNREADABLE, message=message)) from None
