"""Values as a person reads them. These are the templates' filters."""

import re
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from markupsafe import Markup, escape
from msgspec import json

from trueup import clock

_UNITS = (("year", 365 * 86400), ("month", 30 * 86400), ("day", 86400), ("hour", 3600), ("minute", 60))
_QUOTED = re.compile(r"`([^`]+)`")
_EXPECTATION = re.compile(r"^expect_|_expectation$")


def number(value: float) -> str:
    return f"{value:,}".removesuffix(".0")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def moment(when: str | float) -> str:
    """`when` is a stored time, or seconds since the epoch."""
    try:
        return datetime.fromtimestamp(_epoch(when), UTC).isoformat(" ")[:19]
    except (ValueError, OverflowError, OSError):  # a commit can claim any date
        return "an impossible date"


def ago(when: str | float) -> Markup:
    epoch = _epoch(when)
    exact, words = moment(epoch), _distance(time.time() - epoch)  # neither holds a user's text
    return Markup(f'<time datetime="{exact}Z" title="{exact} UTC">{words}</time>')


def took(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:,.1f} s"


def prose(message: str) -> Markup:
    """A message, with what it quotes in backticks set as code. Everything in it stays text."""
    return Markup(_QUOTED.sub(r"<code>\1</code>", str(escape(message))))


def sentence(message: str) -> Markup:
    """Only a plain first word gets a capital: a path or a name must stay as it is spelled."""
    starts_with_a_word = re.match(r"[a-z]+ ", message)
    return prose(message[0].upper() + message[1:] if starts_with_a_word else message)


def person(author: str) -> str:
    return author.rpartition(" <")[0] or author


def somebody(entry: str) -> str:
    """One of a team's `approvers`."""
    kind, _, name = entry.partition(":")
    return f"the group {name}" if kind == "group" else name


def check_type(name: str) -> str:
    words = _EXPECTATION.sub("", name).replace("_", " ").replace(":", ": ")
    return re.sub(r" to (?=not |be |match |equal|exist|contain |have )", " must ", words, count=1)


def plain(value: Any) -> str:
    return value if isinstance(value, str) else json.format(json.encode(value), indent=0).decode()


def _distance(seconds_ago: float) -> str:
    for unit, size in _UNITS:
        if abs(seconds_ago) >= size:
            amount = counted(round(abs(seconds_ago) / size), unit)
            return f"{amount} ago" if seconds_ago > 0 else f"in {amount}"
    return "just now"


def _epoch(when: str | float) -> float:
    return clock.epoch_seconds(when) if isinstance(when, str) else when


FILTERS: dict[str, Callable[..., Any]] = {
    each.__name__: each
    for each in (number, counted, moment, ago, took, prose, sentence, person, somebody, check_type, plain)
}
