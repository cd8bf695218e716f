"""GitHub Actions' workflow commands, which put a message beside a line of a pull request."""

from trueup.documents.problems import Problem

_IN_MESSAGE = "%\r\n"
_IN_PROPERTY = _IN_MESSAGE + ":,"


def annotation(problem: Problem, level: str) -> str:
    fields = {"file": problem.path, "line": problem.line, "title": problem.code}
    properties = ",".join(
        f"{name}={_escaped(value, _IN_PROPERTY)}" for name, value in fields.items() if value
    )
    where = "" if problem.location == "document" else f"{problem.location}: "
    return f"::{level} {properties}::{_escaped(where + problem.message, _IN_MESSAGE)}"


def _escaped(text: object, special: str) -> str:
    return "".join(f"%{ord(character):02X}" if character in special else character for character in str(text))
