"""What the requests of /api/v1 share."""

from typing import Annotated, Any
from uuid import UUID

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from trueup.durations import parse_duration
from trueup.services.suspensions import MAX_REASON


def _canonical(text: str) -> str:
    try:
        return str(UUID(text))
    except ValueError:
        raise ValueError("must be a UUID") from None


Id = Annotated[str, AfterValidator(_canonical), WithJsonSchema({"type": "string", "format": "uuid"})]
Duration = Annotated[
    float,
    BeforeValidator(lambda value: parse_duration(str(value)[:100])),
    WithJsonSchema({"type": "string", "examples": ["8h"]}),
]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")

    def given(self, *, null_keeps: tuple[str, ...] = ()) -> dict[str, Any]:
        """The fields that were sent, less those of `null_keeps` that were sent as null."""
        sent = {field: getattr(self, field) for field in self.model_fields_set}
        return {field: value for field, value in sent.items() if value is not None or field not in null_keeps}


class Suspend(Body):
    reason: str = Field(min_length=1, max_length=MAX_REASON)
    seconds: Duration | None = Field(None, alias="for", description="Left out: until it is resumed.")
