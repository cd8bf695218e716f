"""Cut a validation result down to what judging it needs, so that no data leaves the pipeline."""

from typing import Any

from trueup.suites.catalog.types import CUSTOM_SQL
from trueup.suites.catalog.values import is_number

_FIGURES = ("unexpected_percent", "element_count", "unexpected_count", "missing_count")


def without_data(validation: Any) -> dict[str, Any]:
    """Input that is not a validation result becomes an empty mapping, which `read_result` refuses."""
    results = validation.get("results") if isinstance(validation, dict) else None
    if not isinstance(results, list):
        return {}
    name = validation.get("suite_name") or _mapping(validation.get("meta")).get("expectation_suite_name")
    return {"results": [_trimmed(result) for result in results], "suite_name": name}


def _trimmed(result: Any) -> dict[str, Any]:
    result = _mapping(result)
    expectation, figures, info = (
        _mapping(result.get(key)) for key in ("expectation_config", "result", "exception_info")
    )
    counts_rows = CUSTOM_SQL in (expectation.get("type"), expectation.get("expectation_type"))
    kept = (*_FIGURES, "observed_value") if counts_rows else _FIGURES
    raised = any(_mapping(part).get("raised_exception") for part in (info, *info.values()))
    return {
        **{key: result[key] for key in ("success", "expectation_config") if key in result},
        "result": {key: figures[key] for key in kept if is_number(figures.get(key))},
        "exception_info": {"raised_exception": raised},
    }


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
