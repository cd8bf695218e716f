"""A folder as a datasource, and what the engine for files makes of each file in it."""

import os
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

from tests.support.engines import Warehouse
from trueup.runs.datasources import Datasource
from trueup.runs.engines import open_engine
from trueup.runs.engines.model import CheckError


class FolderOfFiles(Warehouse):
    def write(self, name, content="n\n1\n", modified=None):
        path = Path(self.url, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if type(content) is str else content)
        if modified is not None:
            os.utime(path, (modified, modified))
        return path

    def write_parquet(self, name, query, options=""):
        path = Path(self.url, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        with duckdb.connect() as connection:
            connection.execute(f"COPY ({query}) TO '{path}' (FORMAT parquet {options})")
        return path

    def read(self, path=None, wanted=None, **target):
        """The table, and its rows as custom SQL sees them."""
        with closing(open_engine(Datasource("warehouse", self.url))) as engine:
            table = engine.table({"path": path} | target, wanted)
            return table, list(engine.rows(table.query))

    def rows(self, path=None, **target):
        return self.read(path, **target)[1]

    def refusal(self, path=None, **target):
        with pytest.raises(CheckError) as raised:
            self.read(path, **target)
        return str(raised.value)
