"""Tell a wrong `url` or `type` from a fault of one object. No call is made for that while all is well."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from trueup.destinations.client import CallFailed, Client, OddReply, Rejected, Unreachable, shaped

_NO_SUCH_ROUTE = (404, 405)


class _Api(NamedTuple):
    path: str  # that every server of the type answers
    shape: Any  # of that answer
    advice: str


_APIS = {
    "confluent": _Api(
        "/config",
        dict[str, Any],
        "A registry has Confluent's API at its root, and Apicurio has it at /apis/ccompat/v7",
    ),
    "apicurio": _Api("/search/artifacts", dict[str, Any], "Apicurio's address ends in /apis/registry/v3"),
    "dataq": _Api("/api/v1/connections", list[Any], "DataQ's address is its backend's, without /api/v1"),
}


@contextmanager
def naming_a_wrong_server(client: Client) -> Iterator[None]:
    """Raises `Unreachable` in place of an error that every other object would get too."""
    try:
        yield
    except (Rejected, OddReply) as error:
        if _suggests_a_wrong_server(error):
            with suppress(CallFailed):
                _insist_on_api(client)
        raise


def _insist_on_api(client: Client) -> None:
    server = client.server
    path, shape, advice = _APIS[server.type]
    try:
        shaped(client.get(path), shape)
    except (Rejected, OddReply) as error:
        if _suggests_a_wrong_server(error):
            answer = error.status if isinstance(error, Rejected) else "with something else"
            raise Unreachable(
                f"{server.url} has no API of the type `{server.type}` (GET {path} answers {answer}), "
                f"so the `url` or the `type` is probably wrong. {advice}"
            ) from None


def _suggests_a_wrong_server(error: Rejected | OddReply) -> bool:
    return isinstance(error, OddReply) or error.status in _NO_SUCH_ROUTE
