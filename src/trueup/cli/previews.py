"""What a report's text and markdown share: headings, and the words for values and renames."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import json

from trueup.documents.escaping import escaped_json
from trueup.planning.renames import Rename
from trueup.planning.values import ValueChange
from trueup.reconcile.preview import Preview
from trueup.reconcile.report import Report

MAY_HAVE_MOVED = "Missing, and kept, since it may have moved into a refused file"
WOULD_WAIVE = "What approving would waive"
FOLLOWS = "These wait with it, and approving lets them through too:"
RENAME_ADVICE = "If these suites were renamed, add this to trueup.yaml to keep their history:"


class Values:
    """Lines such as `fail_threshold: 24 -> 2400`, by resource and check. Most reports have none."""

    def __init__(self, report: Report) -> None:
        self._lines: dict[str | None, dict[str | None, list[str]]] = {}
        for each in (report.values or ()) if isinstance(report, Preview) else ():
            self._lines.setdefault(each.id, {}).setdefault(each.check, []).append(_in_words(each))
        self._listed = {each.id for each in (*report.resources, *report.pending) if each.action == "update"}
        self._returning = set(report.returning if isinstance(report, Preview) else ())

    def return_note(self, resource_id: str | None) -> str:
        return " (comes back, with its id and history)" if resource_id in self._returning else ""

    def of(self, resource_id: str | None, check: str | None = None) -> list[str]:
        return self._lines.get(resource_id, {}).get(check, [])

    def only_held(self, resource_id: str | None) -> Iterator[str]:
        """Of a resource whose whole change is held, so that no other part of the report shows it."""
        if resource_id not in self._listed:
            for check, lines in self._lines.get(resource_id, {}).items():
                yield from (f"{check}: {line}" if check else line for line in lines)


def rename_lines(renames: Sequence[Rename]) -> list[str]:
    entries = [f"  - {{from: {_quoted(each.old)}, to: {_quoted(each.to)}}}" for each in renames]
    return ["renames:", *entries] if entries else []


def _in_words(change: ValueChange) -> str:
    old, new = (value if change.cut else _quoted(value) for value in (change.old, change.new))
    return f"{change.field}: {old} -> {new}"


def _quoted(value: Any) -> str:
    """JSON, with the few more escapes that make it YAML too."""
    text = escaped_json(json.encode(value)).decode()
    return re.sub("[\ufeff\ufffe\uffff]", lambda found: ascii(found[0])[1:-1], text)
