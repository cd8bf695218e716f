"""`--base` in the checkouts that CI jobs make to save time."""

import pytest

from tests.sources.reading import contents, failure
from tests.support.engines import DuckDBWarehouse
from tests.support.repos import Repo, many, suite
from trueup.errors import CannotRun
from trueup.sources.opening import commit_snapshot

MANIFEST = """
connections: [{name: warehouse, type: postgres}]
suites: [{path: "suites/*.yaml", connection: warehouse, target: {table: orders}}]
"""


@pytest.fixture(params=["blob:none", "tree:0"])
def clone(request, repo, tmp_path, monkeypatch):
    """Its last commit renames a check in 20 of 21 suites, and replaces a file of data."""
    monkeypatch.delenv("GIT_NO_LAZY_FETCH", raising=False)
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.commit(many(21) | {"rows.csv": "old", "trueup.yaml": MANIFEST})
    repo.commit({f"suites/s{n}.yaml": suite(f"s{n}", "new") for n in range(20)} | {"rows.csv": "new"})
    repo.git("clone", "-q", f"--filter={request.param}", repo.url, str(tmp_path / "clone"))
    return Repo(tmp_path / "clone")


def packs(clone):
    return len(list(clone.path.glob(".git/objects/pack/*.pack")))


def test_validate_says_what_it_does_in_a_full_clone_after_two_fetches_at_most(cli, repo, clone):
    before = packs(clone)
    full, partial = (cli("validate", str(it.path), "--base", "HEAD~1", "--json") for it in (repo, clone))
    assert "s19x" in full.out
    assert (partial.code, partial.out.replace('"clone"', '"repo"')) == (full.code, full.out), partial
    assert packs(clone) - before <= 2
    data = repo.git("rev-parse", "HEAD~1:rows.csv")
    assert f"?{data}" in clone.git("rev-list", "--objects", "--missing=print", "HEAD~1")


def test_any_other_file_is_fetched_when_it_is_read(clone):
    with commit_snapshot(clone.path, "HEAD~1") as snapshot:
        assert contents(snapshot)["rows.csv"] == b"old"


def test_a_remote_that_has_gone_is_an_error_and_no_empty_base(cli, repo, clone, tmp_path):
    repo.path.rename(tmp_path / "gone")
    ran = cli("validate", str(clone.path), "--base", "HEAD~1")
    assert ran.code == 4 and "partial clone" in ran.err and "gone" not in ran.out, ran
    assert cli("validate", str(clone.path), "--base", "HEAD").code == 0


def test_nothing_is_fetched_into_a_repository_that_git_does_not_trust(clone, monkeypatch):
    """Its configuration says which programs a fetch runs."""
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    before = packs(clone)
    with pytest.raises(CannotRun, match=r"safe\.directory"), commit_snapshot(clone.path, "HEAD~1") as base:
        contents(base)
    assert packs(clone) == before


def test_check_runs_the_suites_that_differ(cli, clone, tmp_path):
    warehouse = DuckDBWarehouse(f"duckdb:///{tmp_path}/data.duckdb")
    warehouse.create("orders", {"id": "INTEGER"}, [(1,)])
    datasource = f"warehouse={warehouse.url}"
    ran = cli("check", clone.path, "--base", "HEAD~1", "--datasource", datasource, "--json")
    assert sorted(each["name"] for each in ran.json["suites"]) == sorted(f"s{n}" for n in range(20))


def test_as_a_source_of_commits_it_is_refused_with_the_cause(clone, source_at):
    assert "a partial clone lacks history; give its remote's URL" in failure(
        source_at(clone.path, ref="HEAD")
    )
