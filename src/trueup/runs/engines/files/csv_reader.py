"""CSV. Nothing is left to DuckDB's sniffer, which skips lines and rounds values without a word.

DuckDB reads a plain file itself. Any other goes through Python's reader, which makes a plain copy of it
or names the line at fault.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any, NamedTuple

import duckdb

from trueup.runs.dialects import DUCKDB
from trueup.runs.engines.files.finding import Found
from trueup.runs.engines.files.inference import (
    WRONG_GUESS,
    Inference,
    as_guessed,
    guess,
    guessed,
    may_get_a_note,
)
from trueup.runs.engines.files.loading import (
    LOADED,
    LONGEST_ROW,
    MOST_COLUMNS,
    Loader,
    Typed,
    fault,
    is_gzipped,
    lines_of,
    opened,
    too_long,
)
from trueup.runs.engines.model import CheckError, Table

_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 1000, 1_000_000
_DUCKDB_CANNOT_READ = (
    duckdb.InvalidInputException,
    duckdb.ConversionException,
    duckdb.NotImplementedException,
    duckdb.IOException,
)


class _Layout(NamedTuple):
    separator: str
    skipped: int  # lines above the header
    is_spaced: bool = False  # a space follows each separator

    def reader(self, lines: Iterable[str]) -> Any:
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=self.is_spaced, strict=True)


def read_csv(loader: Loader, found: Found, paths: Sequence[str]) -> Table:
    [path] = paths
    csv.field_size_limit(LONGEST_ROW)
    with opened(found, path) as text:
        lines = lines_of(loader, found, text)
        head = _head(lines)
        layout = _layout(found, head)
        header, *sample = islice(_records(found, layout, chain(head, lines)), len(head))
    names = [name.strip() or f"column{place}" for place, name in enumerate(header, 1)]
    wanted = [at for at, name in enumerate(names) if loader.wants(name)]
    commas = layout.separator == ";"

    guesses = {at: guess([row[at] for row in sample], has_decimal_commas=commas) for at in wanted}
    # DuckDB loses rows after a line break in the header.
    is_plain = not (layout.skipped or layout.is_spaced or re.search("[\r\n]", "".join(header)))
    source = _source(
        path, len(names), layout.separator, f"compression = '{'gzip' if is_gzipped(found) else 'none'}'"
    )
    # A fifth of the time goes into keeping the rows in order, and here only a note needs that, to name a row.
    unguessed = ([row[at] for row in sample] for at, type_ in guesses.items() if not type_)
    if is_plain and not loader.needs_order and not any(map(may_get_a_note, unguessed)):
        loader.run("SET preserve_insertion_order = false")
        types = _load_directly(loader, source, guesses)
        loader.run("SET preserve_insertion_order = true")
        typed = _typed(loader, found, types or {}, commas)
        if types is not None and not any(each.note for each in typed.values()):
            return loader.table(names, typed)
        loader.run(f"DROP TABLE IF EXISTS {LOADED}")
        is_plain, guesses = types is not None, types or guesses
    types = _load_directly(loader, source, guesses) if is_plain else None
    if types is None:
        types, copy = dict.fromkeys(wanted), _plain_copy(loader, found, layout, path)
        # In parallel, DuckDB has to guess whether it starts inside quotes.
        _load(
            loader,
            _source(copy, len(names), ",", f"parallel = false, max_line_size = {4 * LONGEST_ROW}"),
            types,
        )
    return loader.table(names, _typed(loader, found, types, commas))


def _typed(loader: Loader, found: Found, types: Mapping[int, str | None], commas: bool) -> dict[int, Typed]:
    return {
        at: guessed(type_) if type_ else Inference(loader, f"c{at}", found.name, commas).typed()
        for at, type_ in types.items()
    }


def _head(lines: Iterator[str]) -> list[str]:
    head, size = [], 0
    for line in lines:
        head.append(line)
        if len(head) >= _SAMPLE_LINES or (size := size + len(line)) > _SAMPLE_CHARACTERS:
            break
    return head


def _layout(found: Found, head: list[str]) -> _Layout:
    skipped = next((at for at, line in enumerate(head) if line.strip()), None)
    if skipped is None:
        raise CheckError(f"{found.name} is empty: it has not even a header")
    if told := re.fullmatch(r"sep=([^\"\r\n])\s*", head[skipped]):  # Excel's way to name it
        return _Layout(told[1], skipped + 1)
    samples = {each: _sample(_Layout(each, skipped), head) for each in _SEPARATORS}
    separator = _separator(found, skipped + 1, samples)
    return _Layout(separator, skipped, _is_spaced(samples[separator]))


def _is_spaced(sample: list[list[str]]) -> bool:
    """In the header, and before most values."""
    header, values = (
        [field[0] == " " for row in rows for field in row[1:] if field] for rows in (sample[:1], sample[1:])
    )
    return bool(header) and all(header) and sum(values) * 2 > len(values)


def _sample(layout: _Layout, head: list[str]) -> list[list[str]]:
    """As far as it can be read."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(filter(None, layout.reader(head[layout.skipped :])))
    return rows


