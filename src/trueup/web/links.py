"""Where a link goes: to another page, or to a file or commit on the source's git host."""

import re
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from fastapi import Request

_HOST = r"[a-z0-9][a-z0-9.-]*"
_REPOSITORY = r"(?P<repository>[\w~%+-][\w.~%+/-]*?)(?:\.git)?/?(?://(?P<folder>.*))?"
_OVER_HTTP = re.compile(rf"(?P<scheme>https?)://(?P<host>{_HOST}(?::\d+)?)/{_REPOSITORY}", re.I | re.A)
# A host without a dot is an alias in somebody's SSH configuration, which no browser knows.
_OVER_SSH = [
    re.compile(rf"ssh://(?:[^@/]+@)?(?P<host>{_HOST}\.[a-z]+)(?::\d+)?/{_REPOSITORY}", re.I | re.A),
    re.compile(rf"(?:[^@/]+@)?(?P<host>{_HOST}\.[a-z]+):{_REPOSITORY}", re.I | re.A),
]

# By a word in the host's name: how it spells a file, a line and a commit.
_GITEA = "/src/commit/{revision}/{path}", "#L{line}", "/commit/{revision}"
_AZURE = "?path=/{path}&version=GC{revision}", "&line={line}&lineEnd={line}", "/commit/{revision}"
_SPELLINGS = {
    "gitlab": ("/-/blob/{revision}/{path}", "#L{line}", "/-/commit/{revision}"),
    "bitbucket.org": ("/src/{revision}/{path}", "#lines-{line}", "/commits/{revision}"),
    "gitea": _GITEA,
    "forgejo": _GITEA,
    "codeberg.org": _GITEA,
    "dev.azure.com": _AZURE,
    "visualstudio.com": _AZURE,
}
_GITHUB = "/blob/{revision}/{path}", "#L{line}", "/commit/{revision}"


def url(*segments: object, **query: object) -> str:
    path = "/" + "/".join(quote(str(segment), safe="") for segment in segments)
    return _with_query(path, query)


def varied(request: Request, **changes: object) -> str:
    """This page with other parameters. None takes one away."""
    return _with_query(
        quote(request.scope["path"]), {**request.query_params, "done": None, "approved": None, **changes}
    )


def resource_url(kind: str, id_: str | None) -> str | None:
    return url(f"{kind}s", id_) if id_ and kind in ("suite", "contract") else None


@dataclass(frozen=True)
class Forge:
    """A source's repository on the web. With no `home`, it gives no links."""

    home: str | None = None
    folder: str = ""
    revision: str | None = None
    spelling: tuple[str, str, str] = _GITHUB

    def file(self, path: str | None, line: int | None = None, revision: str | None = None) -> str | None:
        revision = revision or self.revision
        if not (self.home and path and revision):
            return None
        file, at_line, _ = self.spelling
        path = quote(f"{self.folder}/{path}" if self.folder else path, errors="replace")
        return self.home + (file + at_line if line else file).format(
            revision=quote(revision), path=path, line=line
        )

    def commit(self, revision: str) -> str | None:
        return self.home and self.home + self.spelling[2].format(revision=quote(revision))


def forge_of(location: str, revision: str | None) -> Forge:
    """`location` is a source's URL, with `//folder` after it if it has a path."""
    found = next(filter(None, (form.fullmatch(location) for form in (_OVER_HTTP, *_OVER_SSH))), None)
    if found is None:
        return Forge()
    host, repository = found["host"].lower(), found["repository"]
    if host == "ssh.dev.azure.com":
        project, _, name = repository.removeprefix("v3/").rpartition("/")
        host, repository = "dev.azure.com", f"{project}/_git/{name}"
    spelling = next((spelling for word, spelling in _SPELLINGS.items() if word in host), _GITHUB)
    home = f"{found.groupdict().get('scheme', 'https').lower()}://{host}/{repository}"
    return Forge(home, (found["folder"] or "").strip("/"), revision, spelling)


def _with_query(path: str, query: dict[str, object]) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given, errors='replace')}" if given else path
