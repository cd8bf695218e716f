"""Print docs/check-types.md: `python -m trueup.suites.catalog.page > docs/check-types.md`."""

import sys
from collections.abc import Iterable
from itertools import groupby

from trueup.documents.writing import to_yaml
from trueup.suites.catalog.gx_keys import GX_KEYS, READABLE_CONDITION
from trueup.suites.catalog.model import CheckType, Value
from trueup.suites.catalog.sql import FORBIDDEN, FORBIDDEN_ON_MSSQL
from trueup.suites.catalog.types import CHECK_TYPES, GX_TYPES
from trueup.suites.catalog.validation import MAX_TEXT

_INTRODUCTION = """\
<!-- Generated: python -m trueup.suites.catalog.page > docs/check-types.md -->
# Check types

A check's `expectation_type` is one of the {count} types below. Its `kind` and `engine` are never inferred:
write them as the example does. A suite that is bound to no connection lands on one of type `generic`, which
offers engine `gx` and has none of the limits by connection type.

{index}

## Rules for every type

An unknown config key is refused, unless the type says that it ignores them. No key or text in a config may
pass {max_text:,} characters, except in custom SQL. A set, regex or bound may not hold `<redacted>`, which
some exports put in place of sensitive values.

### Thresholds

Thresholds are numbers from 0 up, with `warn_threshold` ≤ `fail_threshold` ≤ `critical_threshold`. A band
starts at its threshold, so a threshold of 0 always fires; to allow no bad row, give no threshold. Where
thresholds are required, `fail_threshold` or `critical_threshold` must be above 0. See
[Great Expectations](great-expectations.md#results) for what they measure.

### Regexes

A regex is refused if it breaks the grammar that engines share: an unclosed group or class, a range that runs
backwards, a repeat of nothing. Syntax that only some engines have, such as `\\p{{L}}`, passes.

### Queries

A query is one statement that starts with `SELECT` or `WITH`. Outside comments and quotes, none of these words
may stand between characters that are neither letters nor `_`: {forbidden}. On `mssql`, nor may:
{forbidden_on_mssql}. Backticks quote only on `unity_catalog`, and brackets only on `mssql`.

This catches mistakes. It is no substitute for running queries under a read-only role.

### Keys of every `expect_` type

{shared_keys}

{condition_rule}

### Comparisons

A comparison names its other side in `source_connection`. `source` holds either a `query` or the keys of a
target on that connection, without `sampling`. `target_query` takes the place of the suite's own target. Both
queries need a SQL connection, and on `mssql` cannot start with `WITH`.
"""


def render_page() -> str:
    index = _table(
        ("Type", "Meaning", "Dimension", "Thresholds"),
        (
            (f"[`{name}`](#{name.replace(':', '')})", entry.summary, entry.dimension or "", entry.thresholds)
            for name, entry in CHECK_TYPES.items()
        ),
    )
    introduction = _INTRODUCTION.format(
        count=len(CHECK_TYPES),
        index=index,
        max_text=MAX_TEXT,
        forbidden=", ".join(sorted(FORBIDDEN)),
        forbidden_on_mssql=", ".join(sorted(FORBIDDEN_ON_MSSQL - FORBIDDEN)),
        shared_keys=_keys_table({}, GX_KEYS),
        condition_rule=READABLE_CONDITION.says,
    )
    families = groupby(CHECK_TYPES.values(), _family)
    sections = (f"## {family}\n\n" + "\n".join(map(_section, entries)) for family, entries in families)
    return "\n".join([introduction, *sections])


def example_check(entry: CheckType) -> dict[str, object]:
    """A whole entry of `checks` that is valid on a connection that can run the type."""
    fields = {
        "name": "example",
        "kind": entry.kind if entry.kind != "expectation" else None,
        "engine": entry.engines[0] if "gx" not in entry.engines else None,
        "expectation_type": entry.name,
        "source_connection": {"name": "upstream"} if entry.kind == "comparison" else None,
        "config": entry.example,
        "fail_threshold": 3 if entry.thresholds == "required" else None,
    }
    return {field: value for field, value in fields.items() if value is not None}


def _family(entry: CheckType) -> str:
    if entry.name in GX_TYPES:
        return "Great Expectations"
    return {
        "monitor": "Monitors",
        "comparison": "Comparing two datasources",
        "dmf": "Data metric functions, on `snowflake`",
        "dqx": "DQX, on `unity_catalog`",
    }[entry.name.partition(":")[0]]


def _section(entry: CheckType) -> str:
    notes = [rule.says for rule in entry.rules if rule is not READABLE_CONDITION]
    optional_notes = (
        entry.limit and f"It {entry.limit.says}.",
        entry.needs_every_row and "It is refused in a suite whose target has `sampling`.",
        entry.ignores_unknown_keys and "It ignores other config keys.",
        *(f"It also runs with `engine: {engine}`." for engine in entry.engines[1:]),
    )
    notes += [note for note in optional_notes if note]
    paragraphs = (
        f"### `{entry.name}`",
        entry.summary,
        _keys_table(entry.required, entry.optional),
        "\n".join(f"- {note}" for note in notes),
        f"```yaml\n{to_yaml([example_check(entry)])}```\n",
    )
    return "\n\n".join(filter(None, paragraphs))


def _keys_table(required: dict[str, Value], optional: dict[str, Value]) -> str:
    keys = (required | optional).items()
    rows = ((f"`{key}`", "yes" if key in required else "", sort.expected) for key, sort in keys)
    return _table(("Key", "Required", "Value"), rows)


def _table(headers: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (headers, ("---",) * len(headers), *rows))


if __name__ == "__main__":
    sys.stdout.buffer.write(render_page().encode())
