"""Checks from `slaProperties`. Of all the service levels, only latency can be seen in the data."""

from collections.abc import Iterator
from fractions import Fraction

from trueup.contracts.odcs.derived import NESTED, Derived, unchecked
from trueup.contracts.odcs.elements import Property, SchemaObject
from trueup.contracts.odcs.nodes import Node, Note, is_number
from trueup.suites.checks import DeclaredCheck

# Not `m`, which is minutes to some and months to others; nor months and years, whose length varies.
_HOURS_IN = {
    unit: hours
    for hours, units in {
        Fraction(1, 3_600_000): "ms millisecond milliseconds",
        Fraction(1, 3600): "s sec secs second seconds",
        Fraction(1, 60): "min mins minute minutes",
        Fraction(1): "h hr hrs hour hours",
        Fraction(24): "d day days",
        Fraction(168): "w week weeks",
    }.items()
    for unit in units.split()
}
_LONGEST = 10**15
_MOST_ELEMENTS = 20

Places = dict[str, list[tuple[SchemaObject, Property]]]


def freshness_checks(root: Node, objects: list[SchemaObject]) -> Iterator[tuple[str, Derived] | Note]:
    """Each check with the name of the object that it belongs to."""
    levels = root.each("slaProperties")
    places = _places(objects) if levels else {}
    default_elements = root.text("slaDefaultElement").split(",")
    for level in levels:
        if level.text("property").lower() not in ("latency", "ly", "freshness"):
            yield unchecked(level.at, "a service level", "only `latency` and `freshness` can be measured")
            continue
        value, hours = level.get("value"), _HOURS_IN.get(level.text("unit").lower())
        if not is_number(value) or not 0 < value < _LONGEST or hours is None:
            why = "it needs a number above 0 as `value`, and a `unit` of ms, s, min, h, d or w"
            yield unchecked(level.at, "freshness", why)
            continue
        elements = level.text("element").split(",") if level.text("element") else default_elements
        if len(elements) > _MOST_ELEMENTS:
            yield unchecked(level.at, "freshness", f"it names more than {_MOST_ELEMENTS} elements")
            continue
        for element in elements:
            found = places.get(element.strip(), [])
            if len(found) != 1:
                why = "`element` must name the one property that holds the time, as `object.property`"
                yield unchecked(level["element"].at, "freshness", why)
                continue
            [(table, column)] = found
            if column.parent is not None:
                yield unchecked(level["element"].at, "freshness", NESTED)
                continue
            check = DeclaredCheck(
                name=f"{column.name}: {level.text('id')}" if level.text("id") else f"{column.name} is fresh",
                expectation_type="monitor:freshness",
                kind="freshness",
                config={"column": column.column},
                fail_threshold=float(Fraction(str(value)) * hours),
            )
            yield table.name, Derived(check, level.at)


def _places(objects: list[SchemaObject]) -> Places:
    """The properties that each way of writing an `element` could mean."""
    places: Places = {}
    for table in objects:
        for column in table.properties.values():
            prefixes = ("", f"{table.name}.", f"{table.table}.")
            for spelling in {prefix + name for prefix in prefixes for name in (column.name, column.column)}:
                places.setdefault(spelling, []).append((table, column))
    return places
