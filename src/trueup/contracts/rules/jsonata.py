"""Compile and evaluate JSONata.

JSONata knows JSON's types alone, and every number is a double. A value that it would refuse or round goes
in as text (or a decimal as a number), and is put back wherever that stand-in comes out unchanged.
"""

import re
from base64 import b64encode
from collections.abc import Callable, Mapping
from datetime import date, time
from decimal import Decimal
from functools import lru_cache
from typing import Any
from uuid import UUID

import jsonatapy

from trueup.contracts.rules.errors import BadExpression, CannotEvaluate

TIME_LIMIT_MS = 1000


@lru_cache(maxsize=1024)
def compile_jsonata(text: str) -> Callable[[Mapping[str, Any]], Any]:
    """Raises `BadExpression`."""
    try:
        program = jsonatapy.compile(text, timeout=TIME_LIMIT_MS)
    except ValueError as error:
        raise BadExpression(str(error).removeprefix("Parse error: ")) from None
    return program.evaluate
