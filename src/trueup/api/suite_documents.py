"""Validate, import, apply and export a suite document, with DataQ's bodies and error codes."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, Self

from fastapi import APIRouter, Response
from msgspec import structs
from pydantic import Field, model_validator

from trueup.api.describing import returns
from trueup.api.errors import Failure, invalid_request
from trueup.api.replies import reply
from trueup.api.requests import Authorized, Body, Id
from trueup.documents.escaping import escaped_yaml
from trueup.documents.problems import SHAPE_INVALID, Problem
from trueup.documents.reading import MAX_CHARACTERS, UNREADABLE
from trueup.documents.writing import to_yaml
from trueup.services import suite_documents
from trueup.services.errors import Invalid, NotFound
from trueup.services.offline_pass import Validation
from trueup.services.suite_documents import Submitted, SuitePlan
from trueup.suites.catalog.types import default_dimension
from trueup.suites.document import FORMAT_VERSION
from trueup.suites.gx.exporting import export_suite
from trueup.suites.model import THRESHOLDS
from trueup.suites.wanted import CONNECTION_INVALID, IMPORT_INVALID
from trueup.workspace.suite_listing import Listed

router = APIRouter(prefix="/api/v1/suites", tags=["suite documents"])

_MOST_LISTED = 20
_REPEATED_NAME = re.compile(r"has the same name;|checks of this name;")
_STEP = re.compile(r"\[(\d{1,9})\]|([^.\[]+)")


class WithDocument(Body):
    document: dict[str, Any] | None = None
    document_yaml: str | None = Field(None, max_length=MAX_CHARACTERS)

    @model_validator(mode="after")
    def _has_one_document(self) -> Self:
        if (self.document is None) == (self.document_yaml is None):
            raise ValueError("send either `document` or `document_yaml`")
        return self

    @property
    def submitted(self) -> Submitted:
        return Submitted(text=self.document_yaml, data=self.document)


class Import(WithDocument):
    """Send `document` or `document_yaml`, never both."""

    connection_id: Id


class Apply(WithDocument):
    """Send `document` or `document_yaml`, never both."""

    prune: bool = False
    dry_run: bool = False


@router.post("/validate", **returns(Validation))
def validate(session: Authorized, body: Import) -> Response:
    """Every problem that an import onto the connection would meet. Nothing is created."""
    with _refusals(body):
        return reply(
            suite_documents.validate(session, submitted=body.submitted, connection=body.connection_id)
        )


@router.post("/import", **returns(Listed, 201))
def import_suite(session: Authorized, body: Import) -> Response:
    """Always makes a new suite."""
    try:
        with _refusals(body):
            suite = suite_documents.import_suite(
                session, submitted=body.submitted, connection=body.connection_id
            )
    except NotFound as error:
        raise Failure(422, CONNECTION_INVALID, error.message, error.detail) from None
    return reply(structs.replace(suite, my_permission=None), 201)


@router.post("/{suite_id}/apply", **returns(SuitePlan))
def apply(session: Authorized, suite_id: Id, body: Apply) -> Response:
    """Bring the suite in line with the document. A dry run shows the drift."""
    with _refusals(body, IMPORT_INVALID):
        plan = suite_documents.apply(
            session, submitted=body.submitted, suite=suite_id, prune=body.prune, dry_run=body.dry_run
        )
    return reply(plan, warnings=[warning for warning in plan.warnings if warning.code == "owned_by_source"])


@router.get("/{suite_id}/export")
def export(session: Authorized, suite_id: Id, format: Literal["json", "yaml", "gx"] = "json") -> Response:
    """The suite as a document, or as a suite that Great Expectations loads."""
    document = suite_documents.document_of(session, suite=suite_id)
    if format == "gx":
        return reply(export_suite(document, suite_id).suite)
    if format == "json":
        return reply(_spelled_out(document))
    return Response(escaped_yaml(to_yaml(_spelled_out(document))), media_type="application/yaml")


def _spelled_out(document: dict[str, Any]) -> dict[str, Any]:
    """DataQ's clients expect every field but `enabled`, and thresholds as text."""

    def entry(check: dict[str, Any]) -> dict[str, Any]:
        defaults = {
            "name": "",
            "kind": "expectation",
            "expectation_type": "",
            "dimension": default_dimension(check["expectation_type"]),
            "engine": "gx",
            **dict.fromkeys(("config", "source_connection", *THRESHOLDS)),
        }
        return defaults | check | {field: str(check[field]) for field in THRESHOLDS if field in check}

    header = {field: document.get(field) for field in ("version", "name", "description")}
    return header | {"checks": [entry(check) for check in document["checks"]]}


@contextmanager
def _refusals(body: WithDocument, code: str | None = None) -> Iterator[None]:
    """Without a `code`, a refusal has that of its first problem."""
    try:
        yield
    except Invalid as error:
        raise _failure(error.problems, body.document_yaml is not None, code) from None


def _failure(problems: Sequence[Problem], is_yaml: bool, code: str | None) -> Failure:
    first = problems[0]
    misshapen = [
        problem for problem in problems if problem.code in (SHAPE_INVALID, UNREADABLE, "limit_exceeded")
    ]
    if misshapen and not is_yaml:
        return invalid_request([(each.code, _place(each), each.message) for each in misshapen])
    if first.code == UNREADABLE:
        place = {key: value for key in ("line", "column") if (value := getattr(first, key))}
        return Failure(422, "suite_document_yaml_invalid", str(first), place)

    detail: dict[str, Any] = {"problem_count": len(problems), "problems": problems[:_MOST_LISTED]}
    if first.check_name:
        detail |= dict.fromkeys(("check", "check_name"), first.check_name)
    if repeated := {each.check_name or "" for each in problems if _REPEATED_NAME.search(each.message)}:
        detail["duplicate_names"] = sorted(repeated)[:_MOST_LISTED]
    if first.message.startswith("`version`"):
        detail["supported"] = FORMAT_VERSION
    return Failure(422, IMPORT_INVALID if misshapen else code or first.code, str(first), detail)


def _place(problem: Problem) -> list[str | int]:
    steps = _STEP.findall("" if problem.location == "document" else problem.location)
    return ["body", "document", *(int(index) if index else key for index, key in steps)]
