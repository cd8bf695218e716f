"""Keep the queue in step with suites as they are written, pruned and erased."""

from collections.abc import Mapping, Sequence

from trueup.planning.model import Change
from trueup.suites.model import Settings, SuiteEdit
from trueup.workspace.bulk import delete_each, delete_in
from trueup.workspace.database import Db
from trueup.workspace.runs import history, queue
from trueup.workspace.runs.queue import Entry
from trueup.workspace.runs.tables import baselines, run_queue, runs, suite_health, vouched_checks
from trueup.workspace.writer import Writer

Edits = Sequence[tuple[Change, SuiteEdit]]


def follow_new(writer: Writer, edits: Edits) -> None:
    settings = {change.id: edit.settings for change, edit in edits if edit.settings}
    with_target = [(change, edit) for change, edit in edits if edit.settings and edit.settings.target]
    queue.add(writer.db, _schedules(writer, edits, settings) + _changes(writer, with_target))


def follow_edits(writer: Writer, edits: Edits, settings: Mapping[str, Settings]) -> None:
    """`settings`: of those suites whose schedules may have changed."""
    db = writer.db
    for change, edit in edits:
        if "connection" in change.fields:
            queue.move(db, change.id, edit.header.connection_id)
    queue.reschedule(db, settings, _schedules(writer, edits, settings))
    changes = _changes(writer, edits)
    queue.remove(db, (entry.suite_id for entry in changes), "change")
    queue.add(db, changes)


def follow_deletions(writer: Writer, suite_ids: Sequence[str]) -> None:
    """A lease stays until its worker has stopped, in case the suite comes straight back."""
    db = writer.db
    queue.remove(db, suite_ids, "schedule", "change", "request")
    ended = history.open_runs(db, suite_ids)
    for run in ended:
        run.status, run.finished_at, run.failure_reason = "cancelled", writer.now, "its suite was deleted"
        history.save(db, run)
    if ended:
        writer.at_the_end(lambda: history.count(db, "cancelled", 0, len(ended)))


def erase(db: Db, suite_ids: Sequence[str]) -> None:
    for table in (run_queue, runs, baselines, vouched_checks, suite_health):
        delete_in(db, table.c.suite_id, suite_ids)


def erase_checks(db: Db, keys: Sequence[tuple[str, str]]) -> None:
    for table in (baselines, vouched_checks):
        delete_each(db, (table.c.suite_id, table.c.check_id), keys)


def _schedules(writer: Writer, edits: Edits, settings: Mapping[str, Settings]) -> list[Entry]:
    scheduled = (
        (change.id, edit.header.connection_id, its.schedules)
        for change, edit in edits
        if (its := settings.get(change.id)) and its.schedules
    )
    return queue.schedule_entries(scheduled, writer.now)


def _changes(writer: Writer, edits: Edits) -> list[Entry]:
    """An entry for each suite that a pass changes. It waits for a worker with `on_change`, or for any run."""
    changed = [(c, edit) for c, edit in edits if c.action != "unchanged"] if writer.origin.head else []
    return [Entry(change.id, "change", "", edit.header.connection_id, writer.now) for change, edit in changed]
