"""A table's tests, in all the forms that dbt takes, each with the id that dbt gives it."""

import re
from collections.abc import Callable, Iterator
from hashlib import md5
from typing import Any

from msgspec import Struct

from trueup.documents.problems import Location
from trueup.planning.kinds.dbt.slips import TEST_KEYS, Slip, in_keys, misspelt
from trueup.planning.kinds.dbt.tables import Described, Part, Table

CONFIG_KEYS = ("enabled", "severity", "where", "warn_if", "error_if", "limit", "fail_calc")
_OTHER_CONFIG_KEYS = ("tags", "meta", "store_failures", "store_failures_as", "database", "schema", "alias")
_ALL_CONFIG = frozenset((*CONFIG_KEYS, *_OTHER_CONFIG_KEYS))
_NO_ARGUMENTS = _ALL_CONFIG | {"arguments", "config", "name", "description"}
_TEST_NAME = re.compile(r"(?:([A-Za-z_]\w*)\.)?([A-Za-z_]\w*)", re.ASCII).match


class Column(Struct, frozen=True):
    name: str
    is_quoted: bool
    part: Part


class DataTest(Struct, frozen=True):
    package: str | None
    macro: str
    arguments: dict[str, Any]  # as written, with `column_name`
    config: dict[str, Any]  # of `CONFIG_KEYS`
    name: str | None  # its own
    column: Column | None  # that it stands under
    at: Location
    slips: tuple[Slip, ...] = ()  # in its `config`; dbt runs it without those keys

    @property
    def kind(self) -> str:
        return f"{self.package}.{self.macro}" if self.package else self.macro


def columns_of(described: Described) -> Iterator[Column | Slip]:
    table, own, outer = described
    quoting = [each.data.get("quoting") for each in (own, outer) if each and table.source is not None]
    quoted = next((it["column"] for it in quoting if isinstance(it, dict) and "column" in it), False)
    entries = list(parts_under(own, "columns"))
    if outer and table.version:
        rules = [it.data for it in entries if isinstance(it, Part) and "name" not in it.data]
        inherited, is_included = parts_under(outer, "columns"), _inclusion(rules)
        entries = [
            *(it for it in inherited if isinstance(it, Slip) or is_included(str(it.data.get("name")))),
            *(it for it in entries if isinstance(it, Slip) or not it.data.keys() <= {"include", "exclude"}),
        ]
    for entry in entries:
        if isinstance(entry, Slip):
            yield entry
        elif isinstance(name := entry.data.get("name"), str) and name.strip():
            yield Column(name, entry.data.get("quote", quoted) is True, entry)
            yield from in_keys(entry, "column")
        else:
            yield Slip(entry.at, "a column needs a `name`, in quotes if it looks like a number or a boolean")


def tests_under(part: Part, column: Column | None = None) -> Iterator[DataTest | Slip]:
    for key in TEST_KEYS:
        if (written := part.data.get(key)) is None:
            continue
        if not isinstance(written, list):
            yield Slip((*part.at, key), f"`{key}` must be a list")
            continue
        for index, each in enumerate(written):
            found = _test(each, column, (*part.at, key, index))
            yield Slip((*part.at, key, index), found) if isinstance(found, str) else found


def table_tests(described: Described) -> Iterator[DataTest | Slip]:
    """The tests of the table as a whole. A version's own take the place of its model's."""
    table, own, outer = described
    inherits = outer and table.version and all(own.data.get(key) is None for key in TEST_KEYS)
    return tests_under(outer if outer and inherits else own)


def parts_under(parent: Part, key: str) -> Iterator[Part | Slip]:
    if (items := parent.data.get(key)) is None:
        return
    if not isinstance(items, list):
        yield Slip((*parent.at, key), f"`{key}` must be a list")
        return
    for index, item in enumerate(items):
        at = (*parent.at, key, index)
        yield Part(item, at) if isinstance(item, dict) else Slip(at, f"an entry of `{key}` must be a mapping")


