"""From a test's severity and count allowances to a check's thresholds."""

import math
import re
from typing import Any, NamedTuple

from trueup.suites.sql_text import NoExactCheck

_CONDITION = re.compile(r"\s*(?:(?:!=|<>)\s*0|(>=?)\s*([0-9]{1,15}(?:\.[0-9]*)?))\s*").fullmatch


class Thresholds(NamedTuple):
    """Counts of rows. With neither, any row fails."""

    warn: int | None = None
    fail: int | None = None


def thresholds_of(config: dict[str, Any]) -> Thresholds:
    if "".join(str(config.get("fail_calc") or "count(*)").lower().split()) != "count(*)":
        raise NoExactCheck("its `fail_calc` is not a count of rows")
    severity = str(config.get("severity", "error")).lower()
    if severity not in ("error", "warn"):
        raise NoExactCheck("its `severity` is neither `error` nor `warn`")
    warn = _first_count(config, "warn_if")
    fail = _first_count(config, "error_if") if severity == "error" else None
    limit = config.get("limit")
    if limit is not None and (type(limit) is not int or limit < (warn if fail is None else fail)):
        raise NoExactCheck("its `limit` keeps it from ever reaching its allowance")
    if fail is None or warn < fail:
        return Thresholds(warn, fail)
    return Thresholds() if fail == 1 else Thresholds(None, fail)


def _first_count(config: dict[str, Any], key: str) -> int:
    """The lowest count at which the condition holds. A threshold fires from there on."""
    if not (found := _CONDITION(str(config.get(key, "!= 0")))):
        raise NoExactCheck(f"its `{key}` is not `!= 0`, `> N` or `>= N`")
    if not found[1]:
        return 1
    return math.ceil(float(found[2])) if found[1] == ">=" else math.floor(float(found[2])) + 1
