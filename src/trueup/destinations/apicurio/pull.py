"""Every artifact of a registry as a contract."""

from collections.abc import Iterator

from trueup.contracts.model import DEFAULT_GROUP
from trueup.destinations.apicurio.diff import RULES
from trueup.destinations.apicurio.wire import DISABLED, RETIRED, Artifact, Registry, plain_labels
from trueup.destinations.client import Client
from trueup.destinations.model import Pulled
from trueup.destinations.registries.editions import plain_ruleset
from trueup.destinations.registries.meanings import SCHEMA_TYPES
from trueup.destinations.registries.repository import Found, FoundVersion, repository_of


def pull(client: Client) -> Pulled:
    registry = Registry(client)
    warnings: list[str] = []
    listed = sorted(registry.artifacts(), key=lambda each: each.key)
    whole = filter(None, (registry.artifact(each.path) for each in listed))
    contracts = [found for artifact in whole for found in _found(registry, artifact, warnings)]
    return repository_of(contracts, warnings)


def _found(registry: Registry, artifact: Artifact, warnings: list[str]) -> Iterator[Found]:
    kind, group = artifact.artifact_type, artifact.group_id or DEFAULT_GROUP
    if kind not in SCHEMA_TYPES:
        warnings.append(f"{artifact.key} is left out: its type is {kind}")
        return
    versions = [each for each in registry.versions(artifact) if each.state != DISABLED]
    if all(each.state in RETIRED for each in versions):
        warnings.append(f"{artifact.key} is left out: it has no version in use")
        return
    if registry.keeps_rules and plain_ruleset(registry.client.get(f"{artifact.path}/{RULES}")):
        warnings.append(f"{artifact.key}: its rules stay in the registry")
    described = {"name": artifact.name, "description": artifact.description}
    yield Found(
        artifact.key,
        group,
        artifact.artifact_id,
        [
            FoundVersion(it.version, it.global_id, kind, registry.text(it), registry.imports_of(it))
            for it in versions
        ],
        registry.own_level(artifact) or registry.inherited_level(group),
        plain_labels(artifact.labels),
        {key: value for key, value in described.items() if value},
    )
