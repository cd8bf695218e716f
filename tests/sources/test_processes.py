import gc
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from tests.sources.reading import contents, failure, files, head
from tests.support import daemon
from tests.support.git_servers import descendants, silent_server
from tests.support.tools import program
from trueup.sources.git.process import Git

eventually = partial(daemon.eventually, seconds=10)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def talking_to(port):
    """Git and its helper, once both have started."""
    found = [pid for pid, arguments in descendants().items() if str(port) in arguments]
    return found if len(found) > 1 else None


@pytest.mark.parametrize("scheme", ["https", "ssh"])
def test_a_silent_server_costs_the_timeout_and_leaves_no_process(source_at, scheme):
    program("ssh", "openssh-client")
    with silent_server() as port, ThreadPoolExecutor() as pool:
        message = pool.submit(failure, source_at(f"{scheme}://127.0.0.1:{port}/x", first_fetch_timeout=1))
        started = eventually(lambda: talking_to(port))
        assert "did not finish within the limit of 1 s" in message.result()
        eventually(lambda: not any(map(is_running, started)))


def test_an_interruption_ends_the_fetch_in_hand_those_waiting_and_later_ones(source_at):
    with silent_server() as port, ThreadPoolExecutor() as pool:
        source = source_at(f"https://127.0.0.1:{port}/x")
        messages = [pool.submit(failure, source) for _ in range(2)]
        started = eventually(lambda: talking_to(port))
        source.interrupt()
        assert all("interrupted" in message.result(10) for message in messages)
        assert "interrupted" in failure(source)
        eventually(lambda: not any(map(is_running, started)))


def test_as_pid_1_it_gathers_no_zombies(cache):
    script = """
import ctypes, pathlib, sys
from tests.sources.reading import failure
from tests.support import daemon
from tests.support.git_servers import descendants
from trueup.sources.opening import SourceAddress, open_source
PR_SET_CHILD_SUBREAPER = 36  # orphans come to this process, as they do to PID 1
assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
source = open_source(SourceAddress(sys.argv[1], first_fetch_timeout=0.2), pathlib.Path(sys.argv[2]))
failure(source), failure(source)
print(descendants())
"""
    with silent_server() as port:
        command = [sys.executable, "-c", script, f"https://127.0.0.1:{port}/x", cache]
        assert subprocess.check_output(command, cwd=Path(__file__).parents[2]).strip() == b"{}"


def test_many_passes_leave_no_child_and_no_descriptor(repo, source_at):
    repo.commit({"a": "1"})
    source = source_at(repo.url)
    files(source)
    gc.collect()
    children, descriptors = descendants().keys(), len(os.listdir("/proc/self/fd"))
    for _ in range(30):
        with source.snapshot() as snapshot:
            contents(snapshot)
            contents(pickle.loads(pickle.dumps(snapshot)))
        failure(source, "refs/heads/nope")
    assert descendants().keys() <= children
    assert len(os.listdir("/proc/self/fd")) <= descriptors


def test_a_reader_ends_with_a_killed_owner(repo, source_at):
    repo.commit({"a": "1"})
    script = "import pickle, sys; s = pickle.load(sys.stdin.buffer); s.paths(); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with (
        source_at(repo.url).snapshot() as snapshot,
        subprocess.Popen([sys.executable, "-c", script], **pipes) as worker,
    ):
        worker.stdin.write(pickle.dumps(snapshot))
        worker.stdout.readline()
        (reader,) = descendants(worker.pid)
        worker.kill()
    eventually(lambda: not is_running(reader))


def test_a_pass_runs_few_commands(repo, source_at, monkeypatch):
    (repo.path / "link").symlink_to("suites")
    first = repo.commit({"suites/a": "1"})
    source = source_at(repo.url, ref="main")
    files(source)
    commands, start = [], Git.start

    def recording(git, arguments, env=None):
        commands.append(arguments[0])
        return start(git, arguments, env)

    monkeypatch.setattr(Git, "start", recording)
    head(source)
    assert commands == ["fetch"]
    repo.commit({"suites/a": "2"})
    with source.snapshot() as snapshot:
        for path in snapshot.changed_since(first):
            assert list(snapshot.read([path], 9)) == [(path, b"2")]
    assert commands[1:] == ["fetch", "cat-file", "diff-tree"]


def test_a_machine_without_git_is_told_so(repo, source_at, monkeypatch):
    monkeypatch.setenv("PATH", "/nonexistent")
    assert "git is not installed" in failure(source_at(repo.url))
