"""What `var()` sees, and the slips in `vars` that leave it with a default which nobody meant."""

from collections.abc import Iterator
from typing import Any

from trueup.planning.kinds.dbt.settings import Settings
from trueup.planning.kinds.dbt.tables import misspelling
from trueup.planning.variables import Budget

_COMPARISON_COSTS = 100  # of the file's budget, for each name that another is compared with


class _Watched(dict[str, Any]):
    """Values that note which names are asked for."""

    def __init__(self, values: dict[str, Any], asked: set[str]) -> None:
        super().__init__(values)
        self._asked = asked

    def get(self, name: str, default: Any = None) -> Any:
        self._asked.add(name)
        return super().get(name, default)


class Variables:
    def __init__(self, of_entry: dict[str, Any], settings: Settings, budget: Budget) -> None:
        self._settings, self._budget = settings, budget
        self.asked: set[str] = set()
        self.of_entry = _Watched(of_entry, self.asked)
        self.all = _Watched(settings.variables | of_entry, self.asked)
        self._slips: dict[str, str | None] = {}

    def slips(self) -> Iterator[str]:
        """For each name in `asked` that was perhaps meant to have another value, the reason to think so."""
        for name in sorted(self.asked):
            if name not in self._slips:
                self._slips[name] = self._slip(name)
            if slip := self._slips[name]:
                yield f"the variable `{name[:80]}` {slip}"

    def _slip(self, name: str) -> str | None:
        if name in self.all and self.all[name] is None:
            return "has no value"
        if name in self.of_entry:
            return None
        self._budget.spend(_COMPARISON_COSTS * len(self.all))
        in_project = self._settings.variables
        if hint := misspelling(name, tuple(it for it in self.of_entry if it not in in_project)):
            return f"is not under `vars` in trueup.yaml{hint}"
        if name in in_project:
            return None
        if hint := misspelling(name, tuple(map(str, in_project))):
            return f"is not set{hint}"
        if holder := self._settings.stray_variables.get(name):
            hint = misspelling(holder, ("vars", self._settings.name))
            return f"is not set: in dbt_project.yml it stands under `{holder[:80]}`{hint}"
        return "is not set, and `vars` has no value" if self._settings.has_bare_vars else None