def _separator(found: Found, line: int, samples: Mapping[str, list[list[str]]]) -> str:
    """The one that splits the header, and the most rows into as many fields."""
    scores = {
        separator: (sum(len(row) == len(rows[0]) for row in rows), len(rows[0]))
        for separator, rows in samples.items()
        if rows and len(rows[0]) > 1
    }
    if not scores:
        # One column, unless the first line is a title. That is then told as a row with too many fields.
        splitting = (s for s in "\t;" if samples[s][2:] and all(len(row) > 1 for row in samples[s][1:]))
        return next(splitting, ",")
    best = [separator for separator, score in scores.items() if score == max(scores.values())]
    if len(best) > 1 and "\t" not in best:
        either = " or by ".join(_SEPARATORS[each] for each in best)
        raise fault(found, line, f"its fields may be separated by {either}; put the header's names in quotes")
    return best[0]


def _records(found: Found, layout: _Layout, lines: Iterable[str]) -> Iterator[list[str]]:
    """The header, and then each row, with as many fields."""
    reader = layout.reader(islice(lines, layout.skipped, None))
    line = layout.skipped + 1
    try:
        yield (header := _checked_header(found, line, next(reader, [])))
        width, line = len(header), layout.skipped + reader.line_num + 1
        for row in reader:
            if len(row) == width:
                yield row
            elif len(row) > width and not any(row[width:]):
                yield row[:width]
            elif len(row) > 1 or "".join(row).strip():
                fields = f"{len(row):,} field{'s' * (len(row) > 1)}"
                raise fault(
                    found, line, f"it has {fields}, but the header on line {layout.skipped + 1} has {width:,}"
                )
            elif width == 1:  # with one column, a blank line is how a null is written
                yield [""]
            line = layout.skipped + reader.line_num + 1
    except csv.Error as error:
        if "limit" in str(error):
            raise CheckError(f"{too_long(found, line)}; is a quote never closed?") from None
        cause = (
            "is never closed"
            if "end of data" in str(error)
            else 'inside quotes must be doubled, as in "a ""b"""'
        )
        raise fault(found, line, f"a quote {cause}") from None


def _checked_header(found: Found, line: int, header: list[str]) -> list[str]:
    if len(header) > MOST_COLUMNS:
        raise fault(found, line, f"a file may have at most {MOST_COLUMNS:,} columns")
    if not any(header) or (len(header) > 2 and not any(header[1:])):
        raise fault(found, line, "it must name the columns, with no title or empty row above it")
    return header


def _plain_copy(loader: Loader, found: Found, layout: _Layout, path: str) -> str:
    with (
        opened(found, path) as text,
        open(copy := loader.new_path(), "w", encoding="utf-8", newline="") as plain,
    ):
        records, writer = _records(found, layout, lines_of(loader, found, text)), csv.writer(plain)
        writer.writerow("c" * len(next(records)))
        writer.writerows(records)
    return copy


def _source(path: str, width: int, separator: str, options: str) -> str:
    columns = ", ".join(f"c{at}: 'VARCHAR'" for at in range(width))
    return (
        f"read_csv({DUCKDB.text(path)}, auto_detect = false, hive_partitioning = false, strict_mode = true, "
        f"""header = true, delim = '{separator}', quote = '"', escape = '"', comment = '', """
        f"columns = {{{columns}}}, {options})"
    )


def _load_directly(loader: Loader, source: str, types: dict[int, str | None]) -> dict[int, str | None] | None:
    """The types that the columns were loaded in, with None for text. None if the file is not plain."""
    try:
        _load(loader, source, types)
    except _DUCKDB_CANNOT_READ as error:
        is_retried = WRONG_GUESS in str(error) and any(types.values())
        return _load_directly(loader, source, dict.fromkeys(types)) if is_retried else None
    return types


def _load(loader: Loader, source: str, types: Mapping[int, str | None]) -> None:
    casts = "".join(f", TRY_CAST(c{at} AS {type_}) AS cast{at}" for at, type_ in types.items() if type_)
    columns = ", ".join(
        f"{as_guessed(f'c{at}', f'cast{at}', type_)} AS c{at}" if type_ else f"c{at}"
        for at, type_ in types.items()
    )
    loader.run(f"CREATE TABLE {LOADED} AS SELECT {columns or 'TRUE'} FROM (SELECT *{casts} FROM {source})")
