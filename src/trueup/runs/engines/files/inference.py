"""The type of a column of text: the narrowest that holds every one of its values exactly.

DuckDB's own casts round `1.6` to 2 and take `007` for 7, so each is used only on text whose form is known.
"""

import re
from collections.abc import Sequence
from typing import Any

from msgspec import Struct, structs

from trueup.runs.engines.files.loading import LOADED, Loader, Typed

_WHOLE = r"(0|[1-9]\d*)"
_PLAIN = rf"[-+]?({_WHOLE}(\.\d*)?|\.\d+)"
_NUMBER = rf"(?i){_PLAIN}(e[-+]?\d+)?|[-+]?(nan|inf|infinity)"
_DATE = r"\d{4}-\d\d-\d\d"
_ZONE = r"(Z| UTC|[-+]\d\d(:?\d\d)?)"
_MICROS, _NANOS = (rf"[T ]\d\d:\d\d(:\d\d(\.\d{{1,{digits}}}0*)?)?" for digits in (6, 9))
_LIKE_A_NUMBER = r"[^A-Za-z]*\d([eE][-+]?\d+)?[^A-Za-z]*"
_LIKE_A_TIME = r"\s*(\d{4}|\d\d?)[-/.]\d\d?[-/.](\d{4}|\d\d?)([T ].*)?"
_MOST_DECIMALS = 9  # more are what a program leaves when it prints a float
_NARROW, _WIDE = 18, 38  # the digits of DuckDB's quick decimals, and of its largest

# The names that a check of the type may use: SQL's, pandas' and Spark's. Text does not say how wide a number
# is, and prices are still decimals on a day when all of them are whole.
_FRACTIONS = (
    "NUMERIC",
    "DECIMAL",
    "NUMBER",
    "DOUBLE",
    "DOUBLE PRECISION",
    "FLOAT",
    "REAL",
    "float64",
    "DoubleType",
)
_INTEGERS = ("INTEGER", "INT", "int64", "LongType", "IntegerType", *_FRACTIONS)
_TIMES = ("TIMESTAMP", "DATETIME", "datetime64", "datetime64[ns]", "datetime64[us]", "TimestampType")
TIME_NAMES = {
    "timestamp": ("TIMESTAMP WITHOUT TIME ZONE", *_TIMES),
    "instant": ("TIMESTAMPTZ", "datetime64[ns, UTC]", "datetime64[us, UTC]", *_TIMES),
}

TEXT = Typed("VARCHAR", "text", ("TEXT", "STRING", "str", "object", "StringType"), text="{0}")
UNKNOWN = Typed("NULL", "unknown", value="NULL", text="{0}")
_BOOLEAN = Typed("BOOLEAN", "boolean", ("BOOL", "BooleanType"))
_INTEGER = Typed("BIGINT", "integer", _INTEGERS)
_TIMESTAMP = Typed("TIMESTAMP", "timestamp", TIME_NAMES["timestamp"])
_INSTANT = Typed("TIMESTAMP WITH TIME ZONE", "instant", TIME_NAMES["instant"])
# By DuckDB's type. Digits are not part of a type's name, or schema drift would report each new longest value.
_TYPES = {
    "BOOLEAN": _BOOLEAN,
    "BIGINT": _INTEGER,
    "HUGEINT": structs.replace(_INTEGER, type="HUGEINT"),
    "DECIMAL": Typed("NUMERIC", "decimal", _FRACTIONS),
    "DOUBLE": Typed("NUMERIC", "float", _FRACTIONS),
    "DATE": Typed("DATE", "date", ("DateType",)),
    **dict.fromkeys(("TIMESTAMP", "TIMESTAMP_NS"), _TIMESTAMP),
    **dict.fromkeys(("TIMESTAMPTZ", "TIMESTAMPTZ_NS"), _INSTANT),
}
_TIME_FORMS = {
    "DATE": _DATE,
    "TIMESTAMP": f"{_DATE}({_MICROS})?",
    "TIMESTAMPTZ": _DATE + _MICROS + _ZONE,
    "TIMESTAMP_NS": f"{_DATE}({_NANOS})?",
    "TIMESTAMPTZ_NS": _DATE + _NANOS + _ZONE,
}
_GUESSES = {
    "BIGINT": r"0|-?[1-9]\d{0,17}",
    "BOOLEAN": "true|false",
    "DATE": _DATE,
    "TIMESTAMP": rf"{_DATE} \d\d:\d\d:\d\d(\.\d{{0,5}}[1-9])?",
}
WRONG_GUESS = "trueup guessed wrong"


