"""A pass's report, for a pull request's comment."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from trueup.cli.previews import FOLLOWS, MAY_HAVE_MOVED, RENAME_ADVICE, WOULD_WAIVE, Values, rename_lines
from trueup.cli.publish import summary
from trueup.cli.reports import conclusion, short
from trueup.documents.escaping import plain, plain_lines
from trueup.documents.problems import Problem
from trueup.reconcile.preview import Preview
from trueup.reconcile.report import Entry

if TYPE_CHECKING:
    from trueup.destinations.report import Report

# GitHub refuses a comment of more than 65,536 characters.
_MAX_CHARACTERS = 60_000
_MOST_RENAMES = 100
# A plan's last line. Users' text is never a line of its own, so it cannot pass for one.
MARKER = "<!-- trueup plan: {} -->"


def render(
    report: Preview, answers: Sequence["Report"] = (), unasked: Mapping[str, str] | None = None
) -> str:
    """What needs a person comes first, so that it is never what gets cut."""
    lines = _lines(report, list(_destinations(answers, unasked or {})))
    return "\n".join([*within_a_comment(lines, "plan"), "", MARKER.format(report.source)])


def within_a_comment(lines: Iterator[str], command: str) -> Iterator[str]:
    size = 0
    for line in map(plain_lines, lines):
        if (size := size + len(line) + 1) > _MAX_CHARACTERS:
            yield f"\nThe rest is too long for a comment; `trueup {command}` shows it all."
            return
        yield line


def marker_of(markdown: str) -> str | None:
    """What tells the plans of one source from any other comment."""
    last_line = markdown.rstrip().rpartition("\n")[2]
    return last_line if re.fullmatch(MARKER.format(r"\S+"), last_line) else None


def _lines(report: Preview, destinations: Sequence[str]) -> Iterator[str]:
    values = Values(report)
    yield f"### trueup plan for {code(report.source)}" + (
        f" at {code(short(report.revision))}" if report.revision else ""
    )
    yield f"\n**{conclusion(report)}**"
    if refusals := report.refusals:
        yield "\n#### Refused\n"
        yield from map(_problem, refusals)
    if report.renames:
        block = "\n".join(rename_lines(report.renames[:_MOST_RENAMES]))
        yield f"\n#### Renamed?\n\n{RENAME_ADVICE}\n\n```yaml\n{block}\n```"
        if more := len(report.renames[_MOST_RENAMES:]):
            yield f"\n`trueup plan` shows {more:,} more."
    for hold in report.held:
        team = f" for the team {code(hold.team)}" if hold.team else ""
        yield f"\n#### Held{team} until `trueup approve {hold.id}`\n\n{code(hold.reason)}\n"
        for number, held in enumerate(hold.lets_through):
            if number == len(hold.resources):
                yield f"\n{FOLLOWS}\n"
            yield f"- {held.kind} {code(held.name)}: {', '.join(map(code, held.changes))}"
            yield from (f"  - {code(value)}" for value in values.only_held(held.id))
    listed = {each.id for hold in report.held for each in hold.lets_through}
    orphans = [each for each in report.orphans if each.id not in listed]
    sections = {
        WOULD_WAIVE: list(map(_problem, report.waivable)),
        "Destinations": destinations,
        "Changes": [line for entry in report.resources for line in _entry(entry, values)],
        "Ownership": [f"- **{each.action}** {each.kind} {code(each.name)}" for each in report.ownership],
        "No longer declared, and kept": [
            f"- {it.kind} {code(it.name)}" for it in orphans if not it.refused_in
        ],
        MAY_HAVE_MOVED: [f"- {it.kind} {code(it.name)}" for it in orphans if it.refused_in],
        "Left as it is": [line for entry in report.pending for line in _entry(entry, values)],
        "Warnings": list(map(_problem, report.warnings)),
    }
    for heading, lines in sections.items():
        if lines:
            yield f"\n#### {heading}\n"
            yield from lines


def _destinations(answers: Sequence["Report"], unasked: Mapping[str, str]) -> Iterator[str]:
    for answer in answers:
        outcome = f"**could not be asked**: {code(answer.error)}" if answer.error else summary(answer)
        yield f"- {code(answer.destination)}: {outcome}"
        for it in answer.unsettled:
            if it.state != "pending":
                yield f"  - **{it.state}** {code(it.name)} in {code(it.path)}: {code(it.message)}"
        for change in answer.changes:
            yield f"  - **{change.action}** {code(change.name)}: {', '.join(map(code, change.steps))}".rstrip(
                ": "
            )
        for each in answer.unsupported:
            yield f"  - {code(each.name)} goes without {', '.join(map(code, each.what))}"
    yield from (f"- {code(name)}: not asked: {code(reason)}" for name, reason in unasked.items())


def _entry(entry: Entry, values: Values) -> Iterator[str]:
    fields = f" ({', '.join(map(code, entry.fields))})" if entry.fields else ""
    fields += values.return_note(entry.id)
    yield f"- **{entry.action}** {entry.kind} {code(entry.name)} in {code(entry.path or '')}{fields}"
    yield from (f"  - {code(value)}" for value in values.of(entry.id))
    for check in entry.checks:
        yield f"  - {check.action} {code(check.name)}" + (
            f" ({', '.join(check.fields)})" if check.fields else ""
        )
        yield from (f"    - {code(value)}" for value in values.of(entry.id, check.name))
    for name in entry.unmanaged:
        yield f"  - {code(name)} is not in the file, and is left alone"


def _problem(problem: Problem) -> str:
    return f"- {code(str(problem))}"


def code(text: str) -> str:
    """A code span, in which nothing is a link, a mention or markup."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {plain(text)} {fence}" if len(fence) > 1 else f"`{plain(text) or ' '}`"
