"""The files that a suite is made from, besides its own: templates, or the parts of a dbt project."""

import re

from trueup.planning.manifest import MANIFEST_PATH
from trueup.reconcile.projects import is_question, paths_in, subject_of
from trueup.workspace import inventory
from trueup.workspace.database import Db
from trueup.workspace.suite_listing import Listed

_VERSION = re.compile(r"_v[^_]+$")


def behind(db: Db, suite: Listed) -> list[str]:
    """Their paths, as the last pass that read the suite's file found them."""
    if not suite.source or not suite.path or suite.orphaned:
        return []
    # One file of a project may describe many tables. A suite's name ends in its own.
    table = suite.name.partition("/")[2]
    its_subjects = "", table, _VERSION.sub("", table)
    paths: set[str] = set()
    for need, fingerprint in inventory.needs_of(db, suite.source, suite.path):
        if is_question(need):
            paths.update(paths_in(fingerprint) if subject_of(need) in its_subjects else ())
        elif fingerprint:
            paths.add(need)
    manifest = inventory.manifest(db, suite.source) if paths or suite.derived else None
    projects = [it for it in manifest.projects if suite.path.startswith(it.folder)] if manifest else []
    if manifest and (projects or not suite.derived):  # it gives them their variables
        paths.add(MANIFEST_PATH)
    return sorted(paths - {suite.path})
