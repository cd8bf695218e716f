"""Parse a JSON file, some thousands of records at a time, into columns.

Python does it, because DuckDB rounds a number with many digits, and takes an array that was cut short.
A batch that has only keys from earlier batches is decoded at once. Any other is read record by record, which
finds the new keys or names the line at fault.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, count, filterfalse
from operator import attrgetter
from typing import Any, NamedTuple, TextIO

import msgspec
from msgspec import Raw

from trueup.batches import batched
from trueup.runs.engines.files.finding import Found
from trueup.runs.engines.files.loading import (
    LONGEST_ROW,
    MOST_COLUMNS,
    Loader,
    check_encoding,
    fault,
    opened,
    too_long,
)
from trueup.runs.engines.model import CheckError

Record = dict[str, Any]

# A number with a fraction stays as it was written. Python's decoder also takes NaN, which Python writes.
_STRICT = msgspec.json.Decoder(float_hook=Raw)
_PYTHONS = json.JSONDecoder(parse_float=Raw, parse_constant=Raw)
_CHARACTERS_AT_A_TIME, _RECORDS_IN_A_BATCH = 1_000_000, 8192
_MOST_CELLS_AT_ONCE = 1_000_000  # a struct has room for every key, however few of them its record has
_MOST_BRACES_TRIED = 1000
_SPACE = re.compile(r"[ \t\r\n]*")
_SHAPE = "the file must hold an object on each line, or one array of objects"


class Batch(NamedTuple):
    rows: int
    columns: dict[str, Sequence[Any]]  # of the keys that are wanted
    new_keys: Sequence[str] = ()  # wanted or not


def batches_of(loader: Loader, found: Found, path: str) -> Iterator[Batch]:
    with opened(found, path) as text:
        is_array = text.read(4096).lstrip().startswith("[")
        text.seek(0)
        keys = _Keys(found, loader.wants)
        batches = _in_array(found, text, keys) if is_array else _on_lines(found, text, keys)
        for batch in batches:
            loader.seconds_left()
            if batch.rows:
                yield batch


class _Keys:
    """The keys that the file has had so far, and decoders for records that have no others."""

    def __init__(self, found: Found, wants: Callable[[str], bool]) -> None:
        self._found, self._wants = found, wants
        self._is_wanted: dict[str, bool] = {}
        self._one: msgspec.json.Decoder[Any] | None = None
        self._several: msgspec.json.Decoder[Any] | None = None

    def of_records(self, records: list[Record]) -> Batch:
        keys = dict.fromkeys(chain.from_iterable(records))
        if new := [key for key in keys if key not in self._is_wanted]:
            self._learn(new)
        wanted = [key for key in keys if self._is_wanted[key]]
        return Batch(len(records), {key: [each.get(key) for each in records] for key in wanted}, new)

    def of_lines(self, lines: list[bytes]) -> Batch | None:
        """None if they must be read record by record."""
        if self._one and self._may_hold(len(lines)):
            with suppress(ValueError, RecursionError):
                return self._transposed(list(map(self._one.decode, filterfalse(bytes.isspace, lines))))
        return None

    def of_members(self, text: str) -> Batch | None:
        """For records with commas between them. None if they must be read record by record."""
        if self._several and text and self._may_hold(text.count("{")):
            with suppress(ValueError, RecursionError):
                return self._transposed(self._several.decode(f"[{text}]"))
        return None

    def _may_hold(self, rows: int) -> bool:
        return rows * len(self._is_wanted) <= _MOST_CELLS_AT_ONCE

    def _transposed(self, records: list[msgspec.Struct]) -> Batch:
        fields = {key: f"c{at}" for at, (key, is_wanted) in enumerate(self._is_wanted.items()) if is_wanted}
        return Batch(len(records), {key: list(map(attrgetter(it), records)) for key, it in fields.items()})

    def _learn(self, new: list[str]) -> None:
        self._is_wanted |= {key: self._wants(key) for key in new}
        if len(self._is_wanted) > MOST_COLUMNS:
            raise CheckError(
                f"{self._found.name} has more than the {MOST_COLUMNS:,} keys that a file may have"
            )
        # A field of the type `Raw` is checked, but not decoded.
        fields = [
            (f"c{at}", Any if is_wanted else Raw, msgspec.field(default=None, name=key))
            for at, (key, is_wanted) in enumerate(self._is_wanted.items())
        ]
        self._one = self._several = None
        with suppress(ValueError):  # msgspec takes no name that JSON has to escape
            record: Any = msgspec.defstruct("Record", fields, forbid_unknown_fields=True, gc=False)
            self._one = msgspec.json.Decoder(record, float_hook=Raw)
            self._several = msgspec.json.Decoder(list[record], float_hook=Raw)


def _on_lines(found: Found, text: TextIO, keys: _Keys) -> Iterator[Batch]:
    first = 1
    while block := text.read(_CHARACTERS_AT_A_TIME) + text.readline(LONGEST_ROW + 1):
        check_encoding(found, first, block)
        lines = block.encode().splitlines(keepends=True)  # text would also be split at U+2028 and the like
        if len(lines[-1].decode()) > LONGEST_ROW:
            raise too_long(found, first + len(lines) - 1)
        for group in batched(lines, _RECORDS_IN_A_BATCH):
            numbered = (each for each in enumerate(map(bytes.decode, group), first) if not each[1].isspace())
            yield keys.of_lines(group) or keys.of_records([_record_on(found, *each) for each in numbered])
            first += len(group)


def _record_on(found: Found, number: int, line: str) -> Record:
    try:
        record = _STRICT.decode(line)
    except (ValueError, RecursionError):
        try:
            record = _PYTHONS.decode(line)
        except (ValueError, RecursionError) as error:
            raise fault(found, number, _SHAPE if line.strip() == "{" else _cause(error)) from None
    if type(record) is not dict:
        raise fault(found, number, _SHAPE)
    return record


def _in_array(found: Found, text: TextIO, keys: _Keys) -> Iterator[Batch]:
    window = _Window(found, text)
    window.take("[")
    is_open = not window.take("]")
    while is_open:
        if batch := keys.of_members(ahead := window.whole_records()):
            window.skip(ahead)
        yield batch or keys.of_records(list(window.records()))
        is_open = window.take(",")
        if not (is_open or window.take("]")):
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

    def whole_records(self) -> str:
        """The text of the next batch, found by counting braces back from its end. Empty if none is found.

        A brace in a string can mislead the count. The text is then no JSON, so decoding it fails.
        """
        if len(self._held) - self._at < _CHARACTERS_AT_A_TIME // 2:
            self._read_on()
        text = self._held[self._at : self._at + _CHARACTERS_AT_A_TIME]
        end, depth = len(text), text.count("{") - text.count("}")
        for _ in range(_MOST_BRACES_TRIED):
            if (closing := text.rfind("}", 0, end)) < 0:
                break
            depth -= text.count("{", closing, end)
            if not depth:
                return text[: closing + 1]
            end, depth = closing, depth + 1
        return ""

    def skip(self, text: str) -> None:
        self._at += len(text)

    def records(self) -> Iterator[Record]:
        """Enough for a batch, one by one."""
        size = 0
        for number in count(1):
            record, length = self._record()
            yield record
            size += length
            if size > _CHARACTERS_AT_A_TIME or number >= _RECORDS_IN_A_BATCH or not self.take(","):
                return

    def _record(self) -> tuple[Record, int]:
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
