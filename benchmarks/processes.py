"""Time a whole `trueup` process, and watch the memory of it and its children together."""

import subprocess
import sys
import time

import psutil


def run_trueup(*arguments, exits=(0,)):
    """Seconds, and the peak in MB of the summed resident memory."""
    command = [sys.executable, "-m", "trueup", *map(str, arguments)]
    start, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while True:
            try:
                process.wait(0.1)
            except psutil.TimeoutExpired:
                peak = max(peak, _resident(process))
            else:
                break
    assert process.returncode in exits, f"{command} exited {process.returncode}"
    return time.perf_counter() - start, peak / 1e6


def _resident(process):
    try:
        return sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
    except psutil.Error:
        return 0
