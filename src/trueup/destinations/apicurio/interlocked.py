"""Versions, tags and rules that another trueup takes only together.

It judges each call: a tag must name a field that is there, and a rule must match in the newest version. So a
first protected field, or a renamed one, fits in no order. The tags and rules then come off while the versions
are added, and a rule that refuses every record stands in for them, so that none is written in clear.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from trueup.contracts import definition
from trueup.contracts.model import TAG_INVALID, Contract
from trueup.contracts.rules.checking import RULE_INVALID
from trueup.destinations.apicurio.diff import RULES, TAGS, Put, parts_of, put_of
from trueup.destinations.client import Rejected
from trueup.destinations.model import Refusal
from trueup.destinations.registries.additions import Addition
from trueup.documents.problems import Refused

_NO_WRITES = {"name": "being-published", "kind": "CONDITION", "type": "CEL", "mode": "WRITE", "expr": "false"}


def are_interlocked(error: Rejected, writes: Sequence[Any]) -> bool:
    """`writes` are the `data` of the refused step and of those after it."""
    code = error.body.get("code") if isinstance(error.body, dict) else None
    return code in (RULE_INVALID, TAG_INVALID) and any(isinstance(it, Addition) for it in writes)


def insist_on_valid(contract: Contract) -> None:
    """A file that is edited in place may keep a rule for a field that has gone. The API may not."""
    try:
        definition.check(contract)
    except Refused as refusal:
        raise Refusal(f"a trueup server takes this only from a file: {refusal.problems[0].message}") from None


def write_together(
    contract: Contract, there: Mapping[str, Any], writes: Sequence[Any], write: Callable[[Any], None]
) -> None:
    insist_on_valid(contract)
    wanted = parts_of(contract)
    paths = [path for path in (TAGS, RULES) if path in wanted or path in there]
    others = [it for it in writes if not (isinstance(it, Put) and it.path in paths)]
    adds = [at for at, it in enumerate(others) if isinstance(it, Addition)]

    if RULES in paths:
        write(put_of(RULES, wanted.get(RULES, {}) | {"domainRules": [_NO_WRITES]}))
    try:
        for each in (*([put_of(TAGS, {})] if TAGS in there else []), *others[: adds[0] + 1]):
            write(each)
    except Rejected:  # it has no new version, so what it had still protects it
        for path in paths:
            write(put_of(path, there.get(path, {})))
        raise
    parts = [put_of(path, wanted.get(path, {})) for path in paths]
    for each in (*others[adds[0] + 1 : adds[-1] + 1], *parts, *others[adds[-1] + 1 :]):
        write(each)
