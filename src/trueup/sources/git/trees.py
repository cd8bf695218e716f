"""Git's commit and tree objects, as data."""

import re
from collections.abc import Iterable
from functools import lru_cache

from trueup.batches import batched
from trueup.sources.git.objects import BATCH, NO_LIMIT, Objects
from trueup.sources.layout import FOLDER, Layout
from trueup.sources.snapshot import Commit

_ENTRY_BY_ID_LENGTH = {
    2 * size: re.compile(rb"0*+(\d++) ([^\0]++)\0(.{%d})" % size, re.DOTALL) for size in (20, 32)
}
_shared = lru_cache(maxsize=16)(bytes)  # one object for each mode, and not for each file


class GitTree:
    """A tree whose folders are read as they are asked for, so a look-up costs only the folders on its way."""

    def __init__(self, objects: Objects, tree_id: str) -> None:
        self._objects = objects
        self._id = tree_id
        self._listings: dict[bytes, dict[bytes, tuple[bytes, bytes]]] = {}

    def listing(self, folder: bytes) -> dict[bytes, tuple[bytes, bytes]]:
        if folder not in self._listings:
            self.list_ahead([folder])
        return self._listings[folder]

    def list_ahead(self, folders: Iterable[bytes]) -> None:
        for batch in batched((folder for folder in folders if folder not in self._listings), BATCH):
            contents = self._objects.contents([self._id_at(folder) for folder in batch], NO_LIMIT)
            for folder, content in zip(batch, contents, strict=True):
                entries = _ENTRY_BY_ID_LENGTH[len(self._id)].findall(content or b"")
                self._listings[folder] = {name: (_shared(mode), id_) for mode, name, id_ in entries}

    def link_target(self, link: bytes) -> bytes:
        # No file system holds a longer target; an absolute one is never followed.
        return self._objects.contents([self._id_at(link)], 4096)[0] or b"/"

    def _id_at(self, real: bytes) -> str:
        folder, _, name = real.rpartition(b"/")
        return self.listing(folder)[name][1].hex() if real else self._id


def find_commit(objects: Objects, revision: str) -> tuple[Commit, str] | None:
    """The commit that a revision names, through any tags, and the id of its tree."""
    found = objects.find(f"{revision}^{{commit}}")
    if found is None or found.content is None:
        return None
    head, _, message = found.content.partition(b"\n\n")
    headers = {name: value for name, _, value in (line.partition(b" ") for line in head.split(b"\n"))}
    encoding = headers.get(b"encoding", b"utf-8").decode("ascii", "replace")
    seconds = re.search(rb"> (\d{1,11}) ", headers.get(b"committer", b""))
    commit = Commit(
        id=found.id,
        author=_text(b"".join(headers.get(b"author", b"").partition(b">")[:2]), encoding),
        time=float(seconds[1]) if seconds else 0.0,
        subject=_text(message.strip().partition(b"\n")[0].strip(), encoding),
    )
    return commit, headers[b"tree"].decode()


def parents_of(objects: Objects, commit_id: str) -> tuple[str, ...]:
    head = objects.content(commit_id).partition(b"\n\n")[0]
    return tuple(parent.decode() for parent in re.findall(rb"\nparent ([0-9a-f]+)", head))


def find_subtree(objects: Objects, tree_id: str, path: bytes) -> tuple[bytes, str] | None:
    """The real path and the id of the folder at a path."""
    if not path:
        return b"", tree_id
    layout = Layout(GitTree(objects, tree_id))
    real = layout.find_folder(path)
    if isinstance(real, bytes) and (entry := layout.entry(real)) and entry[0] == FOLDER:
        return real, entry[1].hex()
    return None


def _text(raw: bytes, encoding: str) -> str:
    try:
        text = raw[:1000].decode(encoding, "replace")
    except (LookupError, ValueError):
        text = raw[:1000].decode(errors="replace")
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", text)
