"""`trueup validate` on ODCS files, beside datacontract-cli.

Install that in a virtualenv of its own, and put its `datacontract` on PATH or name it in
TRUEUP_BENCH_DATACONTRACT. It is always told not to inline references, so it fetches nothing.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from benchmarks.table import Row, median_seconds, print_table

FILES = 300
PEER_FILES = 20  # it takes the same time for each, so a sample will do
RUNS = 7

TRUEUP = str(Path(sys.executable).with_name("trueup"))
LINT_IN_PROCESS = """
import sys, time
from datacontract.data_contract import DataContract

def lint(path):
    assert DataContract(data_contract_file=path, inline_references=False).lint().has_passed(), path

lint(sys.argv[1])
start = time.perf_counter()
for path in sys.argv[1:]:
    lint(path)
print((time.perf_counter() - start) / len(sys.argv[1:]))
"""
# Both in process, after one run that pays for the imports.
VALIDATE_IN_PROCESS = """
import contextlib, io, sys, time
from trueup.cli.main import main

def validate(path):
    sys.argv = ["trueup", "validate", path]
    with contextlib.redirect_stdout(io.StringIO()):
        try:
            main()
        except SystemExit as exit:
            assert not exit.code, path

one, folder = sys.argv[1:]
validate(one)
start = time.perf_counter()
validate(folder)
print(time.perf_counter() - start)
"""


def _property(name, chance):
    common = {
        "name": name,
        "description": f"What the source system calls {name}.",
        "required": chance.random() < 0.5,
    }
    return common | chance.choice(
        [
            {"logicalType": "string", "physicalType": "varchar(40)", "logicalTypeOptions": {"maxLength": 40}},
            {"logicalType": "string", "classification": "restricted", "tags": ["PII"]},
            {"logicalType": "integer", "logicalTypeOptions": {"minimum": 0, "exclusiveMaximum": 1000}},
            {
                "logicalType": "date",
                "quality": [{"metric": "nullValues", "mustBeLessThan": 1, "unit": "percent"}],
            },
            {"logicalType": "boolean"},
        ]
    )


def contract(number, tables, columns):
    """Each has an SQL rule, so that the time includes a warning and finding its line."""
    chance = random.Random(number)
    sql = {"type": "sql", "query": "SELECT count(*) FROM {object}", "mustBeGreaterThan": 0}
    schema = [
        {
            "name": f"table_{table}",
            "properties": [
                {"name": "id", "logicalType": "string", "primaryKey": True},
                *(_property(f"column_{column}", chance) for column in range(columns)),
            ],
            "quality": [{"metric": "rowCount", "mustBeGreaterThan": 100}, dict(sql)],
        }
        for table in range(tables)
    ]
    head = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": f"product-{number}", "version": "1.0.0"}
    return yaml.safe_dump(
        head | {"status": "active", "team": {"name": "Data"}, "schema": schema}, sort_keys=False
    )


def _run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


def measure():
    peer = os.environ.get("TRUEUP_BENCH_DATACONTRACT") or shutil.which("datacontract")
    with tempfile.TemporaryDirectory() as root:
        one = Path(root, "one.odcs.yaml")
        one.write_text(contract(FILES, tables=3, columns=18))
        folder = Path(root, "contracts")
        folder.mkdir()
        files = [folder / f"{number}.odcs.yaml" for number in range(FILES)]
        for number, file in enumerate(files):
            file.write_text(contract(number, tables=1 + number % 2, columns=4 + number * 7 % 20))

        ours_one = median_seconds(lambda: _run(TRUEUP, "validate", one, cwd=root), RUNS)
        ours_each = float(_run(sys.executable, "-c", VALIDATE_IN_PROCESS, one, folder, cwd=root)) / FILES
        theirs_one = theirs_each = None
        if peer:
            theirs_one = median_seconds(
                lambda: _run(peer, "lint", "--no-inline-references", one, cwd=root), RUNS
            )
            python = Path(peer).resolve().with_name("python")
            theirs_each = float(_run(python, "-c", LINT_IN_PROCESS, *files[:PEER_FILES], cwd=root))

    def row(what, ours, theirs, against, times):
        if theirs is None:
            return Row(f"{what} (datacontract-cli not found)", ours * 1000, "ms")
        return Row(what, ours * 1000, "ms", theirs * 1000, against, at_most=round(1 / times, 4))

    return [
        row("`validate` of one ODCS file, whole process", ours_one, theirs_one, "`datacontract lint`", 3),
        row(
            "`validate` of a folder of ODCS files, in process, a file",
            ours_each,
            theirs_each,
            "datacontract-cli",
            30,
        ),
    ]


if __name__ == "__main__":
    print_table(measure())
