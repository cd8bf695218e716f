"""Write data as YAML that reads back the same here, under YAML 1.1 and under YAML 1.2."""

import contextlib
import re
from typing import Any

from trueup.documents.json_values import same_value
from trueup.documents.problems import Problem, Refused
from trueup.documents.reading import read_document
from trueup.documents.yaml_comments import comments_in
from trueup.documents.yaml_splicing import splice
from trueup.documents.yaml_style import block

_LINE_END = re.compile(r"\r\n?|\n")


def to_yaml(data: Any) -> str:
    """Block style, in the data's own key order."""
    return block(data)


def update_yaml(existing_text: str, data: dict[str, Any], path: str = "") -> str:
    """The text changed to hold `data`, keeping the comments, order, quoting and indentation of the rest.

    Items of a list are matched by `name`, where they have one. If the text cannot be read, or its comments
    cannot be kept, it is not ours to throw away: raises `Refused`, naming `path`.
    """
    bom = "\ufeff" if existing_text.startswith("\ufeff") else ""
    first_line_end = _LINE_END.search(existing_text)
    text = _updated(_LINE_END.sub("\n", existing_text.removeprefix(bom)), data, path)
    return bom + text.replace("\n", first_line_end[0] if first_line_end else "\n")


def _updated(text: str, data: dict[str, Any], path: str) -> str:
    whole_lines = text + "\n" if text and not text.endswith("\n") else text
    if all(line.lstrip().startswith("#") or line.strip() in ("", "---") for line in text.split("\n")):
        return whole_lines + to_yaml(data)
    if same_value(read_document(path, text).data, data):
        return text
    old = read_document(path, whole_lines)
    # Some corners of YAML, such as `? key` and `[key: value]`, defeat splicing.
    with contextlib.suppress(Refused):
        spliced = splice(old.text, old.data, data)
        if same_value(read_document(path, spliced).data, data):
            return spliced
    if comments := comments_in(old.text):
        message = "this YAML cannot be changed in place, so its comments would be lost; write to another file"
        raise Refused(Problem(path=path, line=comments[0][0], code="comments_at_risk", message=message))
    return to_yaml(data)
