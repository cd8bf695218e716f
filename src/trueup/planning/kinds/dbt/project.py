"""A dbt project's files, and the questions that one of its YAML files may ask about the rest.

| Question | Answer |
|---|---|
| `described NAME` | The `Table`s of that model, seed or snapshot, or of `SOURCE.TABLE` |
| `code NAME` | The `Code` of that model, seed or snapshot |
| `has code` | Whether any model has a file |
| `overrides` | The names of the macros that change where tables are, or what tests do |
| `unused` | The entry's `sources` and `vars` that match nothing, each with the one file that is to warn |
| `broken` | None; it is refused if any YAML file is |
"""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TypeVar

from msgspec import structs

from trueup.documents.problems import Problem, Refused
from trueup.documents.reading import MAX_BYTES, Document, decode
from trueup.planning.kinds import PROJECTS
from trueup.planning.kinds.dbt import code, reading, tables
from trueup.planning.kinds.dbt.compiled import MAX_MANIFEST_BYTES, Compiled, read_compiled
from trueup.planning.kinds.dbt.jinja import UNKNOWN
from trueup.planning.kinds.dbt.places import Code, Places
from trueup.planning.kinds.dbt.settings import INVALID, Settings, read_settings
from trueup.planning.manifest import ProjectEntry
from trueup.planning.model import Context, Doubt, Reading
from trueup.planning.patterns import matcher
from trueup.planning.projects import Answer, Ask, Files

T = TypeVar("T")

UNUSED = "dbt_entry_unused"
_YAML = PROJECTS["dbt"].suffixes
_CODE = {"model": (".sql", ".py"), "seed": (".csv",)}


