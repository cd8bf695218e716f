"""Every subject of a registry as a contract."""

import re
from collections import defaultdict
from dataclasses import replace

from trueup.contracts.model import DEFAULT_GROUP
from trueup.destinations.client import Client, Rejected
from trueup.destinations.confluent.extras import PROPERTIES, RULES, TAGS, extras_in
from trueup.destinations.confluent.wire import Registered, Registry
from trueup.destinations.model import Pulled
from trueup.destinations.registries.names import unique
from trueup.destinations.registries.repository import Found, FoundVersion, repository_of

# What a trueup says of each version that it serves. As a contract's labels, they would be false of the next.
_OF_ONE_VERSION = ("trueup.id", "trueup.version", "trueup.compatibilityGroup")


def pull(client: Client) -> Pulled:
    registry = Registry(client)
    in_contexts = _has_contexts(client)
    # The listing only saves calls. It may be capped, so each subject is asked for its versions.
    registry.live_versions(in_all_contexts=in_contexts)
    alike: dict[object, list[Found]] = defaultdict(list)
    names: set[str] = set()
    warnings = []
    for subject in sorted(registry.subjects(in_all_contexts=in_contexts)):
        if not (versions := [registry.version(subject, number) for number in registry.numbers(subject)]):
            continue
        extras = extras_in(versions[-1])
        if kept := [part for part in (TAGS, RULES) if extras[part]]:
            warnings.append(
                f"{subject}: its {' and '.join(kept)} stay in the registry, and pass to new versions"
            )
        history = [_version(registry, each) for each in versions]
        labels = {key: value for key, value in extras[PROPERTIES].items() if key not in _OF_ONE_VERSION}
        found = Found(subject, DEFAULT_GROUP, "", history, registry.level(subject), labels)
        # Subjects with one history share its ids, which in a workspace only one contract can have.
        alike[repr((history, found.compatibility, found.labels))].append(found)

    def contract(same: list[Found]) -> Found:
        artifact = re.sub(r"[^\w.-]+", "-", same[0].name, flags=re.ASCII).strip(".-")[:200] or "unnamed"
        subjects = {"subjects": [each.name for each in same]}
        return replace(same[0], artifact=unique(artifact, names), fields=subjects)

    return repository_of(map(contract, alike.values()), warnings)


def _version(registry: Registry, it: Registered) -> FoundVersion:
    return FoundVersion(str(it.version), it.id, it.type, it.schema, registry.imports_of(it))


def _has_contexts(client: Client) -> bool:
    try:
        contexts = client.get("/contexts")
    except Rejected:
        return False
    return isinstance(contexts, list) and any(each != "." for each in contexts)
