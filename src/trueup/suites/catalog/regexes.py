"""Whether a regex is well-formed, whichever engine will run it.

Python's `re` is the wrong judge: it refuses `\\p{L}` and `(?<name>...)`, which SQL engines take, and warns
about `[[:alpha:]]`. So only the grammar that the dialects share is checked, in one pass.
"""

import re
from functools import cache, lru_cache

from msgspec import Struct

_ESCAPE = r"\\(?: [pPNxo]\{[^{}]*\} | x[0-9a-fA-F]{2} | u[0-9a-fA-F]{4} | [0-7]{2,3} | (?![pP]\{). )"
_CLASS_MEMBER = rf"\[:\^?[a-z]+:\] | {_ESCAPE} | ."
_TOKEN = rf"""
    (?P<aside>   \(\?\#[^)]*\) | \(\?[a-zA-Z^-]+\) | \(\*[A-Z_]+\) )
  | (?P<atom>    \\Q.*?(?:\\E|\Z) | {_ESCAPE} | \(\?(?:P[=>]|&)\w+\) | \(\?[-+]?[0-9]+\) )
  | (?P<capture> \((?!\?) | \(\?P?<[^\W\d]\w*> | \(\?'\w+' )
  | (?P<group>   \(\?(?: [:=!>|] | <[=!] | [a-zA-Z^-]+: | \(\w+\) ) )
  | (?P<close>   \) )
  | (?P<set>     \[(?>\^?) (?P<members> (?>\]?) (?:\[:\^?[a-z]+:\] | \\. | [^\]\\])* ) \] )
  | (?P<repeat>  (?: [*+?] | \{{(?P<least>[0-9]+)(?:,(?P<most>[0-9]*))?\}} ) [?+]? )
  | (?P<branch>  \| )
  | (?P<broken>  [(\[\\] )
  | (?P<plain>   [^()\[\\*+?{{|\#]+ | . )
"""
_BROKEN = {
    "(": "a `(?` starts no known kind of group",
    "[": "a `[` is never closed",
    "\\": "a backslash starts an escape that is not finished",
}


class RegexOutline(Struct):
    flaw: str | None = None
    captures: int = 0
    nests_repeats: bool = False  # as `(a+)+` does, which can take exponential time


@lru_cache(maxsize=1024)
def regex_flaw(pattern: str) -> str | None:
    """What is wrong with the pattern, without quoting it."""
    return outline(pattern).flaw


def outline(pattern: str) -> RegexOutline:
    found = RegexOutline()
    holds_repeat = [False]  # for the whole pattern, then for each group that is open
    closed_on_repeat = False
    previous: str | None = "branch"
    has_comments = re.match(r"\(\?[a-wyz]*x", pattern)
    position = 0
    while token := _compiled(_TOKEN).match(pattern, position):
        position, kind = token.end(), token.lastgroup
        if has_comments and token[0] == "#":
            position = pattern.find("\n", position) + 1 or len(pattern)
        elif flaw := _token_flaw(token, previous, len(holds_repeat) - 1):
            return RegexOutline(f"{flaw} (at character {token.start() + 1})")
        elif kind in ("capture", "group"):
            found.captures += kind == "capture"
            holds_repeat.append(False)
        elif kind == "close":
            closed_on_repeat = holds_repeat.pop()
            holds_repeat[-1] |= closed_on_repeat
        elif kind == "repeat" and token[0][0] != "?":
            found.nests_repeats |= previous == "close" and closed_on_repeat
            holds_repeat[-1] |= _varies_in_length(token)
        if kind != "aside":
            previous = kind
    return found if len(holds_repeat) == 1 else RegexOutline("a `(` is never closed")


def _token_flaw(token: re.Match[str], previous: str | None, open_groups: int) -> str | None:
    match token.lastgroup:
        case "broken":
            return _BROKEN[token[0]]
        case "close" if not open_groups:
            return "a `)` closes nothing"
        case "set" if _has_backward_range(token["members"]):
            return "a range of characters runs backwards"
        case "repeat" if previous in ("branch", "capture", "group", "repeat"):
            return "there is nothing to repeat"
        case "repeat" if token["most"] and float(token["least"]) > float(token["most"]):
            return "a repeat's minimum is above its maximum"
    return None


def _varies_in_length(repeat: re.Match[str]) -> bool:
    return repeat[0][0] in "*+" or repeat["most"] is not None


def _has_backward_range(members: str) -> bool:
    ranges = _compiled(f"({_CLASS_MEMBER}) (?:-({_CLASS_MEMBER}))?").findall(members)
    return any(len(first) == len(last) == 1 and first > last for first, last in ranges)


@cache
def _compiled(grammar: str) -> re.Pattern[str]:
    return re.compile(grammar, re.VERBOSE | re.DOTALL)
