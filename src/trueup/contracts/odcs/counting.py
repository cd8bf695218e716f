"""Custom SQL for the library's metrics, where no type of check draws the line where the rule does."""

from fractions import Fraction
from math import lcm

from msgspec import Struct

from trueup.contracts.odcs import derived as types
from trueup.contracts.odcs.derived import Measure
from trueup.contracts.odcs.operators import Operators, condition, limits_of
from trueup.contracts.odcs.places import Place
from trueup.suites import sql_text
from trueup.suites.sql_text import NoExactCheck

_FINEST_PERCENTAGE = 1_000_000  # parts of one percent


class _Offences(Struct):
    source: str  # has the alias `t`
    columns: str
    offends: str
    judged: str  # what to COUNT for the rows that a percentage is of


def offending_rows(measures: list[Measure], place: Place) -> str:
    """Each row that any of the measures finds, once."""
    found = _offences(measures, place)
    return f"SELECT {found.columns} FROM {found.source} WHERE {found.offends}"


def count_outside(measures: list[Measure], operators: Operators, place: Place) -> str:
    """One row if the number of offending rows breaks the rule."""
    found = _offences(measures, place)
    counts = f"SELECT COUNT(*) AS offending FROM {found.source} WHERE {found.offends}"
    return _unless(condition(operators, "offending", repr), counts)


def share_outside(measures: list[Measure], operators: Operators, place: Place) -> str:
    """One row if their percentage does. Both sides are multiplied to whole numbers, so nothing is rounded."""
    scale = lcm(*(Fraction(str(limit)).denominator for limit in limits_of(operators)))
    if scale > _FINEST_PERCENTAGE:
        raise NoExactCheck("a percentage may have at most six decimals")
    found = _offences(measures, place)
    counts = (
        f"SELECT COUNT(CASE WHEN {found.offends} THEN 1 END) AS offending, "
        f"COALESCE(NULLIF(COUNT({found.judged}), 0), 1) AS judged FROM {found.source}"
    )
    # As decimals, since some engines count in 32 bits.
    holds = condition(
        operators, f"offending * {100 * scale}.0", lambda limit: f"judged * {Fraction(str(limit)) * scale}.0"
    )
    return _unless(holds, counts)


def row_count_outside(operators: Operators, place: Place) -> str:
    place.need_every_row()
    return _unless(condition(operators, "counted", repr), "SELECT COUNT(*) AS counted FROM {batch}")


def _unless(holds: str, counts: str) -> str:
    return f"SELECT * FROM ({counts}) AS counts WHERE NOT ({holds})"


def _offences(measures: list[Measure], place: Place) -> _Offences:
    place.need_every_row()
    config = measures[0].config
    names = config.get("column_list") or [config["column"]]
    each = [sql_text.column("t", name, place.type) for name in dict.fromkeys(names)]
    columns = ", ".join(each)
    kinds = {measure.expectation_type for measure in measures}
    if kinds & {types.UNIQUE, types.UNIQUE_TOGETHER}:
        source = (
            f"(SELECT {columns}, COUNT(*) OVER (PARTITION BY {columns}) AS trueup_copies "
            f"FROM {sql_text.TARGET} WHERE {' OR '.join(f'{column} IS NOT NULL' for column in each)}) AS t"
        )
        return _Offences(source, columns, "t.trueup_copies > 1", "*")
    offends = " OR ".join(_offends(measure, columns, place) for measure in measures)
    return _Offences(sql_text.TARGET, columns, offends, "*" if types.NOT_NULL in kinds else columns)


def _offends(measure: Measure, column: str, place: Place) -> str:
    if measure.expectation_type == types.NOT_NULL:
        return f"{column} IS NULL"
    if measure.expectation_type == types.MATCHES:
        return sql_text.has_no_match(column, measure.config["regex"], place.type)
    values = ", ".join(sql_text.literal(value, place.type) for value in measure.config["value_set"])
    if measure.expectation_type == types.NOT_IN_SET:
        return f"{column} IN ({values})"
    return f"{column} NOT IN ({values})" if values else f"{column} IS NOT NULL"
