"""Time a whole `trueup` process, and watch the memory of it and its children together."""

import compileall
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache

import psutil

import trueup

_SECONDS_BETWEEN_LOOKS = 0.1


def run_trueup(*arguments, exits=(0,), python=sys.executable):
    """Seconds, and the peak in MB of the summed resident memory."""
    compile_bytecode()
    command = [python, "-m", "trueup", *map(str, arguments)]
    ended = threading.Event()
    with ThreadPoolExecutor() as watcher:
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            peak = watcher.submit(_peak_resident, process.pid, ended)
            try:
                process.wait()
                seconds = time.perf_counter() - start
            finally:
                ended.set()
    assert process.returncode in exits, f"{command} exited {process.returncode}"
    return seconds, peak.result() / 1e6


@cache
def compile_bytecode():
    """As pip does for users. A checkout has none where PYTHONDONTWRITEBYTECODE is set."""
    compileall.compile_dir(trueup.__path__[0], quiet=1)


def _peak_resident(pid, ended):
    peak = 0
    while not ended.wait(_SECONDS_BETWEEN_LOOKS):
        peak = max(peak, _resident(pid))
    return peak


def _resident(pid):
    try:
        process = psutil.Process(pid)
        return sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
    except psutil.Error:
        return 0


def peak_own_memory(command):
    """In MB. A page that its processes share counts once, as it does against a container's limit."""
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as running:
        process = psutil.Process(running.pid)
        while running.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_full_info().pss for each in (process, *process.children())))
            time.sleep(0.02)
    return peak / 1e6
