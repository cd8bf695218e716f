"""Tags and rules that match no field of the latest version.

Those of a field that was removed must stay, or its older records could no longer be decrypted or masked.
But a misspelt path and a lost tag look the same, and would send a value in clear.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache

from msgspec import structs

from trueup.contracts.definition import schema_of
from trueup.contracts.model import Contract, Finding
from trueup.contracts.schemas.model import Schema
from trueup.contracts.schemas.tags import covered_types, has_path
from trueup.documents.problems import Refused


def judge_unmatched(
    unmatched: Iterable[Finding], before: Contract | None, after: Contract, knows_every_version: bool
) -> Iterator[Finding]:
    """The findings that remain once the earlier versions are considered. `before` is the stored contract."""
    schema_at = cache(lambda position: schema_of(after, after.versions[position]))
    for finding in unmatched:
        paths = _last_match(finding, after, schema_at)
        if not paths and (knows_every_version or (before and not _stood(finding, before, after))):
            yield finding
        elif not paths:
            message = f"{finding.message}; a pass refuses this unless an earlier version had the field"
            yield structs.replace(finding, message=message, refuses=False)
        elif any(not path or has_path(schema_at(-1), path) for path in paths):
            yield finding  # the field is still there, without its tag


def _last_match(finding: Finding, contract: Contract, schema_at: Callable[[int], Schema]) -> list[str]:
    for position in reversed(range(len(contract.versions) - 1)):
        with suppress(Refused):  # damaged by an edit in SQL
            schema = schema_at(position)
            if finding.at[0] == "tags":
                paths = [path for path in [str(finding.at[1])] if has_path(schema, path)]
            else:
                paths = [
                    path for path, _ in covered_types(schema, contract.tags, _rule_tags(finding, contract))
                ]
            if paths:
                return paths
    return []


def _stood(finding: Finding, before: Contract, after: Contract) -> bool:
    if finding.at[0] == "tags":
        return finding.at[1] in before.tags
    return any(rule.tags == _rule_tags(finding, after) for rule in before.ruleset.domain_rules)


def _rule_tags(finding: Finding, contract: Contract) -> tuple[str, ...]:
    _, rules, index, *_ = finding.at
    return contract.ruleset.domain_rules[int(index)].tags if rules == "domainRules" else ()
