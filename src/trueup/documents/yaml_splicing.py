"""Change the text of a YAML file only where its data changes.

The old text is cut at the parser's marks and put together again, so what stays is kept byte for byte. The
round trip of ruamel.yaml cannot do that: it indents the whole file one way, and hangs the comment above an
item on the item before it, so a deleted check leaves its comment to the next one.
"""

import re
from collections import defaultdict, deque
from typing import Any

import yaml
from msgspec import Struct

from trueup.documents.json_values import same_value
from trueup.documents.yaml_style import block, inline

_COMMENTS_AND_BLANKS = re.compile(r"(?:[ \t]*(?:#.*)?\n)*")
_COMMENT_ON_LINE = re.compile(r"[ \t:-]*?(?:[|>][-+0-9]*)?([ \t]+#.*)")
_COMMA = re.compile(r"\A((?:\s|#.*\n)*),")


class _Entry(Struct):
    """A key with its value, or an item of a list."""

    key: Any  # these two are libyaml's nodes
    node: Any
    value: Any


def splice(text: str, old: Any, new: Any) -> str:
    """`text`, which holds `old` and ends every line with LF, changed to hold `new`."""
    documents = yaml.compose_all(text, yaml.CBaseLoader)
    root: Any = next(node for node in documents if not isinstance(node, yaml.ScalarNode))
    if root.flow_style:
        return _replace(text, 0, len(text), root, _flow(text, root, old, new))
    start = _line_start(text, root.start_mark.index)
    body = _block(text, root, old, new, start) if new else block(new)
    return text[:start] + body + text[_end(text, root) :]


def _entries(node: Any, old: Any) -> list[_Entry]:
    if isinstance(old, dict):
        return [_Entry(key, item, old[key.value]) for key, item in node.value]
    return [_Entry(None, item, value) for item, value in zip(node.value, old, strict=True)]


def _arrange(old: Any, new: Any) -> list[tuple[int | None, Any]]:
    """The new entries in order, each alone in a collection, with the index of its old self."""
    if isinstance(new, dict):
        # The file's order stands. A new key goes after the key that it follows in the data.
        followers: dict[str | None, list[str]] = defaultdict(list)
        kept = None
        for key in new:
            kept = key if key in old else kept
            followers[kept].append(key)
        indexes = {key: index for index, key in enumerate(old)}
        return [(indexes.get(key), {key: new[key]}) for kept in (None, *old) for key in followers[kept]]
    unclaimed: dict[str, deque[int]] = defaultdict(deque)
    for index, item in enumerate(old):
        unclaimed[_identity(item)].append(index)
    matches = [found.popleft() if (found := unclaimed[_identity(item)]) else None for item in new]
    # What has no name and matches nothing is an edit of what stood in its place.
    for index in (index for found in unclaimed.values() for index in found):
        if index < len(new) and matches[index] is None and not _is_named(old[index]):
            matches[index] = index
    return [(index, [item]) for index, item in zip(matches, new, strict=True)]


def _is_named(item: Any) -> bool:
    return isinstance(item, dict) and "name" in item


def _identity(item: Any) -> str:
    return f"named {item['name']!r}" if _is_named(item) else repr(item)


def _only_value(alone: Any) -> Any:
    return next(iter(alone.values() if isinstance(alone, dict) else alone))


def _block(text: str, node: Any, old: Any, new: Any, start: int) -> str:
    """The lines of a block collection from `start` on. An entry owns the comments above it."""
    indent = " " * node.start_mark.column
    entries = _entries(node, old)
    ends = [_entry_end(text, node, entry.node) for entry in entries]
    parts = []
    for index, alone in _arrange(old, new):
        if index is None:
            parts += [indent, _indented(alone, indent)]
            continue
        above = ends[index - 1] if index else start
        comments = _COMMENTS_AND_BLANKS.match(text, above)
        assert comments is not None
        begin = comments.end() + len(indent) if index else node.start_mark.index
        parts += [comments[0], indent, _block_entry(text, entries[index], alone, begin, ends[index], indent)]
    return "".join(parts)


