"""Whether two locations are of one repository, however each is spelt."""

import os
import posixpath
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from trueup.errors import CannotRun
from trueup.sources.address import split_location
from trueup.sources.repositories import enclosing_repository, git_folder, shared_git_folder

_TIMEOUT = 10
_NETWORK_URL = re.compile(
    r"(?:[\w+.-]+://(?:[^/]*@)?(?P<host>\[.*?\]|[^/:]+)(?::\d*)?/|(?:[^/]*@)?(?P<scp_host>\[.*?\]|[^/:]+):)"
    r"(?P<path>.*)"
)
# What GitHub, GitLab, Bitbucket and Azure DevOps put in only one of a repository's HTTPS and SSH addresses.
_HOST_PREFIX = re.compile(r"^(ssh|altssh|www)\.")
_PATH_PART = re.compile(r"^(v3|scm)/|(?<=/)_git/|\.git$")


def is_checkout_of(location: str, source_location: str) -> bool:
    """Whether `location` is the source's folder, in its repository or in a clone. It fetches nothing."""
    place, path = split_location(location)
    if not (checkout := _on_disk(place, path)):
        return False
    source_place, source_path = split_location(source_location)
    if source := _on_disk(source_place, source_path):
        source_place, source_path = str(source[0]), source[1]
    repository, path = checkout
    if path != source_path:
        return False
    known_as = [str(repository), str(shared_git_folder(repository)), *_remotes(repository)]
    return _repository_at(source_place, repository) in {_repository_at(url, repository) for url in known_as}


def same_repository(*locations: str) -> bool:
    """Whether the locations are all in one repository, whichever of its folders each names."""
    places = (split_location(location)[0] for location in locations)
    tops = (str(found[0]) if (found := _on_disk(place, "")) else place for place in places)
    return len({_repository_at(top, Path()) for top in tops}) == 1


def _on_disk(place: str, path: str) -> tuple[Path, str] | None:
    """The repository around a local source, and the source's folder in it."""
    folder = _local_path(place)
    found = enclosing_repository(Path(folder)) if folder and os.path.isdir(folder) else None
    return found and (found[0], posixpath.join(found[1], path).strip("/"))


def _local_path(url: str) -> str | None:
    if url.startswith("file://"):
        return unquote(url.removeprefix("file://").removeprefix("localhost"))
    return None if _NETWORK_URL.fullmatch(url) else url


def _remotes(repository: Path) -> list[str]:
    """The URLs of its remotes, both as they are written and as `insteadOf` rewrites them."""
    from trueup.sources.git.process import Git

    git, urls = Git(git_folder(repository), _TIMEOUT), []
    with suppress(CannotRun):  # as when it has no remote
        urls += re.findall(rb"(?m)^\S+ (.*)$", git.run("config", "--get-regexp", r"^remote\..*\.url$"))
        urls += re.findall(rb"\t(.*) \(fetch\)", git.run("remote", "--verbose"))
    return [os.fsdecode(url) for url in urls]


def _repository_at(url: str, relative_to: Path) -> tuple[str, str]:
    """A host and a path that every usual spelling of one repository's URL has in common."""
    if parts := None if url.startswith("file://") else _NETWORK_URL.fullmatch(url):
        host, path = (parts["host"] or parts["scp_host"]).lower(), unquote(parts["path"]).lower().strip("/")
        return _HOST_PREFIX.sub("", host), _PATH_PART.sub("", path)
    return "", os.path.realpath(relative_to / (_local_path(url) or "")).removesuffix(".git").rstrip("/")
