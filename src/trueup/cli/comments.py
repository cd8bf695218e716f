"""`trueup comment`: keep a plan as one comment on a pull request."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import IO, TypeVar
from urllib.parse import quote

import click
import httpx
from msgspec import DecodeError, Struct, json

from trueup.cli.markdown import marker_of
from trueup.cli.options import option
from trueup.cli.output import echo
from trueup.errors import CannotRun
from trueup.outbound import bearer_header, http_url
from trueup.outbound.proxies import http_client

T = TypeVar("T")

_PAGE = 100  # the most that either forge gives at once
_MOST_BYTES = 1_000_000


@dataclass(frozen=True)
class _Forge:
    comments: str  # the path of a pull request's
    comment: str  # and of one of them
    edit_method: str
    kept_in_repository: str  # what is not escaped in its name


_FORGES = {
    "github": _Forge("repos/{0}/issues/{1}/comments", "repos/{0}/issues/comments/{2}", "PATCH", "/"),
    "gitlab": _Forge(
        "projects/{0}/merge_requests/{1}/notes", "projects/{0}/merge_requests/{1}/notes/{2}", "PUT", ""
    ),
}


class _User(Struct):
    id: int
    type: str = ""


class _Comment(Struct):
    id: int
    body: str | None = None
    user: _User | None = None  # GitHub's word
    author: _User | None = None  # GitLab's

    def is_by(self, me: _User | None) -> bool:
        writer = self.user or self.author
        return writer is not None and (writer.id == me.id if me else writer.type == "Bot")


@click.command()
@click.argument("plan", type=click.File("rb"))
@option("--forge", of="comment", type=click.Choice(list(_FORGES)), required=True)
@option("--api-url", of="comment", metavar="URL", required=True, help="The root of the forge's API.")
@option("--repository", of="comment", metavar="OWNER/NAME", required=True, help="On GitLab, its id will do.")
@option("--number", of="comment", type=click.IntRange(1), required=True, help="Of the pull request.")
def comment(plan: IO[bytes], forge: str, api_url: str, repository: str, number: int) -> None:
    """Post a PLAN on a pull request, or update it there.

    PLAN is what `trueup plan --format markdown` printed, as a file or - for standard input. Each source has
    one comment. The forge's token is read from TRUEUP_FORGE_TOKEN.
    """
    body = plan.read(_MOST_BYTES).decode("utf-8-sig", "replace").rstrip()
    if not (marker := marker_of(body)):
        raise CannotRun("nothing was posted: PLAN is not the whole output of `trueup plan --format markdown`")
    if not re.fullmatch(r"[\w.-]+(/[\w.-]+)*", repository):
        raise click.UsageError("--repository must be OWNER/NAME")
    spelling = _FORGES[forge]
    place = quote(repository, safe=spelling.kept_in_repository), number
    with _open_client(api_url) as client:
        me = _whoami(client, forge)
        # Anybody can write a comment with the marker, and could then rewrite the plan in it.
        comments = _all_comments(client, spelling.comments.format(*place))
        ours = next((it for it in comments if it.is_by(me) and marker_of(it.body or "") == marker), None)
        if ours is None:
            _read(_send(client, "POST", spelling.comments.format(*place), body), _Comment)
            echo("Posted the plan.")
        elif (ours.body or "").rstrip() == body:
            echo("The plan's comment is up to date.")
        else:
            _read(
                _send(client, spelling.edit_method, spelling.comment.format(*place, ours.id), body), _Comment
            )
            echo("Updated the plan's comment.")


def _open_client(url: str) -> httpx.Client:
    if not (root := http_url(url)) or root.userinfo or root.query or root.fragment:
        raise CannotRun(
            "--api-url must be the root of the forge's API, such as https://git.example.com/api/v4"
        )
    if not (headers := bearer_header(os.environ.get("TRUEUP_FORGE_TOKEN", ""))):
        raise CannotRun("set TRUEUP_FORGE_TOKEN to a token that may comment on pull requests")
    return http_client(base_url=root, headers=headers, timeout=30)


def _whoami(client: httpx.Client, forge: str) -> _User | None:
    """None for the token of a GitHub job or app, which may not ask, and writes as a bot."""
    response = _send(client, "GET", "user")
    return None if forge == "github" and response.status_code == 403 else _read(response, _User)


def _all_comments(client: httpx.Client, path: str) -> Iterator[_Comment]:
    for number in count(1):
        response = _send(client, "GET", f"{path}?per_page={_PAGE}&page={number}")
        yield from _read(response, list[_Comment])
        # GitLab drops from a page the notes that the reader may not see, so a short one need not be the last.
        if "next" not in response.links:
            return


def _send(client: httpx.Client, method: str, path: str, body: str | None = None) -> httpx.Response:
    try:
        return client.request(method, path, json=None if body is None else {"body": body})
    except httpx.HTTPError as failure:
        raise CannotRun(f"no answer from {client.base_url}: {type(failure).__name__}") from None


def _read(response: httpx.Response, shape: type[T]) -> T:
    answer = f"{response.request.method} {response.url} answered {response.status_code}"
    if not response.is_success:
        is_denied = response.status_code in (401, 403, 404)
        raise CannotRun(answer + ("; may TRUEUP_FORGE_TOKEN comment there?" if is_denied else ""))
    try:
        return json.decode(response.content, type=shape)
    except DecodeError:
        raise CannotRun(f"{answer}, and not as that forge's API does") from None
