"""Where things are in a JSON text, which `json` does not say. Only a problem needs to know."""

import json
import math
import re
from collections.abc import Iterator

from trueup.documents.json_values import HALF_A_PAIR, without_repeats
from trueup.documents.problems import Location
from trueup.documents.yaml_events import NOT_FINITE, TOO_MANY_DIGITS

_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[{}\[\]]|[^\s,:{}\[\]"]+')


def _finite(spelling: str) -> float:
    if not math.isfinite(number := float(spelling)):
        raise ValueError
    return number


FINITE = json.JSONDecoder(object_pairs_hook=without_repeats, parse_float=_finite, parse_constant=_finite)


def locate(text: str, max_depth: int) -> Iterator[tuple[Location, int, str | None]]:
    """As `yaml_events.locate`."""
    for steps, line, token in _values(text):
        if len(steps) <= max_depth:
            yield tuple(steps), line, None if token in "{[" else _unquoted(token)


def line_in(text: str, at: Location) -> int:
    """The line of `at`, or of the nearest thing around it."""
    line = 1
    for steps, found_on, _ in _values(text):
        if tuple(steps) == at[: len(steps)]:
            line = found_on
            if len(steps) == len(at):
                break
    return line


def first_fault(text: str, max_depth: int) -> tuple[int | None, str]:
    """The line and the cause, for a text that is well-formed up to where the decoder gave up."""
    keys_by_depth: list[set[str | int]] = [set()]
    for steps, line, token in _values(text):
        del keys_by_depth[len(steps) + 1 :]
        if steps:
            if steps[-1] in keys_by_depth[-1]:
                return line, f"the key `{str(steps[-1])[:80]}` is repeated"
            keys_by_depth[-1].add(steps[-1])
        if token in "{[":
            keys_by_depth.append(set())
            if len(steps) >= max_depth:
                return line, f"nested more than {max_depth} levels deep"
            continue
        try:
            f"{steps[-1:] and steps[-1]}{FINITE.decode(token)}".encode()
        except UnicodeError:
            return line, HALF_A_PAIR
        except ValueError:
            return line, TOO_MANY_DIGITS if token.lstrip("-").isdigit() else NOT_FINITE
    return None, "not valid JSON"


def _values(text: str) -> Iterator[tuple[list[str | int], int, str]]:
    """Each value's location, its line (its key's, in an object) and its first token."""
    steps: list[str | int] = []
    wants_key, line, counted = False, 1, 0
    for match in _TOKEN.finditer(text):
        token = match[0]
        if wants_key or not steps or isinstance(steps[-1], int):
            line += text.count("\n", counted, match.start())
            counted = match.start()
        if token in "}]":
            del steps[-1:]
        elif wants_key:
            steps[-1], wants_key = _unquoted(token), False
            continue
        else:
            if steps and isinstance(steps[-1], int):
                steps[-1] += 1
            yield steps, line, token
            if token in "{[":
                steps.append("" if token == "{" else -1)
        wants_key = bool(steps) and isinstance(steps[-1], str)


def _unquoted(token: str) -> str:
    return json.loads(token) if token[0] == '"' else token