def full_name(test: DataTest, table: Table, quote: str) -> str:
    """The test's name as dbt makes it. `quote` is the character that the adapter quotes columns with."""
    if test.name is not None:
        return test.name
    values = (value for _, value in sorted(_with_quotes(test, quote).items()))
    spread = (it.values() if isinstance(it, dict) else it if isinstance(it, list) else [it] for it in values)
    words = (re.sub(r"[^0-9a-zA-Z_]+", "_", str(part)) for parts in spread for part in parts)
    macro, target = test.macro, table.label
    if table.source is not None:
        macro, target = f"source_{macro}", f"{table.source}_{table.name}"
    return "_".join([*filter(None, [test.package]), macro, target, "__".join(words)])


def unique_id(project: str, name: str, test: DataTest, table: Table, quote: str) -> str:
    if table.source is not None:
        model = f"source('{table.source}', '{table.name}')"
    else:
        model = f"ref('{table.name}', version='{table.version}')" if table.version else f"ref('{table.name}')"
    arguments = _with_quotes(test, quote) | {"model": f"{{{{ get_where_subquery({model}) }}}}"}
    described = _as_hashed({"kwargs": arguments, "name": test.macro, "namespace": test.package})
    digest = md5(f"{name}{described!r}".encode(), usedforsecurity=False).hexdigest()
    return f"test.{project}.{name}.{digest[-10:]}"


def _with_quotes(test: DataTest, quote: str) -> dict[str, Any]:
    if test.column and test.column.is_quoted:
        return test.arguments | {"column_name": f"{quote}{test.column.name}{quote}"}
    return test.arguments


def _as_hashed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_hashed(value[key]) for key in sorted(value, key=str)}
    return list(map(_as_hashed, value)) if isinstance(value, list) else str(value)


def _inclusion(rules: list[dict[Any, Any]]) -> Callable[[str], bool]:
    """Whether a version inherits the column of that name."""
    include = next((rule["include"] for rule in rules if "include" in rule), "all")
    exclude: list[Any] = next(
        (rule["exclude"] for rule in rules if isinstance(rule.get("exclude"), list)), []
    )
    is_listed = isinstance(include, list)
    named = set(map(str, include if is_listed else exclude))
    return lambda name: (name in named) == is_listed


def _test(written: Any, column: Column | None, at: Location) -> DataTest | str:
    """The test, or a message that says what is wrong with it."""
    if isinstance(written, str):
        kind, given = written, {}
    elif isinstance(written, dict) and "test_name" in written:
        kind, given = written["test_name"], {key: it for key, it in written.items() if key != "test_name"}
    elif isinstance(written, dict) and len(written) == 1:
        [(kind, given)] = written.items()
    else:
        return "a test is a name, or a mapping with the name as its one key; is the rest indented under it?"
    if not isinstance(kind, str) or not (named := _TEST_NAME(kind[:200])):
        return "this is not the name of a test"
    if not isinstance(given, dict):
        return f"`{named[0]}:` must be followed by a mapping; without arguments, leave out the colon"
    nested, config = given.get("arguments") or {}, given.get("config") or {}
    if not isinstance(nested, dict) or not isinstance(config, dict):
        return f"`arguments` and `config` of `{named[0]}` must be mappings"
    given = given | ({"column_name": column.name} if column else {}) | nested
    config = given["config"] if isinstance(given.get("config"), dict) else config
    if not isinstance(name := given.get("name"), str | None):
        return f"the `name` of `{named[0]}` must be text"
    arguments = {str(key): value for key, value in given.items() if key not in _NO_ARGUMENTS}
    # dbt passes over a false or empty value beside `config`, if there is a `config`.
    flat = {key: given[key] for key in CONFIG_KEYS if key in given and (given[key] or "config" not in given)}
    stated = {key: it for key, it in (config | flat).items() if key in CONFIG_KEYS and it is not None}
    inside = (*at, "config") if "test_name" in written else (*at, kind, "config")
    slips = tuple(misspelt((key for key in config if key not in _ALL_CONFIG), CONFIG_KEYS, inside))
    return DataTest(named[1], named[2], arguments, stated, name, column, at, slips)
