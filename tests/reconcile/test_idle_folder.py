"""A folder that is as it was costs one walk, and no change hides behind that."""

import pytest

from tests.support.harness import on_sqlite
from tests.support.repos import write_files
from trueup.planning.policy import Policy
from trueup.reconcile import changed_files
from trueup.reconcile.job import Job
from trueup.reconcile.passes import reconcile
from trueup.sources.opening import SourceAddress, open_source

pytestmark = on_sqlite

CONTRACT = "kind: Contract\ngroupId: g\nartifactId: c\nartifactType: AVRO\nschema: ../.schemas/c.avsc\n"
SCHEMA = '{"type": "record", "name": "C", "doc": "%s", "fields": []}'


@pytest.fixture
def folder(tmp_path):
    files = {"suites/a.yaml": "name: A\nchecks: []\n", "contracts/c.yaml": CONTRACT}
    write_files(tmp_path / "files", files | {".schemas/c.avsc": SCHEMA % "one"})
    return tmp_path / "files"


@pytest.fixture
def sync(gitops, folder, tmp_path):
    job = Job("default", open_source(SourceAddress(str(folder)), tmp_path), Policy())
    assert [reconcile(gitops.workspace, job).report.summary.create for _ in range(3)] == [2, 0, 0]
    return lambda: reconcile(gitops.workspace, job).report


def test_nothing_is_compared_again(sync, monkeypatch):
    monkeypatch.delattr(changed_files, "_compare")
    assert sync().summary.unchanged == 2


@pytest.mark.parametrize(
    "files",
    [
        {"suites/a.yaml": "name: B\nchecks: []\n"},
        {"suites/new/b.yaml": "name: B\nchecks: []\n"},
        {".schemas/c.avsc": SCHEMA % "two"},
    ],
)
def test_a_change_on_disk_is_seen(sync, folder, files):
    write_files(folder, files)
    summary = sync().summary
    assert summary.create + summary.update == 1


def test_an_edit_in_sql_is_put_back(sync, gitops):
    gitops.sql("UPDATE suites SET name = 'B'")
    assert sync().summary.update == 1


def test_what_another_pass_wrote_meanwhile_is_put_back(sync, gitops):
    gitops.sync({"suites/a.yaml": "name: Other\nchecks: []\n"})
    assert sync().summary.update == 1
