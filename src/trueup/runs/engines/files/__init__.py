"""CSV and Parquet files in a folder, read by DuckDB."""

import csv
import os
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path

import duckdb

from trueup.errors import CannotRun
from trueup.runs.datasources import Datasource
from trueup.runs.dialects import DUCKDB
from trueup.runs.engines.duckdb import DuckDB, column_of
from trueup.runs.engines.model import CheckError, Column, Table, Target

_PATTERNS = {
    "BIGINT": r"0|-?[1-9]\d{0,17}",
    "DECIMAL(38, 18)": r"-?(0|[1-9]\d{0,19})(\.\d{1,18})?",
    "BOOLEAN": r"(?i)true|false",
    "DATE": r"\d{4}-\d\d-\d\d",
    "TIMESTAMP": r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d{1,6})?)?",
    "TIMESTAMP WITH TIME ZONE": r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d{1,6})?(Z|[-+]\d\d(:?\d\d)?)",
}


def connect(datasource: Datasource) -> "Files":
    folder = Path(datasource.url).expanduser().resolve()
    if not folder.is_dir():
        raise CannotRun(f"there is no folder {folder}")
    return Files(folder, datasource.timeout)


class Files(DuckDB):
    def __init__(self, folder: Path, timeout: float) -> None:
        super().__init__(timeout)
        self._folder = folder

    def table(self, target: Target, wanted: Collection[str] | None) -> Table:
        file = self._find(target)
        link = os.path.join(self.scratch.name, "target")
        os.symlink(file, link)
        self.fence([link])
        modified = datetime.fromtimestamp(file.stat().st_mtime, UTC)
        if (target.get("file_format") or file.suffix[1:]) == "parquet":
            source = f"read_parquet({DUCKDB.text(link)})"
            return Table(source, self.columns_of(f"FROM {source}"), f"SELECT * FROM {source}", modified)
        with file.open(encoding="utf-8-sig", newline="") as text:
            names = next(csv.reader(text))
        listed = ", ".join(f"{DUCKDB.text(name)}: 'VARCHAR'" for name in names)
        options = f"""auto_detect = false, header = true, quote = '"', escape = '"', columns = {{{listed}}}"""
        try:
            with self.in_time():
                source = f"read_csv({DUCKDB.text(link)}, {options})"
                self.connection.execute(f"CREATE TABLE loaded AS FROM {source}")
        except duckdb.Error:
            raise CheckError(f"{file.name} is not well-formed CSV") from None
        columns = list(map(self._typed, names))
        typed = ", ".join(f"{column.sql} AS {column.text_sql}" for column in columns)
        return Table("loaded", columns, f"SELECT {typed} FROM loaded", modified)

    def _find(self, target: Target) -> Path:
        name = target.get("path") or "/".join(filter(None, (target.get("schema"), target.get("table"))))
        names = [name] if target.get("path") else [f"{name}.csv", f"{name}.parquet"]
        names += [] if target.get("path") else [os.path.basename(each) for each in names]
        for path in ((self._folder / each).resolve() for each in names):
            if path.is_relative_to(self._folder) and path.is_file():
                return path
        raise CheckError(f"there is no file for `{name}`")

    def _typed(self, name: str) -> Column:
        text = DUCKDB.quoted(name)
        tests = [f"BOOL_AND(REGEXP_FULL_MATCH({text}, '{pattern}'))" for pattern in _PATTERNS.values()]
        [fits] = self.rows(f"SELECT {', '.join(tests)} FROM loaded")
        if fits[0] is None:
            return Column(name, "NULL", "unknown", "NULL", text_sql=text)
        type_ = next((type_ for type_, fit in zip(_PATTERNS, fits, strict=True) if fit), "VARCHAR")
        return Column(name, type_, column_of(name, type_).family, f"CAST({text} AS {type_})", text_sql=text)
