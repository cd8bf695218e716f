"""The recorded states of contracts.

A state leaves out each schema text that its schema id already keeps. Otherwise the history of a contract that
gains a version with every change would grow with the square of their number. A digest stands in the text's
place, and tells which copy to trust when somebody has edited the schema id's row or the live one in SQL.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence

import sqlalchemy as sa
from msgspec import structs

from trueup.contracts.model import Contract, Version, fingerprint
from trueup.contracts.records import Applied, Record, decode_record, encode_record
from trueup.planning.model import Change
from trueup.workspace import history
from trueup.workspace.columns import columns_for
from trueup.workspace.contracts.index import contracts_by_schema_id
from trueup.workspace.database import Db
from trueup.workspace.tables import resource_versions
from trueup.workspace.writer import Writer

_LEFT_OUT = "(kept under its schema id)"
_ENTRIES = sa.select(*columns_for(history.Version, resource_versions))


def add_states(writer: Writer, states: Iterable[tuple[Change, Record]]) -> None:
    writer.record_versions((change, encode_record(_without_texts(record))) for change, record in states)


def add_deletions(writer: Writer, changes: Sequence[Change]) -> None:
    last = history.latest_states(writer.db, [change.id for change in changes])
    add_states(writer, ((c, Record(decode_record(last[c.id].state).current, None)) for c in changes))


def last_states(db: Db, ids: Sequence[str], live: Mapping[str, Contract]) -> dict[str, tuple[Record, bool]]:
    """Each with whether the contract was live. A version is left out if no true copy of its text remains."""
    entries = history.latest_states(db, ids)
    records = {id_: decode_record(entry.state) for id_, entry in entries.items()}
    wanted = {version.global_id for record in records.values() for version in _versions(record)}
    kept = {id_: contract.versions[0] for id_, contract in contracts_by_schema_id(db, wanted).items()}
    return {
        id_: (_with_texts(record, kept, live.get(id_)), entries[id_].action != "delete")
        for id_, record in records.items()
    }


def last_applied(db: Db, ids: Sequence[str]) -> dict[str, Contract]:
    """Without the texts of their schemas. Pruned contracts are left out."""
    records = ((id_, decode_record(entry.state)) for id_, entry in history.latest_states(db, ids).items())
    return {id_: record.applied.contract for id_, record in records if record.applied}


def changes_of(db: Db, id_: str, offset: int, limit: int) -> list[history.Version]:
    """A page of the contract's history, newest first, without the entries that changed nothing."""
    entry = resource_versions.c
    query = _ENTRIES.where(entry.resource_id == id_, entry.action != "unchanged")
    rows = db.execute(query.order_by(entry.id.desc()).offset(offset).limit(limit))
    return [history.Version(*row) for row in rows]


def _without_texts(record: Record) -> Record:
    registered = {v.global_id: v for v in record.applied.contract.versions} if record.applied else {}

    def shortened(version: Version) -> Version:
        same = registered.get(version.global_id) == version
        return structs.replace(version, content=_stand_in(version), files={}) if same else version

    return _mapped(record, shortened)


def _with_texts(record: Record, kept: Mapping[int, Version], live: Contract | None) -> Record:
    live_versions = {version.version: version for version in live.versions} if live else {}

    def restored(version: Version) -> Version | None:
        if not version.content.startswith(_LEFT_OUT):
            return version
        for copy in (kept.get(version.global_id), live_versions.get(version.version)):
            # The first release wrote no digest, so any copy matches its states.
            if copy and _stand_in(copy).startswith(version.content):
                return structs.replace(version, content=copy.content, files=copy.files)
        return None

    return _mapped(record, restored)


def _stand_in(version: Version) -> str:
    return _LEFT_OUT + fingerprint((version.content, version.files))[:16]


def _versions(record: Record) -> tuple[Version, ...]:
    return record.current.versions + (record.applied.contract.versions if record.applied else ())


def _mapped(record: Record, change: Callable[[Version], Version | None]) -> Record:
    def changed(contract: Contract) -> Contract:
        return structs.replace(contract, versions=tuple(filter(None, map(change, contract.versions))))

    applied = record.applied and Applied(changed(record.applied.contract), record.applied.receipt)
    return Record(changed(record.current), applied)
