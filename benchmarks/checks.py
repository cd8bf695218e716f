"""`trueup check` beside hand-written SQL and the peers: `python -m benchmarks.checks [CASE...]`.

Each figure is a whole process. Every tool must find the same checks failing, or the benchmark stops.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import check_tools
from benchmarks.check_workload import FAILING, FEW, MANY, Case, load_tables, write_file
from benchmarks.processes import compile_bytecode, peak_own_memory
from benchmarks.table import Row, medians_in_turn, print_table
from tests.support.postgres import running_postgres

ROWS, SMALL_ROWS, TABLES = 2_000_000, 10_000, 100
RUNS, PEER_RUNS = 5, 3
_TIMES_THE_FLOOR = {"PostgreSQL": 1.15, "Parquet": 1.35, "CSV": 1.35}
_TIMES_AS_FAST = {("Parquet", "Great Expectations"): 8}


def _timer(case, tool, folder, python=None):
    command, failures_in = tool(case, Path(tempfile.mkdtemp(dir=folder)), python)

    def seconds():
        start = time.perf_counter()
        ran = subprocess.run(
            command, capture_output=True, text=True, cwd=folder, env=os.environ | check_tools.ENVIRONMENT
        )
        took = time.perf_counter() - start
        assert ran.stdout and failures_in(ran.stdout) == FAILING * len(case.tables), (
            ran.stdout[-2000:] + ran.stderr[-2000:]
        )
        return took

    seconds()  # the first run fills the caches, dbt's parsed project among them
    return seconds


def _rows(case, folder):
    ours, floor = (_timer(case, tool, folder) for tool in (check_tools.trueup, check_tools.floor))
    seconds, floor_seconds = medians_in_turn([ours, floor], RUNS)
    yield Row(
        f"`check`, {case.name}", seconds, "s", floor_seconds, "floor", at_most=_TIMES_THE_FLOOR.get(case.name)
    )
    for name, (tool, python) in check_tools.PEERS.items():
        if python:
            times_as_fast = _TIMES_AS_FAST.get((case.name, name), 3 if len(case.tables) > 1 else 1)
            [theirs] = medians_in_turn([_timer(case, tool, folder, python)], PEER_RUNS)
            yield Row("The same", seconds, "s", theirs, name, at_most=round(1 / times_as_fast, 3))
    if case.engine == "postgres":
        command, _ = check_tools.trueup(case, Path(tempfile.mkdtemp(dir=folder)))
        yield Row("Its peak memory, child processes included", peak_own_memory(command), "MB", at_most=100)


def measure(only=()):
    compile_bytecode()
    with tempfile.TemporaryDirectory() as folder, running_postgres() as server, server.database() as url:
        for name, rows in (("orders.csv", ROWS), ("orders.parquet", ROWS), ("small.csv", SMALL_ROWS)):
            write_file(Path(folder, name), rows)
        cases = [
            Case("PostgreSQL", "postgres", url, ["orders"], MANY),
            Case("Parquet", "parquet", folder, ["orders"], MANY),
            Case("CSV", "csv", folder, ["orders"], MANY),
            Case(f"{TABLES} tables", "postgres", url, [f"shop_{number}" for number in range(TABLES)], FEW),
        ]
        for case in cases:
            if only and case.name.split()[-1].lower() not in only:
                continue
            if case.engine == "postgres":
                load_tables(
                    url, case.tables, Path(folder, "orders.csv" if case.checks is MANY else "small.csv")
                )
            yield from _rows(case, folder)


if __name__ == "__main__":
    print_table(measure(sys.argv[1:]))
