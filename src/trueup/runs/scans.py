"""Take the aggregates of many checks in one scan, without letting one check spoil the others'."""

from collections.abc import Iterator, Mapping
from typing import Any

from trueup.runs.compile.model import Measure, only_row
from trueup.runs.engines.model import CheckError, Engine, TimedOut

# PostgreSQL allows 1,664 columns in a result.
_MOST_AGGREGATES = 1000

Scan = dict[int, Measure]  # by the check's position


def scans_of(measures: Mapping[int, Measure]) -> list[Scan]:
    filling: dict[str, tuple[Scan, set[str]]] = {}
    scans: list[Scan] = []
    for position, measure in measures.items():
        if not measure.aggregates:
            continue
        if measure.relation not in filling or len(filling[measure.relation][1]) >= _MOST_AGGREGATES:
            scans.append({})
            filling[measure.relation] = scans[-1], set()
        scan, aggregates = filling[measure.relation]
        scan[position] = measure
        aggregates.update(measure.aggregates)
    return scans


def statement_of(scan: Scan) -> str:
    listed = ",\n  ".join(_aggregates(scan))
    return f"SELECT\n  {listed}\nFROM {next(iter(scan.values())).relation}"


def _aggregates(scan: Scan) -> list[str]:
    return list(dict.fromkeys(sql for measure in scan.values() for sql in measure.aggregates))


def run_scan(scan: Scan, engine: Engine) -> Iterator[tuple[int, list[Any] | CheckError]]:
    """Each check's values. A scan that fails is split until the checks at fault are alone."""
    try:
        values = dict(zip(_aggregates(scan), only_row(engine.rows(statement_of(scan))), strict=True))
    except CheckError as error:
        parts = _apart_if_slow(scan) if isinstance(error, TimedOut) else _halves(scan)
        if len(parts) == 1:
            yield from ((position, error) for position in scan)
            return
        for part in parts:
            yield from run_scan(part, engine)
    else:
        yield from ((position, [values[sql] for sql in each.aggregates]) for position, each in scan.items())


def _halves(scan: Scan) -> list[Scan]:
    items = list(scan.items())
    return [dict(half) for half in (items[: len(items) // 2], items[len(items) // 2 :]) if half]


def _apart_if_slow(scan: Scan) -> list[Scan]:
    """The quick ones stay together: if they time out, so would each, for the table is too slow to read."""
    quick = {position: measure for position, measure in scan.items() if not measure.may_be_slow}
    return [
        *([quick] if quick else []),
        *({position: scan[position]} for position in scan if position not in quick),
    ]
