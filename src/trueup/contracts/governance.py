"""The rules that an organisation sets for every contract."""

from msgspec import Struct, structs


class Governance(Struct, frozen=True):
    require_owner: bool = False
    require_classification: bool = False
    prevent_deprecated_updates: bool = True
    require_stable_for_prod: bool = True

    def tightened(self, rules: dict[str, bool]) -> "Governance":
        """A manifest may switch a rule on, never off."""
        return structs.replace(self, **{rule: True for rule, wanted in rules.items() if wanted})
