"""The fence around a target, the disk after a run, time and memory."""

import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

from tests.support.engines import check
from trueup.runs.datasources import Datasource
from trueup.runs.engines import open_engine
from trueup.runs.engines.duckdb import MEMORY_VARIABLE
from trueup.runs.engines.model import CheckError

FENCED = "a query may read only its datasource's tables or its own target, and no other file"


@pytest.fixture(params=["t.csv", "t.jsonl", "t.parquet"])
def target(request, folder):
    if request.param == "t.parquet":
        return folder.write_parquet("t.parquet", "SELECT 1 AS n")
    return folder.write(request.param, "n\r\n1\n" if request.param == "t.csv" else '{"n": 1}')


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    return tmp_path / "scratch"


def custom(query):
    return check("unexpected_rows_expectation", unexpected_rows_query=query)


def test_custom_sql_reads_its_target_and_no_other_file(folder, target):
    other = folder.write("other.csv")
    own = ["{batch}", "t", "shop.t"]
    others = [f"'{other}'", f"read_text('{other}')", f"glob('{folder.url}/*')"]
    outcome = folder.run(
        *(custom(f"SELECT * FROM {each}") for each in own + others), target={"schema": "shop"}
    )
    assert [each.reason or each.unexpected_count for each in outcome.checks] == [1] * 3 + [FENCED] * 3


def test_the_fence_is_up_for_a_query_without_a_target(folder):
    source = {"query": f"SELECT * FROM '{folder.write('t.csv')}'"}
    assert FENCED in folder.one("comparison:records", source=source, keys=["n"]).reason


def test_two_files_are_compared(folder, target):
    folder.write("other.csv", "n\n1\n2\n")
    assert folder.one("comparison:records", source={"table": "other"}, keys=["n"]).unexpected_count == 1


def test_nothing_is_written_and_nothing_left(folder, target, scratch):
    before = target.read_bytes()
    with closing(open_engine(Datasource("warehouse", folder.url))) as engine:
        table = engine.table({"table": "t"}, None)
        for statement in (f"COPY (SELECT 2) TO '{target}'", f"DROP VIEW {table.sql}", "SELECT 1; SELECT 2"):
            with pytest.raises(CheckError, match="a single SELECT"):
                list(engine.rows(statement))
        assert list(scratch.rglob("0"))
    assert (target.read_bytes(), list(scratch.iterdir())) == (before, [])
    assert list(Path(folder.url).iterdir()) == [target]


@pytest.mark.parametrize(("name", "line"), [("t.csv", "n\n"), ("t.jsonl", '{"n": 1}\n')])
def test_loading_has_a_timeout(folder, name, line):
    folder.write(name, line * 1_000_000)
    [result] = folder.run(check("not_be_null", column="n"), timeout=0.005).checks
    assert "longer than the datasource's timeout" in result.reason


def test_a_file_larger_than_memory(folder, scratch, monkeypatch):
    path, rows = Path(folder.url, "t.csv"), 1_000_000
    with duckdb.connect() as connection:
        texts = (
            f"SELECT i AS n, REPEAT(MD5((i % {rows - 1})::TEXT), 6) AS s FROM RANGE({rows}) AS numbers (i)"
        )
        connection.execute(f"COPY ({texts}) TO '{path}'")
    monkeypatch.setenv(MEMORY_VARIABLE, "128MiB")
    limit = custom("SELECT 1 FROM {batch} WHERE n = 0 AND CURRENT_SETTING('memory_limit') = '128.0 MiB'")
    outcome = folder.run(check("be_unique", column="s"), check("be_unique", column="n"), limit)
    assert path.stat().st_size > 1.4 * 128 * 2**20
    path.unlink()
    assert [each.reason or each.unexpected_count for each in outcome.checks] == [2, 0, 1]
    assert list(scratch.iterdir()) == []


def test_runs_share_the_memory(folder):
    def limit(concurrency):
        with closing(open_engine(Datasource("warehouse", folder.url, concurrency=concurrency))) as engine:
            return next(engine.rows("SELECT PARSE_FORMATTED_BYTES(CURRENT_SETTING('memory_limit'))"))[0]

    assert limit(1) == pytest.approx(2 * limit(2), rel=0.1)


def test_a_limit_that_is_no_size(folder, monkeypatch):
    monkeypatch.setenv(MEMORY_VARIABLE, "lots")
    assert f"{MEMORY_VARIABLE} must be a size" in folder.run(check("not_be_null", column="n")).failure
