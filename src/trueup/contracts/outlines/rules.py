"""The rules that bear on a version, and which of them run."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from trueup.contracts.model import Contract, Version
from trueup.contracts.rules.model import DLQ_TOPIC, KEY_NAME, TARGET_FIELD, Rule, RuleSet, merged

HIDDEN = "(not shown)"
# Any other may be meant for another client's key service, and a credential can go by any name.
_PLAIN_PARAMS = {KEY_NAME, TARGET_FIELD, DLQ_TOPIC, "dlq.auto.flush", "preserve.source.fields"} | {
    f"encrypt.{name}" for name in ("dek.algorithm", "dek.expiry.days", "kms.type")
}


class Placed(Struct):
    rule: Rule
    level: str  # whose it is
    state: Literal["on", "off", "replaced"]
    by: str | None  # the narrower level that has a rule of its name
    params: dict[str, str]


def rules_of(everywhere: RuleSet, contract: Contract, version: Version | None) -> list[Placed]:
    levels = {"every contract": everywhere, "this contract": contract.ruleset}
    if version:
        levels[f"version {version.version}"] = version.ruleset
    return [
        *_placed({level: rules.domain_rules for level, rules in levels.items()}),
        *_placed({level: rules.migration_rules for level, rules in levels.items()}),
    ]


def shown_params(rule: Rule) -> dict[str, str]:
    return {name: value if name in _PLAIN_PARAMS else HIDDEN for name, value in rule.params.items()}


def _placed(levels: dict[str, tuple[Rule, ...]]) -> Iterator[Placed]:
    in_force = {rule.name: rule for rule in merged(*levels.values())}
    narrowest = {rule.name: level for level, rules in levels.items() for rule in rules}
    for level, rules in levels.items():
        for rule in rules:
            by = None if narrowest[rule.name] == level else narrowest[rule.name]
            is_off = in_force[rule.name].disabled
            yield Placed(rule, level, "off" if is_off else "replaced" if by else "on", by, shown_params(rule))
