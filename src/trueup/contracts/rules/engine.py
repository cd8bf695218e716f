"""A contract's rules, compiled once for each version. The API, the CLI and the serializers all run this."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from itertools import chain, pairwise
from typing import Any, get_args

from trueup.contracts.definition import schema_of
from trueup.contracts.model import Contract, Version
from trueup.contracts.rules.codecs import Codec, codec_for
from trueup.contracts.rules.errors import Misfit
from trueup.contracts.rules.exposure import Gap, Side, exposures
from trueup.contracts.rules.fields import REDACTED, redacted
from trueup.contracts.rules.keys import Keyring
from trueup.contracts.rules.model import NO_RULES, Rule, RuleSet, merged
from trueup.contracts.rules.outcomes import Outcome, Violation, run_steps
from trueup.contracts.rules.places import Place, Tags, root_place
from trueup.contracts.rules.protection import depends_on_tags, hidden_tags, stands_in
from trueup.contracts.rules.pruned import caught_up
from trueup.contracts.rules.reshaping import carried, typed
from trueup.contracts.rules.steps import Step, compile_step
from trueup.contracts.schemas.loose_tags import with_loose_tags
from trueup.contracts.schemas.model import Node, Schema, SchemaType
from trueup.contracts.schemas.tags import exactly_tagged, tagged_root
from trueup.contracts.tag_names import tags_meant

TARGET_SCHEMA = "target-schema"  # stands where a rule's name would, when a migrated record does not fit


class Edition:
    """One version of a contract, ready for records."""

    def __init__(
        self,
        version: Version,
        codec: Codec,
        rules: Sequence[Rule],
        keys: Keyring,
        exact: Place,
        gaps: Callable[[], list[Gap]],
    ) -> None:
        """`exact` is the codec's root without the tags under which stored messages may hold plaintext."""
        self.version = version
        self.codec = codec
        self._rules = rules
        self._keys = keys
        self._exact = exact
        self._gaps = cache(gaps)
        self._retypes = any(rule.kind == "TRANSFORM" and rule.type != "ENCRYPT" for rule in rules)
        encrypting = (rule for rule in rules if rule.type == "ENCRYPT" and not rule.disabled)
        self.secret_tags = frozenset(tag for rule in encrypting for tag in rule.tags)

    @cached_property
    def on_write(self) -> list[Step]:
        """A rule that only later versions have comes first, as a check that it has nothing to hide."""
        checks = [_as_check(gap) for gap in self._gaps() if not gap.is_own]
        return checks + self._compiled([rule for rule in self._rules if rule.runs_on("WRITE")], "WRITE")

    @cached_property
    def on_read(self) -> list[Step]:
        """Last rule first, so that transforms unwind."""
        return self._compiled([rule for rule in reversed(self._rules) if rule.runs_on("READ")], "READ")

    @cached_property
    def _decrypting(self) -> list[Step]:
        """What undoes the encryption in `on_write`, whether or not readers are meant to."""
        rules = [step.rule for step in reversed(self.on_write) if step.rule.type == "ENCRYPT"]
        return self._compiled(rules, "READ")

    def run(self, mode: str, record: Any, fail_fast: bool = True) -> Outcome:
        return run_steps(self.on_write if mode == "WRITE" else self.on_read, Outcome(record), fail_fast)

    def encode(self, outcome: Outcome) -> bytes:
        """The payload for a record that has passed `on_write`. Raises `Misfit`."""
        record = (
            typed(outcome.record, self.codec.root)
            if outcome.transformed and self._retypes
            else outcome.record
        )
        return self.codec.encode(record, self._decrypted if self.secret_tags else None)

    def without_secrets(self, record: Any) -> Any:
        """The record without any value that a rule would have hidden."""
        root = self.codec.root
        if any(each.paths for gap in self._gaps() for each in gap.exposures):
            return REDACTED  # this version's tags do not say where the values are
        tags = frozenset().union(*(hidden_tags(rule, root) for rule in self._rules))
        hides = tags or self._gaps() or any(map(depends_on_tags, self._rules))
        return redacted(record, root, tags) if hides else record

    def _decrypted(self, record: Any) -> Any:
        return run_steps(self._decrypting, Outcome(record), fail_fast=True).record

    def _compiled(self, rules: list[Rule], mode: str) -> list[Step]:
        return [self._step(rule, mode) for rule in rules]

    def _step(self, rule: Rule, mode: str) -> Step:
        step = compile_step(rule, mode, self.codec.root, self.codec.root, self._keys, self._exact)
        undoes = mode == "READ" and (rule.mode == "WRITEREAD" or rule.type == "ENCRYPT")
        if undoes or rule.kind != "TRANSFORM":
            return step
        gap = next((gap for gap in self._gaps() if gap.rule == rule and gap.is_own), None)
        if gap is None:
            return step
        if not depends_on_tags(rule):
            return step._replace(protects=True)
        return Step(rule, lambda record: step.apply(gap.check(record)), protects=True)


