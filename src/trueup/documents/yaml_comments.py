"""Find a YAML file's comments, which libyaml skips: they lie between its tokens."""

import re
from collections import Counter
from typing import Any

import yaml

_COMMENT = re.compile(r"#[^\r\n]*")


def comments_in(text: str) -> list[tuple[int, str]]:
    """Each comment, with its line."""
    text = text.removeprefix("\ufeff").expandtabs()
    found, end, line = [], 0, 1
    token: Any
    for token in yaml.scan(text, yaml.CBaseLoader):
        start = token.start_mark.index
        if getattr(token, "style", None) in ("|", ">"):  # its first line can have a comment
            start += len(text[start : token.end_mark.index].partition("\n")[0])
        for offset, between in enumerate(text[end:start].splitlines()):
            found += [(line + offset, comment.rstrip()) for comment in _COMMENT.findall(between)]
        if token.end_mark.index >= end:
            end, line = token.end_mark.index, token.end_mark.line + 1
    return found


def comments_lost(old: str, new: str) -> list[tuple[int, str]]:
    kept = Counter(comment for _, comment in comments_in(new))
    lost = []
    for line, comment in comments_in(old):
        kept[comment] -= 1
        if kept[comment] < 0:
            lost.append((line, comment))
    return lost
