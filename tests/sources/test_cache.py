import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.sources.reading import contents, failure, files, head
from tests.support.repos import Repo
from trueup.sources.git import cache as cache_module
from trueup.sources.snapshot import SourceChanged


def size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def repository_in(cache):
    (found,) = cache.glob("*/repository.git")
    return found


def overwrite(folder, pattern, content):
    for path in folder.glob(pattern):
        if path.is_file():
            path.unlink()
            path.write_bytes(content)


def test_an_outage_is_an_error_and_then_passes(repo, git_source, tmp_path):
    repo.commit({"a": "1"})
    source = git_source()
    files(source)
    repo.path.rename(tmp_path / "away")
    message = failure(source)
    assert "does not appear to be a git repository" in message or "not found" in message
    (tmp_path / "away").rename(repo.path)
    assert files(source) == {"a": b"1"}


def test_an_outage_keeps_the_cache(repo, https, source_at, cache):
    repo.commit({"a": os.urandom(50_000)})
    source = source_at(https.url("repo"), ca_file=https.ca_file)
    head(source)
    https.token = "now-needed"
    failure(source)
    assert size(cache) > 50_000


DAMAGE = {
    "locks": lambda git: [
        path.with_name(f"{path.name}.lock").touch()
        for path in (*git.glob("refs/held/*"), git / "shallow", git / "packed-refs", git / "HEAD")
    ],
    "garbled objects": lambda git: overwrite(git, "objects/??/*", b"garbage"),
    "empty objects": lambda git: overwrite(git, "objects/??/*", b""),
    "no objects": lambda git: [shutil.rmtree(folder) for folder in git.glob("objects/*")],
    "garbled refs": lambda git: overwrite(git, "refs/held/*", b"\xff\0"),
    "garbled config": lambda git: overwrite(git, "config", b"[[["),
    "all garbled": lambda git: overwrite(git, "**/*", b"garbage"),
    "gone": lambda git: shutil.rmtree(git.parent.parent),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_mends_itself(repo, git_source, cache, damage):
    repo.commit({"a": "1", "b": "1"})
    source = git_source()
    files(source)
    DAMAGE[damage](repository_in(cache))
    repo.commit({"a": "2"})
    assert files(source) == {"a": b"2", "b": b"1"}


def test_a_lost_blob_is_never_an_absent_file(repo, https, source_at, cache):
    repo.commit({"a": "1"})
    source = source_at(https.url("repo"), ca_file=https.ca_file)
    head(source)
    blob = repo.git("rev-parse", "HEAD:a")
    (repository_in(cache) / "objects" / blob[:2] / blob[2:]).unlink()
    with pytest.raises(SourceChanged):
        files(source)
    assert files(source) == {"a": b"1"}


def test_a_local_repository_may_drop_what_the_cache_borrowed(repo, source_at):
    first = repo.commit({"a": "1"})
    source = source_at(repo.url)
    head(source), head(source, first)
    shutil.rmtree(repo.path)
    Repo(repo.path).commit({"a": "2"})
    with source.snapshot() as snapshot:
        assert (contents(snapshot), snapshot.changed_since(first)) == ({"a": b"2"}, None)
    assert "has no branch, tag or commit" in failure(source, first)


def test_fetches_that_time_out_leave_no_partial_packs(repo, https, source_at, cache):
    repo.commit({str(number): os.urandom(4000) for number in range(150)})
    source = source_at(https.url("repo"), ca_file=https.ca_file, first_fetch_timeout=0.5)
    https.stall_packs = True
    for _ in range(2):
        assert "limit of 0.5 s" in failure(source)
        assert size(cache) < 5000
    https.stall_packs = False
    assert len(files(source_at(https.url("repo"), ca_file=https.ca_file))) == 150


def test_what_a_killed_process_left_is_removed(repo, https, source_at, cache):
    repo.commit({str(number): os.urandom(4000) for number in range(150)})
    https.stall_packs = True
    script = (
        "import pathlib, sys; from trueup.sources.opening import *;"
        "open_source(SourceAddress(sys.argv[1], ca_file=sys.argv[2]), pathlib.Path(sys.argv[3]))"
        ".snapshot().__enter__()"
    )
    with subprocess.Popen([sys.executable, "-c", script, https.url("repo"), https.ca_file, cache]) as victim:
        while not list(cache.rglob("tmp_pack_*")):
            assert victim.poll() is None
            time.sleep(0.01)
        victim.kill()
    https.stall_packs = False
    assert len(files(source_at(https.url("repo"), ca_file=https.ca_file))) == 150
    assert not list(cache.rglob("tmp_pack_*"))


def test_force_pushes_do_not_grow_the_cache_or_break_a_reader(repo, https, source_at, cache, monkeypatch):
    monkeypatch.setattr(cache_module, "FETCHES_BETWEEN_REPACKS", 3)
    source = source_at(https.url("repo"), ca_file=https.ca_file)

    def force_push():
        (repo.path / "a").write_bytes(os.urandom(50_000))
        repo.git("commit", "-qa", "--amend", "-m", "Amended")
        head(source)

    repo.commit({"a": "first"})
    with source.snapshot() as held:
        for _ in range(4):
            force_push()
        assert contents(held) == {"a": b"first"}
    for _ in range(6):
        force_push()
        assert size(cache) < 4 * 50_000


def test_upkeep_leaves_a_local_repository_whole(repo, source_at, cache, monkeypatch):
    monkeypatch.setattr(cache_module, "FETCHES_BETWEEN_REPACKS", 1)
    monkeypatch.setattr(cache_module, "KEPT_REFS", 2)
    source = source_at(repo.url)
    for _ in range(4):
        head(source, repo.commit({"a": os.urandom(50_000)}))
    assert size(cache) < 10_000
    assert len(list(repository_in(cache).glob("refs/held/*"))) == 2
    assert repo.git("fsck") == ""


def test_the_url_behind_a_name_may_change(tmp_path, source_at, cache):
    for number in range(5):
        other = Repo(tmp_path / str(number))
        other.commit({"a": str(number)})
        assert files(source_at(other.url)) == {"a": b"%d" % number}
    assert len(list(cache.glob("*/repository.git"))) == 3


def test_many_readers_share_one_cache(repo, git_source, monkeypatch):
    monkeypatch.setattr(cache_module, "FETCHES_BETWEEN_REPACKS", 2)
    commits = {repo.commit({"a": str(number)}): {"a": b"%d" % number} for number in range(6)}
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(lambda commit: files(git_source(), commit), [*commits, *commits]))
    assert found == [*commits.values()] * 2


