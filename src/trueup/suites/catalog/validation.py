"""Hold one check to the catalog. Only its first fault is told, and no message quotes a config value."""

import math
from collections.abc import Iterator
from typing import Any

import msgspec

from trueup.documents.problems import did_you_mean
from trueup.suites.catalog.comparisons import sides_fault
from trueup.suites.catalog.model import CONFIG_INVALID, CheckType, Config, config_fault
from trueup.suites.catalog.types import CHECK_TYPES, CUSTOM_SQL, DIMENSIONS, ENGINES, KINDS, NATIVE_ENGINES
from trueup.suites.checks import DeclaredCheck, Fault
from trueup.suites.connections import ORCHESTRATOR_TYPES, Connection
from trueup.suites.model import MAX_CHECK_NAME, THRESHOLDS

MAX_TEXT = 10_000

_REDACTED = "<redacted>"
_REDACTABLE = (
    *("value_set", "value_pairs_set", "regex", "regex_list"),
    *("like_pattern", "like_pattern_list", "min_value", "max_value"),
)
_KEYS = {name: check_type.known_keys() for name, check_type in CHECK_TYPES.items()}
_encode = msgspec.json.Encoder().encode


def check_fault(
    check: DeclaredCheck, connection: Connection, source: Connection | None = None
) -> Fault | None:
    """Why the connection cannot hold this check. `source` is a comparison's `source_connection`, resolved."""
    if check.kind not in KINDS:
        return _unknown("kind", check.kind, KINDS)
    if (check.engine != "gx" or connection.type in ORCHESTRATOR_TYPES) and (
        fault := _engine_fault(check.engine, connection) or _type_fault(check, connection)
    ):
        return fault
    if not 0 < len(check.name) <= MAX_CHECK_NAME:
        return _fault("name", f"`name` must have 1 to {MAX_CHECK_NAME} characters")
    worth_a_walk = _may_hold_bad_text(check.config)
    if worth_a_walk and (fault := _redaction_fault(check.config)):
        return fault
    if fault := _threshold_order_fault(check):
        return fault
    if check.kind == "comparison" and source is None:
        message = "a comparison needs a `source_connection` that exists"
        return Fault("suite_import_invalid", message, ("source_connection",))
    if check.engine == "gx":
        if worth_a_walk and check.expectation_type != CUSTOM_SQL and (fault := _length_fault(check.config)):
            return fault
        if fault := _type_fault(check, connection):
            return fault
    if source and check.kind == "comparison" and (fault := sides_fault(check.config, connection, source)):
        return fault
    if type(check.dimension) is str and check.dimension not in DIMENSIONS:
        return _unknown("dimension", check.dimension, DIMENSIONS)
    return None


def sampling_fault(expectation_type: str, target: dict[str, Any] | None) -> Fault | None:
    """Why a suite with this target cannot hold a check of this type."""
    if not target or target.get("sampling") is None:
        return None
    check_type = CHECK_TYPES.get(expectation_type)
    if check_type and check_type.needs_every_row:
        message = f"`{expectation_type}` would count the sample, since the suite's target has `sampling`"
        return _fault("expectation_type", f"{message}; use `monitor:volume`")
    return None


def ignored_key_warning(check: DeclaredCheck) -> Fault | None:
    """For a check without faults: a key that its type ignores, and that looks like one that it reads."""
    if CHECK_TYPES[check.expectation_type].ignores_unknown_keys:
        known = _KEYS[check.expectation_type]
        for key in check.config:
            if key not in known and (hint := did_you_mean(key, known.keys() - check.config.keys())):
                return Fault("config_key_ignored", f"`{key[:80]}` is ignored{hint}", ("config", key))
    return None


def _fault(field: str, message: str) -> Fault:
    return Fault(CONFIG_INVALID, message, (field,))


def _unknown(field: str, word: str, known: tuple[str, ...]) -> Fault:
    hint = did_you_mean(word, known) or f"; use one of {', '.join(known)}"
    return _fault(field, f"unknown {field} `{word[:80]}`{hint}")


def _engine_fault(engine: str, connection: Connection) -> Fault | None:
    if engine not in ENGINES:
        return _unknown("engine", engine, ENGINES)
    if NATIVE_ENGINES.get(connection.type) == engine:
        return None
    message = (
        f"the connection `{connection.name}`, of type `{connection.type}`, does not offer engine `{engine}`"
    )
    hints = (f"; only `{home}` does" for home, native in NATIVE_ENGINES.items() if native == engine)
    return _fault("engine", message + next(hints, ""))


def _may_hold_bad_text(config: Config) -> bool:
    """Rules out, at the encoder's speed, what would take a walk through the config to find."""
    try:
        encoded = _encode(config)
    except (ValueError, RecursionError):
        return True
    return len(encoded) > MAX_TEXT or encoded.find(b"<redacted>") >= 0