def _as_check(gap: Gap) -> Step:
    rule = Rule(name=gap.rule.name, kind="CONDITION", type="", mode="WRITE", params=gap.rule.params)
    return Step(rule, gap.check, protects=True)


class Migration:
    """The way from one version to another."""

    def __init__(
        self, contract: Contract, path: list[Edition], mode: str, shared: Sequence[Rule], keys: Keyring
    ) -> None:
        self.mode = mode
        self.source, self.target = path[0], path[-1]
        self._hops = []
        for start, end in pairwise(path):
            older, newer = (start, end) if mode == "UPGRADE" else (end, start)
            rules = hop_rules(contract, older.version, newer.version, mode)
            steps = [compile_step(rule, mode, start.codec.root, end.codec.root, keys) for rule in rules]
            self._hops.append((start.codec.root, end.codec.root, steps))
        self._last_with_rules = max((at for at, hop in enumerate(self._hops) if hop[2]), default=-1)
        # A version's own rule replaces a shared one of the same name.
        crossed = path[1:] if mode == "UPGRADE" else path[:-1]
        own = {rule.name for edition in crossed for rule in edition.version.ruleset.migration_rules}
        root = self.target.codec.root
        self._after_hops = [
            compile_step(rule, mode, root, root, keys)
            for rule in shared
            if rule.runs_on(mode) and rule.name not in own
        ]

    def run(self, outcome: Outcome, fail_fast: bool = True) -> Outcome:
        """Migrate `outcome.record`. On failure, it is left as it was before the hop that failed."""
        if not self._hops:
            return outcome
        for index, (start, end, steps) in enumerate(self._hops):
            if not steps:
                # A later hop's rules were written for whole records of the version before them.
                outcome.record = carried(outcome.record, start, end, fill=index < self._last_with_rules)
            elif not _hop(steps, outcome, fail_fast):
                return outcome
        if _hop(self._after_hops, outcome, fail_fast):
            self._check(outcome)
        return outcome

    def _check(self, outcome: Outcome) -> None:
        codec = self.target.codec
        try:
            outcome.as_read = codec.as_read(typed(outcome.record, codec.root))
        except Misfit as misfit:
            message = f"The migrated record does not fit version {self.target.version.version}: {misfit}"
            outcome.report(Violation(TARGET_SCHEMA, message, "ERROR"))


def _hop(steps: list[Step], outcome: Outcome, fail_fast: bool) -> bool:
    before = outcome.record
    if not run_steps(steps, outcome, fail_fast).passed:
        outcome.record = before
    return outcome.passed


def domain_rules(contract: Contract, version: Version, global_rules: RuleSet) -> tuple[Rule, ...]:
    return merged(global_rules.domain_rules, contract.ruleset.domain_rules, version.ruleset.domain_rules)


def hop_rules(contract: Contract, older: Version, newer: Version, mode: str) -> list[Rule]:
    """The rules between two neighbours, in the order in which they run.

    Both ways belong with the newer version, since the older was written before it existed. The first
    version has no way down, so DOWNGRADE rules on it can only be the way to it.
    """
    rules = [rule for rule in newer.ruleset.migration_rules if rule.runs_on(mode)]
    if mode == "UPGRADE":
        return rules
    # UPGRADE rules show that it is first only because earlier versions were pruned.
    if not rules and older.version == contract.versions[0].version and not older.ruleset.upgrades:
        return [rule for rule in older.ruleset.migration_rules if rule.runs_on(mode)]
    return rules[::-1]


def _untagged_root(schema: Schema, message: str | None) -> Node:
    root: Node = schema.native.nodes.get(message, schema.root) if message else schema.root
    return root


