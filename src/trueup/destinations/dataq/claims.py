"""How trueup knows again what it made, if it was killed or the reply was lost before it could store the id.

Names may repeat in DataQ, and it takes no idempotency key. So a new suite bears a mark in its description,
the one field that every version stores in the creating transaction. The mark is soon removed; from then on,
and for the parts of a suite, a claim that was stored before the call says which name to look for.
"""

import re
from collections.abc import Iterable

from msgspec import Struct, json

from trueup.suites.model import MAX_DESCRIPTION

_MARK = re.compile(r" ?\[trueup is creating ([0-9a-f-]{36})\]\Z")


class Claim(Struct, omit_defaults=True):
    suites: list[tuple[str, str]] = []  # the server's id for the connection, and the name
    checks: list[tuple[str, str]] = []  # the key, and the name
    schedules: list[tuple[str, str]] = []  # the cron text, and the time zone
    tags: bool = False

    def encoded(self) -> str:
        return json.encode(self).decode()


def merged_claims(encoded: Iterable[str]) -> Claim:
    merged = Claim()
    for claim in (json.decode(each, type=Claim) for each in encoded):
        merged.suites += claim.suites
        merged.checks += claim.checks
        merged.schedules += claim.schedules
        merged.tags |= claim.tags
    return merged


def marked(description: str | None, key: str) -> str:
    mark = f" [trueup is creating {key}]"
    return description[: MAX_DESCRIPTION - len(mark)] + mark if description else mark.lstrip()


def mark_in(description: str | None) -> str | None:
    """The key of the link."""
    found = _MARK.search(description or "")
    return found[1] if found else None


def unmarked(description: str | None) -> str:
    return _MARK.sub("", description or "")
