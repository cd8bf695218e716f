"""What answers in place of Databricks and BigQuery. Neither proves what the real service does."""

import json
import threading
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import duckdb
import sqlglot
from sqlglot import exp


class SparkConnection:
    """As much of the Databricks driver's connection and cursor as trueup uses, on a local Spark."""

    def __init__(self, spark, **options):
        self.spark, self.tag = spark.newSession(), uuid.uuid4().hex
        self.spark.sql(f"USE {options['schema']}")

    def cursor(self):
        return self

    def execute(self, query):
        self.spark.sparkContext.setJobGroup(self.tag, "", interruptOnCancel=True)
        found = self.spark.sql(query)
        zoned = [field.dataType.simpleString() == "timestamp" for field in found.schema]
        self.rows = [
            [
                value and value.astimezone(UTC) if has_zone else value
                for value, has_zone in zip(row, zoned, strict=True)
            ]
            for row in found.collect()
        ]

    def fetchall(self):
        rows, self.rows = self.rows, []
        return rows

    def fetchmany(self, size):
        return self.fetchall()

    def cancel(self):
        self.spark.sparkContext.cancelJobGroup(self.tag)

    def close(self):
        pass


_BIGQUERY_TYPES = {
    **dict.fromkeys(("INTEGER", "BIGINT", "HUGEINT"), "INTEGER"),
    "DOUBLE": "FLOAT",
    "FLOAT": "FLOAT",
    "DECIMAL": "NUMERIC",
    "VARCHAR": "STRING",
    "TIMESTAMP": "DATETIME",
    "TIMESTAMP WITH TIME ZONE": "TIMESTAMP",
}


def _for_duckdb(node):
    if isinstance(node, exp.Collate):
        return _for_duckdb(node.this)
    if isinstance(node, exp.Column) and node.meta.get("quoted_column"):  # sqlglot splits `a.b`
        return exp.column(".".join(part.name for part in node.parts), quoted=True)
    if isinstance(node, exp.Cast) and node.to.is_type("bigdecimal"):
        return exp.cast(node.this, "DECIMAL(38, 9)")
    return node


def _cell(value):
    if isinstance(value, datetime) and value.tzinfo:
        return str((value - datetime.fromtimestamp(0, UTC)) // value.resolution)
    return value.isoformat() if isinstance(value, datetime) else None if value is None else str(value)


class _BigQuery(BaseHTTPRequestHandler):
    """The two calls of the REST API that trueup makes. sqlglot reads the SQL, and DuckDB runs it."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        try:
            status, answer = 200, self._answer(request)
        except (duckdb.Error, sqlglot.errors.SqlglotError) as error:
            cause = {"reason": "invalidQuery", "message": str(error)}
            status, answer = 400, {"error": {"message": str(error), "errors": [cause]}}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def _answer(self, request):
        is_dry = "configuration" in request
        first, *more = sqlglot.parse(
            request.get("configuration", {}).get("query", request)["query"], "bigquery"
        )
        done = request | {"status": {"state": "DONE"}}
        if more or not isinstance(first, exp.Query):
            return done | {"statistics": {"query": {"statementType": "SCRIPT"}}}
        query = first.transform(_for_duckdb).sql("duckdb")
        with duckdb.connect(self.server.database, read_only=True) as connection:
            connection.execute("SET TimeZone = 'UTC'; SET enable_external_access = false")
            found = connection.sql(query)
            types = [str(type_).partition("(")[0] for type_ in found.types]
            rows = [] if is_dry else [{"f": [{"v": _cell(v)} for v in row]} for row in found.fetchall()]
            named = zip(found.columns, types, strict=True)
        schema = {"fields": [{"name": name, "type": _BIGQUERY_TYPES.get(it, it)} for name, it in named]}
        if is_dry:
            return done | {"statistics": {"query": {"statementType": "SELECT", "schema": schema}}}
        return {"jobComplete": True, "schema": schema, "rows": rows, "totalRows": str(len(rows))}

    def log_message(self, *_):
        pass


@contextmanager
def serving_bigquery(database):
    with ThreadingHTTPServer(("127.0.0.1", 0), _BigQuery) as server:
        server.database, server.requests = database, []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
