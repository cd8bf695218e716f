"""Results go to stdout; complaints, warnings and progress to stderr.

Names and messages hold other people's text, so everything here escapes what it prints.
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import compress
from typing import Any

import click
from msgspec import json

from trueup.documents.escaping import escaped_json
from trueup.documents.escaping import plain as plain
from trueup.documents.problems import Problem
from trueup.errors import redacted

INVALID = DRIFT = 2
REFUSED = 3
CANNOT_RUN = 4
PIPE_CLOSED = 141  # what a shell shows for any program that SIGPIPE ends


def styled(text: str, **style: Any) -> str:
    return click.style(plain(text), **style) if style and _on_a_terminal() else plain(text)


@cache
def _on_a_terminal() -> bool:
    """Elsewhere Click would only take the styles out again, which is slow for a long report."""
    return sys.stdout.isatty() or sys.stderr.isatty()


def echo(text: str = "", *, err: bool = False, **style: Any) -> None:
    click.echo(styled(text, **style), err=err)


def note(text: str) -> None:
    echo(f"note: {text}", err=True)


def warn(text: str) -> None:
    echo(f"warning: {text}", err=True)


def complain(message: str) -> int:
    echo(f"trueup: {redacted(message)}", err=True)
    return CANNOT_RUN


def print_json(data: Any) -> None:
    """Indented for a terminal, and on one line for a program."""
    encoded = escaped_json(json.encode(data))
    click.echo(json.format(encoded) if sys.stdout.isatty() else encoded)


def print_json_lines(encoded: bytes) -> None:
    """Buffered, for a long stream of them."""
    sys.stdout.buffer.write(escaped_json(encoded))


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], unless_empty: Sequence[str] = ()
) -> None:
    """A column in `unless_empty` is shown only if some row has a value there."""
    rows = list(rows)
    shown = [name not in unless_empty or any(row[at] for row in rows) for at, name in enumerate(headers)]
    if not all(shown):
        headers, rows = list(compress(headers, shown)), [list(compress(row, shown)) for row in rows]
    lines = [[plain(header.upper()) for header in headers]]
    lines += [["-" if cell in (None, "") else plain(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    head, *body = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
    click.echo("\n".join([click.style(head, bold=True), *body]))


def problem_line(problem: Problem, level: str = "error") -> str:
    """`file:line: level: ...`, which editors and CI logs turn into a link."""
    place = ":".join(str(part) for part in (problem.path, problem.line) if part)
    inside = "" if problem.location == "document" else problem.location
    inside += f" ({problem.check_name})" if problem.check_name else ""
    parts = (
        place and styled(redacted(place), bold=True),
        styled(level, fg="red" if level == "error" else "yellow"),
        plain(inside.strip()),
        f"{plain(problem.message)} {styled(f'[{problem.code}]', dim=True)}",
    )
    return ": ".join(filter(None, parts))


def print_problems(problems: Iterable[Problem], level: str = "error", *, err: bool = False) -> None:
    if lines := [problem_line(problem, level) for problem in problems]:
        click.echo("\n".join(lines), err=err)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def when(time: str | None) -> str:
    return time[:19].replace("T", " ") if time else ""


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """On a terminal, and only for work that takes long enough to wonder about."""
    if not sys.stderr.isatty():
        yield lambda _stage, _done, _total: None
        return
    from trueup.cli.progress import showing_progress

    with showing_progress() as report:
        yield report
