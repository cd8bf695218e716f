"""Why a request was turned down. Each entry point tells it in its own format."""

from typing import Any

from trueup.documents.problems import Problem


class ServiceError(Exception):
    def __init__(self, code: str, message: str, **detail: Any) -> None:
        super().__init__(message)
        self.code, self.message, self.detail = code, message, detail


class NotFound(ServiceError):
    pass


class Unauthenticated(ServiceError):
    pass


class Forbidden(ServiceError):
    pass


class Conflict(ServiceError):
    pass


class Invalid(ServiceError):
    """The request itself is wrong. `problems` is there when it held a document."""

    problems: tuple[Problem, ...] = ()


def refusal(problems: list[Problem]) -> Invalid:
    error = Invalid(problems[0].code, problems[0].message)
    error.problems = tuple(problems)
    return error
