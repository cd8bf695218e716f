"""Turn a contract's words into identifiers, literals and comments that stay words in the generated code."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Container, Iterable

from trueup.contracts.platform.codegen import GENERATED
from trueup.contracts.platform.model import Field, Platform, Projection, Record

_WORD = re.compile(r"[A-Z]+s(?![a-z])[0-9]*|[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z]+[0-9]*|[0-9]+")


def _words(name: str, fallback: str) -> list[str]:
    unaccented = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    words = _WORD.findall(unaccented)
    return words if words and not words[0][0].isdigit() else [fallback, *words]


def snake(name: str, fallback: str = "field") -> str:
    return "_".join(_words(name, fallback)).lower()


def pascal(name: str, fallback: str = "field") -> str:
    return "".join(word.capitalize() for word in _words(name, fallback))


def type_case(name: str) -> str:
    """The name of a record or projection, changed only if it is not in PascalCase."""
    return name if name[0].isupper() and "_" not in name else pascal(name)


class Scope:
    """Hands out identifiers that are neither reserved nor in use: `class_`, then `total`, `total2`."""

    def __init__(self, *reserved: Container[str]) -> None:
        self._reserved = reserved
        self._taken: set[str] = set()
        self._tries: Counter[str] = Counter()

    def claim(self, wanted: str) -> str:
        name = f"{wanted}_" if self._is_reserved(wanted) else wanted
        while name in self._taken or self._is_reserved(name):
            self._tries[wanted] += 1
            name = f"{wanted}{self._tries[wanted] + 1}"
        self._taken.add(name)
        return name

    def claim_all(self, names: Iterable[str], convert: Callable[[str], str]) -> dict[str, str]:
        """A name that needs no change chooses first, so that it never stands for another's value."""
        wanted = {name: convert(name) for name in names}
        order = sorted(wanted, key=lambda name: (self._is_reserved(wanted[name]), wanted[name] != name))
        return {name: self.claim(wanted[name]) for name in order}

    def _is_reserved(self, name: str) -> bool:
        return any(name in names for names in self._reserved)


def quoted(text: str, escape: Callable[[int], str]) -> str:
    """A string literal in double quotes; `escape` spells a code point that cannot be seen."""
    return '"' + visible(text.replace("\\", "\\\\").replace('"', '\\"'), escape) + '"'


def visible(text: str, escape: Callable[[int], str]) -> str:
    """Compilers refuse some unseen characters and end a line at others, and reviewers miss them all."""
    return "".join(c if c.isprintable() else escape(ord(c)) for c in text)


def short_or_long_escape(code_point: int) -> str:
    """As Python and C# spell a code point."""
    return f"\\u{code_point:04x}" if code_point <= 0xFFFF else f"\\U{code_point:08x}"


def notes(part: Field | Record | Projection | Platform) -> list[str]:
    """The lines that document a part."""
    facts = []
    if isinstance(part, Field) and part.semantic_type:
        facts.append(f"Semantic type: {part.semantic_type}.")
    if isinstance(part, Record) and part.primary_key:
        facts.append(f"Primary key: {', '.join(part.primary_key)}.")
    paragraphs = "\n\n".join(filter(None, [part.description.strip(), *facts]))
    return [line.expandtabs(4).rstrip() for line in paragraphs.splitlines()]


def origin(platform: Platform) -> str:
    return f"{GENERATED} {platform.name} {platform.version}. Do not edit."


def indented(lines: Iterable[str], levels: int = 1) -> list[str]:
    return ["    " * levels + line if line else "" for line in lines]


def separated(blocks: Iterable[list[str]], blank_lines: int = 1) -> list[str]:
    return [line for block in blocks if block for line in ([""] * blank_lines + block)][blank_lines:]


def members(blocks: list[list[str]]) -> list[str]:
    """The members of a type, indented: close together if each is one line, else apart."""
    return indented(separated(blocks, blank_lines=int(any(len(block) > 1 for block in blocks))))


def file_of(lines: list[str]) -> str:
    return "\n".join(lines) + "\n"
