"""`audit`'s filters, and its CSV."""

import csv
import io
import json

import pytest

from tests.support import contracts
from tests.support.repos import suite, write_files
from trueup import clock
from trueup.documents.spreadsheets import as_text


def names(ran):
    assert ran.code == 0, ran.err
    return {json.loads(line)["data"]["name"] for line in ran.out.splitlines()}


def test_a_resource_is_found_by_any_name_that_it_has_had(cli, tmp_path):
    manifest = {"connections": [{"name": "warehouse", "env": "dev", "type": "postgres"}]}
    files = {"suites/a.yaml": suite("Old"), "suites/b.yaml": suite("B"), "trueup.yaml": manifest}
    write_files(tmp_path / "source", files | contracts.files())
    cli("sync", "source")
    write_files(tmp_path / "source", {"suites/a.yaml": suite("New"), "suites/b.yaml": None})
    cli("sync", "source", "--prune", "--keep-pruned-days", 0)

    def found(name, *more):
        return names(cli("audit", "--json", "--resource", name, *more))

    assert found("Old") == found("New") == {"Old", "New"}
    assert [found(name, "--env", "dev") for name in ("B", "shop/orders", "warehouse")] == [
        {"B"},
        {"shop/orders"},
        {"warehouse"},
    ]
    assert "has no resource `Nothing`" in cli("audit", "--resource", "Nothing").err


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--since 2020-03-02", {"second", "today"}),
        ("--until 2020-03-01", {"first"}),
        ("--since 2020-03-01T09:30 --until 2020-03-01T09:30Z", {"first"}),
        ("--until 2020-03-01T10:29+01:00", set()),
        ("--since 24h", {"today"}),
        ("--until 7d", {"first", "second"}),
    ],
)
def test_a_period_is_given_in_dates_times_or_durations(cli, monkeypatch, arguments, expected):
    for user, time in (("first", "2020-03-01T09:30:45.000000Z"), ("second", "2020-03-02T00:00:00.000000Z")):
        with monkeypatch.context() as then:
            then.setattr(clock, "now", lambda time=time, **_: time)
            cli("token", "create", user)
    cli("token", "create", "today")

    assert names(cli("audit", "--json", *arguments.split())) == expected


@pytest.mark.parametrize("arguments", ["--since 2020", "--until 2020-02-30", "--since 1h --until 2h"])
def test_a_period_that_makes_no_sense_is_refused(cli, arguments):
    ran = cli("audit", *arguments.split())

    assert (ran.code, ran.err.count("\n")) == (4, 1) and arguments[2:7] in ran.err


def test_csv_has_every_event_and_no_formula(cli, tmp_path):
    write_files(tmp_path, {"suites/a.yaml": suite('=HYPERLINK("x","y")', *(f"c, {n}" for n in range(60)))})
    cli("sync", ".")

    rows = list(csv.DictReader(io.StringIO(cli("audit", "--format", "csv").out)))

    assert [row["seq"] for row in rows] == [str(n) for n in range(1, 62)]
    assert (rows[1]["name"], rows[1]["check"]) == ('\'=HYPERLINK("x","y")', "c, 0")
    assert len(cli("audit", "--since", "1h").out.splitlines()) == 62


def test_users_text_stays_text_in_a_spreadsheet():
    for cell in ("=1+1", "+a", "-a", "@a", " =a", "007", "1e5", "2027-01-01", "TRUE"):
        assert as_text(cell) == f"'{cell}"
    assert [as_text(cell) for cell in ("a;=1", "\t=1", "a-b", "2 orders", "")] == [
        "a;'=1",
        "\\t=1",
        "a-b",
        "2 orders",
        "",
    ]
