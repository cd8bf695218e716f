"""Which file a suite may be written over: an empty one, or an earlier state of that suite."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trueup.documents.reading import Empty, decode, load, read_document
from trueup.errors import CannotRun
from trueup.planning.manifest import MANIFEST_PATH

if TYPE_CHECKING:
    from trueup.services.suite_documents import Exported
    from trueup.workspace.suite_listing import Listed

Data = dict[str, Any]


def refuse_to_lose(file: Path, new: Data, is_same_suite: Callable[[Data], bool], *, in_json: bool) -> None:
    """`is_same_suite` is given what the file holds. Raises `Refused` for a file that cannot be read."""
    from trueup.documents.yaml_comments import comments_lost

    if not (text := decode(str(file), load(file)) if file.is_file() else "").strip():
        return
    try:
        old = read_document(str(file), text).data
    except Empty:
        old = {}  # it has only comments
    if file.name == MANIFEST_PATH:
        what = "is a manifest"
    elif "kind" in old:
        what = "has a `kind`, so it may use templates or variables"
    elif old and _form_of(old) != _form_of(new):
        what = f"is not {_form_of(new)}"
    elif old and not is_same_suite(old):
        what = f"holds another suite, `{old['name'][:128]}`"
    elif in_json and file.suffix.lower() != ".json" and any(comments_lost(text, "{}")):
        what = "has comments, which JSON cannot keep"
    else:
        return
    raise CannotRun(f"{file} {what}; so that nothing is lost, write to another file or remove this one first")


def is_file_of(exported: "Exported", file: Path, old: Data, stored: "list[Listed]") -> bool:
    """A name does not settle it: a suite may be renamed in the workspace, or share it across connections."""

    def match(it: "Listed") -> int:
        """The length of the suite's path in its source, if the file's path ends with that."""
        return len(it.path) if it.path and os.path.abspath(file).endswith(f"/{it.path}") else 0

    own = match(exported.suite)
    rival = max((match(it) for it in stored if it.name == old["name"]), default=0)
    if old["name"] == exported.suite.name:
        return own >= rival
    # Another repository may have a suite at the same path, so a renamed one must still have a check of it.
    checks = old["checks"] if isinstance(old.get("checks"), list) else []
    names = {str(check.get("name")) for check in checks if isinstance(check, dict)}
    return own > rival and (not checks or any(it["name"] in names for it in exported.document["checks"]))


def _form_of(data: Data) -> str | None:
    from trueup.suites.document import SuiteShape

    if not isinstance(data.get("name"), str):
        return None
    # A suite that Great Expectations wrote may hold expectations that no export has.
    if isinstance(data.get("meta"), dict) and "trueup_left_out" in data["meta"]:
        return "an export for Great Expectations"
    return "a plain suite" if data.keys() <= SuiteShape.__annotations__.keys() else None
