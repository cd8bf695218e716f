import pytest

from tests.support.harness import GitOps


@pytest.fixture
def sqlite_gitops(tmp_path):
    """For rules of planning, which no database has a say in."""
    harness = GitOps(tmp_path, f"sqlite:///{tmp_path}/workspace.db")
    yield harness
    harness.workspace.close()
