"""A version's rules as one Confluent ruleset.

Their clients know no global or contract-level rules, and can do less than our engine. A rule that they would
run wrongly is given a type that no client has an executor for, so that it fails there.
"""

from collections.abc import Callable

from msgspec import structs

from trueup.contracts.model import Contract, Version
from trueup.contracts.rules.cel_compiling import with_message_prefix
from trueup.contracts.rules.confluent_fields import missed_tags
from trueup.contracts.rules.engine import Rulebook, domain_rules
from trueup.contracts.rules.errors import BadExpression
from trueup.contracts.rules.exposure import Gap
from trueup.contracts.rules.migration import hop_rules
from trueup.contracts.rules.model import NO_RULES, TARGET_FIELD, Mode, Rule, RuleSet, merged
from trueup.contracts.rules.places import root_place
from trueup.contracts.rules.protection import (
    chooses_by_tag,
    chosen_tags,
    depends_on_tags,
    hidden_tags,
)
from trueup.contracts.schemas.confluent_tags import inexact_for_confluent, with_every_message
from trueup.contracts.schemas.model import Node
from trueup.contracts.schemas.tags import tagged_root

OURS_ONLY = "NEEDS_TRUEUP_SERDES"

_MODES = ("WRITE", "READ", "UPGRADE", "DOWNGRADE")
_FIELD_VARIABLES = frozenset({"value", "name", "fullName", "typeName", "tags"})


def confluent_ruleset(rulebook: Rulebook, version: Version) -> RuleSet:
    contract, schema = rulebook.contract, rulebook.schema(version)
    domain = domain_rules(contract, version, rulebook.global_rules)
    migration = _migration_rules(contract, version, rulebook.global_rules)
    gaps = _gaps(rulebook, version)
    if not domain and not migration and not gaps:
        return NO_RULES
    graph = _graph(rulebook, version)
    root, inexact = root_place(graph), inexact_for_confluent(schema, contract.tags)
    missed = missed_tags(schema.type, graph)

    def translated(rule: Rule) -> Rule:
        if chooses_by_tag(rule):
            rule = structs.replace(rule, tags=tuple(sorted(chosen_tags(rule, root.tags_within))) or rule.tags)
        if rule.type == "CEL_FIELD":
            hidden = hidden_tags(rule, root)
            on_other_fields = inexact & (hidden if depends_on_tags(rule) else set(rule.tags))
            if on_other_fields or missed & hidden:
                return _ours_only(rule)
        return _translated(rule)

    needed = (rule for rule in domain if rule.type != "ENCRYPT" or chosen_tags(rule, root.tags_within))
    # A client that lacks a rule's executor skips the rules after it, so encryption must fail first.
    in_order = sorted(needed, key=lambda rule: rule.type != "ENCRYPT")
    exposing = [gap.rule for gap in gaps]
    stops = [
        _stop(gap) for gap in gaps if _misses(gap) and (gap.rule.type, gap.rule.mode) != ("ENCRYPT", "READ")
    ]
    hiding = [rule for rule in (*domain, *migration) if hidden_tags(rule, root) or rule in exposing]
    return RuleSet(
        domain_rules=(*stops, *_never_skipped(in_order, translated, hiding)),
        migration_rules=_never_skipped(migration, translated, hiding),
    )


def refusal_for_plain_writer(rulebook: Rulebook, version: Version) -> str | None:
    """Why a serializer that brings its own schema, and so runs no rules, may not write this version."""
    contract = rulebook.contract
    gaps = [gap for gap in _gaps(rulebook, version) if gap.rule.runs_on("WRITE")]
    if gap := next(filter(_misses, gaps), None):
        lacked = (
            f"a tag that the rule `{gap.rule.name}` needs"
            if gap.is_own
            else f"the rule `{gap.rule.name}` of a later version"
        )
        return (
            f"version {version.version} of {contract.identity} lacks {lacked}, so a field could be sent in "
            "clear; write the latest version"
        )
    domain = domain_rules(contract, version, rulebook.global_rules)
    transforms = [rule for rule in domain if rule.kind == "TRANSFORM" and rule.runs_on("WRITE")]
    if not transforms:
        return None
    root, exposing = root_place(_graph(rulebook, version)), [gap.rule for gap in gaps]
    hiding = [rule for rule in transforms if hidden_tags(rule, root) or rule in exposing]
    if any(rule.type == "ENCRYPT" for rule in hiding):
        return f"{contract.identity} encrypts fields; write it with trueup.serdes"
    if hiding:
        return (
            f"this client would skip the rule `{hiding[0].name}`, which changes tagged fields of "
            f"{contract.identity}; set use.latest.version, or write it with trueup.serdes"
        )
    return None


