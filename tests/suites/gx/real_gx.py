"""Runs inside an environment that has Great Expectations: `python real_gx.py VERB IN.json OUT.json`."""

import json
import sqlite3
import sys
from pathlib import Path

import great_expectations as gx
import pandas as pd


def load(cases):
    """For each expectation, its configuration as a result would give it; or, as text, why it is refused."""

    def loaded(expectation):
        try:
            suite = gx.ExpectationSuite(name="one", expectations=[expectation])
        except Exception as error:
            return repr(error)[:300]
        return suite.expectations[0].configuration.to_json_dict()

    return [loaded(case) for case in cases]


def run(job):
    """Load the suite from a project's store, as a pipeline would, and run it on a CSV file and on SQLite."""
    context = gx.get_context(mode="file", project_root_dir=".")
    Path("gx/expectations", job["suite"]["name"] + ".json").write_text(json.dumps(job["suite"]))
    suite = context.suites.get(job["suite"]["name"])
    assert len(gx.ExpectationSuite(**job["suite"]).expectations) == len(suite.expectations)
    Path("rows.csv").write_text(job["csv"])
    with sqlite3.connect("rows.db") as database:
        pd.read_csv("rows.csv").to_sql("rows", database)
    table = context.data_sources.add_sqlite("db", connection_string="sqlite:///rows.db").add_table_asset(
        "rows"
    )
    batches = {
        "csv": context.data_sources.pandas_default.read_csv("rows.csv"),
        "sqlite": table.add_batch_definition_whole_table("all").get_batch(),
    }
    return {name: batch.validate(suite).to_json_dict() for name, batch in batches.items()}


def run_on_postgres(job):
    source = gx.get_context(mode="ephemeral").data_sources.add_postgres(
        "db", connection_string=job["url"].replace("postgresql:", "postgresql+psycopg2:")
    )
    table = source.add_table_asset("target", table_name=job["table"])
    batch = table.add_batch_definition_whole_table("all").get_batch()
    return batch.validate(gx.ExpectationSuite(**job["suite"])).to_json_dict()


if __name__ == "__main__":
    verb, given, answer = sys.argv[1:]
    verbs = {"load": load, "run": run, "run_on_postgres": run_on_postgres}
    Path(answer).write_text(json.dumps(verbs[verb](json.loads(Path(given).read_text()))))