def test_folders_of_another_user_are_read(repo, source_at, cache, monkeypatch):
    repo.commit({"a": "1"})
    files(source_at(repo.url))
    if os.getuid() == 0:
        subprocess.run(["chown", "-R", "65534", cache, repo.path], check=True)
    else:
        monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert subprocess.run(["git", "-C", repo.path, "status"], capture_output=True).returncode
    assert files(source_at(repo.url)) == files(source_at(repo.path, ref="main")) == {"a": b"1"}


def test_a_cache_that_cannot_be_made_is_one_clear_line(repo, source_at, cache):
    cache.touch()
    assert "cannot use the git cache" in failure(source_at(repo.url))


def test_the_variables_of_a_git_hook_do_no_harm(repo, git_source, tmp_path, monkeypatch):
    repo.commit({"a": "1"})
    hooked = Repo(tmp_path / "hooked").path / ".git"
    before = sorted(hooked.rglob("*"))
    for name, value in {
        "GIT_DIR": hooked,
        "GIT_WORK_TREE": hooked.parent,
        "GIT_OBJECT_DIRECTORY": hooked / "objects",
        "GIT_QUARANTINE_PATH": hooked / "objects",
        "GIT_NAMESPACE": "other",
    }.items():
        monkeypatch.setenv(name, str(value))
    assert files(git_source()) == {"a": b"1"}
    assert sorted(hooked.rglob("*")) == before
