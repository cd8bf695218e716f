"""Run a Great Expectations suite on a CSV file: `python run_checks.py SUITE.json DATA.csv RESULT.json`."""

import json
import sys
from pathlib import Path

import great_expectations as gx

suite_file, data_file, result_file = map(Path, sys.argv[1:])
context = gx.get_context(mode="ephemeral")
context.variables.progress_bars = {"globally": False}
suite = gx.ExpectationSuite(**json.loads(suite_file.read_bytes()))
result = context.data_sources.pandas_default.read_csv(data_file).validate(suite)
result_file.write_text(json.dumps(result.to_json_dict()))
