"""`trueup validate` on ODCS files, beside datacontract-cli.

It is always told not to inline references, so it fetches nothing.
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from benchmarks.peers import peer_program
from benchmarks.processes import compile_bytecode
from benchmarks.table import Row, median_seconds, print_table

FILES = 300
PEER_FILES = 20  # it takes the same time for each, so a sample will do
RUNS = 7

TRUEUP = str(Path(sys.executable).with_name("trueup"))
MANIFEST = """
connections: [{name: warehouse, env: dev, type: snowflake}]
suites: [{path: "*.odcs.yaml", connection: warehouse}]
"""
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


def _one_file(file, peer):
    """Seconds for each whole process."""
    ours = median_seconds(lambda: _run(TRUEUP, "validate", file, cwd=file.parent), RUNS)
    if not peer:
        return ours, None
    return ours, median_seconds(
        lambda: _run(peer, "lint", "--no-inline-references", file, cwd=file.parent), RUNS
    )


def _folder(folder, peer):
    """Seconds a file. Ours includes starting the process; the peer's does not."""
    files = [folder / f"{number}.odcs.yaml" for number in range(FILES)]
    for number, file in enumerate(files):
        file.write_text(contract(number, tables=1 + number % 2, columns=4 + number * 7 % 20))
    ours = median_seconds(lambda: _run(TRUEUP, "validate", folder, cwd=folder), 3) / FILES
    if not peer:
        return ours, None
    python = peer_program("DATACONTRACT")
    return ours, float(_run(python, "-c", LINT_IN_PROCESS, *files[:PEER_FILES], cwd=folder))


def _row(what, seconds, against, times_as_fast):
    ours, theirs = seconds
    if theirs is None:
        return Row(f"{what} (datacontract-cli not found)", ours * 1000, "ms")
    return Row(what, ours * 1000, "ms", theirs * 1000, against, at_most=round(1 / times_as_fast, 4))


def measure():
    compile_bytecode()
    peer = peer_program("DATACONTRACT", "datacontract")
    with tempfile.TemporaryDirectory() as root:
        one, folder = Path(root, "one.odcs.yaml"), Path(root, "contracts")
        one.write_text(contract(FILES, tables=3, columns=18))
        folder.mkdir()
        rows = [
            _row("`validate`, one ODCS file", _one_file(one, peer), "`datacontract lint`", 3),
            _row(
                f"`validate`, each of {FILES} ODCS files", _folder(folder, peer), "its lint, in process", 30
            ),
        ]
        Path(root, "trueup.yaml").write_text(MANIFEST)
        return [
            *rows,
            _row("`validate`, one ODCS file and a manifest", _one_file(one, peer), "`datacontract lint`", 3),
        ]


if __name__ == "__main__":
    print_table(measure())
