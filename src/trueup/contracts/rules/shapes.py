"""A ruleset as people write it, in a file or a request."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from trueup.contracts.rules.model import Action, Kind, Mode, Rule, RuleSet
from trueup.documents.shapes import Shape


def _as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, int | float) else value


_Name = Annotated[str, Field(min_length=1, max_length=512)]
_Param = Annotated[str, BeforeValidator(_as_text, json_schema_input_type=str | float | bool)]


class RuleShape(Shape):
    name: _Name
    kind: Kind
    type: str = Field(description="CEL, CEL_FIELD, JSONATA or ENCRYPT")
    mode: Mode
    expr: str | None = None
    params: dict[str, _Param] | None = None
    tags: list[_Name] | None = Field(None, description="For CEL_FIELD and ENCRYPT, the fields to act on")
    on_success: Action | None = Field(None, alias="onSuccess")
    on_failure: Action | None = Field(None, alias="onFailure")
    disabled: bool | None = None

    def stored(self) -> Rule:
        return Rule(
            name=self.name,
            kind=self.kind,
            type=self.type,
            mode=self.mode,
            expr=self.expr,
            params=dict(sorted((self.params or {}).items())),
            tags=tuple(dict.fromkeys(self.tags or ())),
            on_success=self.on_success,
            on_failure=self.on_failure,
            disabled=bool(self.disabled),
        )


class RuleSetShape(Shape):
    domain_rules: list[RuleShape] | None = Field(None, alias="domainRules")
    migration_rules: list[RuleShape] | None = Field(None, alias="migrationRules")

    def stored(self) -> RuleSet:
        return RuleSet(
            domain_rules=tuple(rule.stored() for rule in self.domain_rules or ()),
            migration_rules=tuple(rule.stored() for rule in self.migration_rules or ()),
        )
