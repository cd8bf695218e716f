"""Audit events with what a reader wants beside them: words, old and new values, and what still exists."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct, json

from trueup.contracts.records import decode_record
from trueup.planning.kinds import KINDS
from trueup.planning.kinds.pin import decode_pin
from trueup.planning.model import Change, CheckChange
from trueup.planning.values import ValueChange, values_of
from trueup.services.audit import Event
from trueup.services.audit_wording import details, subject
from trueup.services.session import Session
from trueup.services.suites import visible_suites
from trueup.suites.diff import changed_fields
from trueup.suites.encoding import encode
from trueup.suites.model import Header, Suite, SuiteEdit
from trueup.workspace import resources
from trueup.workspace.audit import TYPE_PREFIX
from trueup.workspace.audit_versions import CheckStep, Told, check_steps, state_steps
from trueup.workspace.connections import stored_connections
from trueup.workspace.database import Db

_MOST_VALUES = 12
_NO_HEADER = Header("", None, "")


class Entry(Struct):
    event: Event
    type: str  # without the prefix
    subject: str
    details: str  # less the fields that `values` show
    live_kind: str | None = None  # of its resource, if the caller can still open that
    check_version: tuple[str, int] | None = None  # a live check's id, and the version that the event made
    values: Sequence[ValueChange] = ()
    more_values: int = 0


def entries(session: Session, *, events: Sequence[Event]) -> list[Entry]:
    """Seeing an event is not enough to see its values: the caller must be able to see the resource now."""
    with session.workspace.reading() as db:
        readable, live = _readable(session, db, {event["subject"] for event in events if "subject" in event})
        told = {event["seq"]: _told(event) for event in events if event.get("subject") in readable}
        of_checks = [each for each in told.values() if each and each.check is not None]
        of_resources = [each for each in told.values() if each and each.check is None]
        checks, states = check_steps(db, of_checks), state_steps(db, of_resources)
        connections = _connection_names(db, events)

    def entry(event: Event) -> Entry:
        id_, change, type_ = event.get("subject", ""), told.get(event["seq"]), _type(event)
        fields, version, values = tuple(event["data"]["fields"]), None, list[ValueChange]()
        if change in checks:
            step = checks[change]
            version = (step.after.id, step.after.version) if step.is_live and id_ in live else None
            values += _of_check(step, fields, connections)
        elif change in states:
            values += _of_resource(readable[id_], fields, *states[change], connections)
        shown = values[:_MOST_VALUES]
        explained = {value.field.partition(".")[0].partition("[")[0] for value in shown}
        rest = event | {"data": event["data"] | {"fields": [it for it in fields if it not in explained]}}
        kind = readable[id_] if id_ in live else None
        return Entry(
            event, type_, subject(event), details(rest), kind, version, shown, len(values) - len(shown)
        )

    return list(map(entry, events))


def _readable(session: Session, db: Db, ids: set[str]) -> tuple[dict[str, str], set[str]]:
    """The kind of each that the caller may read, and which of those are live."""
    known = resources.by_ids(db, ids)
    visible = {it.id for it in visible_suites(session, db, [it.id for it in known if it.kind == "suite"])}
    live = visible | {it.id for it in known if it.kind != "suite" and not it.deleted}
    deleted = {it.id for it in known if it.deleted and (it.source or session.caller.has("admin"))}
    return {it.id: it.kind for it in known if it.id in live or it.id in deleted}, live


def _type(event: Event) -> str:
    return str(event["type"]).removeprefix(TYPE_PREFIX)


def _told(event: Event) -> Told | None:
    """What identifies the version that the event made. None if there is none worth showing."""
    data, type_ = event["data"], _type(event)
    about, _, action = type_.partition(".")
    if type_ in ("check.create", "check.update") or (about in KINDS and action == "update"):
        provenance = action, data["actor"], data["cause"], data["revision"] or ""
        return Told(event["subject"], data.get("check"), provenance, event["time"])
    return None


def _connection_names(db: Db, events: Sequence[Event]) -> dict[str, str]:
    if not any(field.endswith("connection") for event in events for field in event["data"]["fields"]):
        return {}
    return {each.id: f"{each.name} ({each.env})" for each in stored_connections(db)}


def _of_check(
    step: CheckStep, fields: tuple[str, ...], connections: Mapping[str, str]
) -> Iterator[ValueChange]:
    if fields and step.before and changed_fields(step.before, step.after) == fields:
        state = encode(SuiteEdit(_NO_HEADER, updated=[step.after]))
        change = Change(
            "suite", "", "", "update", (), [CheckChange(step.after.name, "update", fields)], state
        )
        yield from values_of(change, Suite(_NO_HEADER, checks=[step.before]), connections)


def _of_resource(
    kind: str, fields: tuple[str, ...], before: str, after: str, connections: Mapping[str, str]
) -> Iterator[ValueChange]:
    """History keeps neither a suite's settings nor the text of a contract's schemas."""
    stored: object
    if kind == "suite":
        stored, state = (
            Suite(json.decode(before, type=Header)),
            encode(SuiteEdit(json.decode(after, type=Header))),
        )
    else:
        stored, state = (decode_record if kind == "contract" else decode_pin)(before), after.encode()
    for value in values_of(Change(kind, "", "", "update", fields, state=state), stored, connections):
        if not value.field.partition("].")[2].startswith(("content", "files")):
            yield value
