"""What `validate --base` says of a change besides its problems."""

import posixpath
from collections.abc import Iterator, Sequence
from typing import Literal

from trueup.cli.previews import RENAME_ADVICE, rename_lines
from trueup.services.consequences import Consequences, Item

Passage = tuple[Literal["notice", "warning"], list[str]]


def passages(changes: Sequence[Consequences]) -> Iterator[Passage]:
    """Each is a heading and its lines."""
    if not any(changes):
        yield "notice", ["The change creates and deletes nothing."]
    for change in filter(None, changes):
        there = f" in {', '.join(change.envs)}" if len(changes) > 1 or len(change.envs) > 1 else ""
        if change.created:
            yield "notice", [f"Creates{there}:", *(_line("+", it, change.root) for it in change.created)]
        if change.updated:
            yield "notice", [f"Updates{there}:", *(_line("~", it, change.root) for it in change.updated)]
        if change.deleted:
            heading = f"Deletes{there}, if the daemon prunes:"
            yield "notice", [heading, *(_line("-", it, change.root) for it in change.deleted)]
        if change.moved:
            heading = f"Moves to another connection{there}:"
            yield "notice", [heading, *(_line(">", it, change.root) for it in change.moved)]
        for hold in change.held:
            items = (Item(it.kind, it.name, it.path or "", ", ".join(it.changes)) for it in hold.resources)
            heading = f"A daemon would hold{there}: {hold.reason}"
            yield "warning", [heading, *(_line("!", it, change.root) for it in items)]
        if change.renames:
            yield "notice", [RENAME_ADVICE, *rename_lines(change.renames)]


def _line(sign: str, item: Item, root: str) -> str:
    path = posixpath.normpath(posixpath.join(root, item.path))
    return f"  {sign} {item.kind} {item.name}{f': {item.part}' if item.part else ''}  {path}"
