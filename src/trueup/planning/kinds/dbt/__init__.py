"""The dbt kind: each model, source table, seed and snapshot that has tests declares a suite.

dbt is never run, and no Jinja is. `project` knows the files, `reading` turns one of them into suites, and
`mapping` says what each test means.
"""

from typing import Any

from trueup.planning.manifest import ProjectEntry
from trueup.planning.projects import Files, Project


def entry_shape() -> Any:
    from trueup.planning.kinds.dbt.entry import DbtShape

    return DbtShape


def open_project(entry: ProjectEntry, files: Files) -> Project:
    from trueup.planning.kinds.dbt.project import DbtProject

    return DbtProject(entry, files)