def _texts_in(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            pending += (*value, *value.values())
        elif isinstance(value, list):
            pending += value


def _redaction_fault(config: Config) -> Fault | None:
    for key in _REDACTABLE:
        if _REDACTED in _texts_in(config.get(key)):
            complaint = (
                "holds the marker that an export puts in place of sensitive values; write the real ones"
            )
            return config_fault(key, complaint, "value_set_redacted")
    return None


def _length_fault(config: Config) -> Fault | None:
    for key, value in config.items():
        if any(len(text) > MAX_TEXT for text in _texts_in([key, value])):
            return config_fault(key[:80], f"holds text longer than the limit of {MAX_TEXT:,} characters")
    return None


def _threshold_order_fault(check: DeclaredCheck) -> Fault | None:
    values = (check.warn_threshold, check.fail_threshold, check.critical_threshold)
    if values == (None, None, None):
        return None
    lower_field, lower = "", 0.0
    for field, value in zip(THRESHOLDS, values, strict=True):
        if value is None:
            continue
        if not 0 <= value < math.inf:
            return _fault(field, f"`{field}` ({value:.15g}) must be a finite number from 0 up")
        if value < lower:
            message = f"`{lower_field}` ({lower:.15g}) may not be above `{field}` ({value:.15g})"
            return _fault(lower_field, f"{message}: each threshold marks a worse result than the one before")
        lower_field, lower = field, value
    return None


def _type_fault(check: DeclaredCheck, connection: Connection) -> Fault | None:
    check_type = CHECK_TYPES.get(check.expectation_type)
    if check_type is None:
        return _unknown_type(check.expectation_type)
    if check.kind != check_type.kind:
        return _fault("kind", f"`{check_type.name}` needs `kind: {check_type.kind}`")
    if check.engine not in check_type.engines:
        return _fault("engine", f"`{check_type.name}` needs `engine: {check_type.engines[0]}`")
    if (limit := check_type.limit) and limit.refuses(connection):
        message = f"`{check_type.name}` {limit.says}, and `{connection.name}` is of type `{connection.type}`"
        return Fault(check_type.code, message, ("expectation_type",))
    if fault := _keys_fault(check_type, check.config):
        return fault
    for rule in check_type.rules:
        if fault := rule.fault(check.config, connection):
            return fault
    return None if check_type.thresholds == "optional" else _threshold_use_fault(check_type, check)


def _unknown_type(name: str) -> Fault:
    prefixed = [known for known in CHECK_TYPES if known.endswith((f":{name}", f"expect_{name}"))]
    hint = f"; did you mean `{prefixed[0]}`?" if prefixed else did_you_mean(name, CHECK_TYPES)
    return _fault("expectation_type", f"unknown check type `{name[:80]}`{hint}")


def _keys_fault(check_type: CheckType, config: Config) -> Fault | None:
    known = _KEYS[check_type.name]
    for key, value in config.items():
        sort = known.get(key)
        if sort is None:
            if not check_type.ignores_unknown_keys:
                return _unknown_key(check_type, key)
        elif not sort.accepts(value):
            needs_quotes = type(value) in (int, float, bool) and sort.accepts("a")
            hint = "; put it in quotes" if needs_quotes else ""
            return config_fault(key, f"must be {sort.expected}{hint}", check_type.code)
    for key in check_type.required:
        if key not in config:
            return _missing_key(check_type, key, config)
    return None


def _unknown_key(check_type: CheckType, key: str) -> Fault:
    if key in THRESHOLDS:
        hint = "; it belongs beside `config`, not inside it"
    else:
        own = ", ".join(check_type.required | check_type.optional)
        hint = did_you_mean(key, _KEYS[check_type.name]) or f"; `{check_type.name}` takes {own}"
    return Fault(check_type.code, f"unknown config key `{key[:80]}`{hint}", ("config", key))


def _missing_key(check_type: CheckType, key: str, config: Config) -> Fault:
    for written in config:
        if written not in _KEYS[check_type.name] and did_you_mean(written, [key]):
            return _unknown_key(check_type, written)
    return config_fault(key, "is required in `config`", check_type.code)


def _threshold_use_fault(check_type: CheckType, check: DeclaredCheck) -> Fault | None:
    if check_type.thresholds == "required":
        if check.fail_threshold or check.critical_threshold:
            return None
        message = f"`{check_type.name}` needs a `fail_threshold` or `critical_threshold` above 0"
        return _fault("fail_threshold", message)
    for field in THRESHOLDS:
        if getattr(check, field) is not None:
            return _fault(field, f"`{check_type.name}` takes no thresholds; remove `{field}`")
    return None
