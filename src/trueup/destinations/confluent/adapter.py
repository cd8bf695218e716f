"""A contract as each of its subjects."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec import Struct, convert, to_builtins

from trueup import clock
from trueup.contracts.model import Contract
from trueup.contracts.schemas.serving import Served
from trueup.destinations.client import Client, Rejected, segment, shaped
from trueup.destinations.confluent.diff import Delete, Describe, Entry, SetLevel, Subject, diff
from trueup.destinations.confluent.extras import PARTS, RULES, as_request, extras_in, extras_of
from trueup.destinations.confluent.imports import Imports
from trueup.destinations.confluent.wire import Registered, Registry, context_of, path_of
from trueup.destinations.model import (
    Applied,
    Conflict,
    Difference,
    Link,
    Notes,
    Refusal,
    Remote,
    Step,
    Wanted,
)
from trueup.destinations.registries.additions import Addition, with_imports
from trueup.destinations.registries.editions import (
    Edition,
    LastEditions,
    editions_of,
    refuse_if_protected,
    with_a_schema,
)
from trueup.destinations.registries.history import claimed, refuse_to_delete_others
from trueup.destinations.registries.levels import claiming_level, level_if_unstated, lifted
from trueup.destinations.registries.meanings import meaning_of_text

# Without this, a request that equals any earlier version is answered with that one, and the latest stays.
_AS_LATEST = {"version": -1}
_PROBE = "trueup-probe"
_PROBE_RULE = {"name": "probe", "kind": "CONDITION", "type": "CEL", "mode": "WRITE", "expr": "true"}
_PROBE_AGAIN_SECONDS = 86_400


class _Known(Struct):
    """A link's notes."""

    entries: list[Entry] = []
    ours: list[str] = []  # meanings, and the names of extras
    same: dict[str, str] = {}  # as in `Subject`
    unused: list[int] = []  # versions that git has dropped, and that no schema was found to refer to


class _Verdict(Struct):
    is_compatible: bool


