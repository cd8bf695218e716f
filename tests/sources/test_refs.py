import shutil

import pytest

from tests.sources.reading import contents, failure, files, head
from tests.support.repos import Repo
from trueup.errors import CannotRun
from trueup.sources.git.refs import SemverRange
from trueup.sources.opening import commit_snapshot


def test_every_way_to_name_a_commit(repo, git_source):
    old = repo.commit({"a.yaml": "old"})
    repo.git("branch", "team/old")
    repo.git("tag", "light")
    repo.git("tag", "-a", "-m", "Release", "v1.2.0")
    repo.git("update-ref", "refs/pull/1/head", old)
    new = repo.commit({"a.yaml": "new"})
    for ref in (old[:8], "team/old", "light", "v1.2.0", old, old.upper(), "refs/pull/1/head", "pull/1/head"):
        assert head(git_source(ref=ref)) == old, ref
    assert head(git_source(semver="^1")) == old
    assert head(git_source()) == head(git_source(ref="main")) == new


def test_a_commit_far_behind_is_found_on_a_server_that_gives_out_only_refs(repo, https, source_at):
    old = repo.commit({"a.yaml": "old"})
    for _ in range(5):
        repo.commit()
    https.protocol_v2 = False
    assert files(source_at(https.url("repo"), ca_file=https.ca_file, ref=old)) == {"a.yaml": b"old"}


def test_the_commit_is_described(repo, source_at):
    commit_id = repo.commit(message="Tighten the émail check\n\nBecause.")
    with source_at(repo.url).snapshot() as snapshot:
        commit = snapshot.commit
    assert (commit.id, commit.subject) == (commit_id, "Tighten the émail check")
    assert commit.author == "Test Author <author@example.com>"
    assert commit.time == int(repo.git("log", "-1", "--format=%ct"))


@pytest.mark.parametrize("ref", ["nope", "main", "refs/heads/nope", "abcdef12", "1" * 40])
def test_a_missing_ref_is_an_error(repo, git_source, ref):
    repo.commit()
    repo.git("branch", "-m", "team/main")
    assert f"has no branch, tag or commit '{ref}'" in failure(git_source(ref=ref))


def test_a_missing_path_an_empty_repository_and_an_unmet_range_are_errors(repo, source_at):
    assert "no commit on its default branch" in failure(source_at(repo.url))
    repo.commit({"quality/a.yaml": "a"})
    assert "has no folder 'qualty'" in failure(source_at(repo.url, path="qualty"))
    assert "has no folder" in failure(source_at(repo.url, path="quality/a.yaml"))
    assert "no tag in the range" in failure(source_at(repo.url, semver="1.x"))
    assert files(source_at(repo.url, path="./quality/")) == {"a.yaml": b"a"}


def test_a_deleted_branch_is_an_error_and_not_its_last_state(repo, source_at):
    repo.commit()
    repo.git("branch", "live")
    source = source_at(repo.url, ref="live")
    head(source)
    repo.git("branch", "-D", "live")
    assert "no branch, tag or commit 'live'" in failure(source)


def test_force_pushes_and_moved_tags_are_followed(repo, git_source):
    first = repo.commit({"a.yaml": "1"})
    repo.git("tag", "-a", "-m", "Live", "live")
    branch, tag = git_source(), git_source(ref="live")
    assert head(branch) == head(tag) == first
    (repo.path / "a.yaml").write_text("2")
    repo.git("commit", "-qa", "--amend", "-m", "Amended")
    repo.git("tag", "-f", "-a", "-m", "Live", "live")
    assert files(branch) == files(tag) == {"a.yaml": b"2"}
    with branch.snapshot() as snapshot:
        assert snapshot.changed_since(first) == {"a.yaml"}


def test_a_branch_may_replace_one_whose_name_it_nests_in(repo, source_at):
    commit = repo.commit()
    repo.git("branch", "x")
    head(source_at(repo.url, ref="x"))
    repo.git("branch", "-m", "x", "x/y")
    assert head(source_at(repo.url, ref="x/y")) == commit


def test_a_tag_does_not_take_over_a_branch_of_its_name(repo, source_at):
    repo.commit()
    repo.git("tag", "main")
    tip = repo.commit()
    assert head(source_at(repo.url, ref="main")) == tip


def test_another_revision_leaves_the_snapshot_in_hand_alone(repo, git_source):
    old = repo.commit({"a.yaml": "old"})
    repo.commit({"a.yaml": "new"})
    source = git_source()
    with source.snapshot() as current:
        assert files(source, old[:10]) == {"a.yaml": b"old"}
        assert contents(current) == {"a.yaml": b"new"}
    assert files(source) == {"a.yaml": b"new"}


@pytest.mark.parametrize(
    "ref", ["--upload-pack=true", "-q", "main:refs/heads/x", "*", "+main", "a\nb", "a..b"]
)
def test_a_ref_is_never_an_option_or_a_refspec(repo, source_at, ref):
    with pytest.raises(CannotRun, match="is not the name of a branch"):
        source_at(repo.url, ref=ref)
    assert "is not the name of a branch" in failure(source_at(repo.url), ref)


