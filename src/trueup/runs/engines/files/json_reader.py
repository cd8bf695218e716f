"""JSON: an object on each line, or an array of objects.

Python reads it, because DuckDB rounds a number with many digits, and takes an array that was cut short.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from types import NoneType
from typing import Any, TextIO

import msgspec
from msgspec import Raw, structs

from trueup.runs.engines.files.finding import Found
from trueup.runs.engines.files.inference import TEXT, Inference
from trueup.runs.engines.files.loading import (
    LOADED,
    LONGEST_ROW,
    MOST_COLUMNS,
    Loader,
    Typed,
    check_encoding,
    fault,
    lines_of,
    opened,
    too_long,
)
from trueup.runs.engines.model import CheckError, Table

Record = dict[str, Any]

# A number with a fraction stays as it was written. Python's decoder also takes NaN, which Python writes.
_QUICK = msgspec.json.Decoder(float_hook=Raw)
_PYTHONS = json.JSONDecoder(parse_float=Raw, parse_constant=Raw)
_SORTS = {
    str: "a string",
    int: "a number",
    Raw: "a number",
    bool: "true or false",
    dict: "an object",
    list: "an array",
}
_NESTED = structs.replace(TEXT, type="JSON", other_type_names=("object",))
_CHARACTERS_AT_A_TIME, _RECORDS_AT_A_TIME = 1_000_000, 8192
_SPACE = re.compile(r"[ \t\r\n]*")
_SHAPE = "the file must hold an object on each line, or one array of objects"


def read_json(loader: Loader, found: Found, paths: Sequence[str]) -> Table:
    [path] = paths
    places: dict[str, int] = {}
    sorts: defaultdict[int, dict[str, int]] = defaultdict(dict)  # of each column, with the first row of each
    rows = 0
    try:
        for batch in _batches(loader, found, path):
            keys = dict.fromkeys(chain.from_iterable(batch))
            new = [key for key in keys if key not in places]
            places |= {key: at for at, key in enumerate(new, len(places))}
            if len(places) > MOST_COLUMNS:
                raise CheckError(f"{found.name} has more than the {MOST_COLUMNS:,} keys that a file may have")
            _add_columns(loader, [places[key] for key in filter(loader.wants, new)], is_first=not rows)
            columns = {}
            for key in filter(loader.wants, keys):
                columns[places[key]] = _texts([each.get(key) for each in batch], sorts[places[key]], rows)
            _insert(loader, len(batch), columns)
            rows += len(batch)
        types = {at: _typed(loader, found, at, sorts[at]) for at in sorted(sorts)}
        "".join(places).encode()
    except UnicodeEncodeError:
        raise CheckError(
            f"{found.name} has a `\\u` escape for half a character, after row {rows:,}"
        ) from None
    return loader.table(list(places), types)


def _texts(values: list[Any], sorts: dict[str, int], rows_before: int) -> list[Any]:
    """What DuckDB makes exact text of. The sorts of value that are new are added to `sorts`."""
    types = list(map(type, values))
    present = set(types) - {NoneType}
    for type_ in sorted(present, key=types.index):
        sorts.setdefault(_SORTS[type_], rows_before + types.index(type_) + 1)
    if present <= {str, int, bool}:
        return values
    encode = msgspec.json.Encoder(order="sorted").encode  # the order of its keys makes no object differ
    return [value if value is None or type(value) is str else encode(value).decode() for value in values]


def _add_columns(loader: Loader, places: list[int], *, is_first: bool) -> None:
    columns = [f"c{at} VARCHAR" for at in places]
    if is_first:  # at once, since each ALTER copies the whole definition
        loader.run(f"CREATE TABLE {LOADED} ({', '.join(['place INTEGER', *columns])})")
    else:
        for column in columns:
            loader.run(f"ALTER TABLE {LOADED} ADD COLUMN {column}")


def _insert(loader: Loader, rows: int, columns: dict[int, list[Any]]) -> None:
    texts = "".join(f""", UNNEST(FROM_JSON(?, '["VARCHAR"]')) AS c{at}""" for at in columns)
    encoded = [msgspec.json.encode(values).decode() for values in columns.values()]
    loader.run(f"INSERT INTO {LOADED} BY NAME SELECT UNNEST(RANGE({rows})) AS place{texts}", encoded)


def _typed(loader: Loader, found: Found, at: int, sorts: dict[str, int]) -> Typed:
    if sorts and sorts.keys() <= {"an object", "an array"}:
        return _NESTED
    if len(sorts) > 1:
        (first, first_row), (other, other_row), *_ = sorts.items()
        note = f"row {first_row:,} of {found.name} has {first}, and row {other_row:,} {other}"
        return structs.replace(TEXT, note=note)
    return Inference(loader, f"c{at}", found.name, only_times="a string" in sorts).typed()


def _batches(loader: Loader, found: Found, path: str) -> Iterator[list[Record]]:
    with opened(found, path) as text:
        is_array = text.read(4096).lstrip().startswith("[")
        text.seek(0)
        batch, size = [], 0
        for record, length in _in_array(found, text) if is_array else _on_lines(loader, found, text):
            batch.append(record)
            if (size := size + length) > 4 * _CHARACTERS_AT_A_TIME or len(batch) >= _RECORDS_AT_A_TIME:
                yield batch
                batch, size = [], 0
        yield batch


def _on_lines(loader: Loader, found: Found, text: TextIO) -> Iterator[tuple[Record, int]]:
    for number, line in enumerate(lines_of(loader, found, text), 1):
        try:
            record = _QUICK.decode(line)
        except (ValueError, RecursionError):
            if line.isspace():
                continue
            try:
                record = _PYTHONS.decode(line)
            except (ValueError, RecursionError) as error:
                raise fault(found, number, _SHAPE if line.strip() == "{" else _cause(error)) from None
        if type(record) is not dict:
            raise fault(found, number, _SHAPE)
        yield record, len(line)


def _in_array(found: Found, text: TextIO) -> Iterator[tuple[Record, int]]:
    window = _Window(found, text)
    window.take("[")
    is_open = not window.take("]")
    while is_open:
        yield window.record()
        if not window.take(","):
            is_open = False
            if not window.take("]"):
                raise window.fault("a comma or the array's closing `]` is missing; is the file cut short?")
    if window.peek():
        raise window.fault(_SHAPE)


class _Window:
    """The part of a file that is being read."""

    def __init__(self, found: Found, text: TextIO) -> None:
        self._found, self._text = found, text
        self._held, self._at, self._line = "", 0, 1

    def peek(self) -> str:
        """The next character that is no space, if there is one."""
        while True:
            self._at = _SPACE.match(self._held, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._held) or not self._read_on():
                return self._held[self._at : self._at + 1]

    def take(self, character: str) -> bool:
        if is_next := self.peek() == character:
            self._at += 1
        return is_next

    def record(self) -> tuple[Record, int]:
        if (first := self.peek()) != "{":
            causes = {
                "": "the array is never closed; is the file cut short?",
                "]": "JSON allows no comma at the end",
            }
            raise self.fault(causes.get(first, _SHAPE))
        while True:
            start = self._at
            try:
                record, self._at = _PYTHONS.raw_decode(self._held, start)
                return record, self._at - start
            except (ValueError, RecursionError) as error:
                # It may only be that the window ends inside the record.
                is_long = len(self._held) - start > LONGEST_ROW
                if not is_long and self._read_on():
                    continue
                at = getattr(error, "pos", start)
                if is_long and (at - start > LONGEST_ROW or str(error).startswith("Unterminated")):
                    raise too_long(self._found, self._line_at(start)) from None
                raise fault(self._found, self._line_at(at), _cause(error)) from None

    def fault(self, cause: str) -> CheckError:
        return fault(self._found, self._line_at(self._at), cause)

    def _line_at(self, position: int) -> int:
        return self._line + self._held.count("\n", 0, position)

    def _read_on(self) -> bool:
        if more := self._text.read(_CHARACTERS_AT_A_TIME):
            check_encoding(self._found, self._line_at(len(self._held)), more)
            self._held, self._at, self._line = self._held[self._at :] + more, 0, self._line_at(self._at)
        return bool(more)


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"it is not JSON: {error.msg[0].lower()}{re.sub(r'( starting)? at$', '', error.msg[1:])}"
    return "it is nested too deeply" if isinstance(error, RecursionError) else "a number has too many digits"
