"""What `trueup check` prints, in each format."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import click

from trueup.cli.annotations import annotation
from trueup.cli.output import count, echo, plain, print_json, print_table
from trueup.documents.problems import Problem
from trueup.runs.model import Outcome, Task
from trueup.suites.results import STATUSES, Band, CheckResult, Status, reaches, worst
from trueup.suites.units import limits_of, measured

if TYPE_CHECKING:
    from trueup.services.local_tasks import LocalSuite

_COLOURS = {"pass": "green", "not_run": "yellow", "warn": "yellow"}
_LONGEST_CELL = 60
_NO_CHECKS = "It has no checks, so nothing was run."


@dataclass(frozen=True)
class Checked:
    task: Task
    outcome: Outcome
    local: "LocalSuite | None" = None

    def rows(self) -> Iterator[tuple[CheckResult, str, str, str]]:
        """Each result with its metric, its limits and a note."""
        for check, result in zip(self.task.checks, self.outcome.checks, strict=True):
            metric, note = measured(result, check.expectation_type, check)
            yield result, metric, limits_of(check), note


def tally(statuses: Iterable[Status]) -> str:
    counts = Counter(statuses)
    return ", ".join(f"{counts[it]:,} {it.replace('_', ' ')}" for it in reversed(STATUSES) if counts[it])


def _summary(checked: Sequence[Checked]) -> str:
    if not checked:
        return "no suite to check"
    statuses = [result.status for each in checked for result in each.outcome.checks]
    verdict = "nothing was judged" if worst(statuses) == "not_run" else worst(statuses)
    return f"{verdict}: {tally(statuses) or 'no checks'} in {count(len(checked), 'suite')}"


def _sentence(result: CheckResult, metric: str, limits: str, note: str) -> str:
    return "; ".join(filter(None, (result.status, metric, note, limits if result.status != "error" else "")))


def _text(checked: Sequence[Checked], _fail_on: Band) -> None:
    for each in checked:
        status = each.outcome.status
        echo(
            f"{each.task.name}: {status} ({each.outcome.seconds:.2f} s)",
            bold=True,
            fg=_COLOURS.get(status, "red"),
        )
        if each.outcome.failure:
            echo(each.outcome.failure)
        elif not each.task.checks:
            echo(_NO_CHECKS)
        else:
            rows = ([result.status, result.name, *rest] for result, *rest in each.rows())
            print_table(["status", "check", "metric", "limit", "note"], rows)
        for position, sample in sorted(each.outcome.samples.items()):
            echo()
            echo(f"Rows that `{each.task.checks[position].name}` found:")
            cells = ([_cell(value) for value in row] for row in sample.rows)
            print_table(sample.columns, cells)
        echo()
    echo(_summary(checked), fg=_COLOURS.get(worst(each.outcome.status for each in checked), "red"))


def _cell(value: str | None) -> str:
    shown = "NULL" if value is None else value if value and value == value.strip() else f"'{value}'"
    return shown if len(shown) <= _LONGEST_CELL else shown[: _LONGEST_CELL - 1] + "…"


def _json(checked: Sequence[Checked], _fail_on: Band) -> None:
    suites = [
        {"name": it.task.name, "status": it.outcome.status, "checks": it.outcome.checks} for it in checked
    ]
    print_json({"status": worst(each.outcome.status for each in checked), "suites": suites})


def _github(checked: Sequence[Checked], fail_on: Band) -> None:
    for each in checked:
        told = [
            (i, row)
            for i, row in enumerate(each.rows())
            if row[0].status != "pass" and row[0].reason != "disabled"
        ]
        path, lines = (each.local.path, each.local.lines()) if each.local and told else ("", [])
        for position, (result, *rest) in told:
            line = lines[position] if lines else None
            problem = Problem(
                path=path,
                line=line,
                code=f"{each.task.name}: {result.name}",
                message=_sentence(result, *rest),
            )
            click.echo(plain(annotation(problem, "error" if reaches(result.status, fail_on) else "warning")))
    echo(_summary(checked))


def _markdown(checked: Sequence[Checked], _fail_on: Band) -> None:
    from trueup.cli.markdown import MARKER, code, within_a_comment

    head = "| Status | Check | Metric | Limit | Note |\n|---|---|---|---|---|"

    def lines() -> Iterator[str]:
        yield f"### trueup check\n\n**{_summary(checked)}**"
        for each in sorted(checked, key=lambda each: -STATUSES.index(each.outcome.status)):
            yield f"\n#### {code(each.task.name)}: {each.outcome.status}\n"
            yield head if each.task.checks else _NO_CHECKS
            for result, metric, limits, note in each.rows():
                status = result.status if result.status == "pass" else f"**{result.status}**"
                cells = (status, code(result.name), metric, limits and code(limits), note and code(note))
                # A bar ends a cell even inside a code span.
                yield f"| {' | '.join(cell.replace('|', chr(92) + '|') for cell in cells)} |"

    click.echo("\n".join([*within_a_comment(lines(), "check"), "", MARKER.format("(checks)")]))


def _junit(checked: Sequence[Checked], fail_on: Band) -> None:
    from xml.etree import ElementTree

    def text(value: str) -> str:
        return plain(value).translate({0xFFFE: "?", 0xFFFF: "?"})  # XML has no way to write these

    root = ElementTree.Element("testsuites")
    for each in checked:
        suite = ElementTree.SubElement(
            root, "testsuite", name=text(each.task.name), time=f"{each.outcome.seconds:.3f}"
        )
        tags: Counter[str] = Counter()
        for result, *rest in each.rows():
            case = ElementTree.SubElement(
                suite, "testcase", classname=text(each.task.name), name=text(result.name)
            )
            tag = {"error": "error", "not_run": "skipped"}.get(result.status)
            tags[tag := tag or ("failure" if reaches(result.status, fail_on) else "system-out")] += 1
            sentence = text(_sentence(result, *rest))
            ElementTree.SubElement(
                case, tag, {} if tag == "system-out" else {"message": sentence}
            ).text = sentence
        counts = {
            "tests": tags.total(),
            "failures": tags["failure"],
            "errors": tags["error"],
            "skipped": tags["skipped"],
        }
        suite.attrib |= {name: str(number) for name, number in counts.items()}
    ElementTree.indent(root)
    click.echo(ElementTree.tostring(root, "utf-8", xml_declaration=True))


PRINTERS: dict[str, Callable[[Sequence[Checked], Band], None]] = {
    "text": _text,
    "json": _json,
    "github": _github,
    "markdown": _markdown,
    "junit": _junit,
}
