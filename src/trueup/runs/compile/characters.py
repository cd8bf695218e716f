"""The characters in each class of a regex, as PostgreSQL has them in a UTF-8 locale of glibc."""

import sys
import unicodedata
from collections.abc import Iterable
from functools import cache
from itertools import groupby

Range = tuple[int, int]  # of code points, with both ends

_LAST_CASED = 0x1E943
_SPECIAL = frozenset(r"\^$.|?*+()[]{}")
_SPECIAL_IN_A_SET = frozenset(r"\^$-[]{}&:")


def _ranges(ends: str) -> list[Range]:
    """Each pair of characters is a range, as in "09AF"."""
    return [(ord(low), ord(high)) for low, high in zip(ends[::2], ends[1::2], strict=True)]


def _all_but(ranges: list[Range]) -> list[Range]:
    lows, highs = [0, *(high + 1 for _, high in ranges)], [*(low - 1 for low, _ in ranges), sys.maxunicode]
    return list(zip(lows, highs, strict=True))


_DIGITS = _ranges("09")
_SPACES = _ranges("\t\r  \u1680\u1680\u2000\u2006\u2008\u200a\u2028\u2029\u205f\u205f\u3000\u3000")
_UNBREAKING_SPACES = _ranges("\xa0\xa0\u2007\u2007\u202f\u202f")
_CONNECTORS_BUT_UNDERSCORE = _ranges("\u203f\u2040\u2054\u2054\ufe33\ufe34\ufe4d\ufe4f\uff3f\uff3f")

# Unicode's general categories, and the characters beside them.
CLASSES: dict[str, tuple[str, list[Range]]] = {
    "digit": ("", _DIGITS),
    "^digit": ("", _all_but(_DIGITS)),
    "space": ("", _SPACES),
    "^space": ("", _all_but(_SPACES)),
    "word": ("L Nl Nd", _ranges("__")),
    "^word": ("M No Pd Ps Pe Pi Pf Po S Z C", _CONNECTORS_BUT_UNDERSCORE),
    "alnum": ("L Nl Nd", []),
    "alpha": ("L Nl", []),
    "upper": ("Lu Lt", _ranges("\u2160\u216f\u24b6\u24cf")),
    "lower": ("Ll", _ranges("ªªººǅǅǈǈǋǋǲǲ\u2170\u217f\u24d0\u24e9")),
    "xdigit": ("", _ranges("09AFaf")),
    "blank": ("", _ranges("\t\t  ")),
    "cntrl": ("", _ranges("\x00\x1f\x7f\x9f")),
    "ascii": ("", _ranges("\x00\x7f")),
    "punct": ("M No P S Cf Co", _UNBREAKING_SPACES),
    "graph": ("L M N P S Cf Co", _UNBREAKING_SPACES),
    "print": ("L M N P S Cf Co Zs", []),
}


@cache
def spelt_class(name: str, *, listed_below: int | None) -> str:
    """As it is written between brackets. `listed_below` spells categories as ranges, up to that code."""
    listed, ranges = CLASSES[name]
    categories = tuple(listed.split())
    if listed_below is None or not categories:
        return "".join(rf"\p{{{each}}}" for each in categories) + spelt_ranges(ranges)

    def is_member(code: int) -> bool:
        category = unicodedata.category(chr(code))
        return category.startswith(categories) and category != "Cs"

    runs = (list(run) for is_in, run in groupby(range(listed_below), is_member) if is_in)
    return spelt_ranges([*((run[0], run[-1]) for run in runs), *ranges])


def with_other_case(ranges: list[Range]) -> list[Range]:
    """Letter by letter, as PostgreSQL ignores case. Other engines would also take `ss` for `ß`."""
    letters = (chr(code) for low, high in ranges for code in range(low, min(high, _LAST_CASED) + 1))
    others = {ord(other) for each in letters for other in (each.lower(), each.upper()) if len(other) == 1}
    new = sorted(code for code in others if not any(low <= code <= high for low, high in ranges))
    runs = ([code for _, code in run] for _, run in groupby(enumerate(new), lambda pair: pair[1] - pair[0]))
    return [*ranges, *((run[0], run[-1]) for run in runs)]


def spelt_ranges(ranges: Iterable[Range]) -> str:
    return "".join("-".join(spelt(end, _SPECIAL_IN_A_SET) for end in dict.fromkeys(each)) for each in ranges)


def spelt(code: int, special: frozenset[str] = _SPECIAL) -> str:
    if code < 0x20 or code == 0x7F:
        return rf"\x{code:02x}"
    return f"\\{chr(code)}" if chr(code) in special else chr(code)
