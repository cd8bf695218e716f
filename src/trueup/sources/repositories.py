"""Finding git repositories on disk, without running git."""

import os
import re
from pathlib import Path


def is_git_folder(folder: Path) -> bool:
    """A bare repository, or the `.git` of a working tree."""
    return os.path.isfile(folder / "HEAD") and os.path.isdir(folder / "objects")


def enclosing_repository(folder: Path) -> tuple[Path, str] | None:
    """The nearest repository at or above a folder, and the way from there to the folder."""
    if _is_repository(folder):
        return folder, ""  # not resolved: git-sync swaps this link, and the name must outlast that
    real = Path(os.path.realpath(folder))
    for parent in real.parents:
        if _is_repository(parent):
            return parent, real.relative_to(parent).as_posix()
    return None


def git_folder(repository: Path) -> Path:
    """Where a repository keeps its index and HEAD. In a linked working tree, `.git` is a file that says."""
    dot_git = repository / ".git"
    if os.path.isfile(dot_git):
        return repository / os.fsdecode(dot_git.read_bytes()).removeprefix("gitdir:").strip()
    return dot_git if os.path.isdir(dot_git) else repository


def shared_git_folder(repository: Path) -> Path:
    """Where it keeps its objects and refs, which linked working trees have in common."""
    folder = git_folder(repository)
    return folder.parent.parent if os.path.isfile(folder / "commondir") else folder


def complete_objects(repository: Path) -> Path | None:
    """Its folder of objects, unless it is a shallow or partial clone, in which some are missing."""
    folder = shared_git_folder(repository)
    objects = folder / "objects"
    if not os.path.isdir(objects) or os.path.exists(folder / "shallow") or is_partial_clone(repository):
        return None
    return objects


def is_partial_clone(repository: Path) -> bool:
    return any(shared_git_folder(repository).glob("objects/pack/*.promisor"))


def unfetched_submodules(folder: Path) -> set[bytes]:
    """The empty folders that stand for submodules in the working tree around a folder."""
    enclosing = enclosing_repository(folder)
    if enclosing is None or not os.path.isfile(enclosing[0] / ".gitmodules"):
        return set()
    declared = re.findall(rb'(?m)^\s*path\s*=\s*"?(.*?)"?\s*$', (enclosing[0] / ".gitmodules").read_bytes())
    places = (os.path.join(os.fsencode(enclosing[0]), path) for path in declared)
    return {place for place in places if os.path.isdir(place) and not os.listdir(place)}


def _is_repository(folder: Path) -> bool:
    return os.path.exists(folder / ".git") or is_git_folder(folder)
