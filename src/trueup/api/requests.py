"""The parameters and bodies that many routes share."""

from itertools import islice
from typing import Annotated, Any, TypeVar
from uuid import UUID

from fastapi import Depends, Query, Request
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    WithJsonSchema,
    model_validator,
)

from trueup.api.errors import MOST_ERRORS
from trueup.durations import parse_duration
from trueup.services.session import Session
from trueup.services.suspensions import MAX_REASON

T = TypeVar("T")


async def _session(request: Request) -> Session:
    session: Session = request.state.session
    return session


# Before any route runs, the guard has found the caller, and checked the role that `calls.py` asks for.
Authorized = Annotated[Session, Depends(_session)]


def _canonical(text: str) -> str:
    try:
        return str(UUID(text))
    except ValueError:
        raise ValueError("must be a UUID") from None


Id = Annotated[str, AfterValidator(_canonical), WithJsonSchema({"type": "string", "format": "uuid"})]
OfTeam = Annotated[str | None, Query(description="Only this team's. Empty: what no team has.")]
Duration = Annotated[
    float,
    BeforeValidator(lambda value: parse_duration(str(value)[:100])),
    WithJsonSchema({"type": "string", "examples": ["8h"]}),
]


def _only_first_misfit(labels: Any) -> Any:
    pairs = labels.items() if isinstance(labels, dict) else ()
    return next(({key: value} for key, value in pairs if not isinstance(value, str)), labels)


# pydantic words every error that it finds, at 1 KB each, and a body has room for millions.
Items = Annotated[list[T], Field(fail_fast=True)]
Labels = Annotated[dict[str, str], BeforeValidator(_only_first_misfit)]


class Closed(BaseModel):
    """Refuses a field that it does not know."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _with_few_unknown_fields(cls, given: Any) -> Any:
        if not isinstance(given, dict) or len(given) <= MOST_ERRORS:
            return given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        return {key: given[key] for key in (*known, *islice(given, MOST_ERRORS)) if key in given}


class Body(Closed):
    def given(self, *, null_keeps: tuple[str, ...] = ()) -> dict[str, Any]:
        """The fields that were sent, less those of `null_keeps` that were sent as null."""
        sent = {field: getattr(self, field) for field in self.model_fields_set}
        return {field: value for field, value in sent.items() if value is not None or field not in null_keeps}


class Suspend(Body):
    reason: str = Field(min_length=1, max_length=MAX_REASON)
    seconds: Duration | None = Field(None, alias="for", description="Left out: until it is resumed.")
