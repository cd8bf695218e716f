"""What differs between commits, at a cost that follows the difference and not the repository."""

import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from trueup.sources.git.objects import Objects
from trueup.sources.layout import LINK, MAX_LINKED_PATHS, SUBMODULE, Layout

_DIFF = ("diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none")
_CHANGE_OR_COMMIT = re.compile(rb":(\d+) (\d+) [^\0]+\0([^\0]+)\0|([0-9a-f]+)\0")
_LISTED_LINK = re.compile(rb"\x00120000 blob \w+\t([^\0]+)")

KEPT_INDEXES = 16

LinksByTarget = dict[bytes, list[bytes]]


def changed_files(objects: Objects, old_tree: str, new_tree: str) -> set[bytes] | None:
    """The real paths that differ. None if a link or submodule did, which can change any path behind it."""
    changed = set()
    for old_mode, new_mode, path, _ in _CHANGE_OR_COMMIT.findall(objects.query(*_DIFF, old_tree, new_tree)):
        if _reroutes(old_mode, new_mode):
            return None
        changed.add(path)
    return changed


class Steps:
    """The commits between two, along first parents: the states that the branch itself went through."""

    def __init__(self, objects: Objects, since: str, until: str) -> None:
        span = ("--reverse", "--first-parent", "--ancestry-path", "--parents", f"{since}..{until}")
        lines = [line.split()[:2] for line in objects.query("rev-list", *span).splitlines()][:-1]
        self.commits = [line[0].decode() for line in lines]
        self.has_rerouting = False
        self.commits_by_path: dict[bytes, list[str]] = defaultdict(list)
        pairs = b"".join(b" ".join(line) + b"\n" for line in lines)
        diffs = objects.query(*_DIFF, "--stdin", stdin=pairs) if pairs else b""
        commit = ""
        for old_mode, new_mode, path, next_commit in _CHANGE_OR_COMMIT.findall(diffs):
            if next_commit:
                commit = next_commit.decode()
            else:
                self.commits_by_path[path].append(commit)
                self.has_rerouting |= _reroutes(old_mode, new_mode)


class LinkIndex:
    """Where a tree's links lead. Finding them takes a full listing, so one tree hands them to the next."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    def links(self, objects: Objects, tree: str, layout: Layout[bytes], same_as: str) -> LinksByTarget:
        """The links of `tree`, which has the same ones as the tree `same_as`."""
        if (links := self._load(tree)) is not None:
            return links
        if (links := self._load(same_as)) is None:
            links = {}
            for link in _LISTED_LINK.findall(b"\0" + objects.query("ls-tree", "-r", "-z", tree)):
                if isinstance(target := layout.follow(link), bytes):
                    links.setdefault(target, []).append(link)
        self._save(tree, links)
        return links

    def _load(self, tree: str) -> LinksByTarget | None:
        if self._folder:
            with suppress(OSError, msgspec.DecodeError):
                return msgspec.msgpack.decode((self._folder / tree).read_bytes(), type=LinksByTarget)
        return None

    def _save(self, tree: str, links: LinksByTarget) -> None:
        if self._folder:
            with suppress(OSError):  # the index only saves time
                self._folder.mkdir(exist_ok=True)
                with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
                    file.write(msgspec.msgpack.encode(links))
                os.replace(file.name, self._folder / tree)
                for old in sorted(self._folder.iterdir(), key=os.path.getmtime)[:-KEPT_INDEXES]:
                    old.unlink()


def with_linked_paths(
    changed: set[bytes], links: LinksByTarget, old: Layout[bytes], new: Layout[bytes]
) -> set[bytes] | None:
    """The changed files under every name that links give them. None if a link broke or was mended."""
    paths = set(changed)
    pending = list(changed) if links else []
    while pending:
        path = pending.pop()
        for target in _ancestry(path):
            if target not in links:
                continue
            if _mode(old, target) != _mode(new, target) or len(paths) > len(changed) + MAX_LINKED_PATHS:
                return None
            for link in links[target]:
                alias = link + path[len(target) :]
                is_file = any(isinstance(layout.find_file(alias), tuple) for layout in (new, old))
                if is_file and alias not in paths:
                    paths.add(alias)
                    pending.append(alias)
    return paths


def _reroutes(old_mode: bytes, new_mode: bytes) -> bool:
    return LINK in (old_mode, new_mode) or (old_mode == SUBMODULE) != (new_mode == SUBMODULE)


def _mode(layout: Layout[bytes], real: bytes) -> bytes | None:
    entry = layout.entry(real)
    return entry[0] if entry else None


def _ancestry(path: bytes) -> Iterator[bytes]:
    while path:
        yield path
        path = path.rpartition(b"/")[0]