def guess(sample: Sequence[str], *, has_decimal_commas: bool) -> str | None:
    """A type in which DuckDB writes each of these values just as it is, so that the text need not be kept.

    If that holds for the whole column, it is the type that `Inference` would find.
    """
    if not (values := set(filter(None, sample))):
        return None
    forms, scale = dict(_GUESSES), len(min(values).partition(".")[2])
    if 0 < scale <= _MOST_DECIMALS and not (has_decimal_commas and scale == 3):
        forms[f"DECIMAL({_NARROW}, {scale})"] = rf"-?{_WHOLE}\.\d{{{scale}}}"
    return next(
        (type_ for type_, form in forms.items() if all(map(re.compile(form).fullmatch, values))), None
    )


def may_get_a_note(sample: Sequence[str]) -> bool:
    """Whether some value begins like a number or a time, and is no plain number."""
    return any(value[:1].isdigit() and not re.fullmatch(_NUMBER, value) for value in sample)


def as_guessed(text: str, value: str, type_: str) -> str:
    """The value that was cast from the text, or the error `WRONG_GUESS` if they differ at all."""
    same = f"CAST({value} AS VARCHAR) = {text}"
    if type_ in _TIME_FORMS:  # DuckDB also writes `infinity`, and years of five digits
        same += f" AND {value} BETWEEN '0001-01-01' AND '9999-12-31'"
    return f"CASE WHEN {same} THEN {value} WHEN {text} IS NOT NULL THEN ERROR('{WRONG_GUESS}') END"


def guessed(type_: str) -> Typed:
    return _typed(type_, "{0}", "CAST({0} AS VARCHAR)")


def _typed(type_: str, value: str, text: str) -> Typed:
    name, _, digits = type_.partition("(")
    widened = f"CAST({value} AS DECIMAL({_WIDE},{digits.partition(',')[2]})" if digits else None
    return structs.replace(_TYPES[name], value=value, text=text, widened=widened)


def _cast(spelling: str, type_: str) -> Typed:
    return _typed(type_, f"CAST({spelling} AS {type_})", "{0}")


def _matches(value: str, form: str) -> str:
    return f"REGEXP_FULL_MATCH({value}, '{form}')"


