"""A suite document as a suite that Great Expectations 1.x loads."""

from typing import Any

from msgspec import Struct

from trueup.suites.catalog.gx_keys import BOOKKEEPING, LABELS
from trueup.suites.catalog.types import CHECK_TYPES, GX_TYPES, SKIP_WORDS

# Expectations have no names. These keys of `meta` come back in each result, and say whose it is.
NAME_KEY = "trueup_check"
SUITE_KEY = "trueup_suite"


class LeftOut(Struct, frozen=True):
    name: str
    reason: str  # "disabled", or "unsupported" for what Great Expectations cannot run


class Export(Struct, frozen=True):
    suite: dict[str, Any]
    left_out: list[LeftOut]


def export_suite(document: dict[str, Any], suite_id: str | None = None) -> Export:
    expectations, left_out = [], []
    for check in document.get("checks") or []:
        if reason := why_left_out(check):
            left_out.append(LeftOut(check["name"], reason))
        else:
            expectations.append(_expectation(check, suite_id))
    suite = {
        "name": document["name"],
        "expectations": expectations,
        "meta": {"trueup_left_out": [check.name for check in left_out]},
        "notes": document.get("description") or None,
    }
    return Export(suite, left_out)


def why_left_out(check: dict[str, Any]) -> str | None:
    if check.get("enabled") is False:
        return "disabled"
    # Newer releases refuse the whole suite over an empty list of regexes.
    if check["expectation_type"] not in GX_TYPES or (check.get("config") or {}).get("regex_list") == []:
        return "unsupported"
    return None


def _expectation(check: dict[str, Any], suite_id: str | None) -> dict[str, Any]:
    config = {key: value for key, value in (check.get("config") or {}).items() if value is not None}
    if "column_list" in config and isinstance(config.get("ignore_row_if"), str):
        config["ignore_row_if"] = SKIP_WORDS.get(config["ignore_row_if"], config["ignore_row_if"])
    # Custom SQL may hold keys that it ignores, which Great Expectations would refuse.
    arguments = (
        CHECK_TYPES[check["expectation_type"]].known_keys().keys() - LABELS.keys() - BOOKKEEPING.keys()
    )
    labels = {key: config[key] for key, sort in LABELS.items() if key in config and sort.accepts(config[key])}
    return {
        "type": check["expectation_type"],
        "kwargs": {key: value for key, value in config.items() if key in arguments},
        **labels,
        "meta": labels.get("meta", {})
        | {NAME_KEY: check["name"]}
        | ({SUITE_KEY: suite_id} if suite_id else {}),
    }
