"""The store of suites: live rows, and the versions against which an edit in SQL is found."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

import sqlalchemy as sa
from msgspec import json, structs

from trueup.batches import batched
from trueup.planning.model import Change, Declaration, Stored
from trueup.suites.encoding import decode_edit, encode
from trueup.suites.model import THRESHOLDS, Check, Header, Settings, Suite, SuiteEdit
from trueup.workspace import results, suite_index, suite_mending
from trueup.workspace.bulk import delete_each, delete_in, insert_rows, lock_in, select_in, update_each
from trueup.workspace.column_types import PROVENANCE
from trueup.workspace.columns import columns_for
from trueup.workspace.database import Db
from trueup.workspace.history import latest_states
from trueup.workspace.runs import following, health
from trueup.workspace.suite_settings import load_settings
from trueup.workspace.suite_sql_edits import as_recorded, compared
from trueup.workspace.tables import (
    check_results,
    check_versions,
    checks,
    suite_settings,
    suite_shares,
    suites,
)
from trueup.workspace.writer import Writer

_decode_header = json.Decoder(Header).decode
_CHECK_FIELDS = tuple(field for field in Check.__struct_fields__ if field != "version")
_CHECK_COLUMNS = ("suite_id", *_CHECK_FIELDS)
_VERSION_COLUMNS = (*_CHECK_COLUMNS, "version_no", *PROVENANCE)
_check_values = attrgetter(*_CHECK_FIELDS)


def check_columns(table: sa.Table, version: sa.ColumnElement[int]) -> list[sa.ColumnElement[Any]]:
    """What to select for a `Check`. SQLite lets an edit put any type anywhere, hence the casts."""
    casts = {"name": sa.Text, "config": sa.Text, **dict.fromkeys(THRESHOLDS, sa.Double)}
    cast: dict[str, Any] = {field: sa.cast(table.c[field], type_) for field, type_ in casts.items()}
    return columns_for(Check, table, version=version, **cast)


_HEADERS = sa.select(suites.c.id, *columns_for(Header, suites))
_LIVE_CHECKS = sa.select(checks.c.suite_id, *check_columns(checks, sa.literal_column("0"))).order_by(
    checks.c.suite_id, checks.c.position, checks.c.id
)
# The last version of each check under each name and kind that it has had.
_newest = (
    sa.select(
        check_versions.c.suite_id, check_versions.c.id, sa.func.max(check_versions.c.version_no).label("no")
    )
    .where(check_versions.c.suite_id.in_(sa.bindparam("ids")))
    .group_by(check_versions.c.suite_id, check_versions.c.id, check_versions.c.name, check_versions.c.kind)
    .subquery()
)
_VERSIONS = (
    sa.select(
        check_versions.c.suite_id, check_versions.c.action, *check_columns(check_versions, _newest.c.no)
    )
    .select_from(_newest)
    .join(
        check_versions,
        (check_versions.c.suite_id == _newest.c.suite_id)
        & (check_versions.c.id == _newest.c.id)
        & (check_versions.c.version_no == _newest.c.no),
    )
    .order_by(check_versions.c.created_at, _newest.c.no)
)
# New ids rise, so they are a range. For a list, PostgreSQL would read the whole table each time.
_COPY_AS_FIRST_VERSIONS = check_versions.insert().from_select(
    _VERSION_COLUMNS,
    sa.select(
        *checks.c[_CHECK_COLUMNS], sa.literal(1), *(sa.bindparam(name, type_=sa.Text) for name in PROVENANCE)
    ).where(checks.c.suite_id >= sa.bindparam("first"), checks.c.suite_id <= sa.bindparam("last")),
)


def facts(db: Db, declarations: Sequence[Declaration]) -> None:
    """One suite never depends on another."""


def load_live(db: Db, ids: Sequence[str]) -> dict[str, Suite]:
    """Suites as they are now, without their history; deleted ones are left out."""
    settings = load_settings(db, ids)
    headers = {id_: Header(*header) for id_, *header in select_in(db, _HEADERS, suites.c.id, ids)}
    return {
        id_: Suite(headers[id_], settings.get(id_, Settings()), checks=its_checks)
        for id_, its_checks in load_checks(db, headers).items()
    }


def load_checks(db: Db, suite_ids: Iterable[str]) -> dict[str, list[Check]]:
    """Each suite's live checks, in order."""
    found: dict[str, list[Check]] = {id_: [] for id_ in suite_ids}
    for suite_id, *fields in select_in(db, _LIVE_CHECKS, checks.c.suite_id, found):
        found[suite_id].append(Check(*fields))
    return found


