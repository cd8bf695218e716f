"""Types of values that every part of the configuration file uses."""

from typing import Annotated

from pydantic import BeforeValidator, WithJsonSchema

from trueup.documents.shapes import matching
from trueup.durations import parse_duration
from trueup.planning.policy import SOURCE_NAME

Text = Annotated[str, matching(r"(?s).*\S.*", "may not be empty")]
Name = Annotated[str, matching(SOURCE_NAME, "must be up to 63 letters, digits, dots, dashes and underscores")]
Duration = Annotated[
    float,
    BeforeValidator(lambda written: parse_duration(str(written))),
    WithJsonSchema({"type": ["string", "number"], "examples": ["30s", "1h30m"]}),
]
