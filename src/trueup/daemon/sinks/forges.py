"""Setting one commit's status on GitHub, GitLab or Gitea."""

import re
from typing import NamedTuple
from urllib.parse import quote

import httpx
from msgspec import json

from trueup.config.settings import SinkSettings
from trueup.daemon.sinks.posting import Poster, Rejected
from trueup.errors import TemporaryError
from trueup.outbound import checked_url
from trueup.sources.github_apps import TO_SET_STATUSES, installation_token

_API_URLS = {"github": "https://api.github.com", "gitlab": "https://gitlab.com/api/v4"}
_MOST_REDIRECTS = 5
_LONGEST_DESCRIPTION = 140  # GitHub refuses a longer one


class Status(NamedTuple):
    state: str
    description: str
    is_applied: bool = False  # of a pending one: it waits only for a destination


class Forge:
    def __init__(self, settings: SinkSettings) -> None:
        self._sink, self._poster = settings, Poster(settings.ca_file)

    def set_status(self, revision: str, status: Status) -> None:
        sink = self._sink
        api_url = (sink.api_url or _API_URLS[sink.type]).rstrip("/")
        description = status.description[:_LONGEST_DESCRIPTION]
        body = {"state": status.state, "description": description, "context": sink.status_name}
        place = f"repos/{sink.repository}"
        if sink.type == "gitlab":
            place = f"projects/{quote(sink.repository, safe='')}"
            body["state"] = status.state.replace("failure", "failed")
        url, content = checked_url(f"{api_url}/{place}/statuses/{revision}"), json.encode(body)
        if sink.github_app is None:
            return self._post(url, content, sink.token.read())
        token = installation_token(sink.github_app, TO_SET_STATUSES)
        try:
            return self._post(url, content, token.read())
        except Rejected as error:
            if error.status != 401:
                raise
        token.drop()
        return self._post(url, content, token.read())

    def _post(self, url: httpx.URL, content: bytes, token: str) -> None:
        headers = {"authorization": f"{'token' if self._sink.type == 'gitea' else 'Bearer'} {token}"}
        for _ in range(_MOST_REDIRECTS + 1):
            try:
                return self._poster.post(str(url), content, headers)
            except Rejected as error:
                if not error.redirect:
                    raise
                url = _moved(url, error.redirect)
        raise TemporaryError(f"the host redirects more than {_MOST_REDIRECTS} times")


def is_for_good(error: Rejected) -> bool:
    """The host says that the commit was force-pushed away, or has that status already."""
    reply = error.reply.lower()
    is_gone = (
        error.status in (404, 500) and re.search(rb"commit[^\"]*(not found|not exist)", reply) is not None
    )
    return error.status == 422 or is_gone or (error.status == 400 and b"cannot transition" in reply)


def may_be_the_commits_fault(error: Rejected) -> bool:
    """Gitea's answer for a commit that it lacks is a blank 500, just as when it is broken."""
    return error.status in (400, 404, 409, 500) and not error.retry_after


def _moved(url: httpx.URL, target: httpx.URL) -> httpx.URL:
    """Follow only a renamed repository's redirect: a sign-in page's 200 must not pass for success."""
    is_same_server = (target.host, target.port) == (url.host, url.port)  # a default port is None
    if not is_same_server or target.scheme not in (url.scheme, "https"):
        raise TemporaryError("the host redirects to another, which is not given the token; set `api_url`")
    if target.path.split("/")[-2:] != url.path.split("/")[-2:]:
        raise TemporaryError("the host redirects away from its API; is `api_url` right?")
    return target
