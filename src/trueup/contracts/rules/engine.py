"""A contract's rules, compiled once for each version. The API, the CLI and the serializers all run this."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import get_args

from trueup.contracts.definition import schema_of
from trueup.contracts.model import Contract, Version
from trueup.contracts.rules.codecs import Codec, codec_for
from trueup.contracts.rules.edition import Edition
from trueup.contracts.rules.errors import Misfit
from trueup.contracts.rules.exposure import Gap, Side, exposures
from trueup.contracts.rules.keys import Keyring
from trueup.contracts.rules.migration import Migration
from trueup.contracts.rules.model import NO_RULES, Rule, RuleSet, merged
from trueup.contracts.rules.places import Place, Tags, root_place
from trueup.contracts.rules.protection import depends_on_tags, hidden_tags, stands_in
from trueup.contracts.rules.pruned import with_later_protection
from trueup.contracts.schemas.loose_tags import with_loose_tags
from trueup.contracts.schemas.model import Node, Schema, SchemaType
from trueup.contracts.schemas.tags import exactly_tagged, tagged_root
from trueup.contracts.tag_names import tags_meant


def domain_rules(contract: Contract, version: Version, global_rules: RuleSet) -> tuple[Rule, ...]:
    return merged(global_rules.domain_rules, contract.ruleset.domain_rules, version.ruleset.domain_rules)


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
        self.contract = with_later_protection(contract, later[-1]) if later else contract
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
