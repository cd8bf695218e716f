import itertools
import random
import shutil

import pytest

from tests.sources.reading import contents
from tests.support.repos import write_files
from trueup.sources.opening import folder_snapshot


def changed(source, since):
    with source.snapshot() as snapshot:
        return snapshot.changed_since(since)


def steps(source, path, since):
    with source.snapshot() as snapshot:
        return [dict(step.read([path], 99))[path] for step in snapshot.history([path], since)]


def test_only_what_changed_under_the_path_is_named(repo, source_at):
    first = repo.commit({"q/a": "1", "q/b": "1", "q/c": "1", "other": "1"})
    second = repo.commit({"q/a": "2", "q/b": None, "q/d/e": "1", "other": "2"})
    repo.commit({"other": "3"})
    source = source_at(repo.url, path="q")
    assert changed(source, first) == {"a", "b", "d/e"}
    assert changed(source, second) == set()
    assert changed(source, "1" * 40) is changed(source, "--all") is None


def test_a_change_is_named_through_every_link(repo, source_at):
    for link, target in {"one": ".real", "two": "one/a", "three": "."}.items():
        (repo.path / link).symlink_to(target)
    first = repo.commit({".real/a": "1", ".real/b": "1"})
    source = source_at(repo.url)
    for content in "23":
        repo.commit({".real/a": content})
        assert changed(source, first) == {".real/a", "one/a", "two"}


def test_a_removed_submodule_leaves_the_source(repo, source_at):
    (repo.path / "sub").mkdir()
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},sub")
    first = repo.commit({"a": "a"})
    (repo.path / "sub").rmdir()
    repo.commit()
    with source_at(repo.url).snapshot() as snapshot:
        assert snapshot.changed_since(first) is None
        assert (list(snapshot.paths()), snapshot.fingerprints(["sub/x"])) == (["a"], {})


@pytest.mark.parametrize("seed", range(6))
def test_no_changed_fingerprint_is_missed_and_a_checkout_reads_the_same(repo, source_at, seed):
    dice = random.Random(seed)
    folders, leaves = ["a", "b", ".h", "a/b"], ["x", "y"]
    real = [f"{folder}/{leaf}" for folder in folders for leaf in leaves]
    names = ["a", "b", ".h", "l", "m", *leaves]
    every_path = [
        "/".join(parts) for depth in (1, 2, 3, 4) for parts in itertools.product(names, repeat=depth)
    ]
    write_files(repo.path, dict.fromkeys(real, "0"))
    for link in ("l", "m", "a/l", "b/l", ".h/m"):
        (repo.path / link).symlink_to(
            "../" * link.count("/") + dice.choice([*folders, *folders, *real, "l", "m"])
        )
    source, before, since, told = source_at(repo.url), {}, "", 0
    for step in range(10):
        path = dice.choice(real)
        if dice.random() < 0.1:
            shutil.rmtree(repo.path / "a/b", ignore_errors=True)
        commit = repo.commit(
            {path: None if dice.random() < 0.3 and (repo.path / path).exists() else str(step)}
        )
        repo.git("clean", "-fdq")
        with source.snapshot() as snapshot:
            after, named = snapshot.fingerprints(every_path), snapshot.changed_since(since)
            assert contents(snapshot) == contents(folder_snapshot(repo.path))
        if named is not None:
            told += 1
            assert {path for path, _ in before.items() ^ after.items()} <= named
        before, since = after, commit
    assert told


def test_history_gives_each_missed_step_of_a_file(repo, git_source):
    since = repo.commit({"q/a": "1"})
    for change in ({"q/a": "2"}, {"q/b": "x"}, {"q/a": None}, {"q/a": "3"}, {"q/a": "4"}):
        last = repo.commit(change)
    source = git_source(path="q")
    assert steps(source, "a", since) == [b"2", None, b"3"]
    assert steps(source, "b", since) == [b"x"]
    assert steps(source, "absent", since) == steps(source, "a", last) == steps(source, "a", "1" * 40) == []


def test_history_follows_links_as_they_were(repo, source_at):
    (repo.path / "link").symlink_to("a")
    since = repo.commit({"a": "1", "b": "b"})
    repo.commit({"a": "2"})
    (repo.path / "link").unlink()
    (repo.path / "link").symlink_to("b")
    repo.commit()
    repo.commit({"b": "last"})
    assert steps(source_at(repo.url), "link", since) == [b"2", b"b"]


def test_a_merge_is_one_step_and_a_rewritten_past_is_none(repo, source_at):
    since = repo.commit({"a": "1"})
    repo.git("switch", "-qc", "topic")
    repo.commit({"a": "draft"})
    repo.commit({"a": "2"})
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "-m", "Merge", "topic")
    dropped = repo.commit({"a": "3"})
    source = source_at(repo.url)
    assert steps(source, "a", since) == [b"2"]
    repo.git("reset", "-q", "--hard", since)
    repo.commit({"a": "other"})
    repo.commit({"a": "past"})
    assert steps(source, "a", dropped) == []
