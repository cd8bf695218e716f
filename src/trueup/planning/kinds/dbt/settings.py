"""dbt_project.yml: the project's name, where its files are, and the configs that its folders hand down."""

import posixpath
import re
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from trueup.documents import full_yaml
from trueup.documents.problems import Refused
from trueup.documents.reading import Document, read_document
from trueup.planning.kinds import PROJECTS
from trueup.planning.kinds.dbt.jinja import has_jinja

INVALID = "dbt_project_invalid"
# Each sort of folder, with the key that named it before dbt 1.0.
_FOLDERS = {
    "model": "source-paths",
    "seed": "data-paths",
    **dict.fromkeys(("snapshot", "macro", "test", "analysis", "function"), ""),
}
_SECTIONS = ("models", "seeds", "snapshots", "sources", "data_tests", "tests")


class Settings(Struct, frozen=True):
    name: str
    folders: dict[str, tuple[str, ...]]  # by sort; each is from the project's, and ends in a slash
    variables: dict[str, Any]
    sections: dict[str, dict[Any, Any]]
    quotes_names: bool
    dispatches_to_packages: bool  # so a package's macros may stand in for dbt's own
    stray_variables: dict[Any, str]  # names that `var()` does not see, each with the key that it is under
    has_bare_vars: bool

    def config(self, section: str, steps: Sequence[str]) -> dict[str, Any]:
        """What is handed down to the node at these folders and names. The deepest level wins."""
        level: Any = self.sections[section]
        found: dict[str, Any] = {}
        for step in (self.name, *steps, None):
            if not isinstance(level, dict):
                break
            for key, value in level.items():
                if isinstance(key, str) and (key.startswith("+") or not isinstance(value, dict)):
                    found[key.removeprefix("+").strip()] = value
            level = level.get(step)
        return found

    def inside(self, sort: str, path: str) -> str | None:
        """The rest of a path that lies in a folder of that sort."""
        return next((path.removeprefix(each) for each in self.folders[sort] if path.startswith(each)), None)


def read_settings(path: str, content: bytes) -> Settings:
    document = read_document(path, content, full_yaml.build)
    data = document.data
    name = data.get("name")
    if not isinstance(name, str) or not re.fullmatch(r"[^\d\W]\w{0,99}", name):
        raise _invalid(document, "name", "is required, and must be letters, digits and `_`")
    sections = {key: _mapping(document, key) for key in _SECTIONS}
    sections["data_tests"] = sections["data_tests"] or sections["tests"]
    variables = _mapping(document, "vars")
    return Settings(
        name,
        {sort: _folders(document, sort, old_key) for sort, old_key in _FOLDERS.items()},
        variables | (variables[name] if isinstance(variables.get(name), dict) else {}),
        sections,
        quotes_names=any(_mapping(document, "quoting").values()),
        dispatches_to_packages=_dispatches_to_packages(data.get("dispatch"), name),
        stray_variables={
            inner: str(key)
            for key, value in (*data.items(), *variables.items())
            if isinstance(value, dict) and key not in (*_SECTIONS, "vars", name)
            for inner in value
        },
        has_bare_vars=data.get("vars", {}) is None,
    )


def _dispatches_to_packages(rules: Any, project: str) -> bool:
    for rule in rules if isinstance(rules, list) else ():
        if isinstance(rule, dict) and rule.get("macro_namespace") == "dbt":
            order = rule.get("search_order")
            others = (each for each in order if each != project) if isinstance(order, list) else iter([order])
            if next(others, "dbt") != "dbt":
                return True
    return False


def _mapping(document: Document, key: str) -> dict[Any, Any]:
    if not isinstance(value := document.data.get(key) or {}, dict):
        raise _invalid(document, key, "must be a mapping")
    return value


def _folders(document: Document, sort: str, old_key: str) -> tuple[str, ...]:
    key = old_key if old_key and old_key in document.data else f"{sort}-paths"
    folders = document.data.get(key)
    if folders is None:
        return ("analyses/" if sort == "analysis" else f"{sort}s/",)
    if not isinstance(folders, list) or not all(isinstance(it, str) and not has_jinja(it) for it in folders):
        raise _invalid(document, key, "must be a list of folders, without Jinja")
    plain = tuple(f"{posixpath.normpath(each)}/".removeprefix("./") for each in folders)
    if sort in ("model", "seed", "snapshot", "macro") and any(it.startswith(("/", "../")) for it in plain):
        raise _invalid(document, key, "names a folder outside the project, and only the project's is read")
    for top in (each.partition("/")[0] for each in plain if sort in ("model", "seed", "snapshot")):
        if top in PROJECTS["dbt"].foreign_folders or top.startswith("."):
            complaint = (
                f"names `{top[:80]}`, and trueup never reads a hidden folder or one that dbt writes to"
            )
            raise _invalid(document, key, f"{complaint}; rename the folder")
    return plain


def _invalid(document: Document, key: str, complaint: str) -> Refused:
    return Refused(document.problem((key,), INVALID, f"`{key}` {complaint}"))
