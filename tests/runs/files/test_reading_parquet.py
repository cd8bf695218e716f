"""A Parquet file, and a folder of its parts."""

from datetime import date
from decimal import Decimal
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest


def test_parts_are_one_table_with_the_time_of_the_newest(folder):
    for number in (10, 9):
        folder.write_parquet(f"t/part-{number}.snappy.parquet", f"SELECT {number} AS n, 'x' AS s")
    newest = folder.write_parquet("t/part-11.parquet", "SELECT 'y' AS s, 11 AS n")
    for ignored in ("_SUCCESS", ".part-9.crc", "_temporary/0/part-1.parquet"):
        folder.write(f"t/{ignored}", "")
    table, rows = folder.read(table="t")
    assert rows == folder.rows("t/") == [(9, "x"), (10, "x"), (11, "y")]
    assert table.modified.timestamp() == pytest.approx(newest.stat().st_mtime, abs=1e-5)


def test_partitions_are_columns(folder):
    rows = [(1, date(2026, 1, 1), "007", "a/b"), (2, date(2026, 1, 2), "7", None)]
    values = "(1, DATE '2026-01-01', '007', 'a/b'), (2, DATE '2026-01-02', '7', NULL)"
    query = f"FROM (VALUES {values}) AS listed (n, day, code, s)"
    folder.write_parquet("t", query, ", PARTITION_BY (day, code, s)")
    assert folder.rows("t") == rows
    assert folder.one("be_between", column="day", min_value="2026-01-02").unexpected_count == 1


@pytest.mark.parametrize(
    ("name", "query", "cause"),
    [
        (
            "b.parquet",
            "SELECT 1.6 AS n",
            "`n` is INTEGER in `t/a.parquet`, and DECIMAL(2,1) in `t/b.parquet`",
        ),
        ("b.parquet", "SELECT 1 AS n, 2 AS m", "`m` is missing in `t/a.parquet`"),
        ("day=1/b.parquet", "SELECT 1 AS n", "not partitioned by the same columns"),
        ("_delta_log/0.checkpoint.parquet", "SELECT 1", "is a Delta table"),
        ("metadata/v1.metadata.json", "SELECT 1", "only if it is all Parquet"),
    ],
)
def test_parts_that_are_not_one_table(folder, name, query, cause):
    folder.write_parquet("t/a.parquet", "SELECT 1 AS n")
    folder.write_parquet(f"t/{name}", query)
    assert cause in folder.refusal("t")


def test_a_linked_folder_of_parts_is_not_passed_over(folder):
    folder.write_parquet("t/a.parquet", "SELECT 1 AS n")
    Path(folder.url, "t/more").symlink_to(folder.write_parquet("u/b.parquet", "SELECT 2 AS n").parent)
    assert "`t/more` is not" in folder.refusal("t")


def test_a_file_that_was_cut_short(folder):
    folder.write("t.parquet", folder.write_parquet("t.parquet", "SELECT 1").read_bytes()[:-10])
    assert folder.refusal("t.parquet") == "`t.parquet` is cut short, damaged or not Parquet"


def test_glob_characters_stay_characters(folder):
    folder.write_parquet("a.parquet", "SELECT 1")
    folder.write_parquet("b.parquet", "SELECT 2").rename(Path(folder.url, "[a].parquet"))
    assert folder.rows("[a].parquet") == [(2,)]


def test_names_and_types_are_the_files_own(folder):
    columns = {"id": [1], "nested": [{"a": [1], "b": 2}], "ID": [None], "x": pyarrow.array([0.1], "float32")}
    columns["huge"] = pyarrow.array([Decimal(1)], pyarrow.decimal256(50, 0))
    pyarrow.parquet.write_table(pyarrow.table(columns), Path(folder.url, "t.parquet"))
    assert [folder.one("not_be_null", column=name).status for name in ("id", "ID")] == ["pass", "fail"]
    assert folder.one("be_of_type", column="id", type_="int64").status == "pass"
    assert folder.one("be_of_type", column="x", type_="float64").status == "fail"
    assert "more than 38 digits" in folder.one("be_unique", column="huge").reason
