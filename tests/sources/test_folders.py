import os
import shutil
import threading
import time
from contextlib import contextmanager

import pytest

from tests.sources.reading import contents, failure, files
from tests.support.repos import write_files
from trueup.errors import CannotRun
from trueup.sources import folder as folder_module
from trueup.sources.files import NOT_A_FILE, Disk
from trueup.sources.opening import folder_snapshot
from trueup.sources.snapshot import SourceChanged


@pytest.fixture
def folder(tmp_path):
    write_files(tmp_path / "files", {"suites/a.yaml": "a", "suites/b.yaml": "b"})
    return tmp_path / "files"


def during_pauses(source, monkeypatch, *actions):
    """Do one thing each time that the source waits for quiet, and return the list of those waits."""
    pending, pauses, wait = list(actions), [], source._interrupted.wait

    def pause(seconds):
        if seconds:
            pauses.append(seconds)
            if pending:
                pending.pop(0)()
        return wait(seconds)

    monkeypatch.setattr(source._interrupted, "wait", pause)
    return pauses


@contextmanager
def busy(path):
    stop = threading.Event()

    def write():
        while not stop.wait(0.002):
            with path.open("a") as file:
                file.write(".")

    path.touch()
    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        stop.set()
        writer.join()


def swap(link, target):
    link.with_name("..next").symlink_to(target)
    link.with_name("..next").replace(link)


def test_a_missing_folder_or_path_is_an_error(folder, source_at):
    (folder / "out").symlink_to("..")
    assert "No such file or directory" in failure(source_at(folder / "nope"))
    assert "No such file or directory" in failure(source_at(folder, path="nope"))
    assert "is not a folder" in failure(source_at(folder / "suites/a.yaml"))
    assert "leads outside the source" in failure(source_at(folder, path="out"))
    assert "no revisions" in failure(source_at(folder), "main")
    with pytest.raises(CannotRun, match="leads outside the source"):
        source_at(folder, path="a/../..")


def test_a_quiet_folder_costs_no_wait_and_no_second_hashing(folder, source_at, monkeypatch):
    source = source_at(folder)
    time.sleep(folder_module.QUIET_SECONDS * 1.5)
    pauses, opened, content = during_pauses(source, monkeypatch), [], Disk.content
    monkeypatch.setattr(Disk, "content", lambda *call: opened.append(call[1]) or content(*call))
    for _ in range(2):
        with source.snapshot() as snapshot:
            snapshot.fingerprints(["suites/a.yaml"])
    assert (pauses, opened) == ([], [b"suites/a.yaml"])


def test_an_edit_that_keeps_size_and_time_is_found_without_any_event(folder, source_at):
    source, path = source_at(folder), folder / "suites/a.yaml"

    def fingerprint_of(text):
        path.write_text(text)
        os.utime(path, (1, 1))
        with source.snapshot() as snapshot:
            return snapshot.fingerprints(["suites/a.yaml"])

    assert fingerprint_of("1") == fingerprint_of("1") != fingerprint_of("2")


def test_a_file_is_gone_only_if_it_is_still_gone_on_a_second_look(folder, source_at, monkeypatch):
    source, path = source_at(folder), folder / "suites/a.yaml"
    files(source)
    path.unlink()
    time.sleep(folder_module.QUIET_SECONDS * 1.5)
    during_pauses(source, monkeypatch, lambda: path.write_text("saved"))
    assert files(source)["suites/a.yaml"] == b"saved"
    path.unlink()
    assert files(source).keys() == {"suites/b.yaml"}


def test_a_checkout_under_way_is_waited_for(repo, source_at, monkeypatch):
    lock, source = repo.path / ".git/index.lock", source_at(repo.path)
    lock.touch()
    time.sleep(folder_module.QUIET_SECONDS * 1.5)
    during_pauses(source, monkeypatch, lambda: None, lambda: (repo.path / "a.yaml").touch(), lock.unlink)
    assert files(source) == {"a.yaml": b""}


def test_a_document_that_never_rests_is_named_but_a_log_is_no_hindrance(folder, source_at, monkeypatch):
    monkeypatch.setattr(folder_module, "QUIET_SECONDS", 0.3)
    with busy(folder / "daemon.log"), source_at(folder).snapshot() as snapshot:
        assert "suites/a.yaml" in snapshot.paths()
    with busy(folder / "suites/a.yaml"):
        assert "'suites/a.yaml' keeps changing" in failure(source_at(folder, timeout=0.3))


@pytest.mark.parametrize("change", ["edited", None])
def test_content_is_never_read_under_an_older_fingerprint(folder, change):
    snapshot = folder_snapshot(folder)
    snapshot.fingerprints(snapshot.paths())
    write_files(folder, {"suites/a.yaml": change})
    with pytest.raises(SourceChanged):
        contents(snapshot)


def test_a_hidden_file_written_after_the_snapshot_is_no_part_of_it(folder):
    snapshot = folder_snapshot(folder)
    time.sleep(0.05)  # file times lag the clock by a tick
    write_files(folder, {".schemas/a.json": "late"})
    with pytest.raises(SourceChanged):
        snapshot.fingerprints([".schemas/a.json"])


def test_a_config_map_swap_gives_one_state_and_no_duplicates(tmp_path, source_at):
    mount = tmp_path / "mount"
    write_files(mount, {f"..{number}/suites/{name}.yaml": str(number) for number in (1, 2) for name in "ab"})
    swap(mount / "..data", "..1")
    (mount / "suites").symlink_to("..data/suites")
    source = source_at(mount)
    with source.snapshot() as snapshot:
        swap(mount / "..data", "..2")
        assert contents(snapshot) == {"suites/a.yaml": b"1", "suites/b.yaml": b"1"}
        shutil.rmtree(mount / "..1")
        with pytest.raises(SourceChanged):
            contents(snapshot)
    assert files(source) == {"suites/a.yaml": b"2", "suites/b.yaml": b"2"}


def test_a_swapped_root_link_gives_one_state_and_one_location(tmp_path, source_at):
    volume = tmp_path / "volume"
    write_files(volume, {f".worktrees/{number}/q/a.yaml": str(number) for number in (1, 2)})
    swap(volume / "current", ".worktrees/1")
    source = source_at(volume / "current", path="q")
    with source.snapshot() as snapshot:
        swap(volume / "current", ".worktrees/2")
        assert contents(snapshot) == {"a.yaml": b"1"}
    assert files(source) == {"a.yaml": b"2"}
    assert (source.location, source.watched_folders()) == (f"{volume}/current//q", [str(volume)])


def test_a_pipe_does_not_hang_and_an_absolute_link_may_stay_inside(folder):
    os.mkfifo(folder / "pipe.yaml")
    (folder / "link.yaml").symlink_to(folder / "suites/a.yaml")
    snapshot = folder_snapshot(folder)
    assert len(snapshot.fingerprints(snapshot.paths())) == 4
    assert (contents(snapshot)["pipe.yaml"], contents(snapshot)["link.yaml"]) == (NOT_A_FILE, b"a")


def test_an_unreadable_subfolder_is_an_error_and_not_an_empty_one(folder, source_at, monkeypatch):
    scandir = os.scandir

    def forbidding(path):  # a mode would not stop root
        if os.fsencode(path).endswith(b"suites"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", forbidding)
    assert failure(source_at(folder)) == f"cannot read '{folder}/suites': Permission denied"


def test_an_interrupted_folder_is_not_read(folder, source_at):
    source = source_at(folder)
    source.interrupt()
    assert "interrupted" in failure(source)
