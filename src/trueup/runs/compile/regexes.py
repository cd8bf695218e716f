"""Respell a regex so that it means on another engine what it means on PostgreSQL.

A token that PostgreSQL refuses, such as `\\p{L}`, is left to the engine. So are `\\b` and `\\B`, which nobody
means as PostgreSQL reads them: a backspace and a backslash.
"""

import re
import sys
from functools import lru_cache

from trueup.runs.compile.characters import CLASSES, spelt, spelt_class, spelt_ranges, with_other_case
from trueup.runs.compile.model import Unsupported
from trueup.runs.dialects import Dialect
from trueup.runs.engines.model import CheckError

_ESCAPE = r"\\(?: [pPNxo]\{[^{}]*\} | x[0-9a-fA-F]+ | u[0-9a-fA-F]{4} | U[0-9a-fA-F]{8} | 0[0-7]{0,2} | . )"
_MEMBER = rf"\[:[^\]]+:\] | \[\.[^\]]+\.\] | \[=[^\]]+=\] | {_ESCAPE} | ."
_RANGE = rf"({_MEMBER}) (?: - ({_MEMBER}) )?"
_TOKEN = rf"""
    (?P<set>     \[ (?P<negated> \^?+ ) (?P<members> \]?+ (?: (?!\]) (?>{_MEMBER}) )* ) \] )
  | (?P<comment> \(\?\#[^)]*\) )
  | (?P<flags>   \(\?[a-zA-Z^-]+[:)] )
  | (?P<beyond>  \(\?<?[=!] | \\[1-9] )
  | (?P<repeat>  (?: [*+?] | \{{[0-9]+(?:,[0-9]*)?\}} ) ) \??
  | (?P<kept>    \\Q.*?(?:\\E|\Z) | \(\?P?<\w+> | \(\?P[=>]\w+\) | \(\?. | [()|] )
  | (?P<single>  {_ESCAPE} | . )
"""
_SHORTHANDS = {r"\d": "digit", r"\s": "space", r"\w": "word"}
_SHORTHANDS |= {name.upper(): f"^{class_}" for name, class_ in _SHORTHANDS.items()}
_CONTROLS = {"a": 7, "t": 9, "n": 10, "v": 11, "f": 12, "r": 13, "e": 27}
_WORD_EDGES = {
    r"\m": "(?<!{0})(?={0})",
    r"\M": "(?<={0})(?!{0})",
    r"\y": "(?:(?<!{0})(?={0})|(?<={0})(?!{0}))",
    r"\Y": "(?:(?<={0})(?={0})|(?<!{0})(?!{0}))",
}
_LINE_EDGES = {"perl": {"^": r"(?<![^\n])", "$": r"(?![^\n])"}, "re2": {"^": "(?m:^)", "$": "(?m:$)"}}
_BEYOND_ASCII = r"[^\x00-\x7f]"
_FLAGS = re.VERBOSE | re.DOTALL


def matches(value: str, pattern: str, dialect: Dialect) -> str:
    """Whether the pattern matches anywhere in the value."""

    def test(regex: str) -> str:
        return dialect.regex.format(value, dialect.text(regex))

    respelt = _respelt(pattern, dialect.regex_syntax)
    # RE2 copies all of Unicode's letters for each count of `\w{1,64}`, and is then very slow on any value.
    if dialect.regex_syntax == "re2" and r"\p{" in respelt and re.search(r"\{[0-9,]*[0-9]{2},?\}", pattern):
        for_ascii = _respelt(pattern, dialect.regex_syntax, is_for_ascii=True)
        return f"CASE WHEN {test(_BEYOND_ASCII)} THEN {test(respelt)} ELSE {test(for_ascii)} END"
    return test(respelt)


@lru_cache(maxsize=1024)
def _respelt(pattern: str, syntax: str, *, is_for_ascii: bool = False) -> str:
    if syntax == "postgres":
        return pattern
    leading = re.match(r"\(\?([imnsx]+)\)", pattern)
    flags, position = (leading[1], leading.end()) if leading else ("", 0)
    # Of `s` and `m`, which PostgreSQL also calls `n`, the last one counts.
    flags = re.sub(r"[mn](?=.*s)", "", flags).replace("n", "m")
    flags += "a" if is_for_ascii else ""  # a flag of our own, for `_class`
    tokens, pieces = re.compile(_TOKEN, _FLAGS), []
    while token := tokens.match(pattern, position):
        position = token.end()
        if "x" in flags and token[0] == "#":
            position = pattern.find("\n", position) + 1 or len(pattern)
        elif not ("x" in flags and token[0].isspace()):
            pieces.append(_token(token, flags, syntax))
    # Snowflake matches the whole value, and takes its flags apart.
    return (".*({}).*" if syntax == "posix" else "(?s){}").format("".join(pieces))