@pytest.mark.parametrize(
    "url", ["ext::true", "fd::3", "-oBatchMode=yes:x", "ssh://-oBatchMode=yes/x", "s3://b/x"]
)
def test_a_url_is_never_an_option_or_a_command(source_at, url):
    with pytest.raises(CannotRun, match="URL"):
        source_at(url)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (">=1.0.0 <2.0.0", "v1.10.0"),
        (">= 1.0.0, < 1.10", "1.2.3"),
        ("1.x", "v1.10.0"),
        ("~1.2", "1.2.3"),
        ("^0.1.0", "0.1.5"),
        ("<=1.2", "1.2.3"),
        ("*", "v2.0"),
        (">=2.1.0-0", "2.1.0-rc.1"),
        ("0.1.0 - 0.2.0 || 9.x", "0.2.0"),
        (">2", None),
    ],
)
def test_a_range_takes_the_highest_tag(text, expected):
    tags = ["0.1.5", "0.2.0", "1.2.3", "v1.10.0", "2.0.0-rc.1", "v2.0", "2.1.0-rc.1", "20260101", "latest"]
    assert SemverRange(text).highest(tags) == ([expected] if expected else [])


@pytest.mark.parametrize("text", ["latest", ">=1 ||", ">=1.0.0 <two", "1.2.3.4"])
def test_a_malformed_range_is_refused(text):
    with pytest.raises(CannotRun, match="is not a semver range"):
        SemverRange(text)


def test_what_is_read_as_commits_and_what_as_files(repo, tmp_path, source_at):
    repo.commit({"quality/a.yaml": "committed"})
    (repo.path / "quality/a.yaml").write_text("edited")
    repo.git("clone", "-q", "--bare", ".", str(tmp_path / "suites.git"))
    assert files(source_at(repo.path / "quality")) == {"a.yaml": b"edited"}
    assert files(source_at(repo.path / "quality", ref="main")) == {"a.yaml": b"committed"}
    assert files(source_at(tmp_path / "suites.git", path="quality")) == {"a.yaml": b"committed"}
    with source_at(tmp_path / "suites.git").snapshot() as whole:
        assert whole.root_name == "suites"
    with source_at(repo.url, path="quality").snapshot() as part:
        assert part.root_name == "quality"
    assert source_at(repo.url).watched_folders()[0] == str(repo.path / ".git/refs")


def test_shallow_clones_linked_working_trees_and_sha256_repositories(repo, tmp_path, source_at):
    repo.commit({"a.yaml": "1"})
    repo.commit({"a.yaml": "2"})
    repo.git("clone", "-q", "--depth=1", repo.url, str(tmp_path / "shallow"))
    repo.git("worktree", "add", "-q", "--detach", str(tmp_path / "linked"))
    repo.git("init", "-q", "--object-format=sha256", str(tmp_path / "sha256"))
    Repo(tmp_path / "sha256").commit({"a.yaml": "2"})
    for name in ("shallow", "linked", "sha256"):
        assert files(source_at(tmp_path / name, ref="HEAD")) == {"a.yaml": b"2"}, name


def test_a_local_folder_at_an_earlier_commit(repo, tmp_path):
    repo.commit({"other.txt": ""})
    repo.commit({"quality/a.yaml": "old"})
    repo.commit({"quality/a.yaml": "new"})
    with commit_snapshot(repo.path / "quality", "HEAD~1") as snapshot:
        assert (snapshot.root_name, contents(snapshot)) == ("quality", {"a.yaml": b"old"})
    with commit_snapshot(repo.path / "quality", "HEAD~2") as snapshot:
        assert snapshot is None
    with pytest.raises(CannotRun, match="has no commit '--all'"), commit_snapshot(repo.path, "--all"):
        pass
    with pytest.raises(CannotRun, match="not in a git repository"), commit_snapshot(tmp_path, "HEAD"):
        pass


@pytest.mark.parametrize("length", [64, 40, 12])
def test_a_sha256_commit_is_found_by_its_id_on_a_new_cache(repo, git_source, length):
    shutil.rmtree(repo.path / ".git")
    repo.git("init", "-q", "-b", "main", "--object-format=sha256")
    old = repo.commit({"a.yaml": "old"})
    repo.commit({"a.yaml": "new"})
    assert head(git_source(ref=old[:length])) == old
    assert "has no branch, tag or commit" in failure(git_source(ref="1" * length))


def test_of_tags_with_one_version_the_newest_commit_wins(repo, git_source, monkeypatch):
    def tagged(tag, year, *options):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{year}-01-01T00:00:00Z")
        commit = repo.commit(message=tag)
        repo.git("tag", *options, tag)
        return commit

    source = git_source(semver="1.x")
    first = tagged("v1.4.0+9", 2020)
    tenth = tagged("v1.4.0+10", 2020, "-a", "-m", "Made in the same second")
    assert head(source) == head(source) == tenth
    slow_clock = tagged("1.4", 2019)
    assert head(source) == slow_clock
    repo.git("checkout", "-q", "--detach", first)
    on_another_branch = tagged("v1.4.0+0", 2021)
    tagged("v1.3.0", 2022)
    assert head(source) == on_another_branch
    repo.git("tag", "-f", "v1.4.0+0", first)
    assert head(source) == slow_clock
