"""YAML 1.1 with anchors, merge keys and repeated keys, for the files of tools that read it so."""

from typing import Any

import yaml
from yaml import AliasEvent, CollectionEndEvent, CollectionStartEvent, ScalarEvent

from trueup.documents.yaml_events import HOLDS_NUL, MAX_DEPTH, MAX_DIGITS, TOO_DEEP, Unsupported, events

MAX_EXPANDED = 10_000_000  # characters
_PER_VALUE = 10  # what even an empty one counts as


Repeat = tuple[str, int]  # a key, and the line on which its mapping has it again


class _Loader(yaml.CSafeLoader):
    def __init__(self, text: str, repeats: list[Repeat]) -> None:
        super().__init__(text)
        self._repeats = repeats
        self._flattened: set[yaml.Node] = set()

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        # Only the first time are its keys all its own: merging adds those that it overrides.
        if node in self._flattened:
            return
        self._flattened.add(node)
        seen = set()
        for key, _ in node.value:
            if key.tag == "tag:yaml.org,2002:str" and isinstance(key.value, str):
                if key.value in seen:
                    self._repeats.append((key.value, key.start_mark.line + 1))
                seen.add(key.value)
        super().flatten_mapping(node)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError, OverflowError):
            # PyYAML lets these through for `2027-13-01` and `!!int x`.
            raise Unsupported(node, "this looks like a date or a number, and is none; quote it") from None

    def construct_whole_number(self, node: yaml.ScalarNode) -> int:
        # Python's own limit is for base 10 alone, and a longer one could not be written out again.
        if len(node.value) > MAX_DIGITS // 2:
            raise ValueError
        return self.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_whole_number)


def build(text: str, repeats: list[Repeat] | None = None) -> Any:
    """The last value of a repeated key wins, and the key is added to `repeats`."""
    _check_limits(text)
    return _Loader(text, [] if repeats is None else repeats).get_single_data()


def _check_limits(text: str) -> None:
    """Refuse a text that is too deep or expands too far, before libyaml recurses into it."""
    size = deepest = 0
    anchored: dict[str, tuple[int, int]] = {}  # the size and the depth of each
    opened: list[tuple[str | None, int, int]] = []  # its anchor, and `size` and `deepest` before it
    for event in events(text):
        if isinstance(event, ScalarEvent):
            if "\0" in event.value:
                raise Unsupported(event, HOLDS_NUL)
            size += len(event.value) + _PER_VALUE
            if event.anchor:
                anchored[event.anchor] = len(event.value) + _PER_VALUE, 0
        elif isinstance(event, CollectionStartEvent):
            opened.append((event.anchor, size, deepest))
            size, deepest = size + _PER_VALUE, len(opened)
        elif isinstance(event, CollectionEndEvent):
            anchor, size_before, deepest_before = opened.pop()
            if anchor:
                anchored[anchor] = size - size_before, deepest - len(opened)
            deepest = max(deepest, deepest_before)
        elif isinstance(event, AliasEvent):
            if event.anchor not in anchored:
                raise Unsupported(event, "this alias names no anchor that ends above it")
            its_size, its_depth = anchored[event.anchor]
            size, deepest = size + its_size, max(deepest, len(opened) + its_depth)
        if deepest > MAX_DEPTH:
            raise Unsupported(event, TOO_DEEP)
        if size > MAX_EXPANDED:
            raise Unsupported(event, f"its aliases expand past the limit of {MAX_EXPANDED:,} characters")
