import pytest

from tests.support.files import FolderOfFiles


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data").mkdir()
    return FolderOfFiles(str(tmp_path / "data"))
