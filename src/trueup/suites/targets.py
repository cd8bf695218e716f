"""A suite's target: the table or files that its checks run on."""

from typing import Any

from trueup.documents.problems import did_you_mean
from trueup.suites.catalog.model import Value
from trueup.suites.catalog.regexes import outline
from trueup.suites.catalog.values import MAPPING, one_of, text_up_to, whole
from trueup.suites.checks import Fault
from trueup.suites.connections import FILE_TYPES, GENERIC, ORCHESTRATOR_TYPES, Connection

TARGET_INVALID = "suite_target_invalid"

TARGET_KEYS = {
    **dict.fromkeys(("table", "schema", "catalog", "namespace", "batch"), text_up_to(255)),
    **dict.fromkeys(("path", "prefix"), text_up_to(1024)),
    "pattern": text_up_to(200),
    "file_format": one_of("csv", "parquet", "json"),
    "strategy": one_of("latest", "specific"),
    "sampling": MAPPING,
}
_SAMPLING_KEYS = {
    "strategy": one_of("head", "random"),
    "rows": whole(1, 10_000_000),
    "seed": Value(lambda value: type(value) is int, "a whole number", {"type": "integer"}),
}
_SAMPLED_TYPES = FILE_TYPES | {"unity_catalog", GENERIC}
_LONGEST_NAME = {"postgres": 63, "mysql": 64, "redshift": 127, "mssql": 128}


def target_fault(target: dict[str, Any], connection: Connection) -> Fault | None:
    """Why the connection cannot have this target. A null counts as left out; `at` is inside the target."""
    if connection.type in ORCHESTRATOR_TYPES:
        return Fault(TARGET_INVALID, f"a connection of type `{connection.type}` holds no data to check")
    return (
        _keys_fault(target, TARGET_KEYS)
        or _place_fault(target, connection.type)
        or _pattern_fault(target)
        or _sampling_fault(target.get("sampling"), connection.type)
    )


def _fault(complaint: str, *at: str) -> Fault:
    return Fault(TARGET_INVALID, f"`{'.'.join(at)[:80]}` {complaint}", at)


def _keys_fault(mapping: dict[str, Any], known: dict[str, Value], *at: str) -> Fault | None:
    for key, value in mapping.items():
        if key not in known:
            return _fault("is not a key of a target" + did_you_mean(key, known), *at, key)
        if value is not None and not known[key].accepts(value):
            return _fault(f"must be {known[key].expected}", *at, key)
    return None


def _place_fault(target: dict[str, Any], connection_type: str) -> Fault | None:
    if connection_type == GENERIC:
        return None
    if connection_type in FILE_TYPES:
        if _has(target, "path") == _has(target, "pattern"):
            return _fault(f"or `pattern` is required on `{connection_type}`, and not both", "path")
        return None
    for key in ("catalog", "table") if connection_type == "unity_catalog" else ("table",):
        if not _has(target, key):
            return _fault(f"is required on `{connection_type}`", key)
    if longest := _LONGEST_NAME.get(connection_type):
        for key in ("schema", "table"):
            if len(target.get(key) or "") > longest:
                return _fault(f"may have at most {longest} characters on `{connection_type}`", key)
    return None


def _has(target: dict[str, Any], key: str) -> bool:
    return bool((target.get(key) or "").strip())


def _pattern_fault(target: dict[str, Any]) -> Fault | None:
    if target.get("pattern") is None:
        return None
    pattern = outline(target["pattern"])
    if pattern.flaw:
        return _fault(f"is not a well-formed regex: {pattern.flaw}", "pattern")
    if pattern.nests_repeats:
        return _fault(
            "repeats a group that itself holds a repeat, which can take for ever to match", "pattern"
        )
    if target.get("strategy") == "specific":
        if not _has(target, "batch"):
            return _fault("is required with `strategy: specific`", "batch")
        if not pattern.captures:
            return _fault("needs a capture group for `batch` to match", "pattern")
    return None


def _sampling_fault(sampling: dict[str, Any] | None, connection_type: str) -> Fault | None:
    if sampling is None:
        return None
    if connection_type not in _SAMPLED_TYPES:
        return _fault(f"is not offered on `{connection_type}`", "sampling")
    if fault := _keys_fault(sampling, _SAMPLING_KEYS, "sampling"):
        return fault
    for key in ("strategy", "rows"):
        if sampling.get(key) is None:
            return _fault("is required", "sampling", key)
    if sampling.get("seed") is not None and sampling["strategy"] != "random":
        return _fault("applies only to `strategy: random`", "sampling", "seed")
    return None
