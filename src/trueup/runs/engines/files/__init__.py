"""CSV, JSON and Parquet files, in a folder or an object store, read by DuckDB."""

from collections.abc import Collection
from contextlib import suppress

import duckdb
from msgspec import structs

from trueup.runs.datasources import Datasource
from trueup.runs.dialects import DUCKDB
from trueup.runs.engines.duckdb import DuckDB, explained
from trueup.runs.engines.files.csv_reader import read_csv
from trueup.runs.engines.files.finding import find
from trueup.runs.engines.files.json_reader import read_json
from trueup.runs.engines.files.loading import Loader
from trueup.runs.engines.files.parquet_reader import read_parquet
from trueup.runs.engines.files.stores import Folder, Store
from trueup.runs.engines.model import CheckError, Table, Target
from trueup.runs.engines.tables import name_parts

_READERS = {"csv": read_csv, "json": read_json, "parquet": read_parquet}


def connect(datasource: Datasource) -> "Files":
    if "://" not in datasource.url:
        return Files(Folder(datasource.url), datasource)
    from trueup.runs.engines.files.buckets import Bucket

    return Files(Bucket(datasource.url, datasource.timeout), datasource)


class Files(DuckDB):
    """Serves one target: the fence goes up around it, and cannot be moved."""

    def __init__(self, store: Store, datasource: Datasource) -> None:
        super().__init__(datasource.timeout, concurrency=datasource.concurrency)
        self._store = store

    def table(self, target: Target, wanted: Collection[str] | None) -> Table:
        # Custom SQL and samples want every column, and may tell one order of the rows from another.
        loader = Loader(self, wanted, needs_order=wanted is None or bool(target.get("sampling")))
        found = find(self._store, target)
        paths = [loader.fetch(self._store, entry.key) for entry in found.entries]
        try:
            table = _READERS[found.format](loader, found, paths)
            if target.get("table"):
                _name(loader, name_parts(target), table)
        except duckdb.Error as error:
            raise CheckError(f"cannot read {found.name}: {explained(error, '')}") from None
        # Text has been loaded by now, but Parquet is read by each statement.
        self.fence(paths if found.format == "parquet" else ())
        return structs.replace(table, modified=max(entry.modified for entry in found.entries))


def _name(loader: Loader, parts: list[str], table: Table) -> None:
    """A query that was written for a warehouse may call the target by its name there."""
    *schemas, name = map(DUCKDB.quoted, parts)
    with suppress(duckdb.CatalogException, duckdb.BinderException):  # DuckDB keeps some names for itself
        loader.run(f"CREATE VIEW {name} AS {table.query}")
        for schema in schemas:
            loader.run(f"CREATE SCHEMA {schema}; CREATE VIEW {schema}.{name} AS {table.query}")
