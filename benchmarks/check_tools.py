"""Each tool's way to run a case: it writes its files, and gives a command and a way to count its failures."""

import json
import re
import sys
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from benchmarks.check_workload import TYPES, expectation
from benchmarks.peers import NO_TELEMETRY, peer_program

ENVIRONMENT = NO_TELEMETRY | {
    "DATACONTRACT_POSTGRES_USERNAME": "trueup",
    "DATACONTRACT_POSTGRES_PASSWORD": "unused",
}


def _write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        data if isinstance(data, str) else yaml.safe_dump(json.loads(json.dumps(data)), sort_keys=False)
    )
    return path


def _last_number(output):
    return int(output.split()[-1])


def _server(case):
    url = urlsplit(case.place)
    return {"host": url.hostname, "port": url.port, "user": url.username, "password": "unused"}, url.path[1:]


def trueup(case, folder, _python=None):
    bindings = []
    for table in case.tables:
        checks = [
            {"name": check.name, "expectation_type": type_, "config": config}
            for check in case.checks
            for type_, config in [expectation(check)]
        ]
        _write(folder / f"suites/{table}.yaml", {"name": table, "checks": checks})
        target = {"table": table} if case.engine == "postgres" else {"path": Path(case.file(table)).name}
        bindings.append({"path": f"suites/{table}.yaml", "connection": "data", "target": target})
    connection = {"name": "data", "type": "postgres" if case.engine == "postgres" else "files"}
    _write(folder / "trueup.yaml", {"connections": [connection], "suites": bindings})
    command = [sys.executable, "-m", "trueup", "check", folder, "--datasource", f"data={case.place}"]
    return command, lambda output: int(re.search(r"^fail: (\d+) fail, \d+ pass in", output, re.MULTILINE)[1])


def floor(case, folder, _python=None):
    """One scan and a GROUP BY for each key, by hand, through the bare driver. A CSV file is read once."""
    statements, setup = [], []
    for table in case.tables:
        counts = [
            f"count(*) FILTER (WHERE NOT ({c.holds(case.engine)}))" for c in case.checks if c.test != "unique"
        ]
        statements.append(f"SELECT {', '.join(counts)} FROM {table}")
        statements += [
            f"SELECT sum(n) FROM (SELECT count(*) AS n FROM {table} "
            f"GROUP BY {check.column} HAVING count(*) > 1) AS repeated"
            for check in case.checks
            if check.test == "unique"
        ]
        if case.engine != "postgres":
            setup.append(
                f"CREATE {'TABLE' if case.engine == 'csv' else 'VIEW'} {table} AS FROM '{case.file(table)}'"
            )
    driver = "psycopg" if case.engine == "postgres" else "duckdb"
    script = f"""
import {driver}
db = {driver}.connect({case.place if driver == "psycopg" else ":memory:"!r})
for statement in {setup!r}:
    db.execute(statement)
print(sum(bool(count) for statement in {statements!r} for count in db.execute(statement).fetchone()))
"""
    return [sys.executable, _write(folder / "floor.py", script)], _last_number


def great_expectations(case, folder, python):
    if case.engine == "postgres":
        url = case.place.replace("postgresql:", "postgresql+psycopg2:")
        source = f"add_postgres('data', connection_string={url!r})"
        batch = "add_table_asset(table, table_name=table).add_batch_definition_whole_table('all')"
    else:
        source = f"add_pandas_filesystem('data', base_directory={case.place!r})"
        batch = (
            f"add_{case.engine}_asset(table).add_batch_definition_path('all', path=table + '.{case.engine}')"
        )
    script = f"""
import great_expectations as gx
context = gx.get_context(mode="ephemeral")
context.variables.progress_bars = {{"globally": False}}
source, failed = context.data_sources.{source}, 0
for table in {case.tables!r}:
    expectations = [{{"type": t, "kwargs": k}} for t, k in {list(map(expectation, case.checks))!r}]
    suite = gx.ExpectationSuite(table, expectations=expectations)
    failed += source.{batch}.get_batch().validate(suite).statistics["unsuccessful_expectations"]
print(failed)
"""
    return [python, _write(folder / "validate.py", script)], _last_number


def soda(case, folder, python):
    def rule(check):
        argument = check.argument
        return {
            "not_null": lambda: {"missing": None},
            "unique": lambda: {"duplicate": None},
            "in_set": lambda: {"invalid": {"valid_values": argument}},
            "between": lambda: {"invalid": {"valid_min": argument[0], "valid_max": argument[1]}},
            "length": lambda: {"invalid": {"valid_min_length": argument[0], "valid_max_length": argument[1]}},
            "regex": lambda: {"invalid": {"valid_format": {"name": "form", "regex": argument}}},
        }[check.test]()

    contracts = []
    if case.engine == "postgres":
        server, database = _server(case)
        source, prefix = (
            {"type": "postgres", "connection": server | {"database": database}},
            f"{database}/public",
        )
    else:
        source, prefix = {"type": "duckdb", "connection": {"database": case.file(case.tables[0])}}, "main"
    for table in case.tables:
        columns = [
            {"name": column, "checks": its}
            for column in TYPES
            if (its := [rule(c) for c in case.checks if c.column == column and c.test != "greater"])
        ]
        rows = [
            {"failed_rows": {"expression": f"NOT ({c.holds(case.engine)})"}}
            for c in case.checks
            if c.test == "greater"
        ]
        contract = {"dataset": f"data/{prefix}/{table}", "columns": columns} | (
            {"checks": rows} if rows else {}
        )
        contracts.append(str(_write(folder / f"{table}.yaml", contract)))
    script = f"""
from soda_core.contracts import verify_contract_locally
source = {str(_write(folder / "source.yaml", {"name": "data"} | source))!r}
results = [verify_contract_locally(source, contract_file_path=contract) for contract in {contracts!r}]
print(sum(result.number_of_checks_failed for result in results))
"""
    return [python, _write(folder / "verify.py", script)], _last_number


