"""A real `trueup run` process on loopback."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families


def eventually(condition, seconds=30):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.02)
    return value


class RunningDaemon:
    def __init__(self, process, log_file):
        self.process, self.log_file = process, log_file
        self.url = eventually(self._listening)
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=60)

    def _listening(self):
        assert self.process.poll() is None, self.log_file.read_text()
        return next((entry["url"] for entry in self.logs() if entry["event"] == "listening"), None)

    def logs(self):
        return [
            json.loads(line) for line in self.log_file.read_text().split("\n")[:-1] if line.startswith("{")
        ]

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples if sample.name == name)
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def wait_for_pass(self):
        eventually(lambda: self.metric("trueup_reconcile_total"))

    def stop(self):
        self.process.terminate()
        return self.process.wait(10)


@contextlib.contextmanager
def running_daemon(*arguments, env=None, ready=True):
    with tempfile.TemporaryDirectory(prefix="trueup-daemon-") as folder:
        log_file = Path(folder, "log")
        defaults = {"TRUEUP_LISTEN": "127.0.0.1:0", "TRUEUP_STATE_DIR": f"{folder}/state"}
        command = [sys.executable, "-m", "trueup", "run", *map(str, arguments)]
        with log_file.open("wb") as log:
            process = subprocess.Popen(
                command, env=os.environ | defaults | (env or {}), stdout=log, stderr=log
            )
        try:
            daemon = RunningDaemon(process, log_file)
            with daemon.http:
                if ready:
                    eventually(lambda: daemon.http.get("/readyz").is_success)
                yield daemon
        finally:
            process.kill()
            process.wait()
