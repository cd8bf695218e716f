"""Rules as they are stored and sent. Importing this loads no engine."""

from typing import Any, Literal

from msgspec import Struct, to_builtins

Kind = Literal["CONDITION", "TRANSFORM"]
Mode = Literal["WRITE", "READ", "WRITEREAD", "UPGRADE", "DOWNGRADE"]
Action = Literal["NONE", "ERROR", "DLQ"]

TYPES = ("CEL", "CEL_FIELD", "JSONATA", "ENCRYPT")
DOMAIN_MODES = ("WRITE", "READ", "WRITEREAD")
MIGRATION_MODES = ("UPGRADE", "DOWNGRADE")

KEY_NAME = "encrypt.kek.name"
TARGET_FIELD = "targetField"
DLQ_TOPIC = "dlq.topic"


class Rule(Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True):
    name: str
    kind: Kind
    type: str
    mode: Mode
    expr: str | None = None
    params: dict[str, str] = {}
    tags: tuple[str, ...] = ()
    on_success: Action | None = None  # unset is NONE
    on_failure: Action | None = None  # unset is ERROR
    disabled: bool = False

    def runs_on(self, mode: str) -> bool:
        both_ways = self.mode == "WRITEREAD" and mode in ("WRITE", "READ")
        return not self.disabled and (self.mode == mode or both_ways)

    def as_json(self) -> dict[str, Any]:
        """As the HTTP APIs show it: unset fields left out, `disabled` always there."""
        tags = {"tags": list(self.tags)} if self.tags else {}
        return {**to_builtins(self), **tags, "disabled": self.disabled}


class RuleSet(Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True):
    domain_rules: tuple[Rule, ...] = ()
    migration_rules: tuple[Rule, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.domain_rules or self.migration_rules)

    @property
    def upgrades(self) -> bool:
        return any(rule.runs_on("UPGRADE") for rule in self.migration_rules)

    def as_json(self) -> dict[str, Any]:
        return {
            "domainRules": [rule.as_json() for rule in self.domain_rules],
            "migrationRules": [rule.as_json() for rule in self.migration_rules],
        }


NO_RULES = RuleSet()


def merged(*levels: tuple[Rule, ...]) -> tuple[Rule, ...]:
    """Levels from widest to narrowest as one list. A rule replaces a wider one of its name, in its place.

    Keeping the place matters: a narrower check must not move behind the wider level's encryption.
    """
    return tuple({rule.name: rule for level in levels for rule in level}.values())