class Confluent:
    def __init__(self, client: Client, links: Mapping[str, Link], notes: Notes) -> None:
        self._client, self._links, self._notes = client, links, notes
        self._registry = Registry(client)
        self._imports = Imports(self._registry, links, notes)
        self._absent: dict[str, Subject] = {}  # one that has no version can still have a level of its own
        self._editions = LastEditions()
        self._has_probed = False
        self._deleted_from: set[str] = set()

    def wants(self, applied: Applied) -> list[Wanted]:
        if not (body := with_a_schema(applied)):
            return []
        contract = body.contract
        imports = _import_names(contract)
        subjects = contract.subjects or (f"{contract.group_id}:{contract.artifact_id}",)
        return [Wanted(subject, subject, body, imports) for subject in subjects]

    def survey(self) -> set[str]:
        """No listing shows a subject's compatibility level: that is left to the sweep."""
        if self._notes.get("probed_at", "") < clock.now(plus_seconds=-_PROBE_AGAIN_SECONDS):
            self._notes.pop("keeps_rules", None)
        known = {key: convert(link.notes, _Known).entries for key, link in self._links.items() if link.notes}
        in_contexts = any(map(context_of, known))
        if (live := self._registry.live_versions(in_all_contexts=in_contexts)) is None:
            suspects = known.keys() - set(self._registry.subjects(in_all_contexts=in_contexts))
        else:
            listed = defaultdict(set)
            for each in live:
                listed[each.subject].add((each.version, each.id))
            suspects = {key for key in known if listed[key] != {(it.number, it.id) for it in known[key]}}
        level = self._registry.global_level
        before, self._notes["level"] = self._notes.get("level", level), level
        return suspects if level == before else set(known)

    def read(self, link: Link, wanted: Wanted | None) -> Remote | None:
        if not (numbers := self._registry.numbers(link.key)):
            self._absent[link.key] = Subject(level=self._registry.level(link.key) if wanted else "")
            return None
        known = convert(link.notes, _Known)
        self._registry.forget(link.key, numbers[-1:])
        latest = self._registry.version(link.key, numbers[-1])
        editions = self._editions(wanted.body.contract) if wanted else []
        entries = self._entries(link.key, numbers, known, editions)
        there, names = [each.meaning for each in entries], [str(number) for number in numbers]

        is_foreign = not link.is_ours
        same = self._taken_for_others(link, editions, entries, known)
        keys = [same.get(each.meaning, each.meaning) for each in editions]
        ours = {*known.ours, *claimed(link), *keys}
        if not (wanted or is_foreign):
            if self._stays_as_an_import(latest, numbers):
                return None
            refuse_to_delete_others(there, names, ours)
        current = max((each.number for each in entries if each.meaning in keys[-1:]), default=None)
        dropped = [it.number for it in entries if wanted and it.meaning in ours and it.meaning not in keys]
        referred = self._referred(link.key, dropped, [it for it in known.unused if it < (current or it + 1)])
        extras, its_extras = extras_of(editions[-1]) if editions else {}, extras_in(latest)
        stated = {
            part
            for part in PARTS
            if its_extras[part] and (part in ours or extras.get(part) == its_extras[part])
        }
        ours &= set(there)
        subject = Subject(
            entries,
            latest,
            self._registry.level(link.key),
            ours,
            stated,
            is_foreign,
            self._registry.version(link.key, current) if current else None,
            same,
            referred,
        )
        ids = {each.meaning: each.id for each in entries}
        return Remote(
            link.key,
            subject,
            is_foreign,
            to_builtins(
                _Known(entries, sorted(ours | stated), same, [it for it in dropped if it not in referred])
            ),
            {each.name: ids[key] for each, key in zip(editions, keys, strict=True) if key in ids},
            versions=len(entries),
        )

    def diff(self, wanted: Wanted, remote: Remote | None, link: Link) -> Difference:
        subject = self._subject(wanted, remote)
        has_rules = subject.latest and extras_in(subject.latest)[RULES]
        keeps_rules = True if has_rules else self._notes.get("keeps_rules")
        level = wanted.body.compatibility or level_if_unstated(
            subject.level, link, lambda: self._registry.global_level
        )
        difference = diff(self._editions(wanted.body.contract), level, subject, keeps_rules)
        missing = partial(self._missing_imports, wanted.key, subject)
        return claiming_level(with_imports(difference, missing), level)

    def check(self, wanted: Wanted, remote: Remote | None, steps: Sequence[Step]) -> None:
        """A server judges a schema only by what it holds now: so it is asked only about a first step."""
        self._insist_on_returns(wanted.key, self._subject(wanted, remote), steps)
        first = steps[0].data
        if not (remote and isinstance(first, Addition)) or first.lifts:
            return
        if body := self._body_of(wanted.key, first.edition, remote.body, writes=False):
            # Karapace has no check against all versions.
            path = f"/compatibility{path_of(wanted.key)}/versions"
            try:
                reply = self._client.ask(path, body, {"verbose": "true"})
            except Rejected as error:
                if error.status not in (404, 405):
                    raise
                reply = self._client.ask(f"{path}/latest", body, {"verbose": "true"})
            if not shaped(reply, _Verdict).is_compatible:
                why = self._client.quoted(reply.get("messages"))
                raise Refusal(f"the registry finds version {first.edition.name} incompatible: {why}")

    def apply(self, wanted: Wanted, remote: Remote | None, steps: Sequence[Step], link: Link) -> str:
        name, subject = wanted.key, self._subject(wanted, remote)
        editions, level = self._editions(wanted.body.contract), subject.level
        registers = any(isinstance(step.data, Addition | Describe) for step in steps)
        keeps_rules = registers and self._needs_and_keeps_rules(editions, subject)
        is_described = any(isinstance(step.data, Addition) for step in steps)

        def register(edition: Edition, body: dict[str, Any], lifts: bool) -> None:
            with lifted(partial(self._registry.set_level, name), level, when=lifts):
                self._registry.register(name, body | _extras(edition, subject, keeps_rules))

        for step in steps:
            match step.data:
                case Addition(edition, again, lifts):
                    body = self._body_of(name, edition, subject, writes=True) or {}
                    register(edition, body | _AS_LATEST if again else body, lifts)
                case Describe(edition, lifts) if subject.current and not is_described:
                    register(
                        edition, _as_registered(subject.current) | _AS_LATEST, lifts or edition.is_a_break
                    )
                    is_described = True
                case SetLevel(level):
                    self._registry.set_level(name, level)
                case Delete(number):
                    self._deleted_from.add(name)
                    self._client.delete(f"{path_of(name)}/versions/{number}")
        return name

    def delete(self, remote: Remote) -> None:
        """Softly: its ids still resolve, so old messages stay readable."""
        self._client.delete(path_of(remote.id))

    def _subject(self, wanted: Wanted, remote: Remote | None) -> Subject:
        return remote.body if remote else self._absent[wanted.key]

    def _insist_on_returns(self, name: str, subject: Subject, steps: Sequence[Step]) -> None:
        """Karapace answers a schema that it has with that version, and the latest stays as it is.

        No call asks a server whether it would, so of any other only a real round finds that out.
        """
        there = {each.meaning for each in subject.entries}
        for step in steps:
            if isinstance(step.data, Addition) and step.if_undone and self._registry.is_karapace:
                # One that is not there yet is sent by an earlier step. One that is may have another text.
                edition = step.data.edition
                if edition.meaning not in there or any(self._looked_up(name, edition)):
                    raise Conflict(step.if_undone)

    def _referred(self, name: str, dropped: list[int], unused: list[int]) -> set[int]:
        """Which of the `dropped` versions another schema refers to.

        Those that were found `unused` pile up without `prune`, so they are asked about again only after a
        deletion was tried.
        """
        asked = dropped if name in self._deleted_from else set(dropped) - set(unused)
        return {number for number in asked if self._registry.is_referred_to(name, number)}

    def _stays_as_an_import(self, latest: Registered, numbers: list[int]) -> bool:
        """Whether a subject that git has deleted is imported by another. Imports are never pruned."""
        if not any(self._registry.is_referred_to(latest.subject, number) for number in reversed(numbers)):
            return False
        if latest.type != "PROTOBUF":
            raise Conflict("git has deleted it, but another schema there refers to it; delete that one first")
        self._imports.take_over(latest.subject)
        return True

    def _entries(self, name: str, numbers: list[int], known: _Known, editions: list[Edition]) -> list[Entry]:
        """An entry for each live version, from the link's notes where they can be trusted.

        After a hard delete the numbers start again, so the notes count only while their ids agree.
        """
        registry = self._registry
        remembered = {each.number: each for each in known.entries}
        seen = (registry.seen(name, number) for number in remembered)
        if any(each and each.id != remembered[each.version].id for each in seen):
            remembered = {}
        as_served = {each.meaning_as_served: each.meaning for each in editions}
        fresh = {}
        for it in (registry.version(name, number) for number in numbers if number not in remembered):
            meaning = meaning_of_text(it.type, it.schema, registry.imports_of(it))
            fresh[it.version] = Entry(it.version, it.id, as_served.get(meaning, meaning))
        found = remembered | fresh
        # A reprint that we do not see through is one that the server itself can match.
        meanings = {found[number].meaning for number in numbers}
        if any(each.meaning not in as_served.values() for each in fresh.values()):
            for edition in (each for each in editions if each.meaning not in meanings):
                for it in self._looked_up(name, edition):
                    if it.version in fresh and fresh[it.version].meaning not in as_served.values():
                        found[it.version] = Entry(it.version, it.id, edition.meaning)
        return [found[number] for number in numbers]

    def _taken_for_others(
        self, link: Link, editions: list[Edition], entries: list[Entry], known: _Known
    ) -> dict[str, str]:
        """For each version that was sent and is not there, the meaning that the server took it for.

        Karapace drops an enum's `reserved`, for one, and so finds that it has the schema already.
        """
        there, sent = {each.number: each.meaning for each in entries}, set(claimed(link))
        meanings, same = set(there.values()), {}
        for edition in (each for each in editions if each.meaning not in meanings):
            if known.same.get(edition.meaning) in meanings:
                same[edition.meaning] = known.same[edition.meaning]
            elif edition.meaning in sent:
                found = next(self._looked_up(link.key, edition), None)
                if found and found.version in there:
                    same[edition.meaning] = there[found.version]
        return same

    def _looked_up(self, name: str, edition: Edition) -> Iterator[Registered]:
        body = self._body_of(name, edition, Subject(), writes=False)
        with suppress(Rejected):  # it is no schema to this server, and registering it will say why
            if body and (found := self._registry.look_up(name, body)):
                yield found

    def _body_of(
        self, name: str, edition: Edition, subject: Subject, *, writes: bool
    ) -> dict[str, Any] | None:
        schema_type, used = edition.contract.artifact_type, subject.import_subjects
        return self._imports.body_of(edition.served, schema_type, context_of(name), used, writes=writes)

    def _missing_imports(self, name: str, subject: Subject, edition: Edition) -> dict[str, Served]:
        schema_type, used = edition.contract.artifact_type, subject.import_subjects
        return self._imports.missing(edition.served, schema_type, context_of(name), used)

    def _needs_and_keeps_rules(self, editions: list[Edition], subject: Subject) -> bool:
        """A licence can lapse, so a rule that protects data is never sent on an earlier round's word."""
        notes, has_rules = self._notes, bool(subject.latest and extras_in(subject.latest)[RULES])
        if not any(extras_of(edition)[RULES] for edition in editions):
            return has_rules
        protects = any(edition.protecting_rule() for edition in editions)
        if has_rules and not protects:
            return True
        if "keeps_rules" not in notes or (protects and notes["keeps_rules"] and not self._has_probed):
            kept, self._has_probed = self._probe_for_rules(), True
            notes.update(keeps_rules=bool(kept), probe_refused=kept is None, probed_at=clock.now())
        # A refusal may only mean that trueup has no right to the probe's subject.
        if notes["keeps_rules"] or (has_rules and notes.get("probe_refused")):
            return True
        refuse_if_protected(editions, "rules")
        return False

    def _probe_for_rules(self) -> bool | None:
        """Servers without rules answer 200 and drop them. A setting shows that with no schema at stake.

        None if the server refuses it.
        """
        path = f"/config/{segment(_PROBE)}"
        try:
            self._client.put(
                path, {"compatibility": "NONE", "defaultRuleSet": {"domainRules": [_PROBE_RULE]}}
            )
        except Rejected:
            return None
        kept = self._client.find(path)
        with suppress(Rejected):
            self._client.delete(path)
        return isinstance(kept, dict) and bool(kept.get("defaultRuleSet"))


def _import_names(contract: Contract) -> list[str]:
    if contract.artifact_type != "PROTOBUF":
        return []
    with suppress(Refusal):
        return sorted({name for edition in editions_of(contract) for name in edition.served.imported()})
    return []


def _extras(edition: Edition, subject: Subject, keeps_rules: bool) -> dict[str, Any]:
    extras = extras_of(edition)
    return as_request(
        edition, extras if keeps_rules else extras | {RULES: {}}, subject.stated, subject.latest
    )


def _as_registered(it: Registered) -> dict[str, Any]:
    """The server's own text: to Karapace, ours with another comment would be another schema."""
    references = {"references": to_builtins(it.references)} if it.references else {}
    return {"schema": it.schema, "schemaType": it.type, **references}