class Rulebook:
    def __init__(
        self,
        contract: Contract,
        global_rules: RuleSet = NO_RULES,
        keys: Keyring | None = None,
        later: Sequence[Contract] = (),
    ):
        """If `contract` holds a pruned version, `later` hold the versions that follow it, oldest first."""
        self.contract = caught_up(contract, later[-1]) if later else contract
        self.global_rules = global_rules
        self._later = later
        self._tags_as_written = contract.tags
        self._shared = merged(global_rules.migration_rules, contract.ruleset.migration_rules)
        self._keys = keys or Keyring()
        self._schemas: dict[int, Schema] = {}
        self._editions: dict[tuple[int, str | None], Edition] = {}
        self._migrations: dict[tuple[Edition, int], Migration] = {}

    def schema(self, version: Version, parsed: Schema | None = None) -> Schema:
        """A caller that has the schema `parsed` already saves parsing it again."""
        if version.global_id not in self._schemas:
            self._schemas[version.global_id] = parsed or schema_of(self.contract, version)
        return self._schemas[version.global_id]

    def edition(self, version: Version, message: str | None = None) -> Edition:
        """`message` chooses among the messages of a Protobuf schema."""
        if self.contract.artifact_type not in get_args(SchemaType):
            raise Misfit("only Avro, JSON Schema and Protobuf contracts have rules for records")
        key = version.global_id, message
        if key not in self._editions:
            codec = codec_for(self.schema(version), self.contract.tags, message)
            rules = domain_rules(self.contract, version, self.global_rules)
            exact = self._exact_root(version, codec)
            gaps = partial(self.gaps, version, codec.message)
            self._editions[key] = Edition(version, codec, rules, self._keys, exact, gaps)
        return self._editions[key]

    def gaps(self, version: Version, message: str | None = None) -> list[Gap]:
        """Where this version lacks a tag or a rule that hides a field in a later one."""
        names = [each.version for each in self.contract.versions]
        following = [
            (self.contract, each) for each in self.contract.versions[names.index(version.version) + 1 :]
        ]
        following += [(contract, each) for contract in self._later for each in contract.versions]
        own = self._transforms(self.contract, version)
        theirs = [self._transforms(*each) for each in following]
        writing, lacking = [rule for rule in own if rule.runs_on("WRITE")], list[Rule]()
        for rule in chain.from_iterable(theirs):
            # What a transform of the whole record hides is unknown, so each version may word it differently.
            is_reworded = not depends_on_tags(rule) and any(rule.name == each.name for each in writing)
            if rule.runs_on("WRITE") and not is_reworded and rule not in own and rule not in lacking:
                lacking.append(rule)
        if not following or not (own or lacking):
            return []
        root = self._root(self.contract, version, message)
        roots = [self._root(*each, message) for each in following]

        def gap(rule: Rule, is_own: bool) -> Gap:
            hiding = [rule] if is_own else [each for each in writing if stands_in(each, rule)]
            old = Side(version, root, Tags().union(*(hidden_tags(each, root) for each in hiding)))
            later = [
                Side(each, its_root, hidden_tags(rule, its_root) if is_own or rule in its_rules else Tags())
                for (_, each), its_root, its_rules in zip(following, roots, theirs, strict=True)
            ]
            found = exposures(old, later, self._shared, has_rule=bool(hiding))
            sends_undeclared = self.contract.artifact_type == "JSON"
            return Gap(rule, [each for each in found if each.paths or sends_undeclared], is_own)

        return [it for it in (gap(rule, rule in own) for rule in (*own, *lacking)) if it.exposures]

    def _transforms(self, contract: Contract, version: Version) -> list[Rule]:
        rules = domain_rules(contract, version, self.global_rules)
        return [rule for rule in rules if rule.kind == "TRANSFORM" and not rule.disabled]

    def _root(self, contract: Contract, version: Version, message: str | None) -> Place:
        schema = self.schema(version)
        return root_place(tagged_root(schema, contract.tags, _untagged_root(schema, message)))

    def _exact_root(self, version: Version, codec: Codec) -> Place:
        schema, external = self.schema(version), self._tags_as_written
        root = _untagged_root(schema, codec.message)
        has_gained = external != self.contract.tags or (codec.message and len(codec.root.nodes) > 1)
        is_loose = with_loose_tags(schema, root) is not root or any(
            tags_meant(it) != set(it) for it in external.values()
        )
        if not has_gained and not is_loose:
            return codec.root
        return root_place(exactly_tagged(root, external))

    def migration(self, source: Edition, target: Version) -> Migration:
        """Both must be among the contract's versions, by name."""
        key = source, target.global_id
        if key not in self._migrations:
            versions = self.contract.versions
            names = [version.version for version in versions]
            start, end = names.index(source.version.version), names.index(target.version)
            way = versions[start + 1 : end + 1] if start <= end else versions[end:start][::-1]
            path = [source, *(self.edition(version, source.codec.message) for version in way)]
            mode = "UPGRADE" if start < end else "DOWNGRADE"
            self._migrations[key] = Migration(self.contract, path, mode, self._shared, self._keys)
        return self._migrations[key]
