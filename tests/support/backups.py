"""A backup of a test's SQLite workspace, and its restore."""

import sqlite3
from contextlib import closing, contextmanager

import pytest

from trueup.errors import CannotRun


@contextmanager
def lost_in_a_restore(gitops):
    """The workspace forgets what happens inside. Git and the destinations do not."""
    file = gitops.database_url.removeprefix("sqlite:///")
    with closing(sqlite3.connect(file)) as workspace, closing(sqlite3.connect(":memory:")) as backup:
        workspace.backup(backup)
        yield
        backup.backup(workspace)


@contextmanager
def git_is_down(gitops):
    """A pass has failed to reach it."""
    path = gitops.repo.path
    away = path.rename(path.with_name("away"))
    with pytest.raises(CannotRun):
        gitops.sync()
    yield
    away.rename(path)
