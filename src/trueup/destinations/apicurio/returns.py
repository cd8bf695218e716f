"""A version that git makes the latest again. A name can be used once, so it is added under another."""

import re
from collections.abc import Container
from itertools import count


def name_for_return(name: str, taken: Container[str]) -> str:
    return next(each for n in count(1) if (each := f"{name}-again-{n}") not in taken)


def name_in_git(name: str, in_git: Container[str]) -> str:
    """Git's name for a version there. One that git does not have keeps its own."""
    first = re.sub(r"-again-[0-9]+\Z", "", name)
    return first if name not in in_git and first in in_git else name
