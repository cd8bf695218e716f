"""The 16 neutral types: how a contract spells them, and what each is on the wire and in every target."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct

from trueup.documents.problems import did_you_mean

MAX_DEPTH = 32  # of arrays, maps and records together; JSON readers and Arrow give up at about 64
MAX_PRECISION = 38  # what Arrow's decimal128 holds
DEFAULT_PRECISION, DEFAULT_SCALE = 28, 9  # what C#'s decimal holds
TYPE_NAME = r"[A-Za-z][A-Za-z0-9_]*"

FLOAT32_MAX = 3.4028235e38
_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_HOURS_AND_MINUTES = "([01][0-9]|2[0-3]):[0-5][0-9]"
_SECONDS = f"{_HOURS_AND_MINUTES}:[0-5][0-9]"
_TIME = rf"{_SECONDS}(\.[0-9]{{1,7}})?"  # as many digits as .NET writes, and reads
_TIMESTAMP = rf"{_DATE}T{_SECONDS}(\.[0-9]{{1,9}})?(Z|[+-]{_HOURS_AND_MINUTES})"
_BASE64 = "[A-Za-z0-9+/]*={0,2}"  # no repeated group, on which regex engines spend memory for each round
_UUID = "[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"


class Scalar(Struct, frozen=True):
    """One row of the type table."""

    python: str
    arrow: str
    csharp: str
    rust: str
    wire: Mapping[str, Any]  # a JSON Schema
    expected: str  # the wire form in words


def _integer(bits: int) -> dict[str, Any]:
    half = 2 ** (bits - 1)
    return {"type": "integer", "format": f"int{bits}", "minimum": -half, "maximum": half - 1}


def _text(pattern: str, **keywords: str) -> dict[str, Any]:
    return {"type": "string", **keywords, "pattern": f"^{pattern}$"}


# fmt: off
SCALARS = {
    "string": Scalar(
        "str", "pa.large_utf8()", "string", "String",
        {"type": "string"}, "text"),
    "int32": Scalar(
        "_Int32", "pa.int32()", "int", "i32",
        _integer(32), "a whole number that fits 32 bits"),
    "int64": Scalar(
        "_Int64", "pa.int64()", "long", "i64",
        _integer(64), "a whole number that fits 64 bits"),
    "float32": Scalar(
        "_Float32", "pa.float32()", "float", "f32",
        {"type": "number", "format": "float", "minimum": -FLOAT32_MAX, "maximum": FLOAT32_MAX},
        "a number that fits a 32-bit float"),
    "float64": Scalar(
        "float", "pa.float64()", "double", "f64",
        {"type": "number", "format": "double"}, "a number that fits a 64-bit float"),
    "bool": Scalar(
        "bool", "pa.bool_()", "bool", "bool",
        {"type": "boolean"}, "true or false"),
    "timestamp": Scalar(
        "_Timestamp", 'pa.timestamp("us", tz="UTC")', "DateTimeOffset", "wire::Timestamp",
        _text(_TIMESTAMP, format="date-time"),
        "a timestamp with an offset, such as 2026-03-01T09:30:00Z"),
    "date": Scalar(
        "_Date", "pa.date32()", "DateOnly", "wire::Date",
        _text(_DATE, format="date"), "a date such as 2026-03-01"),
    "time": Scalar(
        "_Time", 'pa.time64("us")', "TimeOnly", "wire::Time",
        _text(_TIME),  # JSON Schema's format "time" demands an offset, which time64 cannot hold
        "a time with no offset, such as 09:30:00"),
    "bytes": Scalar(
        "_Bytes", "pa.large_binary()", "byte[]", "wire::Base64",
        _text(_BASE64, contentEncoding="base64"), "padded base64 text"),
    "decimal": Scalar(
        "_Decimal{precision}_{scale}", "pa.decimal128({precision}, {scale})", "decimal", "wire::Decimal",
        {"type": "string", "format": "decimal"},
        "a decimal in quotes, with no exponent, and up to {whole} digits before the point, {scale} after"),
    "uuid": Scalar(
        "_Uuid", "pa.large_utf8()", "Guid", "wire::Uuid",
        _text(_UUID, format="uuid"), "a UUID with its hyphens"),
    "json": Scalar(
        "_Json", "pa.large_utf8()", "JsonElement", "serde_json::Value",
        {}, "any JSON value"),
}

CONTAINERS = {
    "array": {
        "neutral": "array<{}>", "python": "list[{}]", "arrow": "pa.list_({})",
        "csharp": "IReadOnlyList<{}>", "rust": "Vec<{}>"},
    "map": {
        "neutral": "map<string,{}>", "python": "dict[str, {}]", "arrow": "pa.map_(pa.utf8(), {})",
        "csharp": "IReadOnlyDictionary<string, {}>", "rust": "BTreeMap<String, {}>"},
}
# fmt: on


class Type(Struct, frozen=True, omit_defaults=True):
    """Arrays and maps hold one type each, so every type is a leaf inside zero or more of them."""

    leaf: str  # a key of SCALARS, or "record"
    containers: tuple[str, ...] = ()  # outermost first
    record: str = ""
    precision: int = 0
    scale: int = 0

    def __str__(self) -> str:
        leaf = f"record<{self.record}>" if self.record else self.leaf
        return self._wrap(leaf + (f"({self.precision},{self.scale})" if self.precision else ""), "neutral")

    def spelled(self, target: str, record_name: Callable[[str], str]) -> str:
        """This type in a column of the table: `python`, `arrow`, `csharp` or `rust`."""
        return self._wrap(record_name(self.record) if self.record else self.leaf_cell(target), target)

    def leaf_cell(self, column: str) -> str:
        cell: str = getattr(SCALARS[self.leaf], column)
        return cell.format(precision=self.precision, scale=self.scale, whole=self.precision - self.scale)

    def leaf_schema(self) -> dict[str, Any]:
        """The JSON Schema of a scalar leaf."""
        schema = dict(SCALARS[self.leaf].wire)
        if self.leaf == "decimal":  # zeros at either end are no digits: C# keeps those of 1.5m * 1.00m
            whole = f"0*[0-9]{{1,{self.precision - self.scale}}}" if self.precision > self.scale else "0+"
            fraction = f"[0-9]{{1,{self.scale}}}0*" if self.scale else "0+"
            schema["pattern"] = rf"^-?{whole}(\.{fraction})?$"
        return schema

    def _wrap(self, leaf: str, target: str) -> str:
        for container in reversed(self.containers):
            leaf = CONTAINERS[container][target].format(leaf)
        return leaf


_TOKEN = re.compile(r"\w+|\S")
_FORMS = {"array": "array<T>", "map": "map<string,T>", "record": "record<R>"}
# What people bring from SQL, Avro and the targets, where spelling alone would suggest the wrong thing.
_ELSEWHERE = {
    **dict.fromkeys(("str", "text", "varchar"), "string"),
    **dict.fromkeys(("int", "integer", "long", "bigint"), "int64"),
    **dict.fromkeys(("float", "double", "number"), "float64"),
    **dict.fromkeys(("dict", "dictionary"), "map<string,T>"),
    "boolean": "bool",
    "datetime": "timestamp",
    "binary": "bytes",
    "numeric": "decimal",
    "guid": "uuid",
    "any": "json",
    "list": "array<T>",
    "struct": "record<R>",
}


def parse_type(expression: str, records: Mapping[str, object]) -> Type:
    """Read a type expression whose records are among `records`. Raises `ValueError` with the cause."""
    tokens = (match.group() for match in _TOKEN.finditer(expression))

    def expect(form: str, *wanted: str) -> None:
        if any(next(tokens, "") != token for token in wanted):
            keys = "; a map's keys are always text" if form == "map" else ""
            raise ValueError(f"`{form}` is written `{_FORMS[form]}`{keys}")

    containers: list[str] = []
    while (word := next(tokens, "")) in CONTAINERS:
        expect(word, *(("<",) if word == "array" else ("<", "string", ",")))
        containers.append(word)
        if len(containers) > MAX_DEPTH:
            raise ValueError(f"the type is nested deeper than the limit of {MAX_DEPTH} levels")
    record = ""
    if word == "record":
        expect(word, "<")
        record = next(tokens, "")
        expect(word, ">")
        if record not in records:
            raise ValueError(unknown("record", record, records))
    elif word not in SCALARS:
        raise ValueError(_unknown_type(word, records))
    for closer in [">"] * len(containers) + [""]:
        if (found := next(tokens, "")) != closer:
            raise ValueError(_stray(found, word))
    return Type(word, tuple(containers), record)


def unknown(what: str, name: str, known: Mapping[str, object]) -> str:
    # Suggesting costs a look at every known name, which many mistakes in a huge file would multiply.
    return f"unknown {what} `{name[:200]}`" + (did_you_mean(name, known) if len(known) <= 500 else "")


def _unknown_type(word: str, records: Mapping[str, object]) -> str:
    if not re.match(r"\w", word):
        return "a type name is missing"
    meant = f"record<{word}>" if word in records else _ELSEWHERE.get(word.lower())
    hint = f"; did you mean `{meant}`?" if meant else did_you_mean(word, [*SCALARS, *_FORMS])
    return f"unknown type `{word[:200]}`" + (
        hint or "; the types are " + ", ".join([*SCALARS, *_FORMS.values()])
    )


def _stray(token: str, leaf: str) -> str:
    if not token:
        return "a `>` is missing at the end of the type"
    hints = {"?": "write `nullable: true` beside the type", "[": "write `array<T>`"}
    if leaf == "decimal":
        hints |= dict.fromkeys("(<", "write `precision` and `scale` beside the type")
    return f"unexpected `{token[:200]}` in the type" + (f"; {hints[token]}" if token in hints else "")
