"""The old and new values behind a plan's updates, for a person who asks to see them. Nothing stores them."""

from collections.abc import Iterator, Mapping, Sequence
from os.path import commonprefix
from typing import Any

from msgspec import DecodeError, Struct, json, structs, to_builtins

from trueup.batches import batched
from trueup.documents.json_values import same_value
from trueup.planning.kinds import connection
from trueup.planning.model import Change
from trueup.planning.plan import Plan
from trueup.planning.steps import Lookups
from trueup.suites.connections import Connection
from trueup.suites.encoding import decode_edit
from trueup.suites.model import Check, Header, Settings, Suite

LONGEST = 120  # characters of a value
_LEAD = 20  # of them, before the first that differs
_MOST_KEYS = 20  # a mapping that differs in more is shown as one value

Values = dict[str, Any]  # by field
# A check's name, or None for the resource itself; the fields that change; their values before and after.
Comparison = tuple[str | None, Sequence[str], Values, Values]


class ValueChange(Struct):
    kind: str
    name: str
    id: str
    check: str | None
    field: str  # with the keys inside it, as in `config.column`
    old: Any
    new: Any
    cut: bool  # then `old` and `new` are pieces of their JSON text


def value_changes(plan: Plan, changes: Sequence[Change], lookups: Lookups) -> Iterator[ValueChange]:
    """The values that differ in each of the plan's `changes` that is an update."""
    given = plan.draft.given
    stored_connections = {each.id: each for each in given.stored_connections}
    names = {
        each.id: connection.name_in(given.policy.env, each)
        for each in (*given.stored_connections, *given.connections.values())
    }
    # Not everybody may read a suite that no source owns.
    readable = {it.id: it for it in given.resources if it.source or it.kind != "suite"}
    for chunk in batched(change for change in changes if change.action == "update"):
        stored = lookups.stored([readable[change.id] for change in chunk if change.id in readable])
        for change in chunk:
            if change.kind == connection.KIND:
                yield from values_of(change, stored_connections[change.id], names)
            elif change.id in readable:
                yield from values_of(change, stored[change.id].state, names)


def values_of(change: Change, stored: Any, connections: Mapping[str, str]) -> Iterator[ValueChange]:
    """The values that differ in one update to `stored`. `connections` are their names, by id."""
    kind = change.kind
    compared = _of_suite(change, stored, connections) if kind == "suite" else _OF_KIND[kind](change, stored)
    for check, fields, before, after in compared:
        for field in (field for field in fields if field in after):
            for place, old, new in _differences(field, before[field], after[field]):
                yield ValueChange(kind, change.name, change.id, check, place, *_cut(old, new))


def _of_connection(change: Change, stored: Connection) -> Iterator[Comparison]:
    yield None, change.fields, {"type": stored.type}, {"type": json.decode(change.state)["type"]}


def _of_suite(change: Change, stored: Suite, connections: Mapping[str, str]) -> Iterator[Comparison]:
    def of_suite(header: Header, settings: Settings) -> Values:
        """The fields that may be shown. A suite's other settings are only for its editors to read."""
        times = [{key: it[key] for key in ("cron", "timezone") if key in it} for it in settings.schedules]
        return structs.asdict(header) | {
            "connection": connections.get(header.connection_id, header.connection_id),
            "target": settings.target,
            "editors": list(settings.editors),
            "tags": list(settings.tags),
            "schedules": times,
        }

    def of_check(check: Check) -> Values:
        source = connections.get(check.source_connection_id or "", check.source_connection_id)
        return structs.asdict(check) | {"config": check.config_data(), "source_connection": source}

    edit = decode_edit(change.state)
    after = of_suite(edit.header, edit.settings or stored.settings)
    yield None, change.fields, of_suite(stored.header, stored.settings), after
    checks = {check.id: check for check in stored.checks}
    fields = {step.name: step.fields for step in change.checks if step.action == "update"}
    for check in edit.updated:
        yield check.name, fields[check.name], of_check(checks[check.id]), of_check(check)


def _of_contract(change: Change, stored: Any) -> Iterator[Comparison]:
    from trueup.contracts.records import decode_record

    def spelled(struct: Struct) -> Values:
        """Its fields under the names that a file uses, including those that have their default."""
        return dict(zip(struct.__struct_encode_fields__, to_builtins(structs.astuple(struct)), strict=True))

    old, new = stored.current, decode_record(change.state).current
    before, after = (
        spelled(each) | spelled(each.metadata) | {"versions": [it.version for it in each.versions]}
        for each in (old, new)
    )
    fields = list(change.fields)
    earlier = {version.version: version for version in old.versions}
    for version in new.versions if "versions" in fields else ():
        if was := earlier.get(version.version):
            parts = ["compatibilityGroup", "ruleset", "tags"]
            parts += ["content", "files"] if was.fingerprint != version.fingerprint else []
            fields.append(field := f"versions[{version.version}]")
            before[field], after[field] = ({p: it[p] for p in parts} for it in map(spelled, (was, version)))
    yield None, fields, before, after


def _of_pin(change: Change, stored: Any) -> Iterator[Comparison]:
    before, after = structs.asdict(stored), json.decode(change.state)
    for values in (before, after):
        values |= {field: _data_in(values[field]) for field in ("projections", "examples")}
    yield None, change.fields, before, after


_OF_KIND = {connection.KIND: _of_connection, "contract": _of_contract, "pin": _of_pin}


def _data_in(text: str) -> Any:
    """The JSON in a column, or else its text: an edit in SQL may have left anything."""
    try:
        return json.decode(text)
    except DecodeError:
        return text


def _differences(field: str, old: Any, new: Any) -> Iterator[tuple[str, Any, Any]]:
    if same_value(old, new):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        keys = [key for key in old | new if not same_value(old.get(key), new.get(key))]
        if 0 < len(keys) <= _MOST_KEYS:
            for key in keys:
                yield from _differences(f"{field}.{_piece(key, 0)}", old.get(key), new.get(key))
            return
    yield field, _as_written(old), _as_written(new)


def _as_written(value: Any) -> Any:
    """A whole number without its `.0`: a threshold of 24 is stored as 24.0."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else value


def _cut(old: Any, new: Any) -> tuple[Any, Any, bool]:
    """Long values are shown from where they begin to differ."""
    texts = [json.encode(value).decode() for value in (old, new)]
    if max(map(len, texts)) <= LONGEST:
        return old, new, False
    start = max(0, len(commonprefix(texts)) - _LEAD)  # noqa: RUF071 (these are not paths)
    return _piece(texts[0], start), _piece(texts[1], start), True


def _piece(text: str, start: int) -> str:
    return (
        ("..." if start else "") + text[start : start + LONGEST] + ("..." if text[start + LONGEST :] else "")
    )