def dbt(case, folder, python):
    def test(check):
        if check.test == "in_set":
            return {"accepted_values": {"arguments": {"values": check.argument}}}
        if check.test in ("not_null", "unique"):
            return check.test
        return {"holds": {"arguments": {"condition": check.holds(case.engine)}}}

    columns = [
        {"name": column, "data_tests": its}
        for column in TYPES
        if (its := [test(check) for check in case.checks if check.column == column])
    ]
    tables = [{"name": table, "columns": columns} for table in case.tables]
    output = {"type": "duckdb", "path": ":memory:"}
    if case.engine == "postgres":
        server, database = _server(case)
        output = {"type": "postgres", "dbname": database, "schema": "public"} | server
    else:
        tables = [it | {"config": {"meta": {"external_location": case.file(it["name"])}}} for it in tables]
    _write(folder / "models/sources.yml", {"sources": [{"name": "public", "tables": tables}]})
    macro = "{% test holds(model, column_name, condition) %}"
    macro += "SELECT 1 FROM {{ model }} WHERE NOT ({{ condition }}) {% endtest %}"
    _write(folder / "macros/holds.sql", macro)
    _write(folder / "dbt_project.yml", {"name": "data", "profile": "data"})
    _write(folder / "profiles.yml", {"data": {"target": "it", "outputs": {"it": output | {"threads": 4}}}})
    command = [
        Path(python).with_name("dbt"),
        "test",
        "--no-version-check",
        "--project-dir",
        folder,
        "--profiles-dir",
        folder,
    ]
    return command, lambda output: int(re.search(r"Done\. PASS=\d+ WARN=0 ERROR=(\d+)", output)[1])


def datacontract(case, folder, python):
    def property_(column):
        kind = {"text": "string", "double precision": "number", "timestamp": "timestamp"}.get(
            TYPES[column], "integer"
        )
        entry, options, quality = {"name": column, "logicalType": kind}, {}, []
        for check in (check for check in case.checks if check.column == column):
            if check.test in ("not_null", "unique"):
                entry["required" if check.test == "not_null" else "unique"] = True
            elif check.test == "in_set":
                quality.append(
                    {"metric": "invalidValues", "arguments": {"validValues": check.argument}, "mustBe": 0}
                )
            elif check.test == "greater":
                query = f"SELECT count(*) FROM {{object}} WHERE NOT ({check.holds(case.engine)})"
                quality.append({"type": "sql", "query": query, "mustBe": 0})
            elif check.test == "regex":
                options["pattern"] = check.argument
            else:
                keys = ("minimum", "maximum") if check.test == "between" else ("minLength", "maxLength")
                options |= dict(zip(keys, check.argument, strict=True))
        return (
            entry
            | ({"logicalTypeOptions": options} if options else {})
            | ({"quality": quality} if quality else {})
        )

    if case.engine == "postgres":
        found, database = _server(case)
        server = {
            "type": "postgres",
            "host": found["host"],
            "port": found["port"],
            "database": database,
            "schema": "public",
        }
    else:
        server = {"type": "local", "path": case.file(case.tables[0]), "format": case.engine}
    columns = [
        column
        for column in TYPES
        if case.engine != "postgres" or any(c.column == column for c in case.checks)
    ]
    contract = {
        "apiVersion": "v3.1.0",
        "kind": "DataContract",
        "id": "data",
        "version": "1.0.0",
        "status": "active",
    }
    contract["servers"] = [{"server": "data"} | server]
    contract["schema"] = [
        {"name": table, "properties": list(map(property_, columns))} for table in case.tables
    ]
    script = f"""
from datacontract.data_contract import DataContract
file = {str(_write(folder / "data.odcs.yaml", contract))!r}
run = DataContract(data_contract_file=file, inline_references=False).test()
print(sum(check.result in ("failed", "error") for check in run.checks))
"""
    return [python, _write(folder / "test.py", script)], _last_number


# By name: how to run it, and its Python if it is installed.
PEERS = {
    "Soda Core": (soda, peer_program("SODA")),
    "dbt": (dbt, peer_program("DBT")),
    "Great Expectations": (great_expectations, peer_program("GX")),
    "datacontract-cli": (datacontract, peer_program("DATACONTRACT")),
}
