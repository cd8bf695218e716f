"""Finding git repositories on disk, without running git."""

import os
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


def _is_repository(folder: Path) -> bool:
    return os.path.exists(folder / ".git") or is_git_folder(folder)
