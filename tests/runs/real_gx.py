"""Runs inside an environment that has Great Expectations: `python real_gx.py IN.json OUT.json`."""

import json
import sys
from pathlib import Path

import great_expectations as gx


def finding(batch, type_, config):
    """Whether it holds, and its `result`; or None for an error."""
    try:
        [expectation] = gx.ExpectationSuite(
            name="one", expectations=[{"type": type_, "kwargs": config}]
        ).expectations
        found = batch.validate(expectation).to_json_dict()
    except Exception:
        return None
    raised = found["exception_info"]
    return None if raised and raised.get("raised_exception", True) else [found["success"], found["result"]]


if __name__ == "__main__":
    job = json.loads(Path(sys.argv[1]).read_text())
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    source = context.data_sources.add_postgres("db", connection_string=job["url"])
    answers = {}
    for table, checks in job["checks"].items():
        batch = source.add_table_asset(table, table).add_batch_definition_whole_table("all").get_batch()
        answers[table] = [finding(batch, *each) for each in checks]
    Path(sys.argv[2]).write_text(json.dumps(answers))
