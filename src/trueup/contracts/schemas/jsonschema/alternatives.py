"""The branches of a union, indexed by type and by tag.

A tag is a property or a tuple's item whose `const` or `enum` tells branches apart. Without the index, each
branch of one version is held against every branch of the other.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from heapq import merge
from itertools import groupby, islice
from typing import TYPE_CHECKING, Any

from trueup.contracts.schemas.jsonschema.constraints import NUMBERS, TYPES, Constraint, type_of

if TYPE_CHECKING:
    from trueup.contracts.schemas.jsonschema.values import Values

Step = str | int | None  # a property, an item, or the value itself

_FEW, _MANY = 5, 64


@dataclass
class _Index:
    """Of the options of one type, by position."""

    members: list[int]
    step: Step = None
    by_tag: dict[Hashable, list[int]] = field(default_factory=dict)  # empty if there is no tag
    untagged: list[int] = field(default_factory=list)
    tag_optional: list[int] = field(default_factory=list)


class Alternatives:
    """Each answer is a run of positions among the options, in order. It is lazy, because it may be long."""

    def __init__(self, options: Sequence["Values"]) -> None:
        self.options = options
        self._index = cache(self._index_of)

    def sharing(
        self, values: "Values", types: Iterable[str] = TYPES, *, tagged: bool = False
    ) -> Iterator[int]:
        """Every option that may share a value with `values`; with `tagged`, a value that has its tag."""
        names = _types(values).intersection(types)
        return _merged(run for name in names for run in self._runs(values, name, tagged))

    def holding(self, value: Any) -> Iterator[int]:
        """Every option that may hold `value`."""
        index = self._index(type_of(value))
        if not index.by_tag or index.step is not None:
            return iter(index.members)
        return _merged([index.by_tag.get(_key(value), ()), index.untagged])

    def doubtful_tag(self, values: "Values", type_name: str) -> Step:
        """Where the options' tag is, if `values` do not say that they have it."""
        step = self._index(type_name).step
        return None if _always_has(values, step) else step

    def rivals(self, values: "Values", position: int) -> list[int]:
        """A value of one `oneOf` branch fails all the others. These are the others that can help a proof."""
        types = _types(values)
        tagged = {name for name in TYPES if self._index(name).by_tag}
        # Tagged branches all admit a value without the tag, unless they require it, and every value of
        # another type, unless they state a `type`. A few of them are enough to show that.
        whole = tagged if tagged and self.options[position].types == TYPES else types
        few = (islice(self.sharing(values, [name]), _FEW) for name in types)
        runs = self.sharing(values, whole, tagged=len(self.options) > _MANY), *few
        return [other for other in _merged(runs) if other != position]

    def _runs(self, values: "Values", type_name: str, tagged: bool) -> list[list[int]]:
        index = self._index(type_name)
        tags = _tags(values, index.step) if index.by_tag else None
        if tags is None:
            return [index.members]
        runs = [index.untagged, *(index.by_tag.get(tag, []) for tag in tags)]
        return runs if tagged or _always_has(values, index.step) else [*runs, index.tag_optional]

    def _index_of(self, type_name: str) -> _Index:
        members = [position for position, option in enumerate(self.options) if type_name in _types(option)]
        steps: dict[Step, dict[Hashable, list[int]]] = defaultdict(lambda: defaultdict(list))
        for position in members if len(members) > 1 else ():
            for step in _steps(self.options[position], type_name):
                for tag in _tags(self.options[position], step) or ():
                    steps[step][tag].append(position)
        if not steps:
            return _Index(members)

        def left_over(step: Step) -> int:
            """How many options a tag at `step` can leave to look at."""
            runs = steps[step].values()
            return len(members) - len(set().union(*runs)) + max(map(len, runs))

        step = min(steps, key=left_over)
        tagged = set().union(*steps[step].values())
        untagged = [position for position in members if position not in tagged]
        optional = [position for position in members if not _always_has(self.options[position], step)]
        return _Index(members, step, steps[step], untagged, optional)


def tags_agree(first: "Values", second: "Values", type_name: str) -> bool:
    pairs = ((_tags(first, step), _tags(second, step)) for step in _steps(first, type_name))
    return all(one is None or other is None or one & other for one, other in pairs)


def _merged(runs: Iterable[Iterable[int]]) -> Iterator[int]:
    return (position for position, _ in groupby(merge(*runs)))


def _types(values: "Values") -> frozenset[str]:
    if (enum := _shortest_enum(values.meets)) is None:
        return values.types
    names = set(map(type_of, enum))
    return values.types & (names | NUMBERS if names & NUMBERS else names)


def _steps(values: "Values", type_name: str) -> Iterable[Step]:
    if type_name == "object":
        return dict.fromkeys(name for properties in values.stated("properties") for name in properties)
    if type_name == "array":
        return range(max(map(len, values.stated("prefixItems")), default=0))
    return [None]


def _always_has(values: "Values", step: Step) -> bool:
    if isinstance(step, int):
        return step < values.sizes("Items")[0]
    return step is None or step in values.required


def _tags(values: "Values", step: Step) -> set[Hashable] | None:
    """What may stand at `step`, if that is listed."""
    there: Iterable[Constraint] = values.meets
    if isinstance(step, int):
        there = (each for outer in values.meets for each in outer.at_index(step).conjuncts())
    elif step is not None:
        there = (each for outer in values.meets for item in outer.at_name(step) for each in item.conjuncts())
    enum = _shortest_enum(there)
    return None if enum is None else set(map(_key, enum))


def _shortest_enum(constraints: Iterable[Constraint]) -> Iterable[Any] | None:
    enums = [enum for constraint in constraints for enum in constraint.says.get("enums", ())]
    return min(enums, key=len).values() if enums else None


def _key(value: Any) -> Hashable:
    """Equal for values that JSON Schema calls equal, and for some others, which only costs time."""
    return type(value) if isinstance(value, list | dict) else value