def _graph(rulebook: Rulebook, version: Version) -> Node:
    schema = rulebook.schema(version)
    return with_every_message(schema, tagged_root(schema, rulebook.contract.tags))


def _gaps(rulebook: Rulebook, version: Version) -> list[Gap]:
    """One gap for each rule. A client cannot check records for undeclared fields, so open objects count."""
    schema = rulebook.schema(version)
    messages = [entry.full_name for entry in schema.native.entries] if schema.type == "PROTOBUF" else [None]
    found = {
        (gap.rule.name, gap.is_own): gap
        for message in messages
        for gap in rulebook.gaps(version, message)
        if any(each.paths or each.is_open for each in gap.exposures)
    }
    return list(found.values())


def _misses(gap: Gap) -> bool:
    """Whether a field stays in clear even if every rule of the version runs."""
    return depends_on_tags(gap.rule) or not gap.is_own


def _stop(gap: Gap) -> Rule:
    name = f"{gap.rule.name}-lacks-a-tag" if gap.is_own else f"{gap.rule.name}-is-in-a-later-version"
    mode: Mode = "READ" if gap.rule.mode == "READ" else "WRITE"
    return Rule(name=name, kind="CONDITION", type=OURS_ONLY, mode=mode, on_failure="ERROR")


def _never_skipped(
    rules: list[Rule], translated: Callable[[Rule], Rule], hiding: list[Rule]
) -> tuple[Rule, ...]:
    """The rules in a form in which a client runs each of `hiding`, or fails."""
    protected = [mode for mode in _MODES if any(rule.runs_on(mode) for rule in hiding)]
    served: list[Rule] = []
    for position, written in enumerate(rules):
        rule = translated(written)
        if written in hiding or (written.kind == "TRANSFORM" and written.tags):
            # A client skips the rule that a header `__rule.name` names, and our dead letters carry it.
            rule = structs.replace(rule, name=f"trueup-{rule.name}", on_failure="ERROR")
        # A client skips a field transform that has the same tags as another.
        is_field_transform = (rule.type, rule.kind) == ("CEL_FIELD", "TRANSFORM")
        if is_field_transform and rule.tags and any(set(rule.tags) == set(other.tags) for other in served):
            rule = structs.replace(rule, tags=(*rule.tags, f"trueup-rule-{position}"))
        if not any(map(rule.runs_on, protected)):
            served.append(rule)
            continue
        # A client's dead letter would be the record as it came, with nothing masked.
        actions = {key: "ERROR" for key in ("on_failure", "on_success") if getattr(rule, key) == "DLQ"}
        rule = structs.replace(rule, **actions)
        if rule.on_failure != "NONE":
            served.append(rule)
            continue
        # A client that lacks this rule's executor would skip every later rule and accept the record. So a
        # rule of the same type that always holds is there to fail, on both sides as some modes run backwards.
        needs = Rule(
            name="",
            kind="CONDITION",
            type=rule.type,
            mode=rule.mode,
            expr="true",
            tags=("trueup-no-field",),
            on_failure="ERROR",
        )
        before, after = (structs.replace(needs, name=f"{side}-{rule.name}") for side in ("before", "after"))
        served += before, rule, after
    return tuple(served)


def _migration_rules(contract: Contract, version: Version, global_rules: RuleSet) -> list[Rule]:
    position = contract.versions.index(version)
    if position == 0:
        return []
    older = contract.versions[position - 1]
    own = {rule.name for rule in version.ruleset.migration_rules}
    shared = merged(global_rules.migration_rules, contract.ruleset.migration_rules)
    shared = tuple(rule for rule in shared if rule.name not in own)
    # Clients cannot run a rule once after all hops, so it joins the hop into the latest version.
    once = [rule for rule in shared if rule.runs_on("UPGRADE") and version == contract.latest]
    once += [_ours_only(rule) for rule in shared if rule.runs_on("DOWNGRADE")]
    down = hop_rules(contract, older, version, "DOWNGRADE")
    return [*hop_rules(contract, older, version, "UPGRADE"), *once, *reversed(down)]


def _translated(rule: Rule) -> Rule:
    if TARGET_FIELD in rule.params:
        return _ours_only(rule)
    if rule.type.startswith("CEL") and rule.expr:
        bound = _FIELD_VARIABLES if rule.type == "CEL_FIELD" else frozenset()
        try:
            return structs.replace(rule, expr=with_message_prefix(rule.expr, bound))
        except BadExpression:  # it was stored before a limit that refuses it
            return _ours_only(rule)
    return rule


def _ours_only(rule: Rule) -> Rule:
    return structs.replace(rule, type=OURS_ONLY, on_failure="ERROR")