def load(db: Db, ids: Sequence[str]) -> dict[str, Stored]:
    live = load_live(db, ids)
    settings = load_settings(db, (id_ for id_ in ids if id_ not in live))
    versions: dict[str, list[tuple[str, Check]]] = defaultdict(list)
    for chunk in batched(ids):
        for suite_id, action, *fields in db.execute(_VERSIONS, {"ids": chunk}).all():
            versions[suite_id].append((action, Check(*fields)))
    stored = {}
    for id_, last in latest_states(db, ids).items():
        recorded = as_recorded(_decode_header(last.state), versions[id_])
        was_live = last.action != "delete"
        if suite := live.get(id_):
            stored[id_] = compared(suite, recorded, was_live)
        else:
            recorded.settings = settings.get(id_, Settings())
            found = (
                Change("suite", recorded.header.identity, recorded.header.name, "delete")
                if was_live
                else None
            )
            stored[id_] = Stored(recorded, recorded.header.identity, live=False, sql_edit=found)
    return stored


def lock(db: Db, ids: Sequence[str]) -> None:
    lock_in(db, suites.c.id, ids)
    lock_in(db, checks.c.suite_id, ids)
    lock_in(db, suite_settings.c.suite_id, ids)


def write(writer: Writer, changes: Sequence[Change]) -> None:
    in_bulk = {change.id for change in changes if change.id in writer.is_new and not change.check_credits}
    if new := [change for change in changes if change.id in in_bulk]:
        _add(writer, new)
    if others := [change for change in changes if change.id not in in_bulk]:
        _alter(writer, others)
        _index_at_the_end(writer, others)


def record(writer: Writer, found: Sequence[Change]) -> None:
    _record(writer, found, _edits(found))
    _index_at_the_end(writer, found)


def erase(db: Db, ids: Sequence[str]) -> None:
    for table in (check_versions, check_results, suite_settings, suite_shares):
        delete_in(db, table.c.suite_id, ids)
    following.erase(db, ids)


def erase_checks(db: Db, keys: Sequence[tuple[str, str]]) -> None:
    """Each is a suite's id and a check's."""
    delete_each(db, (check_versions.c.suite_id, check_versions.c.id), keys)
    delete_each(db, (check_results.c.suite_id, check_results.c.check_id), keys)
    following.erase_checks(db, keys)


def mend(writer: Writer, source: str) -> None:
    suite_mending.mend(writer, source)


def _index_at_the_end(writer: Writer, changes: Sequence[Change]) -> None:
    suite_ids = [change.id for change in changes]
    writer.at_the_end(lambda: suite_index.refresh(writer.db, suite_ids))


def _add(writer: Writer, new: list[Change]) -> None:
    edits: list[tuple[Change, SuiteEdit]] = []

    def check_rows() -> Iterator[tuple[Any, ...]]:
        # One suite at a time, so that PostgreSQL stores each while the next is decoded.
        for change in new:
            edits.append((change, edit := decode_edit(change.state)))
            yield from _check_rows(writer, change, edit.created)

    insert_rows(writer.db, checks, check_rows(), columns=_CHECK_COLUMNS)
    _insert_headers_and_settings(writer.db, edits)
    writer.record_versions((change, encode(edit.header)) for change, edit in edits)
    _record_first_versions(writer, new)
    following.follow_new(writer, edits)
    suite_index.add(writer.db, (change.id for change in new))


