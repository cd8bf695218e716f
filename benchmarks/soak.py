"""A long seeded soak of the daemon: `python -m benchmarks.soak [DATABASE] [PASSES] [SEED]`.

The daemon is killed now and then in the first third. After that one process meets every other mishap, and
what it uses in the last quarter of its life is compared with the second quarter; the first is its warm-up.
Give it 300 passes at least, or there is nothing to compare.
"""

import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.table import Row, print_table
from tests.soak.driver import soaking
from tests.soak.growth import MOST_CHILDREN, Usage
from tests.support.postgres import running_postgres

PASSES_BETWEEN_MISHAPS = 50
# What each is called, its unit, and how much its peak may grow.
FLAT = Usage(
    ("memory", "MB", 1.1),
    ("memory of the largest child", "MB", 1.2),
    ("file descriptors", "", 1.2),
    ("threads", "", 1.2),
    ("child processes", "", MOST_CHILDREN / (MOST_CHILDREN - 1)),  # one for runs may have been idle
    ("metric series", "", 1.05),
    ("git cache", "KB", 2.5),  # it fills between repacks, and one that a mishap ends is not made up
)


def soak_one(database, passes, seed):
    with TemporaryDirectory(prefix="trueup-soak-") as folder, ExitStack() as stack:
        postgres = stack.enter_context(running_postgres()) if database == "postgresql" else None
        url = stack.enter_context(postgres.database()) if postgres else f"sqlite:///{folder}/workspace.db"
        soak, samples = stack.enter_context(soaking(Path(folder), url, seed, postgres)), []
        while soak.passes < passes:
            stormy, until = soak.passes < passes / 3, soak.passes + PASSES_BETWEEN_MISHAPS
            soak.do(soak.chance.choice(soak.mishaps + soak.outages + soak.kills * 2 * stormy))
            while soak.passes < until:
                soak.step()
            soak.do(soak.verify)
            usage = soak.growth.usage()
            samples += [] if stormy else [usage]
            print(database, soak.passes, usage, file=sys.stderr, flush=True)

    quarter = max(1, len(samples) // 4)
    early, late = (
        map(max, zip(*s, strict=True)) for s in (samples[quarter : 2 * quarter], samples[-quarter:])
    )
    counts = {"passes": soak.passes, "audit events, verified": soak.events, "runs": len(soak.runs.ended)}
    counts |= {"reloads": soak.reloads.count, **dict(soak.done.most_common())}
    return [Row(f"Soak on {database}: {what.replace('_', ' ')}", n, "") for what, n in counts.items()] + [
        Row(f"Soak on {database}: {what}", now, unit, then, "second quarter", at_most=growth if then else 0)
        for (what, unit, growth), then, now in zip(FLAT, early, late, strict=True)
    ]


def measure(databases=("sqlite", "postgresql"), passes=10_000, seed=1):
    return [row for database in databases for row in soak_one(database, passes, seed)]


if __name__ == "__main__":
    print_table(measure(sys.argv[1:2], *map(int, sys.argv[2:])) if sys.argv[1:] else measure())
