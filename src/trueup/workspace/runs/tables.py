"""The tables of runs. A change here needs a migration."""

from sqlalchemy import BigInteger, Column, Double, Index, Integer, PrimaryKeyConstraint, Table, Text

from trueup.suites.results import STATUSES
from trueup.workspace.column_types import JsonText, Key, metadata, required

# Every reason to run a suite, and when it begins to count. An idle worker reads only the index.
run_queue = Table(
    "run_queue",
    metadata,
    required("suite_id", Key),
    required("reason", Key),  # "schedule", "change", "request", or "lease", which is due once it lapses
    required("run_id", Key),  # empty for the first two: their run is made when a worker takes it
    required("connection_id", Key),
    required("due_at", Key),
    Column("timetable", Text),  # of a schedule: what `due_at` was worked out from
    Column("holder", Key),  # of a lease: a secret, which fences out its earlier holders
    PrimaryKeyConstraint("suite_id", "reason", "run_id"),
    Index("run_queue_by_due", "reason", "connection_id", "due_at"),
    sqlite_with_rowid=False,
)

runs = Table(
    "runs",
    metadata,
    Column("id", Key, primary_key=True),
    required("suite_id", Key),
    required("status"),
    required("trigger"),
    Column("triggered_by", Text),
    required("created_at", Key),
    Column("started_at", Text),
    Column("finished_at", Text),
    required("lapses", Integer),  # how many of its workers have died
    Column("claimed", Text),  # a digest of what its worker was given
    Column("batch_id", Key),  # of its rows in `check_results`
    required("counts", JsonText),  # of its checks, by status
    Column("failure_reason", Text),
    Index("runs_by_suite", "suite_id", "created_at"),
)

# For the metrics, so that every replica gives the same, and a restart loses none.
run_totals = Table(
    "run_totals",
    metadata,
    required("status", Key),
    required("bucket", Integer),  # the least bound, in milliseconds, that these runs stayed within
    required("number", BigInteger),
    required("seconds", Double),
    PrimaryKeyConstraint("status", "bucket"),
)

# The sets of connections that workers have lately served.
worker_offers = Table(
    "worker_offers",
    metadata,
    Column("digest", Key, primary_key=True),
    required("offers", JsonText),
    required("seen_at", Key),
)

baselines = Table(
    "baselines",
    metadata,
    required("suite_id", Key),
    required("check_id", Key),
    required("subject"),  # a digest of the table and the type of monitor that it describes
    required("baseline", JsonText),
    PrimaryKeyConstraint("suite_id", "check_id"),
)

# Checks that a person wrote in the workspace, and that git was later seen to declare just so.
vouched_checks = Table(
    "vouched_checks",
    metadata,
    required("suite_id", Key),
    required("check_id", Key),
    required("query"),  # a digest
    PrimaryKeyConstraint("suite_id", "check_id"),
)

# One row for each suite that has had a result.
suite_health = Table(
    "suite_health",
    metadata,
    Column("suite_id", Key, primary_key=True),
    required("verdict"),  # its last status other than `not_run`, which is what the audit log goes by
    *(required(f"{status}_checks", Integer) for status in STATUSES),
    Column("failing_since", Key),  # unknown for a failure that began under a release which did not note it
)

# Copies, for the list of suites: see `workspace/suite_index.py`.
suite_index = Table(
    "suite_index",
    metadata,
    *(required(name, Key) for name in ("name", "suite_id", "status")),
    required("failing_checks", Integer),
    Column("due_at", Key),  # by its schedule
    Column("source", Key),
    required("team", Key),
    Column("env", Key),
    Column("created_by", Key),
    required("words", Key),  # its name and path, folded
    PrimaryKeyConstraint("name", "suite_id"),
    Index("suite_index_by_id", "suite_id", unique=True),
    sqlite_with_rowid=False,
)
