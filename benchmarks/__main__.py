"""One table of every benchmark but the soak, or of some: `python -m benchmarks reconcile http`."""

import importlib
import sys

from benchmarks.table import print_table

ALL = (
    "reconcile",
    "manifests",
    "validate",
    "templates",
    "daemon",
    "http",
    "greedy",
    "dashboard",
    "contracts",
    "odcs",
    "dbt",
    "checks",
    "publishing",
    "serdes",
    "scale",
)

if __name__ == "__main__":
    names = sys.argv[1:] or ALL
    print_table(row for name in names for row in importlib.import_module(f"benchmarks.{name}").measure())
