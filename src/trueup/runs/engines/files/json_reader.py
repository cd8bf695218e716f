"""JSON: an object on each line, or an array of objects. Each value is loaded as text, as it was written."""

from collections import defaultdict
from collections.abc import Sequence
from types import NoneType
from typing import Any

from msgspec import Raw, json, structs

from trueup.runs.engines.files.finding import Found
from trueup.runs.engines.files.inference import TEXT, Inference
from trueup.runs.engines.files.json_batches import batches_of
from trueup.runs.engines.files.loading import LOADED, Loader, Typed
from trueup.runs.engines.model import CheckError, Table

_SORTS = {
    str: "a string",
    int: "a number",
    Raw: "a number",
    bool: "true or false",
    dict: "an object",
    list: "an array",
}
_NESTED = structs.replace(TEXT, type="JSON", other_type_names=("object",))
_encode = json.Encoder(order="sorted").encode  # the order of its keys makes no object differ
# How a column's values travel: as a JSON array, or with bare commas, where DuckDB would round JSON's numbers.
_FROM_ARRAY = """UNNEST(FROM_JSON(?, '["VARCHAR"]'))"""
_FROM_COMMAS = "NULLIF(UNNEST(STRING_SPLIT(?, ',')), 'null')"


def read_json(loader: Loader, found: Found, paths: Sequence[str]) -> Table:
    [path] = paths
    places: dict[str, int] = {}
    sorts: defaultdict[int, dict[str, int]] = defaultdict(dict)  # of each column, with the first row of each
    rows = 0
    # The optimizer would work out each batch's lists as constants, which takes three times as long.
    loader.run("PRAGMA disable_optimizer")
    try:
        for batch in batches_of(loader, found, path):
            places |= {key: at for at, key in enumerate(batch.new_keys, len(places))}
            _add_columns(
                loader, [places[key] for key in filter(loader.wants, batch.new_keys)], is_first=not rows
            )
            columns = {
                places[key]: _packed(values, sorts[places[key]], rows)
                for key, values in batch.columns.items()
            }
            _insert(loader, batch.rows, columns)
            rows += batch.rows
        "".join(places).encode()
    except UnicodeEncodeError:
        raise CheckError(
            f"{found.name} has a `\\u` escape for half a character, after row {rows:,}"
        ) from None
    if not rows:
        _add_columns(loader, [], is_first=True)
    loader.run("PRAGMA enable_optimizer")
    return loader.table(list(places), {at: _typed(loader, found, at, sorts[at]) for at in sorted(sorts)})


def _packed(values: Sequence[Any], sorts: dict[str, int], rows_before: int) -> tuple[str, str]:
    """The SQL that gives each value's text, and its parameter. New sorts of value are added to `sorts`."""
    present = set(map(type, values)) - {NoneType}
    if any(_SORTS[type_] not in sorts for type_ in present):
        types = list(map(type, values))
        for type_ in sorted(present, key=types.index):
            sorts.setdefault(_SORTS[type_], rows_before + types.index(type_) + 1)
    if present <= {int, Raw, bool}:
        return _FROM_COMMAS, _encode(values)[1:-1].decode()
    if not present <= {str, int, bool}:
        values = [each if each is None or type(each) is str else _encode(each).decode() for each in values]
    return _FROM_ARRAY, _encode(values).decode()


def _add_columns(loader: Loader, places: list[int], *, is_first: bool) -> None:
    columns = [f"c{at} VARCHAR" for at in places]
    if is_first:  # at once, since each ALTER copies the whole definition
        loader.run(f"CREATE TABLE {LOADED} ({', '.join(['place INTEGER', *columns])})")
    else:
        for column in columns:
            loader.run(f"ALTER TABLE {LOADED} ADD COLUMN {column}")


def _insert(loader: Loader, rows: int, columns: dict[int, tuple[str, str]]) -> None:
    texts = "".join(f", {sql} AS c{at}" for at, (sql, _) in columns.items())
    parameters = [parameter for _, parameter in columns.values()]
    loader.run(f"INSERT INTO {LOADED} BY NAME SELECT UNNEST(RANGE({rows})) AS place{texts}", parameters)


def _typed(loader: Loader, found: Found, at: int, sorts: dict[str, int]) -> Typed:
    if sorts and sorts.keys() <= {"an object", "an array"}:
        return _NESTED
    if len(sorts) > 1:
        (first, first_row), (other, other_row), *_ = sorts.items()
        note = f"row {first_row:,} of {found.name} has {first}, and row {other_row:,} {other}"
        return structs.replace(TEXT, note=note)
    return Inference(loader, f"c{at}", found.name, only_times="a string" in sorts).typed()