def _token(token: re.Match[str], flags: str, syntax: str) -> str:
    text = token[0]
    match token.lastgroup:
        case "set":
            return _set(token["members"], flags, syntax, is_negated=bool(token["negated"]))
        case "comment":
            return ""
        case "flags" if text[2:-1] != "i" or syntax == "posix":
            raise Unsupported("a regex may have only the flags i, m, n, s and x here, and only at its start")
        case "beyond" if syntax != "perl":
            raise Unsupported("this engine's regexes have no lookaround and no backreferences")
        case "beyond" if "i" in flags and text[0] == "\\":
            raise Unsupported("only PostgreSQL can ignore case in a backreference")
        case "repeat":
            return token["repeat"]  # a lazy one matches the same values
        case "single":
            return _single(text, flags, syntax)
    return "(" if text == "(?:" and syntax == "posix" else text


def _single(text: str, flags: str, syntax: str) -> str:
    if text in ("^", "$") and "m" in flags:
        if syntax not in _LINE_EDGES:
            raise Unsupported("this engine's regexes cannot match line by line")
        return _LINE_EDGES[syntax][text]
    if text in ("^", r"\A"):
        return "^"
    if text in ("$", r"\Z", r"\z"):
        return "$" if syntax == "posix" else r"\z"
    if text == ".":
        return r"[^\n]" if "m" in flags else "."
    if text in _WORD_EDGES:
        if syntax != "perl":
            raise Unsupported(f"this engine's regexes have no `{text}`")
        return _WORD_EDGES[text].format(_set(r"\w", "", syntax))
    if text in _SHORTHANDS:
        return _set(text.lower(), flags.replace("m", ""), syntax, is_negated=text.isupper())
    if (code := _code_of(text)) is None:
        return text
    both_cases = with_other_case([(code, code)]) if "i" in flags else []
    return f"[{spelt_ranges(both_cases)}]" if len(both_cases) > 1 else spelt(code)


def _set(members: str, flags: str, syntax: str, *, is_negated: bool = False) -> str:
    """`members` is what stands between the brackets."""
    ranges, classes = [], []
    for first, last in re.findall(_RANGE, members, _FLAGS):
        low, high = _code_of(first), _code_of(last or first)
        if low is not None and high is not None:
            ranges.append((low, high))
            continue
        # A hyphen beside a class is itself.
        for member in (first, "-", last) if last else (first,):
            if (code := _code_of(member)) is None:
                classes.append(_class(member, flags, syntax))
            else:
                ranges.append((code, code))
    listed = spelt_ranges(with_other_case(ranges) if "i" in flags else ranges) + "".join(classes)
    return f"[^{listed}{spelt(10) if 'm' in flags else ''}]" if is_negated else f"[{listed}]"


def _class(member: str, flags: str, syntax: str) -> str:
    if member[0] == "\\" and member not in _SHORTHANDS:
        return member
    name = _SHORTHANDS.get(member, member[2:-2])
    if member[1] in ".=" or name in ("<", ">"):
        raise Unsupported(f"only PostgreSQL's regexes have `{member}`")
    if name not in CLASSES:
        raise CheckError(f"the regular expression names an unknown class, `{member}`")
    name = "alpha" if "i" in flags and name in ("upper", "lower") else name
    if "a" in flags:
        return spelt_class(name, listed_below=128)
    return spelt_class(name, listed_below=sys.maxunicode + 1 if syntax == "posix" else None)


def _code_of(text: str) -> int | None:
    """Of a token that stands for one character."""
    if len(text) == 1 or (text[0] == "\\" and not (text[1].isascii() and text[1].isalnum())):
        return ord(text[-1])
    if not re.fullmatch(r"\\(0[0-7]*|[xuU][0-9a-fA-F]+)", text):
        return _CONTROLS.get(text[1:])
    code = int(text[1:], 8) if text[1] == "0" else int(text[2:], 16)
    if code > 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        raise CheckError(f"`{text}` in the regular expression is no character")
    return code
