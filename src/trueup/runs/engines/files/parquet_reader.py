"""Parquet: one file, or a folder of parts. Each statement reads it anew, and only what it needs."""

from collections.abc import Sequence
from urllib.parse import unquote

import duckdb
from msgspec import structs

from trueup.runs.dialects import DUCKDB
from trueup.runs.engines.duckdb import column_of
from trueup.runs.engines.files.finding import Found
from trueup.runs.engines.files.inference import TEXT, TIME_NAMES, Inference
from trueup.runs.engines.files.loading import LOADED, Loader, Typed
from trueup.runs.engines.model import CheckError, Table

# What pandas, Spark and other engines call each type.
_OTHER_NAMES = {
    "TINYINT": ("int8", "ByteType"),
    "SMALLINT": ("int16", "ShortType"),
    "INTEGER": ("INT", "int32", "IntegerType"),
    "BIGINT": ("int", "int64", "LongType"),
    "UTINYINT": ("uint8",),
    "USMALLINT": ("uint16",),
    "UINTEGER": ("uint32",),
    "UBIGINT": ("uint64",),
    "FLOAT": ("REAL", "float32", "FloatType"),
    "DOUBLE": ("DOUBLE PRECISION", "float", "float64", "DoubleType"),
    "DECIMAL": ("NUMERIC", "DecimalType"),
    "VARCHAR": TEXT.other_type_names,
    "BOOLEAN": ("bool", "BooleanType"),
    "DATE": ("DateType",),
}
_MOST_DIGITS = 38
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def read_parquet(loader: Loader, found: Found, paths: Sequence[str]) -> Table:
    schema = _common_schema(loader, found, paths)
    names = _names(loader, found, paths[0])
    types = dict(enumerate(map(_typed, schema.values())))
    columns = [f"{DUCKDB.quoted(name)} AS c{at}" for at, name in enumerate(schema)]
    for name, values in _partitions(found).items():
        if name.casefold() in map(str.casefold, names):
            continue
        if "file_index" in map(str.casefold, schema):  # it would hide DuckDB's own
            raise CheckError(f"{found.name} cannot be read with partitions and a column called `file_index`")
        listed = f"CAST([{', '.join('NULL' if v is None else DUCKDB.text(v) for v in values)}] AS VARCHAR[])"
        typed = Inference(loader, "part", found.name, relation=f"(SELECT UNNEST({listed}) AS part)").typed()
        types[len(names)] = structs.replace(typed, note=None)
        columns.append(f"{listed}[CAST(file_index AS BIGINT) + 1] AS c{len(names)}")
        names.append(name)
    loader.run(f"CREATE VIEW {LOADED} AS SELECT {', '.join(columns)} FROM {_source(paths)}")
    return loader.table(names, types)


def _source(paths: Sequence[str]) -> str:
    return f"read_parquet([{', '.join(map(DUCKDB.text, paths))}], hive_partitioning = false)"


def _common_schema(loader: Loader, found: Found, paths: Sequence[str]) -> dict[str, str]:
    """DuckDB would cast each part to the types of the first, and round what does not fit."""
    common: dict[str, str] = {}
    for entry, path in zip(found.entries, paths, strict=True):
        try:
            schema = {name: type_ for name, type_, *_ in loader.run(f"DESCRIBE FROM {_source([path])}")}
        except duckdb.Error:
            raise CheckError(f"`{entry.key}` is cut short, damaged or not Parquet") from None
        common = common or schema
        if odd := next((name for name in common | schema if common.get(name) != schema.get(name)), None):
            first, this = (each.get(odd, "missing") for each in (common, schema))
            raise CheckError(
                f"the parts of {found.name} differ: `{odd}` is {first} in `{found.entries[0].key}`, "
                f"and {this} in `{entry.key}`"
            )
    return common


def _names(loader: Loader, found: Found, path: str) -> list[str]:
    """As the file has them: DuckDB renames the second of `id` and `ID`."""
    names, nested = [], 0
    fields = loader.run(f"SELECT name, num_children, precision FROM parquet_schema({DUCKDB.text(path)})")
    for name, children, digits in fields[1:]:
        if nested:
            nested -= 1
        else:
            names.append(name)
        nested += children or 0
        if (digits or 0) > _MOST_DIGITS and loader.wants(names[-1]):  # DuckDB would read it as a double
            raise CheckError(f"`{names[-1]}` of {found.name} has more than {_MOST_DIGITS} digits")
    return names


def _typed(type_: str) -> Typed:
    column = column_of("{0}", type_)
    others = TIME_NAMES.get(column.family) or _OTHER_NAMES.get(type_.partition("(")[0], ())
    value = column.sql.replace('"{0}"', "{0}")
    return Typed(column.type, column.family, (*column.other_type_names, *others), value)


def _partitions(found: Found) -> dict[str, list[str | None]]:
    """Each part's value of the columns that are kept in the names of folders, as in `day=2026-01-31`."""
    folders = [entry.key[len(found.key) :].split("/")[:-1] for entry in found.entries]
    steps = [[step.partition("=") for step in each if "=" in step] for each in folders]
    pairs = [{unquote(name): unquote(value) for name, _, value in each} for each in steps]
    for entry, its in zip(found.entries, pairs, strict=True):
        if its.keys() != pairs[0].keys():
            raise CheckError(
                f"`{found.entries[0].key}` and `{entry.key}` are not partitioned by the same columns"
            )
    return {name: [None if its[name] == _NULL_PARTITION else its[name] for its in pairs] for name in pairs[0]}