class Inference(Struct, frozen=True):
    loader: Loader
    column: str  # of `relation`
    file: str  # for a note
    has_decimal_commas: bool = False  # whether `1,5` may be a number
    only_times: bool = False  # JSON tells numbers and booleans from strings itself
    relation: str = LOADED

    def typed(self) -> Typed:
        """No text is of two sorts, so any one value tells which sort to try on the rest."""
        column = self.column
        found = self.loader.run(f"SELECT {column} FROM {self.relation} WHERE {column} IS NOT NULL LIMIT 1")
        if not found:
            return UNKNOWN
        first = found[0][0].strip(" ")
        spellings = ["{0}", "TRIM({0}, ' ')"]
        if re.match(_DATE, first):
            sort = self._time
        elif self.only_times:
            return self._text()
        elif first.lower() in ("true", "false"):
            sort = self._boolean
        elif re.fullmatch(_NUMBER, first.replace(",", ".")):
            sort = self._number
            if self.has_decimal_commas:
                if self._may_be_thousands("."):
                    return self._text()
                if not self._may_be_thousands(",") and self._all(f"NOT CONTAINS({column}, '.')"):
                    spellings.append("REPLACE(TRIM({0}, ' '), ',', '.')")
        else:
            return self._text()
        return next(filter(None, map(sort, spellings)), None) or self._text()

    def _boolean(self, spelling: str) -> Typed | None:
        holds = self._all(f"LOWER({spelling.format(self.column)}) IN ('true', 'false')")
        return _cast(spelling, "BOOLEAN") if holds else None

    def _time(self, spelling: str) -> Typed | None:
        value = spelling.format(self.column)
        for type_, form in _TIME_FORMS.items():
            if self._all(f"{_matches(value, form)} AND TRY_CAST({value} AS {type_}) IS NOT NULL"):
                return _cast(spelling, type_)
        return None

    def _number(self, spelling: str) -> Typed | None:
        value = spelling.format(self.column)
        point = f"COALESCE(NULLIF(STRPOS({value}, '.'), 0), STRLEN({value}) + 1)"
        is_plain, whole, scale = self._row(
            f"BOOL_AND({_matches(value, _PLAIN)}), MAX({point}) - 1, MAX(STRLEN({value}) - {point})"
        )
        is_exact = is_plain and whole + max(scale, 0) <= _WIDE
        if is_exact and scale < 0:
            is_small = whole <= _NARROW or self._all(f"TRY_CAST({value} AS BIGINT) IS NOT NULL")
            return _cast(spelling, "BIGINT" if is_small else "HUGEINT")
        is_float = is_plain or self._all(_matches(value, _NUMBER))
        if not (is_exact and scale <= _MOST_DECIMALS) and is_float and self._all(_is_a_double(value)):
            return _cast(spelling, "DOUBLE")
        width = _NARROW if whole + scale <= _NARROW else _WIDE
        return _cast(spelling, f"DECIMAL({width}, {scale})") if is_exact else None

    def _may_be_thousands(self, mark: str) -> bool:
        """Some value has the mark, and none tells `1.234` from 1234."""
        has_mark = f"CONTAINS({self.column}, '{mark}')"
        groups = _matches(self.column, rf" *[-+]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+ *")
        return self._all(f"NOT {has_mark} OR {groups}") and not self._all(f"NOT {has_mark}")

    def _text(self) -> Typed:
        """With a note, if at least half of the values look like times or numbers."""
        column = self.column
        may_be = f"({column} < 'A' OR {column} > '~')"  # far quicker than a regex
        present, likely = self._row(f"COUNT({column}), COUNT_IF({may_be})")
        if likely * 2 < present:
            return TEXT
        times, numbers = self._row(
            ", ".join(f"COUNT_IF({_matches(column, f)})" for f in (_LIKE_A_TIME, _LIKE_A_NUMBER))
        )
        causes: dict[str, str] = {}
        if times * 2 >= present:
            causes = _not_a_time(f"TRIM({column}, ' ')")
        elif numbers * 2 >= present:
            causes = {"TRUE": "is a number in quotes"} if self.only_times else self._not_a_number()
        notes = (self.note(test, cause) for test, cause in causes.items())
        return structs.replace(TEXT, note=next(filter(None, notes), None))

    def _not_a_number(self) -> dict[str, str]:
        value = f"TRIM({self.column}, ' ')"
        pointed = f"REPLACE({value}, ',', '.')"
        unclear = "has a {} that may mark either decimals or thousands"
        return {
            f"NOT {_matches(value, f'{_NUMBER}|[-+]?[0-9][0-9.,]*')}": "is not a number",
            _matches(value, r"[-+]?0\d.*"): "has a leading zero",
            f"CONTAINS({value}, ',')": unclear.format("comma"),
            f"NOT {_matches(value, _NUMBER)}": "is not a number",
            f"NOT ({_is_a_double(pointed)})": "has more digits than can be held exactly",
            f"CONTAINS({value}, '.')": unclear.format("point"),
        }

    def note(self, test: str, cause: str) -> str | None:
        """About the first row of which the test holds."""
        numbered = f"(SELECT ROW_NUMBER() OVER () AS place, {self.column} FROM {self.relation})"
        found = self.loader.run(
            f"SELECT place FROM {numbered} WHERE {self.column} IS NOT NULL AND ({test}) LIMIT 1"
        )
        return f"row {found[0][0]:,} of {self.file} {cause}" if found else None

    def _all(self, test: str) -> bool:
        """It stops at the first value of which the test does not hold."""
        odd = f"{self.column} IS NOT NULL AND NOT ({test})"
        return not self.loader.run(f"SELECT 1 FROM {self.relation} WHERE {odd} LIMIT 1")

    def _row(self, aggregates: str) -> tuple[Any, ...]:
        return self.loader.run(f"SELECT {aggregates} FROM {self.relation}")[0]


def _not_a_time(value: str) -> dict[str, str]:
    any_form = f"{_DATE}({_NANOS}{_ZONE}?)?"
    return {
        f"NOT {_matches(value, any_form)}": "is not a time such as 2026-01-31 or 2026-01-31T09:30:00Z",
        f"TRY_CAST({value} AS TIMESTAMPTZ) IS NULL": "is a day or a time that does not exist",
        f"NOT {_matches(value, _TIME_FORMS['TIMESTAMPTZ_NS'])}": "has no time zone, while other rows have",
    }


def _is_a_double(value: str) -> str:
    """Whether the number is how some double is written, so that reading it as one rounds nothing."""

    def digits(number: str) -> str:
        return f"REGEXP_REPLACE(REPLACE({number}, '.', ''), '(?i)^[-+]?0*|0*(e.*)?$', '', 'g')"

    double = f"TRY_CAST({value} AS DOUBLE)"
    shortest = f"CAST({double} AS VARCHAR)"
    as_long = f"PRINTF('%.*e', LEAST(STRLEN({digits(value)}), 99) - 1, {double})"
    return (
        f"CASE WHEN STRLEN({value}) <= 15 AND ABS({double}) BETWEEN 1e-300 AND 1e300 THEN TRUE "
        f"WHEN {shortest} = {value} OR {digits(value)} = '' OR LOWER({value}) LIKE '%n%' THEN TRUE "
        f"ELSE COALESCE({digits(value)} IN ({digits(shortest)}, {digits(as_long)}), FALSE) END"
    )
