"""A real `trueup run` or `trueup worker` process on loopback."""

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
    started = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - started
        assert waited < seconds, f"still not so after {seconds} s"
        # Asking takes the processor from what is waited for, so a long wait asks less often.
        time.sleep(min(max(0.02, waited / 10), 0.25))
    return value


class RunningDaemon:
    def __init__(self, process, log_file):
        self.process, self.log_file = process, log_file
        self.stdout_file = log_file.with_name("stdout")
        self.url = eventually(self._listening)
        self.http = httpx.Client(base_url=self.url, trust_env=False, verify=False, timeout=60)

    def _listening(self):
        assert self.process.poll() is None, self.log_file.read_text()
        return next((entry["url"] for entry in self.logs() if entry["event"] == "listening"), None)

    def logs(self):
        return [
            json.loads(line) for line in self.log_file.read_text().split("\n")[:-1] if line.startswith("{")
        ]

    def logged(self, event):
        return [entry for entry in self.logs() if entry["event"] == event]

    def samples(self, name, **labels):
        lines = [line for line in self.http.get("/metrics").text.splitlines() if line.startswith(name)]
        samples = (s for family in text_string_to_metric_families("\n".join(lines)) for s in family.samples)
        return [s for s in samples if s.name == name and labels.items() <= s.labels.items()]

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        return sum(sample.value for sample in self.samples(name, **labels))

    def leads(self):
        return {sample.labels["source"] for sample in self.samples("trueup_leader") if sample.value}

    def wait_until_ready(self):
        eventually(lambda: self.http.get("/readyz").is_success)

    def wait_for_pass(self):
        eventually(lambda: self.metric("trueup_reconcile_total"))

    def stop(self):
        self.process.terminate()
        return self.process.wait(10)


@contextlib.contextmanager
def running_daemon(
    *arguments, env=None, ready=True, config=None, program=(sys.executable, "-m", "trueup"), command="run"
):
    """`config`: the data of a configuration file."""
    with tempfile.TemporaryDirectory(prefix="trueup-daemon-") as folder:
        log_file = Path(folder, "log")
        defaults = {"TRUEUP_LISTEN": "127.0.0.1:0", "TRUEUP_STATE_DIR": f"{folder}/state"}
        if config is not None:
            defaults["TRUEUP_CONFIG"] = f"{folder}/config.json"
            Path(folder, "config.json").write_text(json.dumps(config, default=str))
        line = [*program, command, *map(str, arguments)]
        with log_file.open("wb") as log, log_file.with_name("stdout").open("wb") as out:
            process = subprocess.Popen(line, env=os.environ | defaults | (env or {}), stdout=out, stderr=log)
        try:
            daemon = RunningDaemon(process, log_file)
            with daemon.http:
                if ready:
                    daemon.wait_until_ready()
                yield daemon
        except BaseException:
            print(log_file.read_text()[-10_000:], file=sys.stderr)
            raise
        finally:
            process.kill()
            process.wait()
