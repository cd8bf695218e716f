"""A dbt project: `validate`, and a `sync` after one file's edit, beside `dbt parse`."""

import os
import random
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import yaml

from benchmarks.peers import NO_TELEMETRY, peer_program
from benchmarks.processes import run_trueup
from benchmarks.table import Row, medians_in_turn, print_table, seconds_of
from tests.support.repos import Repo

SIZES = (20, 1000)  # models, each with a YAML file of its own
COLUMNS = 12
RUNS = 3

FILES = {
    "trueup.yaml": """
connections: [{name: warehouse, env: dev, type: duckdb}]
dbt: [{project: ., connection: warehouse, schema: main}]
""",
    "dbt_project.yml": "{name: shop, profile: shop, models: {shop: {area_1: {+schema: marts}}}}",
    "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb}}}",
    ".gitignore": "target\nlogs\n.user.yml\n",
}


def described(number, edition=0):
    """Eight tests, one of which reads another model."""
    parent = random.Random(number).randrange(number + 1)
    tests = [
        ["unique", "not_null"],
        [{"relationships": {"arguments": {"to": f"ref('model_{parent}')", "field": "column_0"}}}],
        [{"accepted_values": {"arguments": {"values": ["open", "paid", f"edition {edition}"]}}}],
        [{"not_null": {"config": {"where": "column_0 > 7", "severity": "warn"}}}],
        *(["not_null"] for _ in range(3)),
    ]
    columns = [
        {"name": f"column_{index}", "description": f"What the source calls field {index}."}
        | ({"data_tests": tests[index]} if index < len(tests) else {})
        for index in range(COLUMNS)
    ]
    return yaml.safe_dump({"models": [{"name": f"model_{number}", "columns": columns}]}, sort_keys=False)


def _write_project(root, models):
    for name, text in FILES.items():
        (root / name).write_text(text)
    selected = ",\n".join(f"  {index} as column_{index}" for index in range(COLUMNS))
    for number in range(models):
        folder = root / f"models/area_{number % 10}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"model_{number}.yml").write_text(described(number))
        (folder / f"model_{number}.sql").write_text(
            f"{{{{ config(materialized='table') }}}}\nselect\n{selected}"
        )


def _rows(folder, models, peer):
    root, editions = folder / "repository", count(1)
    repo = Repo(root)
    _write_project(root, models)

    def parse(*options):
        command, env = [peer, "parse", *options], os.environ | NO_TELEMETRY
        return seconds_of(lambda: subprocess.run(command, cwd=root, env=env, check=True, capture_output=True))

    def sync_an_edit():
        repo.commit({"models/area_7/model_7.yml": described(7, next(editions))})
        return run_trueup("sync", repo.url, "--db", f"sqlite:///{folder}/workspace.db")[0]

    def row(what, ours, options, against):
        seconds, theirs = medians_in_turn([ours, lambda: parse(*options) if peer else 0], RUNS)
        return Row(f"{what}, dbt project of {models:,} models", seconds, "s", theirs, against)

    yield row("`validate`", lambda: run_trueup("validate", root)[0], ["--no-partial-parse"], "`dbt parse`")
    sync_an_edit()
    yield row("`sync` of one edited file", sync_an_edit, [], "its partial parse")


def measure():
    peer = peer_program("DBT", "dbt")
    for models in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            yield from _rows(Path(folder), models, peer)


if __name__ == "__main__":
    print_table(measure())
