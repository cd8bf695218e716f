"""The store of consumers' pins: one live row each, and the versions against which an edit in SQL is found."""

from collections.abc import Sequence

import sqlalchemy as sa
from msgspec import json, structs

from trueup.contracts.platform.pins import StoredPin
from trueup.planning.kinds.pin import decode_pin
from trueup.planning.model import Change, Declaration, Stored
from trueup.workspace.bulk import delete_in, insert_rows, lock_in, select_in
from trueup.workspace.database import Db
from trueup.workspace.history import latest_states
from trueup.workspace.tables import pins
from trueup.workspace.writer import Writer

# SQLite lets an edit put any type anywhere, hence the casts.
_PINS = sa.select(
    pins.c.id,
    *(
        sa.cast(pins.c[name], sa.Integer if name == "major" else sa.Text)
        for name in StoredPin.__struct_fields__
    ),
)


def live_pins(db: Db, contract: str | None = None) -> list[StoredPin]:
    query = _PINS if contract is None else _PINS.where(pins.c.contract == contract)
    return [StoredPin(*columns) for _, *columns in db.execute(query)]


def facts(db: Db, declarations: Sequence[Declaration]) -> None:
    """One pin never depends on another."""


def load(db: Db, ids: Sequence[str]) -> dict[str, Stored]:
    live = {id_: StoredPin(*columns) for id_, *columns in select_in(db, _PINS, pins.c.id, ids)}
    stored = {}
    for id_, last in latest_states(db, ids).items():
        recorded = decode_pin(last.state)
        pin = live.get(id_, recorded)
        found = _edit(None if last.action == "delete" else recorded, live.get(id_))
        stored[id_] = Stored(pin, pin.identity, live=id_ in live, sql_edit=found)
    return stored


def lock(db: Db, ids: Sequence[str]) -> None:
    lock_in(db, pins.c.id, ids)


def write(writer: Writer, changes: Sequence[Change]) -> None:
    record(writer, changes)
    delete_in(writer.db, pins.c.id, (change.id for change in changes if change.action != "create"))
    kept = [change for change in changes if change.action != "delete"]
    rows = ((change.id, *structs.astuple(decode_pin(change.state))) for change in kept)
    insert_rows(writer.db, pins, rows, columns=("id", *StoredPin.__struct_fields__))


def record(writer: Writer, found: Sequence[Change]) -> None:
    last = latest_states(writer.db, [change.id for change in found if change.action == "delete"])
    writer.record_versions((change, change.state or last[change.id].state) for change in found)


def erase(db: Db, ids: Sequence[str]) -> None:
    """A pruned pin is only its versions, which are not this store's to erase."""


def mend(writer: Writer, source: str) -> None:
    """Nothing is derived from a pin."""


def _edit(recorded: StoredPin | None, live: StoredPin | None) -> Change | None:
    if live is None:
        return Change("pin", recorded.identity, recorded.identity, "delete") if recorded else None
    if recorded is None:
        return Change("pin", live.identity, live.identity, "create", state=json.encode(live))
    fields = live.fields_unlike(recorded)
    return (
        Change("pin", live.identity, live.identity, "update", fields, state=json.encode(live))
        if fields
        else None
    )
