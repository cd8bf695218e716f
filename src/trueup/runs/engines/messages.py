"""An engine's complaint about a statement, without the data that it may quote."""

import re

_QUOTED = re.compile(r"""(["'`])(.*?)\1(?!\w)|["'`].*""")
_LONGEST = 300
LOST = "the connection to the datasource was lost"


def about_a_value(kind: str) -> str:
    """`kind` is the error's name, such as `DivisionByZero` or `DIVISION_BY_ZERO`."""
    return f"the query failed on a value: {re.sub(r'(?<=[a-z])(?=[A-Z])|_', ' ', kind).lower()}"


def about_the_statement(message: str, query: str) -> str:
    """For an error in the statement's names or syntax. For any other, only its kind may be told.

    Even these can quote a value, as PostgreSQL does for `name::regclass`. So what is quoted stays only if the
    statement holds it too.
    """
    words = set(re.findall(r"\w+", query.lower()))

    def kept(quoted: re.Match[str]) -> str:
        is_ours = quoted[2] is not None and words.issuperset(re.findall(r"\w+", quoted[2].lower()))
        return quoted[0] if is_ours else "…"

    return _QUOTED.sub(kept, message.strip().partition("\n")[0])[:_LONGEST]
