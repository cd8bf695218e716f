"""What drift and anomaly monitors have learnt from earlier runs."""

from collections.abc import Iterable, Mapping
from typing import Any

import sqlalchemy as sa
from msgspec import json

from trueup.suites.model import Suite
from trueup.workspace.bulk import delete_each, insert_rows
from trueup.workspace.database import Db
from trueup.workspace.runs.digests import subject_of
from trueup.workspace.runs.tables import baselines

KINDS = ("schema_drift", "pii_drift", "anomaly")


def load(db: Db, suite_id: str, suite: Suite) -> dict[str, Any]:
    """By check id. One that describes another table is of no use."""
    subjects = {check.id: subject_of(suite, check) for check in suite.checks if check.kind in KINDS}
    rows = db.execute(sa.select(baselines).where(baselines.c.suite_id == suite_id)) if subjects else ()
    return {
        row.check_id: json.decode(row.baseline) for row in rows if subjects.get(row.check_id) == row.subject
    }


def store(db: Db, suite_id: str, suite: Suite, learnt: Mapping[str, Any]) -> None:
    forget(db, suite_id, learnt)
    rows = [
        (suite_id, check.id, subject_of(suite, check), json.encode(learnt[check.id]).decode())
        for check in suite.checks
        if check.id in learnt
    ]
    insert_rows(db, baselines, rows, columns=("suite_id", "check_id", "subject", "baseline"))


def forget(db: Db, suite_id: str, check_ids: Iterable[str]) -> None:
    delete_each(db, (baselines.c.suite_id, baselines.c.check_id), ((suite_id, id_) for id_ in check_ids))
