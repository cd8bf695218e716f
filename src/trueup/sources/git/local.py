"""A commit of a repository on this machine, read where it lies."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from trueup.errors import CannotRun
from trueup.sources.git.changes import LinkIndex
from trueup.sources.git.commits import CommitSnapshot
from trueup.sources.git.objects import Objects
from trueup.sources.git.partial_clones import fetch_documents, open_partial_clone
from trueup.sources.git.process import Git
from trueup.sources.git.trees import find_commit, find_subtree
from trueup.sources.layout import as_text
from trueup.sources.repositories import enclosing_repository, git_folder, is_partial_clone

TIMEOUT = 60


@contextmanager
def folder_at(folder: Path, ref: str) -> Iterator[CommitSnapshot | None]:
    enclosing = enclosing_repository(folder)
    if enclosing is None:
        raise CannotRun(f"{folder} is not in a git repository, so it has no commit {ref!r}")
    repository, path = enclosing[0], os.fsencode(enclosing[1])
    is_partial = is_partial_clone(repository)
    opened = (
        open_partial_clone(repository, TIMEOUT)
        if is_partial
        else Objects(Git(git_folder(repository), TIMEOUT))
    )
    with closing(opened) as objects:
        found = find_commit(objects, ref) if ref.isprintable() and len(ref) < 1000 else None
        if found is None:
            raise CannotRun(f"{repository} has no commit {ref!r}; in a shallow clone, fetch it first")
        subtree = find_subtree(objects, found[1], path)
        if subtree and is_partial:
            fetch_documents(objects, subtree[1])
        name = as_text(os.fsencode(folder.name))
        yield CommitSnapshot(objects, LinkIndex(None), name, path, found[0], *subtree) if subtree else None
