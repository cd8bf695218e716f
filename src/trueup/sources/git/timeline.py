"""Which files each commit of a branch changed, from one scan of its history."""

import os
import re

from trueup.batches import batched
from trueup.sources.git.objects import Objects
from trueup.sources.layout import LINK, as_text
from trueup.sources.snapshot import FileEvent, Timeline

_DIFF = ("diff-tree", "--stdin", "--always", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none")
_CHANGE_OR_COMMIT = re.compile(rb":(\d+) (\d+) [^\0]+ (\w)\0([^\0]+)\0|[0-9a-f]+\0")
_COMMITS_PER_COMMAND = 2_000  # so that a long history does not meet the limit on one command's time


def read_timeline(objects: Objects, root: bytes, since: str | None, until: str) -> Timeline:
    """The timeline along first parents: the states that the branch itself went through."""
    span = ("--ancestry-path", f"{since}..{until}") if since else (until,)
    commits = objects.query("rev-list", "--reverse", "--first-parent", *span, "--").decode().split()
    timeline, step = Timeline(commits), 0
    prefix = root + b"/" if root else b""
    only = ("--", os.fsdecode(root)) if root else ()
    pairs = (f"{commit} {parent}\n" for commit, parent in zip(commits[1:], commits, strict=False))
    for batch in batched(pairs, _COMMITS_PER_COMMAND):
        diffs = objects.query(*_DIFF, *only, stdin="".join(batch).encode())
        for old_mode, new_mode, status, path in _CHANGE_OR_COMMIT.findall(diffs):
            if not path:
                step += 1
                continue
            event = FileEvent(step, existed=status != b"A", exists=status != b"D")
            timeline.events.setdefault(as_text(path.removeprefix(prefix)), []).append(event)
            if LINK in (old_mode, new_mode):
                timeline.relinked.append(step)
    return timeline
