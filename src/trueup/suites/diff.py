"""Which stored check each wanted one is, and how the two differ."""

from collections.abc import Iterable, Iterator, Mapping

from msgspec import structs

from trueup.documents.json_values import same_value
from trueup.suites.dbt_results import stamp_of
from trueup.suites.model import THRESHOLDS, Check, Suite, WantedCheck, WantedSuite

# The order in which a plan names them.
CHECK_FIELDS = ("name", "kind", "expectation_type", "config", *THRESHOLDS, "engine", "enabled", "dimension")


def pair_checks(wanted: WantedSuite, stored: Suite, *, recall: bool) -> dict[str, list[Check]]:
    """The live checks that answer to each wanted name: one, unless the suite repeats the name.

    With `recall`, a check that was renamed in the workspace answers to its earlier name again, and one
    that comes from a dbt test answers to whatever that test is called now.
    """
    names = {entry.check.name for entry in wanted.checks}
    by_name: dict[str, list[Check]] = {}
    for check in stored.checks:
        by_name.setdefault(check.name, []).append(check)

    def take(check: Check, name: str) -> None:
        holders = by_name[check.name]
        if name not in by_name and check in holders and (check.name not in names or len(holders) > 1):
            holders.remove(check)
            by_name[name] = [check]

    if renames := by_new_name(wanted.renames):
        for name in sorted(names - by_name.keys()):
            for earlier in earlier_names(name, renames):
                if earlier not in names and len(by_name.get(earlier, ())) == 1:
                    take(by_name[earlier][0], name)
    if recall and not names <= by_name.keys():
        leaving = {_dbt_test_of(check): check for check in stored.checks if check.name not in names}
        for new in (entry.check for entry in wanted.checks if leaving and entry.check.name not in by_name):
            if (test := _dbt_test_of(new)) and test in leaving and leaving[test].kind == new.kind:
                take(leaving.pop(test), new.name)
    if recall and stored.former:
        by_id = {check.id: check for check in stored.checks}
        # A name that a deleted check had last is that check's to come back under.
        waiting = names - {check.name for check in stored.removed}
        for version in reversed(stored.former):
            if version.name in waiting:
                take(by_id[version.id], version.name)
    return {name: checks for name, checks in by_name.items() if name in names}


def _dbt_test_of(check: Check) -> frozenset[tuple[str, str]]:
    return frozenset(stamp_of(check).items())


def by_new_name(renames: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    old_names: dict[str, list[str]] = {}
    for old, new in renames:
        old_names.setdefault(new, []).append(old)
    return old_names


def earlier_names(name: str, renames: Mapping[str, list[str]]) -> list[str]:
    """What `name` was called before, the latest first; a workspace may have missed several renames."""
    found, seen = [name], {name}
    for later in found:
        found += [old for old in renames.get(later, ()) if old not in seen]
        seen.update(renames.get(later, ()))
    return found[1:]


def merged(wanted: WantedCheck, stored: Check) -> Check:
    """The stored check as the file leaves it: what the file does not state stays as it is."""
    check = wanted.check
    return structs.replace(
        check,
        dimension=check.dimension if wanted.states_dimension else stored.dimension,
        enabled=check.enabled if wanted.states_enabled else stored.enabled,
        position=stored.position,
        id=stored.id,
        version=stored.version,
    )


def changed_fields(before: Check, after: Check) -> tuple[str, ...]:
    return () if before == after else tuple(_differences(before, after))


def _differences(before: Check, after: Check) -> Iterator[str]:
    for field in CHECK_FIELDS:
        old, new = getattr(before, field), getattr(after, field)
        if field == "config" and old != new:
            old, new = before.config_data(), after.config_data()
        if not same_value(old, new):
            yield field
    if before.source_connection_id != after.source_connection_id:
        yield "source_connection"
