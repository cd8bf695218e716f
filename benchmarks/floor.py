"""The least that a first sync could cost: drain libyaml's events, and insert three bare rows a check."""

import sqlite3
import time
from collections import deque

import psycopg
from msgspec import json
from yaml.cyaml import CParser

from benchmarks.workload import suite_text
from trueup.documents.reading import read_document

_TABLES = ("floor_checks", "floor_versions", "floor_events")


def floor_seconds(database_url, count):
    texts = [suite_text(number) for number in range(count)]
    checks = read_document("sample.yaml", texts[0]).data["checks"]

    def rows():
        for suite in range(count):
            for index, check in enumerate(checks):
                yield f"{suite:024d}{index:012d}", f"{suite:036d}", check["name"], json.encode(check).decode()

    start = time.perf_counter()
    for text in texts:
        deque(iter(CParser(text).get_event, None), maxlen=0)
    (_into_sqlite if database_url.startswith("sqlite") else _into_postgres)(database_url, rows)
    return time.perf_counter() - start


def _into_sqlite(url, rows):
    db = sqlite3.connect(url.removeprefix("sqlite:///"), isolation_level=None)
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("BEGIN")
    for table in _TABLES:
        db.execute(f"CREATE TABLE {table} (id TEXT, suite TEXT, name TEXT, body TEXT)")
        db.executemany(f"INSERT INTO {table} VALUES (?, ?, ?, ?)", rows())
    db.execute("COMMIT")
    db.close()


def _into_postgres(url, rows):
    with psycopg.connect(url) as db, db.cursor() as cursor:
        for table in _TABLES:
            cursor.execute(f"CREATE TABLE {table} (id text, suite text, name text, body text)")
            with cursor.copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows():
                    copy.write_row(row)
