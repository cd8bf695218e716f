"""The one route through which `--url` reaches the services that the command line calls."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, get_type_hints

import msgspec
from fastapi import APIRouter, Body, Response

from trueup import services
from trueup.api.errors import invalid_request
from trueup.api.replies import reply
from trueup.api.requests import Authorized
from trueup.documents.json_values import LARGEST
from trueup.services.errors import NotFound
from trueup.services.session import COMMANDS

router = APIRouter(prefix="/api/v1/commands", tags=["commands"])

_MODULES = {module.name for module in pkgutil.iter_modules(services.__path__)}
# Whole numbers are counts and cursors, and the others are seconds from now.
_MOST = {int: LARGEST, float: 3650 * 86400}


@router.post("/{command}")
def run_command(session: Authorized, command: str, arguments: Annotated[dict[str, Any], Body()]) -> Response:
    """For the `trueup` command of the same release. Other programs should use the other routes."""
    service = find_command(command)
    try:
        typed = msgspec.structs.asdict(msgspec.convert(arguments, _arguments_of(service)))
    except msgspec.ValidationError as error:
        message = (
            f"does not fit this release's command{str(error).partition(' - ')[2].replace('at', ', at', 1)}"
        )
        raise invalid_request([("value_error", ["body"], message)]) from None
    for name, value in typed.items():
        if type(value) in _MOST and not 0 <= value <= _MOST[type(value)]:
            raise invalid_request([("value_error", ["body", name], "is out of range")])
    return reply(service(session, **typed))


def find_command(name: str) -> Callable[..., Any]:
    if (module := name.partition(".")[0]) in _MODULES:
        importlib.import_module(f"{services.__name__}.{module}")
    if name not in COMMANDS:
        raise NotFound("command_not_found", "the server has no such command; is it of another release?")
    return COMMANDS[name]


@cache
def _arguments_of(service: Callable[..., Any]) -> type[msgspec.Struct]:
    hints = get_type_hints(service, include_extras=True)
    _session, *parameters = inspect.signature(service).parameters.values()
    fields: list[Any] = [
        (each.name, hints[each.name], msgspec.NODEFAULT if each.default is each.empty else each.default)
        for each in parameters
    ]
    return msgspec.defstruct("Arguments", fields, kw_only=True, forbid_unknown_fields=True)
