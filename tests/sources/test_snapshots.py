"""What commits and folders must agree on."""

import os
import pickle
import subprocess
import sys
import tracemalloc

import pytest

from tests.sources.reading import contents
from tests.support.repos import write_files
from trueup.errors import CannotRun
from trueup.sources import layout
from trueup.sources.layout import BROKEN, IN_SUBMODULE, LFS_POINTER, LOOP, OUTSIDE
from trueup.sources.opening import commit_snapshot, folder_snapshot


@pytest.fixture(params=["commit", "folder"])
def snapshot_of(request, repo):
    def take(files, links=None, path=""):
        write_files(repo.path, files)
        for link, target in (links or {}).items():
            (repo.path / link).parent.mkdir(parents=True, exist_ok=True)
            (repo.path / link).symlink_to(target)
        repo.commit()
        if request.param == "folder":
            return folder_snapshot(repo.path / path)
        held = commit_snapshot(repo.path / path, "HEAD")
        request.addfinalizer(lambda: held.__exit__(None, None, None))
        return held.__enter__()

    return take


def read(snapshot, *paths, limit=1000):
    return [content for _, content in snapshot.read(paths, limit)]


def test_hidden_folders_are_not_listed_but_can_be_read(snapshot_of):
    snapshot = snapshot_of({"a.yaml": "a", ".b.yaml": "", ".schemas/c.json": "c"}, {".#a.yaml": "me@host.1"})
    assert contents(snapshot) == {"a.yaml": b"a", ".b.yaml": b""}
    assert read(snapshot, ".schemas/c.json", ".schemas", "absent", "a.yaml/x", "") == [b"c", *[None] * 4]
    assert snapshot.fingerprints([".schemas/c.json", ".schemas", "absent"]).keys() == {".schemas/c.json"}


def test_links_inside_the_source_are_followed(snapshot_of):
    links = {"suites": ".shared/all", "b.yaml": "suites/a.yaml", ".shared/all/c.yaml": "../../top.yaml"}
    snapshot = snapshot_of({".shared/all/a.yaml": "a", "top.yaml": "top"}, links)
    assert contents(snapshot) == {
        "top.yaml": b"top",
        "b.yaml": b"a",
        "suites/a.yaml": b"a",
        "suites/c.yaml": b"top",
    }
    assert snapshot.opaque_paths() == set()


def test_links_that_cannot_be_followed_are_unreadable_and_never_absent(snapshot_of, repo):
    links = {
        "in/up": "../out",
        "in/absolute": repo.path / "out/secret.yaml",
        "in/broken": "nothing",
        "in/self": "self",
        "in/d/parent": "..",
    }
    snapshot = snapshot_of({"out/secret.yaml": "secret"}, links, path="in")
    expected = {"up": OUTSIDE, "absolute": OUTSIDE, "broken": BROKEN, "self": LOOP, "d/parent": LOOP}
    assert contents(snapshot) == expected
    assert snapshot.opaque_paths() == expected.keys()
    leaving = [
        "up/secret.yaml",
        "../out/secret.yaml",
        "d/../../out/secret.yaml",
        f"{repo.path}/out/secret.yaml",
        "/x",
    ]
    assert read(snapshot, *leaving, "broken/a.yaml") == [*[OUTSIDE] * 5, BROKEN]
    assert len(snapshot.fingerprints(leaving)) == 5


def test_folders_that_link_to_each_other_end(snapshot_of):
    snapshot = snapshot_of({"a/x": "x"}, {"a/to_b": "../b", "b/to_a": "../a"})
    assert contents(snapshot) == {"a/x": b"x", "b/to_a/x": b"x", "a/to_b/to_a": LOOP, "b/to_a/to_b": LOOP}


def test_links_that_multiply_are_refused(snapshot_of, monkeypatch):
    monkeypatch.setattr(layout, "MAX_LINKED_PATHS", 1000)
    links = {f"d{level}/{name}": f"../d{level + 1}" for level in range(30) for name in "ab"}
    with pytest.raises(CannotRun, match="over 1,000 paths"):
        snapshot_of({"d30/x": ""}, links).paths()


def test_an_unfetched_submodule_is_not_an_empty_folder(snapshot_of, repo):
    (repo.path / "suites").mkdir()
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},suites")
    snapshot = snapshot_of({".gitmodules": '[submodule "suites"]\n\tpath = suites\n\turl = ../x\n'})
    assert snapshot.opaque_paths() == {"suites"}
    assert read(snapshot, "suites", "suites/a.yaml") == [IN_SUBMODULE] * 2


def test_an_lfs_pointer_is_unreadable(snapshot_of):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12\n"
    assert contents(snapshot_of({"a.yaml": pointer})) == {"a.yaml": LFS_POINTER}


def test_a_file_past_the_limit_is_not_loaded_and_spoils_no_other(snapshot_of):
    snapshot = snapshot_of({"a": "a" * 10, "huge": "x" * 5_000_000, "z": "z"})
    tracemalloc.start()
    a, huge, z, _ = read(snapshot, "a", "huge", "z", "huge", limit=10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (a, huge.code, z) == (b"a" * 10, "limit_exceeded", b"z")
    assert peak < 1_000_000


def test_odd_names_hide_nothing(snapshot_of):
    names = ["données/注文.yaml", "line\nbreak.yaml", "-rf", ":(glob)*", os.fsdecode(b"caf\xe9"), "caf\\xe9"]
    found = contents(snapshot_of({name: str(number) for number, name in enumerate(names)}))
    assert sorted(found.values()) == [b"0", b"1", b"2", b"3", b"4", b"5"]
    assert (found["données/注文.yaml"], found["line\nbreak.yaml"], found["caf\\xe9"]) == (b"0", b"1", b"4")
    assert "".join(found).encode()


def test_another_process_reads_a_pickled_snapshot_in_an_ascii_locale(snapshot_of):
    snapshot = snapshot_of({"données/注文.yaml": "a"})
    script = "import pickle, sys; s = pickle.load(sys.stdin.buffer); print(ascii(list(s.read(s.paths(), 9))))"
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    output = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(snapshot), env=env)
    assert output.decode().strip() == ascii([("données/注文.yaml", b"a")])


def test_reads_can_be_nested_and_abandoned(snapshot_of):
    snapshot = snapshot_of({str(number): str(number) for number in range(40)})
    next(snapshot.read(snapshot.paths(), 9))
    for path, content in snapshot.read(snapshot.paths(), 9):
        assert (content, read(snapshot, "7")) == (path.encode(), [b"7"])
