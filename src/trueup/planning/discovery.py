"""Which files of a source are documents. No other file is ever parsed."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from msgspec import json

from trueup.documents.problems import Problem
from trueup.planning.kinds import PROJECTS
from trueup.planning.manifest import MANIFEST_PATH, Manifest, ProjectEntry
from trueup.planning.patterns import matcher

SUFFIXES = (".yaml", ".yml", ".json")
PROJECT_UNNAMED = "project_unnamed"
_MARKERS = {spec.marker: key for key, spec in PROJECTS.items()}
_FOLDERS = frozenset({"suites", "contracts"})
_TELLING_NAME = re.compile(r"\.(suite|contract|odcs)\.|datacontract\.", re.IGNORECASE).search


@dataclass(frozen=True)
class Discovery:
    manifest: Manifest
    root_name: str
    named: frozenset[str] = frozenset()  # on the command line

    def is_document(self, path: str) -> bool:
        """Judged by the path alone. Inside a project, its own settings may still rule the file out."""
        if self.is_own_document(path):
            return True
        if self.manifest.projects and (entry := self.project_of(path)):
            return path.lower().endswith(PROJECTS[entry.kind].suffixes) and path != MANIFEST_PATH
        return path.rpartition("/")[2] in _MARKERS and self.unnamed_project(path) is not None

    def project_of(self, path: str) -> ProjectEntry | None:
        entry = self.manifest.project_at(path)
        if entry is None or "/." in f"/{path}" or self.excludes(path):
            return None
        top = path.removeprefix(entry.folder).partition("/")[0]
        return None if top in PROJECTS[entry.kind].foreign_folders else entry

    def unnamed_project(self, path: str) -> Problem | None:
        """The hint for a file that marks a project which the manifest does not name."""
        folder, _, name = path.rpartition("/")
        if (key := _MARKERS.get(name)) is None or "/." in f"/{path}" or self.excludes(path):
            return None
        spec, entry = PROJECTS[key], self.manifest.project_at(path)
        if (entry and entry.folder + name == path) or not spec.foreign_folders.isdisjoint(folder.split("/")):
            return None
        written = (
            folder if re.fullmatch(r"[A-Za-z_][\w/.-]*", folder) else json.encode(folder or ".").decode()
        )
        message = (
            f"this {key} project is not read. To make suites of its tests, put this in {MANIFEST_PATH} (or "
            f"`exclude` this file): {key}: [{{project: {written}, {spec.example}}}]"
        )
        return Problem(path=path, line=1, code=PROJECT_UNNAMED, message=message)

    def is_own_document(self, path: str) -> bool:
        """Whether the path is a document in one of trueup's own formats, leaving projects aside."""
        if path in self.named:
            return True
        if not path.lower().endswith(SUFFIXES) or path == MANIFEST_PATH:
            return False
        *folders, name = path.split("/")
        # Editors leave `.#orders.yaml` and macOS `._orders.yaml` beside the real file.
        if any(folder.startswith(".") for folder in folders) or name.startswith((".#", "._")):
            return False
        expected = self._in_document_folder(folders) or _TELLING_NAME(name)
        return bool(expected or matcher(self.manifest.include)(path)) and not self.excludes(path)

    def could_hold_documents(self, path: str) -> bool:
        """Whether documents would be looked for inside `path`, were it a folder."""
        return any(self.is_document(f"{path}/any{suffix}") for suffix in SUFFIXES)

    def excludes(self, path: str) -> bool:
        return matcher(self.manifest.exclude)(path)

    def is_among_contracts(self, path: str) -> bool:
        """Whether it lies in a `contracts` folder, where a file may be a schema and no document."""
        *folders, name = path.split("/")
        nearest = next(
            (f for f in map(str.lower, reversed([self.root_name, *folders])) if f in _FOLDERS), None
        )
        return nearest == "contracts" and not _TELLING_NAME(name)

    def likely_groups(self, path: str) -> set[str]:
        """What a file that cannot be read would declare, to go by its name and folder."""
        if not (telling := _TELLING_NAME(path.rpartition("/")[2])):
            return {"contracts" if self.is_among_contracts(path) else "suites"}
        return {
            f"{word}s" for word in ("suite", "contract") if (telling[1] or word).lower() in (word, "odcs")
        }

    def nothing_found(self, paths: Iterable[str], where: str) -> Problem:
        message = (
            f"no documents in {where}: looked for .yaml, .yml and .json files under folders named "
            "`suites` or `contracts`, or named *.suite.*, *.contract.*, *.odcs.* or *datacontract.*"
        )
        paths = list(paths)
        if hint := next(filter(None, map(self.unnamed_project, paths)), None):
            return Problem(code="no_documents", message=f"{message}. {hint.path}: {hint.message}")
        if self.manifest.projects:
            message += f", and for tests in the projects that {MANIFEST_PATH} names"
        if any(path.endswith((".avsc", ".proto")) for path in paths):
            message += ". To give each schema here a contract: trueup init --schemas DIR"
        yaml = [path for path in paths if path.lower().endswith(SUFFIXES[:2]) and path != MANIFEST_PATH]
        if passed_over := [path for path in yaml if not self.excludes(path)]:
            patterns = Counter(
                f'"{path.rpartition("/")[0]}/*.{path.rpartition(".")[2]}"' for path in passed_over
            )
            line = ", ".join(pattern for pattern, _ in patterns.most_common(5))
            message += f". To take the YAML files passed over, put this in {MANIFEST_PATH}: include: [{line}]"
        elif yaml:
            message += f". Every YAML file is matched by `exclude` in {MANIFEST_PATH}"
        return Problem(code="no_documents", message=message)

    def _in_document_folder(self, folders: list[str]) -> bool:
        return not _FOLDERS.isdisjoint(map(str.lower, (self.root_name, *folders)))
