"""Which commits, between two, changed each file."""

import re
from collections import defaultdict

from trueup.sources.git.objects import Objects
from trueup.sources.snapshot import Edit

MOST_COMMITS = 10_000

# With -c, a merge lists only the files that differ from all of its parents: those that it changed itself.
_DIFF = ("diff-tree", "--stdin", "-r", "-z", "--raw", "-c", "--no-renames", "--ignore-submodules=none")
_CHANGE_OR_COMMIT = re.compile(rb":[^\0]+ (\w+)\0([^\0]+)\0|([0-9a-f]+)\0")


class Edits:
    """The edits on every branch that was merged meanwhile. Past `MOST_COMMITS` it knows of none."""

    def __init__(self, objects: Objects, since: str, until: str) -> None:
        self.by_path: dict[bytes, list[tuple[int, Edit]]] = defaultdict(list)  # numbered from the newest
        self.added: dict[str, list[bytes]] = defaultdict(list)  # by commit
        span = ("--topo-order", "--parents", f"--max-count={MOST_COMMITS + 1}", f"{since}..{until}")
        lines = [line.split() for line in objects.query("rev-list", *span).decode().splitlines()]
        if not 0 < len(lines) <= MOST_COMMITS:
            return
        edits = {id_: (number, Edit(id_, tuple(parents))) for number, (id_, *parents) in enumerate(lines)}
        commit = ""
        diffs = objects.query(*_DIFF, stdin="".join(f"{id_}\n" for id_ in edits).encode())
        for status, path, next_commit in _CHANGE_OR_COMMIT.findall(diffs):
            if next_commit:
                commit = next_commit.decode()
                continue
            self.by_path[path].append(edits[commit])
            if status == b"A":
                self.added[commit].append(path)
