"""A contract as an artifact."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, cast

from msgspec import Struct, convert, to_builtins

from trueup.contracts.labels import FIELDS, LABELS
from trueup.contracts.model import Contract, fingerprint
from trueup.destinations.apicurio.diff import (
    RULES,
    TAGS,
    Abilities,
    Create,
    Entry,
    Put,
    SetLevel,
    Stored,
    diff,
    parts_of,
)
from trueup.destinations.apicurio.interlocked import are_interlocked, insist_on_valid, write_together
from trueup.destinations.apicurio.lifecycle import halfway, why_too_far
from trueup.destinations.apicurio.returns import name_in_git
from trueup.destinations.apicurio.wire import (
    DEPRECATED,
    DISABLED,
    RETIRED,
    Artifact,
    ArtifactVersion,
    Registry,
    path_of,
    plain_labels,
)
from trueup.destinations.client import Client, Rejected, segment, shaped
from trueup.destinations.model import Applied, Difference, Link, Notes, Remote, Step, Wanted
from trueup.destinations.registries.additions import Addition, with_imports
from trueup.destinations.registries.editions import Edition, LastEditions, plain_ruleset, with_a_schema
from trueup.destinations.registries.history import claimed, refuse_to_delete_others
from trueup.destinations.registries.levels import claiming_level, level_if_unstated, lifted
from trueup.destinations.registries.meanings import meaning_of_text

_WHOLE_LABELS = 400  # characters in all; a search cuts more than about 512 bytes


class _Known(Struct):
    """A link's notes."""

    entries: list[Entry] = []
    ours: list[str] = []
    retired: list[str] = []
    stamp: str = ""
    labels: str = ""  # a digest, if a search shows them whole


class _FieldTags(Struct, rename="camel"):
    field_path: str
    tags: list[str]
    source: str | None = None


