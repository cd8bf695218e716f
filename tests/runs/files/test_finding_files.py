"""From a target to its file, and never to one outside the datasource."""

import gzip
import os
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support.engines import check
from tests.support.files import FolderOfFiles

BATCHES = r"orders_(\d+)\.csv$"


def holding(folder, *names):
    """Each file holds its own name, and is newer than the one before."""
    for age, name in enumerate(names):
        folder.write(name, f"name\n{name}\n", modified=1000 + age)


@pytest.mark.parametrize(
    ("names", "target", "picked"),
    [
        (["orders_10.csv", "orders_9.csv"], {"pattern": BATCHES}, "orders_10.csv"),
        (["a/orders_9.csv", "b/orders_09.csv"], {"pattern": BATCHES}, "b/orders_09.csv"),
        (["orders_10.csv", "orders_9.csv"], {"pattern": "orders"}, "orders_9.csv"),
        (["2026/10.csv", "2026/9.csv", "2025/12.csv"], {"pattern": r"(\d+)/(\d+)"}, "2026/10.csv"),
        (["orders_1.csv", ".orders_2.csv", "_temporary/orders_3.csv"], {"pattern": BATCHES}, "orders_1.csv"),
        (
            ["in/a/orders_1.csv", "out/orders_2.csv"],
            {"pattern": BATCHES, "prefix": "in/"},
            "in/a/orders_1.csv",
        ),
        (["in/eu_1.csv", "in/us_2.csv"], {"pattern": r"(\d)", "prefix": "in/eu"}, "in/eu_1.csv"),
        (
            ["a/orders_9.csv", "b/orders_9.csv", "orders_10.csv"],
            {"pattern": BATCHES, "strategy": "specific", "batch": "9"},
            "b/orders_9.csv",
        ),
        (
            ["orders.csv", "orders.csv.bak", "orders_old.csv"],
            {"table": "orders", "schema": "shop"},
            "orders.csv",
        ),
        (["shop/orders.tsv", "other/orders.csv"], {"table": "ORDERS", "schema": "SHOP"}, "shop/orders.tsv"),
        (["orders/orders.csv"], {"table": "orders", "schema": "orders"}, "orders/orders.csv"),
        (["orders.csv", "Orders.csv"], {"table": "Orders"}, "Orders.csv"),
        (["orders.csv", "orders.json"], {"table": "orders", "file_format": "csv"}, "orders.csv"),
        (["orders.dat"], {"path": "./orders.dat", "file_format": "csv"}, "orders.dat"),
        (["*.csv", "a.csv"], {"path": "*.csv"}, "*.csv"),
        (["it's [a].csv", "it's a.csv"], {"table": "it's [a]"}, "it's [a].csv"),
        (["day=1/A.CSV"], {"path": "day=1/A.CSV"}, "day=1/A.CSV"),
    ],
)
def test_the_file_that_a_target_means(folder, names, target, picked):
    holding(folder, *names)
    assert folder.rows(**target) == [(picked,)]


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ({"path": "order.csv"}, "there is no file `order.csv`; did you mean `orders.csv`"),
        ({"path": "*.csv"}, "to pick among files, use `pattern`"),
        ({"path": "notes.md"}, "give the target a `file_format`"),
        ({"path": "shop"}, "all Parquet, and `shop/orders.csv` is not"),
        ({"pattern": BATCHES, "prefix": "in/"}, "no file under `in/` matches the pattern"),
        ({"pattern": "(o)", "strategy": "specific", "batch": "7"}, "with the batch `7`"),
        ({"table": "order"}, "no file for the table `order`"),
        ({"table": "orders", "schema": "shop"}, "`orders.csv`, `shop/orders.csv`"),
        ({"path": "orders.csv", "pattern": "o"}, "not both"),
        ({"prefix": "shop"}, "names no `path`"),
    ],
)
def test_a_target_that_means_no_file_or_several(folder, target, cause):
    holding(folder, "orders.csv", "shop/orders.csv", "notes.md")
    assert cause in folder.refusal(**target)


def test_nothing_outside_the_folder_is_read(folder, tmp_path):
    (tmp_path / "outside.csv").write_text("n\n1\n")
    Path(folder.url, "link.csv").symlink_to(tmp_path / "outside.csv")
    Path(folder.url, "up").symlink_to(tmp_path)
    for target in (
        {"path": "../outside.csv"},
        {"path": str(tmp_path / "outside.csv")},
        {"pattern": "outside", "prefix": "../"},
        {"pattern": "outside", "prefix": "/"},
    ):
        assert "must be a path inside the datasource" in folder.refusal(**target)
    for target in ({"path": "link.csv"}, {"path": "up/outside.csv"}, {"table": "link"}, {"pattern": "link"}):
        assert "leads out of the datasource's folder" in folder.refusal(**target)
    for target in ({"table": "../outside"}, {"table": "outside", "schema": "up"}, {"pattern": "outside"}):
        assert "no file" in folder.refusal(**target)


def test_a_link_inside_the_folder_has_the_time_of_its_file(folder):
    Path(folder.url, "latest.csv").symlink_to(folder.write("a/b.csv", modified=3600))
    for target in ({"path": "latest.csv"}, {"table": "latest"}):
        assert folder.read(**target)[0].modified == datetime(1970, 1, 1, 1, tzinfo=UTC)


def test_a_pipe_is_not_waited_for(folder):
    os.mkfifo(Path(folder.url, "t.csv"))
    assert "not a regular file" in folder.refusal("t.csv")


@pytest.mark.parametrize(("name", "content"), [("t.csv.gz", b"n\n1\n"), ("t.ndjson.gz", b'{"n": 1}')])
def test_gzip(folder, name, content):
    folder.write(name, gzip.compress(content))
    assert folder.rows(table="t") == [(1,)]
    folder.write(name, gzip.compress(content + b"\n" * 100_000)[:-20])
    assert folder.refusal(name) == f"`{name}` is cut short, damaged or not gzip"


def test_a_missing_folder_fails_the_run_and_a_missing_file_its_checks(folder):
    counted = check("table_row_count_to_be_between", min_value=1)
    assert "there is no folder" in FolderOfFiles(folder.url + "/gone").run(counted).failure
    assert "hunter2" not in FolderOfFiles("me:hunter2@host/db").run(counted).failure
    outcome = folder.run(counted)
    assert (outcome.status, outcome.failure) == ("error", None)
