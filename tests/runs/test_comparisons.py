"""Worked comparisons: within one engine, and between two."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest

from tests.support.engines import DuckDBWarehouse, check, run_task, task
from tests.support.files import FolderOfFiles
from trueup.runs.datasources import Datasource
from trueup.suites.connections import connection_named

COLUMNS = {"id": "INTEGER", "name": "VARCHAR(20)", "price": "DECIMAL(10, 2)"}
SOURCE = [(1, "a", Decimal("1.00")), (2, None, None), (3, "c", Decimal("3.00")), (4, "d", None)]
TARGET = [(1, "a", Decimal("1.00")), (2, None, None), (3, "C", Decimal("3.10")), (5, "e", Decimal("5.00"))]


class Sides:
    def __init__(self, source, target):
        self.source, self.target = source, target

    def fill(self, source_rows=SOURCE, target_rows=TARGET, source_columns=COLUMNS, target_columns=COLUMNS):
        self.source.create("s", source_columns, source_rows)
        self.target.create("t", target_columns, target_rows)

    def run(self, type_="records", samples=0, others=(), **config):
        compared = check(f"comparison:{type_}", **{"source": {"table": "s"}, "keys": ["id"]} | config)
        wanted = task(
            [compared, *others], {"table": "t"}, source=connection_named("shop", "dev"), samples=samples
        )
        return run_task(
            wanted, [Datasource("shop", self.source.url), Datasource("warehouse", self.target.url)]
        )

    def measure(self, *arguments, **config):
        [result] = self.run(*arguments, **config).checks
        return result.reason or (result.status, result.metric)


@pytest.fixture(params=["one datasource", "two"])
def sides(request, warehouse, tmp_path):
    other = DuckDBWarehouse(f"duckdb:///{tmp_path}/other.duckdb")
    return Sides(warehouse, other if request.param == "two" else warehouse)


def test_records_and_cells(sides):
    sides.fill()
    [result] = sides.run().checks
    assert (result.status, result.metric, result.unexpected_count, result.element_count) == ("fail", 60, 3, 5)
    assert result.detail == "1 differ in `name`, `price`; 1 only in the source; 1 only in the target"
    # Six paired cells, of which two differ, and three cells with a value in rows that have no partner.
    assert sides.measure("columns", fail=60) == ("pass", 55.5556)
    assert sides.measure(columns=["price"], tolerance={"absolute": 0.1}) == ("fail", 40)
    assert sides.measure(columns=["price"], tolerance={"relative": 0.033}) == ("fail", 40)
    assert sides.measure(columns=["price"], tolerance={"absolute": 0.09, "relative": 0.03}) == ("fail", 60)


def test_equal_sides_pass_and_so_do_empty_ones(sides):
    for rows in (SOURCE, []):
        sides.fill(rows, rows)
        assert sides.measure() == sides.measure("columns") == ("pass", 0)


def test_queries_and_keys_with_two_names(sides):
    sides.fill()
    source = {"query": "SELECT id AS number, name FROM s WHERE id < 3; -- the first two"}
    keys = [{"source": "number", "target": "ID"}]
    assert sides.measure(source=source, keys=keys, target_query="SELECT * FROM {batch} WHERE id < 3") == (
        "pass",
        0,
    )


@pytest.mark.parametrize(
    ("rows", "config", "cause"),
    [
        ([(None, "a", None)], {}, "a key is null in 1 of the source's rows"),
        ([(1, "a", None), (1, "b", None)], {}, "the source repeats 1 of its keys"),
        (SOURCE[:3], {"max_rows": 3}, "the target has more than the 3 rows that `max_rows` allows"),
        (SOURCE, {"keys": ["code"]}, "there is no column `code` in the source"),
        (SOURCE, {"source": {"table": "gone"}}, "cannot read the table `gone`"),
    ],
)
def test_what_cannot_be_matched_is_an_error(sides, rows, config, cause):
    sides.fill(rows)
    assert sides.measure(**config).startswith(cause)


def test_text_is_compared_as_the_other_side_if_all_of_it_converts(sides):
    typed = {"id": "BIGINT", "at": "TIMESTAMPTZ", "n": "DOUBLE PRECISION"}
    texts = dict.fromkeys(typed, "VARCHAR(40)")
    noon, large = datetime(2027, 1, 1, 12, tzinfo=UTC), 2**53
    rows = [(7, noon, 1.5), (large, noon, 2.0), (large + 1, None, None)]
    written = [("007", "2027-01-01T13:00:00+01:00", "1.50"), (str(large), "2027-01-01 12:00", "2e0")]
    sides.fill(rows, [*written, (str(large + 1), None, None)], typed, texts)
    assert sides.measure() == ("pass", 0)
    sides.fill(rows, [*written, (str(large + 1), None, "none")], typed, texts)
    assert sides.measure() == ("fail", 100)


def test_samples_are_the_keys_that_differ(sides):
    sides.fill()
    assert sorted(sides.run(samples=10).samples[0].rows) == [
        ["3", "values differ"],
        ["4", "only in the source"],
        ["5", "only in the target"],
    ]


def test_a_source_that_is_away_takes_no_other_check_down(warehouse, tmp_path):
    warehouse.create("t", COLUMNS, TARGET)
    away = Sides(DuckDBWarehouse(f"duckdb:///{tmp_path}/none.duckdb"), warehouse)
    compared, other = away.run(others=[check("not_be_null", column="id")]).checks
    assert compared.reason.startswith("cannot use the datasource `shop`: there is no file")
    assert other.status == "pass"


def test_nothing_is_rounded_on_the_way(sides):
    exact = {"id": "INTEGER", "n": "DECIMAL(28, 8)"}
    rows = [[(1, Decimal(0)), (2, Decimal(f"12345678901.0000000{last}"))] for last in (1, 2)]
    sides.fill(*rows, exact, exact)
    assert sides.measure() == ("fail", 50)


def test_a_tolerance_on_decimals_that_use_every_digit(sides):
    full = {"id": "INTEGER", "n": "DECIMAL(18, 3)"}
    sides.fill([(1, Decimal("999999999999999.999"))], [(1, Decimal("999999999999999.998"))], full, full)
    assert (
        sides.measure(tolerance={"absolute": 0.001})
        == sides.measure(tolerance={"relative": 0.01})
        == ("pass", 0)
    )


def test_postgresql_compares_json_and_times_of_day_itself(on_postgres, on_duckdb):
    columns = {"id": "INTEGER", "at": "TIME", "body": "JSON", "code": "CHAR(5)"}
    rows = [(1, "09:00", '{"a": 1}', "ab"), (2, None, "null", None), (3, None, '"1"', None)]
    changed = [rows[0], (2, None, None, None), (3, None, "1", None)]
    for target in (on_postgres, on_duckdb):
        sides = Sides(on_postgres, target)
        sides.fill(rows, changed, columns, columns)
        assert sides.measure() == ("fail", 66.6667)
    on_postgres.execute("INSERT INTO s SELECT generate_series(4, 100004)")
    assert Sides(on_postgres, on_postgres).run().checks[0].element_count == 100_004


def test_numbers_too_long_for_duckdb_are_still_exact(on_postgres, on_duckdb):
    long = "1" * 30 + "." + "2" * 20
    sides = Sides(on_postgres, on_duckdb)
    columns = [{"id": "INTEGER", "n": type_} for type_ in ("NUMERIC", "TEXT")]
    sides.fill([(1, long), (2, long), (3, "-5")], [(1, f"0{long}00"), (2, f"{long}1"), (3, "-5.0")], *columns)
    assert sides.measure() == ("fail", 33.3333)


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("id;n\n1;1,5\n2;2,25\n", "id,n\n1,1.50\n2,2.25\n", ("pass", 0)),
        ("id,zip\n1,0150\n2,5003\n", "id,zip\n1,150\n2,5003\n", ("fail", 50)),
        (
            "id,at\n1,2027-01-01 00:00:00.000000001\n",
            "id,at\n1,2027-01-01 00:00:00.000000999\n",
            ("fail", 100),
        ),
    ],
)
def test_text_files_are_compared_by_what_they_mean(tmp_path, source, target, expected):
    folder = FolderOfFiles(str(tmp_path))
    folder.write("s.csv", source), folder.write("t.csv", target)
    assert Sides(folder, folder).measure() == expected


def test_it_says_when_only_keys_were_compared(sides):
    sides.fill(
        [(1, 5)], [(1, 6)], {"id": "INTEGER", "amt": "INTEGER"}, {"id": "INTEGER", "amount": "INTEGER"}
    )
    assert "only the keys were compared" in sides.run().checks[0].detail