class Apicurio:
    def __init__(self, client: Client, links: Mapping[str, Link], notes: Notes) -> None:
        self._client, self._links = client, links
        self._registry = Registry(client)
        self._editions = LastEditions()
        self._can: dict[str, Abilities] = {}

    def wants(self, applied: Applied) -> list[Wanted]:
        body = with_a_schema(applied)
        return [Wanted(body.contract.identity, body.contract.identity, body)] if body else []

    def survey(self) -> set[str]:
        """No listing shows rules or the compatibility level: those are left to the sweep."""
        artifacts = {each.key: each for each in self._registry.artifacts()}
        versions = defaultdict(set)
        for each in self._registry.all_versions():
            versions[each.key].add((each.version, each.global_id, each.state))

        def is_as_known(key: str, known: _Known) -> bool:
            it = artifacts.get(key)
            same_versions = versions[key] == {(each.name, each.id, each.state) for each in known.entries}
            return bool(
                it and same_versions and _stamp(it) == known.stamp and known.labels in ("", _labels(it))
            )

        known = ((key, convert(link.notes, _Known)) for key, link in self._links.items() if link.notes)
        return {key for key, notes in known if not is_as_known(key, notes)}

    def read(self, link: Link, wanted: Wanted | None) -> Remote | None:
        remote = self._read(link, wanted)
        if wanted:
            self._can[wanted.key] = self._abilities(wanted.body.contract, self._stored(wanted, remote))
        return remote

    def diff(self, wanted: Wanted, remote: Remote | None, link: Link) -> Difference:
        contract, stored = wanted.body.contract, self._stored(wanted, remote)
        level = wanted.body.compatibility or self._level_if_unstated(contract.group_id, stored, link)
        difference = diff(self._editions(contract), level, stored, self._can[wanted.key])
        missing = partial(
            self._registry.missing_imports, group=contract.group_id, schema_type=contract.artifact_type
        )
        return claiming_level(with_imports(difference, lambda edition: missing(edition.served)), level)

    def check(self, wanted: Wanted, remote: Remote | None, steps: Sequence[Step]) -> None:
        """A dry run keeps nothing, so only the first version can be tried, and only if it imports nothing."""
        adds = [at for at, step in enumerate(steps) if isinstance(step.data, Addition)]
        edition = steps[adds[0]].data.edition if adds else None
        if not edition or edition.served.references or steps[adds[0]].data.lifts:
            return
        contract, version = edition.contract, self._version(edition, steps[adds[0]].data.name)
        if not remote:
            self._client.ask(
                _artifacts(contract), _artifact(contract) | {"firstVersion": version}, {"dryRun": "true"}
            )
        elif not any(isinstance(step.data, SetLevel) for step in steps[: adds[0]]):
            try:
                self._client.ask(f"{path_of(wanted.key)}/versions", version, {"dryRun": "true"})
            except Rejected as error:
                if not are_interlocked(error, [step.data for step in steps]):
                    raise
                insist_on_valid(contract)

    def apply(self, wanted: Wanted, remote: Remote | None, steps: Sequence[Step], link: Link) -> str:
        contract, path, stored = wanted.body.contract, path_of(wanted.key), self._stored(wanted, remote)
        level, writes = stored.level or "NONE", [step.data for step in steps]

        def write(what: Any) -> None:
            nonlocal level
            match what:
                case Create():
                    self._client.post(_artifacts(contract), _artifact(contract))
                case SetLevel(level):
                    self._registry.set_level(path, level)
                case Addition(edition, _, lifts, name):
                    # Apicurio stores a compatibility group, and its check ignores it.
                    is_lifted = lifts and not (edition.is_a_break and self._registry.is_trueup)
                    with lifted(partial(self._registry.set_level, path), level, when=is_lifted):
                        self._client.post(f"{path}/versions", self._version(edition, name))
                case Put("", body):
                    self._describe(path, body, stored.labels)
                case Put(below, body):
                    self._client.put(f"{path}/{below}", body)

        for at, what in enumerate(writes):
            try:
                write(what)
            except Rejected as error:
                if not (are_interlocked(error, writes[at:]) and self._registry.is_trueup):
                    raise
                write_together(contract, stored.parts, writes[at:], write)
                break
        return wanted.key

    def delete(self, remote: Remote) -> None:
        """A deletion is final there, and a disabled version is hidden from consumers: so it is deprecated."""
        path = path_of(remote.id)
        if self._registry.is_trueup:
            self._client.post(f"{path}/contract/status", {"status": DEPRECATED})
            return
        for entry in (each for each in remote.body.entries if each.state not in RETIRED):
            self._client.put(f"{path}/versions/{segment(entry.name)}/state", {"state": DEPRECATED})

    def _stored(self, wanted: Wanted, remote: Remote | None) -> Stored:
        """A new artifact is always given the level that git states. Otherwise it inherits one."""
        if remote:
            return cast(Stored, remote.body)
        body = wanted.body
        return Stored(
            level="" if body.compatibility else self._registry.inherited_level(body.contract.group_id)
        )

    def _level_if_unstated(self, group: str, stored: Stored, link: Link) -> str:
        if not stored.has_own_level and self._registry.may_hide_a_level(group):
            return stored.level
        return level_if_unstated(stored.level, link, partial(self._registry.inherited_level, group))

    def _describe(self, path: str, body: dict[str, Any], labels_there: Mapping[str, str]) -> None:
        if (first := halfway(labels_there, body)) and self._registry.is_trueup:
            self._client.put(path, first)
        self._client.put(path, body)
        if _clears_metadata(body, labels_there):
            self._client.put(f"{path}/contract/metadata", {})

    def _abilities(self, contract: Contract, stored: Stored) -> Abilities:
        """The server is asked what it can do only if that decides something."""
        parts = parts_of(contract)
        in_git = {each.version for each in contract.versions}
        ours = (each.name for each in stored.entries if each.name in stored.ours)
        has_dropped = any(name_in_git(name, in_git) not in in_git for name in ours)
        keeps_rules = not parts.keys() - {TAGS} or self._registry.keeps_rules
        matters = TAGS in parts or has_dropped or bool(why_too_far(contract, stored.labels))
        return Abilities(keeps_rules, matters and self._registry.is_trueup)

    def _read(self, link: Link, wanted: Wanted | None) -> Remote | None:
        registry = self._registry
        if not (artifact := registry.artifact(path_of(link.key))):
            return None
        known = convert(link.notes, _Known)
        editions = self._editions(wanted.body.contract) if wanted else []
        versions, remembered = registry.versions(artifact), {(e.name, e.id): e for e in known.entries}
        in_git = {each.name: each for each in editions}
        meant = {each.version: name_in_git(each.version, in_git) for each in versions}
        by_name = in_git | {name: in_git[first] for name, first in meant.items() if first in in_git}
        entries = [
            self._entry(
                artifact, each, by_name.get(each.version), remembered.get((each.version, each.global_id))
            )
            for each in versions
        ]
        live = [each.name for each in entries if each.state not in RETIRED]
        is_foreign = not link.is_ours
        ours = {*known.ours, *claimed(link), *by_name}
        if wanted is None:
            if not live or self._is_deprecated_in_trueup(artifact):
                return None
            refuse_to_delete_others(live, live, ours)
            # The notes stay: if the deletion is cut short, they tell the next round whose versions these are.
            return Remote(link.key, Stored(artifact, entries), is_foreign, link.notes, versions=len(live))

        # One that has only retired versions counts as deleted, so adopting it brings them back.
        retired = {each.name for each in entries if each.state in RETIRED and live}
        retired &= retired if is_foreign else set(known.retired)
        wanted_parts = parts_of(wanted.body.contract, meant)
        paths = {*wanted_parts, *(each for each in ours if "/" in each)}
        parts = {path: part for path in paths if (part := self._part(artifact, path, entries))}
        ours |= {path for path, part in parts.items() if wanted_parts.get(path) == part}
        ours &= {*parts, *(each.name for each in entries)}
        own_level = registry.own_level(artifact)
        level = own_level or registry.inherited_level(wanted.body.contract.group_id)
        is_whole = len(str(artifact.labels).encode()) < _WHOLE_LABELS
        notes = _Known(
            entries, sorted(ours), sorted(retired), _stamp(artifact), _labels(artifact) if is_whole else ""
        )
        return Remote(
            link.key,
            Stored(artifact, entries, level, parts, ours, retired, is_foreign, bool(own_level)),
            is_foreign,
            to_builtins(notes),
            {meant[each.name]: each.id for each in entries if each.name in by_name},
            versions=len(live),
        )

    def _entry(
        self, artifact: Artifact, it: ArtifactVersion, edition: Edition | None, known: Entry | None
    ) -> Entry:
        """Only the text of a version that git has too is of interest. A draft's can be edited."""
        meaning = known.meaning if known and "DRAFT" not in (it.state, known.state) else ""
        if edition and not meaning and it.state != DISABLED:
            text = self._registry.text(it)
            imports = self._registry.imports_of(it) if edition.version.files else {}
            meaning = meaning_of_text(artifact.artifact_type, text, imports)
        return Entry(it.version, it.global_id, it.state, meaning)

    def _part(self, artifact: Artifact, path: str, entries: Sequence[Entry]) -> dict[str, Any]:
        is_of_absent = path.startswith("versions/") and all(
            each.name != path.split("/")[1] for each in entries
        )
        if is_of_absent or (path == TAGS and not self._registry.is_trueup):
            return {}
        found = (
            self._client.find(f"{artifact.path}/{path}")
            if path == TAGS or self._registry.keeps_rules
            else None
        )
        if path.endswith(RULES):
            return plain_ruleset(found or {})
        tags = shaped(found or {}, dict[str, list[_FieldTags]]).get("tags", [])
        return {each.field_path: sorted(each.tags) for each in tags if each.source != "INLINE"}

    def _version(self, edition: Edition, name: str) -> dict[str, Any]:
        contract, version = edition.contract, edition.version
        content = self._registry.content_of(edition.served, contract.group_id, contract.artifact_type)
        body: dict[str, Any] = {"version": name, "content": content}
        if (version.compatibility_group or version.ruleset) and self._registry.is_trueup:
            body["compatibilityGroup"] = version.compatibility_group
            # It refuses a new group without the rules that lead to it. The others may need tags first.
            body["ruleset"] = {"migrationRules": version.ruleset.as_json()["migrationRules"]}
        return body

    def _is_deprecated_in_trueup(self, artifact: Artifact) -> bool:
        return plain_labels(artifact.labels).get(LABELS["status"]) == DEPRECATED and self._registry.is_trueup


def _artifacts(contract: Contract) -> str:
    return f"/groups/{segment(contract.group_id)}/artifacts"


def _artifact(contract: Contract) -> dict[str, Any]:
    return {"artifactId": contract.artifact_id, "artifactType": contract.artifact_type}


def _clears_metadata(body: dict[str, Any], before: Mapping[str, str]) -> bool:
    """trueup keeps a contract's metadata when none of the new labels is part of it."""
    return (
        "labels" in body and FIELDS.keys().isdisjoint(body["labels"]) and not FIELDS.keys().isdisjoint(before)
    )


def _stamp(artifact: Artifact) -> str:
    return fingerprint([artifact.name or "", artifact.description or "", artifact.modified_on])[:16]


def _labels(artifact: Artifact) -> str:
    return fingerprint(plain_labels(artifact.labels))[:16]