def _block_entry(text: str, entry: _Entry, alone: Any, begin: int, end: int, indent: str) -> str:
    node, old, new = entry.node, entry.value, _only_value(alone)
    if same_value(old, new):
        return text[begin:end]
    if _is_block_collection(node) and type(new) is type(old) and new:
        first, after = node.start_mark.index, text[_end(text, node) : end]
        if "\n" in text[begin:first]:
            start = text.index("\n", entry.key.end_mark.index if entry.key else begin) + 1
            return text[begin:start] + _block(text, node, old, new, start) + after
        return text[begin:first] + _block(text, node, old, new, first).lstrip() + after
    if _is_inline(node) and _fits_inline(old, new):
        return _replace(text, begin, end, node, _flow(text, node, old, new))
    head_end = node.end_mark.index if _is_inline(node) else entry.key.end_mark.index if entry.key else begin
    comment = _COMMENT_ON_LINE.match(text, head_end)
    return _indented(alone, indent).replace("\n", f"{comment[1]}\n" if comment else "\n", 1)


def _fits_inline(old: Any, new: Any) -> bool:
    if isinstance(new, dict | list):
        return not new or (type(old) is type(new) and bool(old))
    return not (isinstance(new, str) and "\n" in new)


def _flow(text: str, node: Any, old: Any, new: Any) -> str:
    """The new text of a scalar, or of a collection in brackets."""
    if same_value(old, new):
        return text[node.start_mark.index : node.end_mark.index]
    if not (isinstance(old, dict | list) and type(new) is type(old) and old and new):
        return inline(new, getattr(node, "style", None))
    entries = _entries(node, old)
    begins = [(entry.key or entry.node).start_mark.index for entry in entries] + [node.end_mark.index - 1]
    # What follows each entry, without its comma: a comment there is about that entry.
    gaps = [
        _COMMA.sub(r"\1", text[entry.node.end_mark.index : next_begin])
        for entry, next_begin in zip(entries, begins[1:], strict=True)
    ]
    opening, closing = text[node.start_mark.index : begins[0]], _last_break(gaps[-1])
    between = _last_break(gaps[0] if len(gaps) > 1 else opening) or " "
    parts = [opening]
    arranged = _arrange(old, new)
    for position, (index, alone) in enumerate(arranged, 1):
        is_last = position == len(arranged)
        if index is None:
            written, gap = inline(alone)[1:-1], ""
        else:
            entry, gap = entries[index], gaps[index]
            value = _flow(text, entry.node, entry.value, _only_value(alone))
            written = _replace(text, begins[index], entry.node.end_mark.index, entry.node, value)
        if is_last or index in (None, len(entries) - 1):
            space = closing if is_last else between
            gap = gap.rstrip() + (_last_break(gap) if "#" in gap and "\n" not in space else space)
        parts += [written, "" if is_last else ",", gap]
    return "".join(parts) + text[begins[-1]]


def _last_break(gap: str) -> str:
    """The white space that a gap ends with, from its last line end on."""
    space = gap[len(gap.rstrip()) :]
    return space[max(space.rfind("\n"), 0) :]


def _replace(text: str, begin: int, end: int, node: Any, value: str) -> str:
    was_left_empty = node.start_mark.index == node.end_mark.index
    space = " " if was_left_empty and value else ""
    return text[begin : node.start_mark.index] + space + value + text[node.end_mark.index : end]


def _indented(alone: Any, indent: str) -> str:
    return re.sub(r"\n(?=.)", f"\n{indent}", block(alone))


def _is_block_collection(node: Any) -> bool:
    return not isinstance(node, yaml.ScalarNode) and not node.flow_style


def _is_inline(node: Any) -> bool:
    return not _is_block_collection(node) and getattr(node, "style", None) not in ("|", ">")


def _line_start(text: str, index: int) -> int:
    return text.rfind("\n", 0, index) + 1


def _end(text: str, node: Any) -> int:
    """Where the line after a value starts."""
    if _is_block_collection(node):
        last = node.value[-1]
        return _entry_end(text, node, last[1] if isinstance(last, tuple) else last)
    last_character: int = node.end_mark.index - 1
    if not _is_inline(node) and not node.value.endswith("\n\n"):
        # The parser's mark takes in the blank lines after a block of text. They set off what comes next.
        written = text[node.start_mark.index : node.end_mark.index]
        last_character = node.start_mark.index + len(written.rstrip("\n")) - 1
    return text.index("\n", last_character) + 1


def _entry_end(text: str, collection: Any, node: Any) -> int:
    """After the value, and after the comments below it that are indented as a part of it."""
    deeper = re.compile(rf"(?:\n* {{{collection.start_mark.column + 1},}}#.*\n)*").match(
        text, _end(text, node)
    )
    assert deeper is not None
    return deeper.end()
