"""Find what was edited in SQL, by comparing a suite's live rows with its recorded versions."""

from typing import Any

from msgspec import structs

from trueup.planning.kinds.suite_plan import header_fields
from trueup.planning.model import Change, CheckChange, Stored
from trueup.suites.diff import changed_fields
from trueup.suites.encoding import encode
from trueup.suites.model import Check, Header, Suite, SuiteEdit


def as_recorded(header: Header, versions: list[tuple[str, Check]]) -> Suite:
    """The suite as its history last saw it. `versions` are actions and checks, the oldest first."""
    suite = Suite(header)
    latest: dict[str, int] = {}
    for _, check in versions:
        latest[check.id] = max(check.version, latest.get(check.id, 0))
    for action, check in versions:
        if check.version != latest[check.id]:
            suite.former.append(check)
        else:
            (suite.removed if action == "delete" else suite.checks).append(check)
    suite.checks.sort(key=lambda check: (check.position, check.id))
    live = {check.id for check in suite.checks}
    suite.former = [version for version in suite.former if version.id in live]
    return suite


def compared(suite: Suite, recorded: Suite, was_live: bool) -> Stored:
    """The live suite, with its versions as they will be once any edit in SQL has been recorded."""
    edit, steps = SuiteEdit(suite.header), []
    before = {check.id: check for check in recorded.checks}
    removed = {check.id: check for check in recorded.removed}
    for check in suite.checks:
        if last := before.pop(check.id, None):
            check.version = last.version
            if not (fields := changed_fields(last, check)):
                continue
            recorded.former.append(last)
            edit.updated.append(structs.replace(check))
            steps.append(CheckChange(check.name, "update", fields))
        else:
            check.version = removed.pop(check.id).version if check.id in removed else 0
            edit.created.append(structs.replace(check))
            steps.append(CheckChange(check.name, "create"))
        check.version += 1
    edit.deleted = list(before.values())
    steps += [CheckChange(check.name, "delete") for check in edit.deleted]

    suite.removed = [*removed.values(), *(structs.replace(c, version=c.version + 1) for c in edit.deleted)]
    suite.former = [version for version in recorded.former if version.id not in before]
    header, fields = suite.header, header_fields(recorded.header, suite.header)
    stored = Stored(suite, header.identity)
    if steps or fields or not was_live:
        action: Any = "update" if was_live else "create"
        stored.sql_edit = Change("suite", header.identity, header.name, action, fields, steps, encode(edit))
    return stored
