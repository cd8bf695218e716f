"""A pass's report, for a terminal."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import click

from trueup.cli.output import count, plain, problem_line, styled
from trueup.cli.previews import FOLLOWS, MAY_HAVE_MOVED, RENAME_ADVICE, WOULD_WAIVE, Values, rename_lines
from trueup.documents.problems import Problem
from trueup.planning.holds import Held, Hold
from trueup.planning.model import CheckChange
from trueup.reconcile.preview import Preview
from trueup.reconcile.report import Entry, Named, Report

_SIGNS = {"create": "+", "update": "~", "delete": "-", "unchanged": " "}
_COLOURS = {"create": "green", "update": "yellow", "delete": "red", "unchanged": None}
# A first sync can create thousands of suites; nobody reads their checks.
_CHECKS_SHOWN_UP_TO = 50


def print_report(report: Report) -> None:
    values = Values(report)
    renames = report.renames if isinstance(report, Preview) else []
    # Each resource is listed once, where the most is said of it.
    listed = {each.id for hold in report.held for each in hold.lets_through} | {it.id for it in report.kept}
    orphans = [orphan for orphan in report.orphans if orphan.id not in listed]
    sections = (
        [styled(f"Source {report.source} at {short(report.revision)}", bold=True)] if report.revision else [],
        *(list(_entry_lines(entry, len(report.resources), values)) for entry in report.resources),
        [f"  {styled('>', fg='cyan')} {plain(each.action)} {_title(each)}" for each in report.ownership],
        _section(
            "No longer declared, and kept:", (f"  ? {_title(it)}" for it in orphans if not it.refused_in)
        ),
        _section(f"{MAY_HAVE_MOVED}:", (f"  ? {_title(it)}" for it in orphans if it.refused_in)),
        _section(
            f"Left as it is{f', because {report.paused}' if report.paused else ''}:",
            (line for entry in report.pending for line in _entry_lines(entry, len(report.pending), values)),
        ),
        _section(
            "Stays as it is:",
            (
                line
                for kept in report.kept
                for line in (f"  = {_title(kept)}", *(f"      {plain(w)}" for w in kept.what))
            ),
        ),
        *([*hold_lines(hold, values), how_to_approve(hold, dry_run=report.dry_run)] for hold in report.held),
        waiver_lines(report.waivable),
        _section(RENAME_ADVICE, rename_lines(renames)),
        [problem_line(warning, "warning") for warning in report.warnings]
        + list(map(problem_line, report.refusals)),
        [styled(conclusion(report), bold=True)],
    )
    click.echo("\n\n".join("\n".join(lines) for lines in sections if lines))


def conclusion(report: Report) -> str:
    done = report.once_approved if isinstance(report, Preview) else report.summary
    changes = done.create + done.update + done.delete
    if changes and report.dry_run:
        text = f"Plan: {done.create:,} to create, {done.update:,} to update, {done.delete:,} to delete, "
    elif report.changed:
        text = f"Applied: {done.create:,} created, {done.update:,} updated, {done.delete:,} deleted, "
    else:
        text = "Nothing is applied yet: " if report.pending or report.held else "No changes: "
    notes = [count(len(refusals), "problem")] if (refusals := report.refusals) else []
    now = report.summary.create + report.summary.update + report.summary.delete
    part = f"{now:,} of these {changes:,}" if now else "nothing"
    waiting = f", without which {part} would be applied" if now < changes else ""
    notes += [f"{count(len(report.held), 'hold')} to approve{waiting}"] if report.held else []
    notes += [f"{len(report.pending):,} left to drift"] if report.pending and not report.held else []
    notes += [f"not now, because {report.paused}"] if report.paused and changes else []
    return f"{text}{done.unchanged:,} unchanged" + "".join(f"; {note}" for note in notes) + "."


def hold_lines(hold: Hold, values: Values | None = None) -> Iterator[str]:
    yield styled(f"Held{for_team(hold)}: {hold.reason}", fg="magenta", bold=True)
    yield from _held_lines(hold.resources, values)
    if hold.follows:
        yield f"  {FOLLOWS}"
        own = {each.id for each in hold.resources}
        for each in hold.follows:
            yield from _held_lines([each], None if each.id in own else values)


def _held_lines(resources: Iterable[Held], values: Values | None) -> Iterator[str]:
    for held in resources:
        yield f"  ! {_title(held)}"
        yield from (f"      {plain(change)}" for change in held.changes)
        yield from _value_lines(values.only_held(held.id) if values else (), " " * 6)


def waiver_lines(problems: Iterable[Problem]) -> list[str]:
    return _section(f"{WOULD_WAIVE}:", (problem_line(problem, "held") for problem in problems))


def for_team(hold: Hold) -> str:
    return f" for the team {plain(hold.team)}" if hold.team else ""


def how_to_approve(hold: Hold, *, dry_run: bool = False) -> str:
    when = ", once a pass has held it" if dry_run else ""  # a plan stores nothing
    return f"  To let it through{when}: {styled(f'trueup approve {hold.id}', bold=True)}"


def check_lines(
    checks: Iterable[CheckChange],
    unmanaged: Iterable[str],
    indent: str,
    values_of: Callable[[str], Iterable[str]] = lambda _check: (),
) -> Iterator[str]:
    for check in checks:
        if check.action != "unchanged":
            yield f"{indent}{_sign(check.action)} {plain(check.name)}{_fields(check.fields)}"
            yield from _value_lines(values_of(check.name), f"{indent}    ")
    for name in unmanaged:
        yield f"{indent}? {plain(name)} {styled('(not in the file; left alone)', dim=True)}"


def short(revision: str | None) -> str:
    return (revision or "")[:10]


def _entry_lines(entry: Entry, among: int, values: Values) -> Iterator[str]:
    healed = styled("  (edited in the workspace)", fg="cyan") if entry.cause == "drift" else ""
    brief = entry.action == "create" and among > _CHECKS_SHOWN_UP_TO and entry.checks
    counted = f" ({count(len(entry.checks), 'check')})" if brief else ""
    returns = styled(note, fg="cyan") if (note := values.return_note(entry.id)) else ""
    yield f"  {_sign(entry.action)} {_title(entry)}{_fields(entry.fields)}{counted}{returns}{healed}"
    yield from _value_lines(values.of(entry.id), " " * 6)
    yield from check_lines(
        () if brief else entry.checks, entry.unmanaged, " " * 6, partial(values.of, entry.id)
    )


def _value_lines(values: Iterable[str], indent: str) -> Iterator[str]:
    return (f"{indent}{plain(value)}" for value in values)


def _section(heading: str, lines: Iterable[str]) -> list[str]:
    body = list(lines)
    return [styled(heading, bold=True), *body] if body else []


def _title(named: Named | Held) -> str:
    return f"{plain(named.kind)} {styled(named.name, bold=True)}  {styled(named.path or '', dim=True)}"


def _sign(action: str) -> str:
    return styled(_SIGNS[action], fg=_COLOURS[action], bold=True)


def _fields(fields: Sequence[str]) -> str:
    return styled(f" ({', '.join(fields)})", fg="yellow") if fields else ""