def _alter(writer: Writer, changes: list[Change]) -> None:
    db, edits = writer.db, _edits(changes)
    delete_in(db, suites.c.id, (change.id for change in changes if change.action == "delete"))
    # Checks outlive their suite's row if an edit in SQL gave that another id.
    delete_in(db, checks.c.suite_id, (change.id for change in changes if change.action == "create"))
    delete_in(
        db, suite_settings.c.suite_id, (change.id for change, edit in edits if edit.settings is not None)
    )
    replaced = ((change.id, check.id) for change, edit in edits for check in edit.updated + edit.deleted)
    delete_each(db, (checks.c.suite_id, checks.c.id), replaced)

    _insert_headers_and_settings(db, edits)
    update_each(db, suites.c.id, ((c.id, structs.asdict(edit.header)) for c, edit in edits if c.fields))
    rows = (row for c, edit in edits for row in _check_rows(writer, c, edit.created + edit.updated))
    insert_rows(db, checks, rows, columns=_CHECK_COLUMNS)
    _record(writer, changes, edits)  # last, now that the new checks have their ids


def _check_rows(writer: Writer, change: Change, written: list[Check]) -> Iterator[tuple[Any, ...]]:
    """A check that has no id gets one."""
    for check in written:
        check.id = check.id or next(writer.ids)
        yield change.id, *_check_values(check)


def _insert_headers_and_settings(db: Db, edits: list[tuple[Change, SuiteEdit]]) -> None:
    headers = ((c.id, *structs.astuple(edit.header)) for c, edit in edits if c.action == "create")
    insert_rows(db, suites, headers, columns=("id", *Header.__struct_fields__))
    settings = ((c.id, encode(edit.settings).decode()) for c, edit in edits if edit.settings is not None)
    insert_rows(db, suite_settings, settings, columns=("suite_id", "settings"))


def _edits(changes: Sequence[Change]) -> list[tuple[Change, SuiteEdit]]:
    return [(change, decode_edit(change.state)) for change in changes if change.action != "delete"]


def _record(writer: Writer, changes: Sequence[Change], edits: list[tuple[Change, SuiteEdit]]) -> None:
    deleted = {change.id: change for change in changes if change.action == "delete"}
    last_states = latest_states(writer.db, list(deleted))
    writer.record_versions((deleted[id_], last.state) for id_, last in last_states.items())
    writer.record_versions((c, encode(edit.header)) for c, edit in edits if c.action == "create" or c.fields)

    def version_rows() -> Iterator[tuple[Any, ...]]:
        for change, edit in edits:
            for action, group in (
                ("create", edit.created),
                ("update", edit.updated),
                ("delete", edit.deleted),
            ):
                for check in group:
                    provenance = writer.provenance(action, change.credit_of(check.name))
                    yield change.id, *_check_values(check), check.version + 1, *provenance

    insert_rows(writer.db, check_versions, version_rows(), columns=_VERSION_COLUMNS)
    writer.keep_for_a_while([(change.id, check.id) for change, edit in edits for check in edit.deleted])
    writer.keep_for_good(
        (change.id, check.id) for change, edit in edits for check in edit.created if check.version
    )
    following.follow_deletions(writer, list(deleted))
    _follow(writer, edits)


def _follow(writer: Writer, edits: list[tuple[Change, SuiteEdit]]) -> None:
    """Bring the queue and these suites' health up to date."""
    db = writer.db
    restored = (change.id for change, edit in edits if change.action == "create" and edit.settings is None)
    settings = load_settings(db, restored) | {c.id: edit.settings for c, edit in edits if edit.settings}
    following.follow_edits(writer, edits, settings)
    credits = {change.id: change.credit for change, _ in edits}
    # The writer hands over a few hundred suites at a time, so this never loads them all at once.
    if judged := health.with_results(db, credits):
        changed = (c.id for c, edit in edits if edit.updated or edit.settings or "connection" in c.fields)
        results.outdate_those_without_definition(db, set(judged).intersection(changed))
        writer.at_the_end(lambda: health.refresh(writer, load_live(db, judged), credits))


def _record_first_versions(writer: Writer, new: list[Change]) -> None:
    """The database copies a new suite's checks in a third of the time that it takes to send them again."""
    for credit, alike in groupby(new, lambda change: change.credit):
        ids = [change.id for change in alike]
        provenance = dict(zip(PROVENANCE, writer.provenance("create", credit), strict=True))
        writer.db.execute(_COPY_AS_FIRST_VERSIONS, {"first": ids[0], "last": ids[-1], **provenance})
