"""Errors as Apicurio writes them. Its clients tell them apart by the name of a Java exception."""

from fastapi import Response

from trueup.api.errors import MOST_ERRORS, Failure, error_format
from trueup.api.replies import reply
from trueup.contracts.labels import LABELS
from trueup.documents.problems import Problem

PREFIX = "/apis/registry/v3"

_LONGEST_TEXT = 2000
_RULE_VIOLATION = "RuleViolationException"
_BY_CODE = {
    "contract_not_found": "ArtifactNotFoundException",
    "version_not_found": "VersionNotFoundException",
    "group_not_found": "GroupNotFoundException",
    "schema_not_found": "ContentNotFoundException",
    "contract_exists": "ArtifactAlreadyExistsException",
    "version_exists": "VersionAlreadyExistsException",
    "status_transition_invalid": "InvalidContractMetadataException",
    "owned_by_source": "ReadOnlyStorageException",
    "only_from_a_file": "ReadOnlyStorageException",
    "artifact_type_invalid": "InvalidArtifactTypeException",
    "schema_invalid": _RULE_VIOLATION,
    "schema_incompatible": _RULE_VIOLATION,
    "migration_required": _RULE_VIOLATION,
    "governance_violation": _RULE_VIOLATION,
    "reference_invalid": _RULE_VIOLATION,
}
_BY_LOCATION = {
    "groupId": "InvalidGroupIdException",
    "artifactId": "InvalidArtifactIdException",
    "artifactType": "InvalidArtifactTypeException",
}
_BY_STATUS = {
    401: "UnauthorizedException",
    403: "ForbiddenException",
    404: "NotFoundException",
    405: "NotAllowedException",
    409: "ConflictException",
    413: "LimitExceededException",
    429: "TooManyRequestsException",
    500: "InternalServerErrorException",
    503: "ServiceUnavailableException",
}
_LABEL_AT = {f"metadata.{field}": label for field, label in LABELS.items()}


@error_format(f"{PREFIX}/")
def _problem_details(failure: Failure) -> Response:
    status = 400 if failure.status == 422 else failure.status
    name = _name(failure)
    title = (_spelled(failure.problems[0]) if failure.problems else failure.message)[:_LONGEST_TEXT]
    body = {
        "status": status,
        "name": name,
        "title": title,
        "detail": f"{name}: {title}",
        "code": failure.code,
    }
    causes = [
        {"description": problem.message[:_LONGEST_TEXT], "context": _context(problem)[:_LONGEST_TEXT]}
        for problem in failure.problems[:MOST_ERRORS]
    ]
    return reply(body | {"causes": causes} if causes or name == _RULE_VIOLATION else body, status)


def _name(failure: Failure) -> str:
    if any(each["type"] == "missing" for each in failure.detail.get("errors", ())):
        return "MissingRequiredParameterException"
    return (
        _BY_CODE.get(failure.code)
        or _BY_LOCATION.get(failure.problems[0].location if failure.problems else "")
        or _BY_STATUS.get(failure.status, "BadRequestException")
    )


def _spelled(problem: Problem) -> str:
    """A problem in a schema's text says where."""
    return str(problem) if problem.path else problem.message


def _context(problem: Problem) -> str:
    if problem.path:
        return f"{problem.path}:{problem.line}" if problem.line else problem.path
    return _LABEL_AT.get(problem.location, problem.location)
