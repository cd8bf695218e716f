"""Reading a partial clone, in which git fetches each missing object from the clone's remote."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from trueup.errors import CannotRun
from trueup.sources.git.objects import Objects
from trueup.sources.git.process import Git, GitFailed, Process, start_program
from trueup.sources.git.remote import PROTOCOLS
from trueup.sources.layout import DOCUMENTS_AND_SCHEMAS
from trueup.sources.repositories import git_folder

_MAY_FETCH = {"GIT_NO_LAZY_FETCH": "0", "GIT_ALLOW_PROTOCOL": ":".join(PROTOCOLS)}
_OPTIONS = ("-c", "maintenance.auto=false", "-c", "gc.auto=0", "-c", "fetch.negotiationAlgorithm=noop")
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--stdin")


class _FetchingGit(Git):
    def start(self, arguments: Sequence[str], env: Mapping[str, str] | None = None) -> Process:
        return super().start([*_OPTIONS, *arguments], {**_MAY_FETCH, **(env or {})})


class _PromisedObjects(Objects):
    def damaged(self, why: str) -> CannotRun:
        if isinstance(self.git, _FetchingGit):
            return super().damaged(f"it is a partial clone, and needs its remote for that commit: {why}")
        return super().damaged(
            "it is a partial clone that belongs to another user; "
            "add it to git's `safe.directory`, so that what it lacks can be fetched"
        )


def open_partial_clone(repository: Path, timeout: float) -> Objects:
    """Its objects. Missing ones are fetched only if git trusts the repository's owner.

    A fetch runs programs that the repository's configuration names.
    """
    git = Git(git_folder(repository), timeout)
    with suppress(GitFailed):
        # Git checks the owner only of a repository that it finds by itself.
        git.finish(start_program(["git", "-C", str(repository), "rev-parse", "--git-dir"], {}))
        git = _FetchingGit(git.git_dir, timeout)
    return _PromisedObjects(git)


def fetch_documents(objects: Objects, tree: str) -> None:
    """Fetch the missing documents in one request. If that fails, reading one of them says why."""
    files = re.findall(rb"\d+ blob (\w+)\t([^\0]+)\0", objects.query("ls-tree", "-r", "-z", tree))
    documents = {blob for blob, name in files if name.lower().endswith(DOCUMENTS_AND_SCHEMAS)}
    listing = objects.query("rev-list", "--objects", "--no-object-names", "--missing=print", tree)
    if missing := documents.intersection(re.findall(rb"\?(\w+)", listing)):
        with suppress(GitFailed):
            promisors = objects.git.run("config", "--type=bool", "--get-regexp", r"^remote\..*\.promisor$")
            for remote in re.findall(
                r"(?m)^remote\.(.*)\.promisor true$", promisors.decode(errors="replace")
            )[:1]:
                objects.git.run(
                    *_FETCH, "--filter=blob:none", "--", remote, stdin=b"\n".join(missing) + b"\n"
                )
