"""Which ref of a remote a name or a semver range means."""

import operator
import re
from collections.abc import Callable, Iterable

from semver import Version

from trueup.errors import CannotRun

# What git forbids in a ref's name, and what it would take for an option or a refspec.
_NOT_A_REF = re.compile(r"^[-+/]|[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|[/.]$|^$|(^|/)\.")
_CONDITION = re.compile(
    r"\s*(>=|<=|!=|[<>=^~]?)\s*v?((?:\d+|[xX*])(?:\.(?:\d+|[xX*])){0,2})([-+][\w.+-]+)?[\s,]*"
)
_COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "!=": operator.ne,
    "=": operator.eq,
}

Condition = Callable[[Version], bool]


def checked_ref(ref: str) -> str:
    if _NOT_A_REF.search(ref) or len(ref) > 1000:
        raise CannotRun(f"{ref[:100]!r} is not the name of a branch, tag or commit")
    return ref


def listed_refs(listing: bytes) -> dict[str, str]:
    """The objects' ids in what `ls-remote` printed, by full name."""
    lines = (line.decode(errors="surrogateescape").partition("\t") for line in listing.splitlines())
    return {name: object_id for object_id, _, name in lines}


class SemverRange:
    """`>=1.0.0 <2.0.0`, `1.x`, `^1.2`, `~1.2.3`, and alternatives joined by `||`."""

    def __init__(self, text: str) -> None:
        self.text = text
        try:
            self._alternatives = [_alternative(part) for part in text.split("||")]
        except ValueError:
            raise CannotRun(f"{text!r} is not a semver range, such as '>=1.0.0 <2.0.0' or '1.x'") from None

    def highest(self, refs: Iterable[str]) -> list[str]:
        """Several tags can have one version, as `v1.4.0+9`, `v1.4.0+10` and `1.4` do."""
        tags = ((_version(ref.removeprefix("refs/tags/")), ref) for ref in refs)
        fitting = [(version, ref) for version, ref in tags if version is not None and self._fits(version)]
        top = max((version for version, _ in fitting), default=None)
        return [ref for version, ref in fitting if version == top]

    def _fits(self, version: Version) -> bool:
        return any(
            (takes_prereleases or not version.prerelease) and all(holds(version) for holds in conditions)
            for conditions, takes_prereleases in self._alternatives
        )


def _version(tag: str) -> Version | None:
    """A tag needs at least two numbers, or a date or a build number would outrank every release."""
    try:
        return Version.parse(tag.removeprefix("v"), optional_minor_and_patch=True) if "." in tag else None
    except ValueError:
        return None


def _alternative(text: str) -> tuple[list[Condition], bool]:
    text = re.sub(r"(\S+)\s+-\s+(\S+)", r">=\1 <=\2", text)
    parts = _CONDITION.findall(text)
    if not parts or _CONDITION.sub("", text):
        raise ValueError(text)
    return [_condition(*part) for part in parts], any(suffix.startswith("-") for _, _, suffix in parts)


def _condition(sign: str, digits: str, suffix: str) -> Condition:
    numbers = tuple(int(number) for number in re.split("[xX*]", digits)[0].split(".") if number)
    lowest = Version.parse(".".join(map(str, (*numbers, 0, 0, 0)[:3])) + suffix)
    if sign in ("^", "~"):
        first_nonzero = next((place for place, number in enumerate(numbers) if number), 2)
        fixed = numbers[: first_nonzero + 1 if sign == "^" else 2]
        return lambda version: version >= lowest and version.to_tuple()[: len(fixed)] == fixed
    compare = _COMPARISONS[sign or "="]
    if len(numbers) == 3 or suffix:
        return lambda version: bool(compare(version, lowest))
    return lambda version: bool(compare(version.to_tuple()[: len(numbers)], numbers))