class DbtProject:
    def __init__(self, entry: ProjectEntry, files: Files) -> None:
        self._entry, self._files = entry, files
        self._project_file, self._ignore_file = entry.folder + "dbt_project.yml", entry.folder + ".dbtignore"
        manifest = entry.settings.get("manifest")
        self._manifest_file = posixpath.normpath(entry.folder + manifest) if manifest else None
        self.settings_paths = [self._project_file, self._ignore_file, *filter(None, [self._manifest_file])]
        self._has_overrides_in_entry = bool(entry.settings.keys() & {"sources", "vars"})
        self._tables_by_path: dict[str, dict[str, list[tables.Table]]] = {}  # and then by name

    def pass_over(self, path: str) -> Reading | None:
        is_in_folders = self._is_in_folders(path)
        if self._is_ignored(path) or path == self._project_file:
            return Reading()
        if is_in_folders:
            return None
        message = f"dbt does not read this file: it is in none of the folders that {self._project_file} names"
        problem = Problem(path=path, line=1, code=INVALID, message=message)
        # By the tables that it describes, it is known for one that has been moved here.
        labels = self._files.extract([path], tables.labels_at, MAX_BYTES).get(path, [])
        slots = [None] if isinstance(labels, Refused) or not labels else labels
        return Reading(doubts=[Doubt(problem, slot) for slot in slots])

    def parse(self, path: str, content: bytes) -> Document:
        return tables.parse(path, content)

    def read(self, document: Document, context: Context, ask: Ask) -> Reading:
        found = reading.read(document, context, Places(self._entry, self._settings, self._compiled, ask))
        for path, key, name in ask("unused") if self._has_overrides_in_entry else ():
            if path == document.path:
                found.warnings.append(self._matches_nothing(key, name))
        return found

    def answer(self, question: str) -> Answer:
        word, _, name = question.partition(" ")
        if word == "described":
            found = list(self._described(name))
            return Answer(found, [each.path for each in found])
        if word == "code":
            files = [*self._models_and_seeds(name), *self._snapshots.get(name, ())]
            return Answer(files, [each.path for each in files])
        if word == "has":
            return Answer(any(self._sort_of_code(path) == "model" for path in self._paths))
        if word == "overrides":
            by_path = self._overrides(filter(self._holds_macros, self._paths))
            return Answer(sorted(set().union(*by_path.values())), [it for it in by_path if by_path[it]])
        if word == "broken":
            for each in self._files.extract(self._yaml, tables.tables_at, MAX_BYTES).values():
                _or_raise(each)
            return Answer(None)
        unused = (*self._unused_sources(), *self._unused_variables())
        return Answer([(path, *each) for path in self._yaml[:1] for each in unused])

    def questions_on(self, path: str) -> Iterator[str]:
        if self._is_yaml(path):
            for found in self._files.extract([path], tables.tables_at, MAX_BYTES).values():
                if isinstance(found, Refused):
                    yield "broken"
                else:
                    yield from (f"described {_question_name(table)}" for table in found)
        if self._has_overrides_in_entry and self._may_use_entry(path):
            yield "unused"
        if self._sort_of_code(path):
            yield from ("has code", f"code {_stem(path)}")
        if self._holds_snapshots(path):
            yield from (f"code {name}" for name, _ in self._snapshots_in([path]))
        if self._holds_macros(path):
            yield "overrides"

    @cached_property
    def _settings(self) -> Settings:
        return self._required(self._project_file, read_settings, MAX_BYTES)

    @cached_property
    def _compiled(self) -> Compiled:
        if not self._manifest_file:
            return Compiled()
        compiled = self._required(self._manifest_file, read_compiled, MAX_MANIFEST_BYTES)
        if compiled.project not in (None, self._settings.name):
            message = f"is of the project `{str(compiled.project)[:80]}`, not of `{self._settings.name}`"
            raise Refused(Problem(path=self._manifest_file, code=INVALID, message=message))
        return compiled

    @cached_property
    def _ignores(self) -> Callable[[str], bool]:
        found = self._files.extract([self._ignore_file], _ignore_patterns, MAX_BYTES)
        return matcher(_or_raise(found.get(self._ignore_file, ())))

    @cached_property
    def _paths(self) -> list[str]:
        folders = {self._entry.folder + each for sort in self._settings.folders.values() for each in sort}
        inside = (each for each in folders if "../" not in each and "//" not in f"/{each}")
        return sorted({path for each in inside for path in self._files.paths_under(each.rstrip("/"))})

    @cached_property
    def _yaml(self) -> list[str]:
        return list(filter(self._is_yaml, self._paths))

    @cached_property
    def _yaml_by_word(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path, words in self._files.extract(self._yaml, tables.likely_names, MAX_BYTES).items():
            for word in () if isinstance(words, Refused) else words:
                paths[word].append(path)
        return paths

    @cached_property
    def _code_by_name(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path in filter(self._sort_of_code, self._paths):
            paths[_stem(path)].append(path)
        return paths

    @cached_property
    def _snapshots(self) -> dict[str, list[Code]]:
        found = defaultdict(list)
        for name, each in self._snapshots_in(filter(self._holds_snapshots, self._paths)):
            found[name].append(each)
        return found

    def _described(self, name: str) -> Iterator[tables.Table]:
        """The tables of that name. A broken file has none, so whoever finds nothing asks `broken`."""
        paths = self._yaml_by_word.get(tables.first_word(name), [])
        unread = [path for path in paths if path not in self._tables_by_path]
        for path, found in self._files.extract(unread, tables.tables_at, MAX_BYTES).items():
            by_name = self._tables_by_path[path] = defaultdict(list)
            for table in () if isinstance(found, Refused) else found:
                by_name[_question_name(table)].append(table)
        return (table for path in paths for table in self._tables_by_path[path].get(name, ()))

    def _models_and_seeds(self, name: str) -> Iterator[Code]:
        for path in self._code_by_name.get(name, ()):
            sort = self._sort_of_code(path) or ""
            # A seed holds rows, and is never read.
            found = self._files.extract([path] if sort == "model" else [], code.config_in_model, MAX_BYTES)
            config = found.get(path, {})
            if isinstance(config, Refused):
                config = dict.fromkeys(tables.PLACE_KEYS, UNKNOWN)
            yield Code(path, f"{sort}s", (self._inside(sort, path) or "").split("/")[:-1], config)

    def _snapshots_in(self, paths: Iterable[str]) -> Iterator[tuple[str, Code]]:
        for path, found in self._files.extract(paths, code.snapshots_in, MAX_BYTES).items():
            folders = [*(self._inside("snapshot", path) or "").split("/")[:-1], _stem(path)]
            for name, config in () if isinstance(found, Refused) else found.items():
                yield name, Code(path, "snapshots", folders, config)

    def _overrides(self, paths: Iterable[str]) -> dict[str, set[str]]:
        found = self._files.extract(paths, code.overrides_in, MAX_BYTES)
        return {path: _or_raise(names) for path, names in found.items()}

    def _unused_sources(self) -> Iterator[tuple[str, str]]:
        for name in self._entry.settings.get("sources", ()):
            paths = self._yaml_by_word.get(tables.first_word(name), [])
            files = self._files.extract(paths, tables.tables_at, MAX_BYTES).values()
            if not any(isinstance(it, Refused) or any(table.source == name for table in it) for it in files):
                yield "sources", name

    def _unused_variables(self) -> Iterator[tuple[str, str]]:
        if names := self._entry.settings.get("vars", {}).keys() - self._settings.variables.keys():
            paths = [self._project_file, *filter(self._may_use_entry, self._paths)]
            for used in self._files.extract(paths, code.variables_in, MAX_BYTES).values():
                names -= set() if isinstance(used, Refused) else used
        return (("vars", name) for name in sorted(names))

    def _matches_nothing(self, key: str, name: str) -> Problem:
        what = "source of" if key == "sources" else "variable that is set or read in"
        problem = self._entry.problem(f"`{name[:80]}` under `{key}` is no {what} the project")
        return structs.replace(problem, code=UNUSED, location=f"{problem.location}.{key}")

    def _required(self, path: str, facts_of: Callable[[str, bytes], T], max_bytes: int) -> T:
        absent = Refused(self._entry.problem(f"there is no {path}"))
        return _or_raise(self._files.extract([path], facts_of, max_bytes).get(path, absent))

    def _inside(self, sort: str, path: str) -> str | None:
        return self._settings.inside(sort, path.removeprefix(self._entry.folder))

    def _is_ignored(self, path: str) -> bool:
        within = path.removeprefix(self._entry.folder)
        is_hidden = "/." in f"/{within}" or within.rpartition("/")[2].startswith(("#", "~"))
        return is_hidden or self._ignores(within)

    def _is_in_folders(self, path: str) -> bool:
        is_inside = any(self._inside(sort, path) is not None for sort in self._settings.folders)
        return is_inside and not self._is_ignored(path)

    def _is_yaml(self, path: str) -> bool:
        return path.lower().endswith(_YAML) and path != self._project_file and self._is_in_folders(path)

    def _may_use_entry(self, path: str) -> bool:
        return path.lower().endswith((*_YAML, ".sql"))

    def _has(self, sort: str, suffixes: tuple[str, ...], path: str) -> bool:
        is_inside = path.lower().endswith(suffixes) and self._inside(sort, path) is not None
        return is_inside and not self._is_ignored(path)

    def _sort_of_code(self, path: str) -> str | None:
        return next((sort for sort, suffixes in _CODE.items() if self._has(sort, suffixes, path)), None)

    def _holds_snapshots(self, path: str) -> bool:
        return self._has("snapshot", (".sql",), path)

    def _holds_macros(self, path: str) -> bool:
        return self._has("macro", (".sql",), path) or (
            "/generic/" in path and self._has("test", (".sql",), path)
        )


def _question_name(table: tables.Table) -> str:
    return table.name if table.source is None else table.label


def _stem(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[0]


def _or_raise(found: T | Refused) -> T:
    if isinstance(found, Refused):
        raise Refused(*found.problems)
    return found


def _ignore_patterns(path: str, content: bytes) -> tuple[str, ...]:
    patterns = tuple(decode(path, content).splitlines())
    try:
        matcher(patterns)
    except ValueError:
        raise Refused(Problem(path=path, code=INVALID, message="holds a pattern that is not valid")) from None
    return patterns
