"""The deployment files, and the programs that check them."""

import contextlib
import functools
import json
import shutil
import subprocess
from pathlib import Path

import yaml

from tests.support.tools import program

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
CHART = ROOT / "helm/trueup"
VARIANTS = sorted(path.name.removesuffix("-values.yaml") for path in CHART.glob("ci/*-values.yaml"))


def tool(name):
    return shutil.which(name, path=ROOT / ".tools/bin") or program(name, "tests/deploy/install-tools")


def attempt(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)


def run(*command, **options):
    done = attempt(*command, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@contextlib.contextmanager
def background(log_file, *command):
    with (
        log_file.open("wb") as log,
        subprocess.Popen(list(map(str, command)), stdout=log, stderr=log) as child,
    ):
        try:
            yield child
        finally:
            child.kill()


def values_file(variant):
    return CHART / f"ci/{variant}-values.yaml"


@functools.cache
def render(variant, *flags, chart=CHART):
    """The manifests of the release `trueup` in the namespace `data`."""
    text = run(tool("helm"), "template", "trueup", chart, "-n", "data", "-f", values_file(variant), *flags)
    return [manifest for manifest in yaml.safe_load_all(text) if manifest]


def find(manifests, *kinds, name=None):
    return [m for m in manifests if m["kind"] in kinds and name in (None, m["metadata"]["name"])]


def workload(manifests):
    """The daemon's."""
    found = find(manifests, "Deployment", "StatefulSet")
    [found] = [each for each in found if not each["metadata"]["name"].endswith("-worker")]
    return found


def alert_rules():
    [group] = yaml.safe_load((DEPLOY / "prometheus/alerts.yaml").read_text())["groups"]
    return group["rules"]


def dashboard():
    return json.loads((DEPLOY / "grafana/dashboard.json").read_text())


def interpolated(query, time_range, step):
    """As Grafana would send it, where Prometheus is not on Kubernetes and all sources are chosen."""
    variables = {"job": "trueup", "namespace": "", "source": ".+", "team": ".*"}
    variables |= {"__range": time_range, "__rate_interval": time_range, "__interval": step}
    for name, value in variables.items():
        query = query.replace(f"${name}", value)
    return query
