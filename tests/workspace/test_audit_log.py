import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.repos import suite
from trueup.services import audit, suite_documents
from trueup.services.suite_documents import Submitted
from trueup.workspace import audit_labels
from trueup.workspace.audit import Filter, Run, append


@pytest.fixture
def logged(gitops):
    manifest = {"trueup.yaml": {"connections": [{"name": "default", "env": "dev", "type": "postgres"}]}}
    gitops.sync({"suites/a.yaml": suite("A", "x", "y"), "suites/b.yaml": suite("B", "z")} | manifest)
    gitops.sql("DELETE FROM checks WHERE name = 'y'")
    gitops.sync()
    return gitops


def page_through(gitops, only, newest_first, limit):
    paged, cursor = [], {}
    while True:
        page = audit.events(gitops.session, limit=limit, newest_first=newest_first, only=only, **cursor)
        paged += page
        if len(page) < limit:
            return paged
        cursor = {"before" if newest_first else "after": page[-1]["seq"]}


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        ("UPDATE audit_events SET actor = 'somebody' WHERE seq = 3", "event 3 was altered"),
        ("UPDATE audit_events SET data = '{}' WHERE seq = 8", "event 8 was altered"),
        ("DELETE FROM audit_events WHERE seq = 1", "event 1 is missing"),
        ("DELETE FROM audit_events WHERE seq > 6", "the events after 6 were cut off or replaced"),
    ],
)
def test_an_event_that_was_altered_or_cut_out_is_found(logged, statement, problem):
    assert audit.verify(logged.session).ok

    logged.sql(statement)

    assert audit.verify(logged.session).problem == problem


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM audit_runs",
        "DELETE FROM audit_runs WHERE actor = 'sql'",
        "DELETE FROM audit_runs WHERE last_seq = 8",
        *(
            f"UPDATE audit_runs SET {column} = 'x' WHERE actor = 'sql'"
            for column in ("time", "source", "resource_id", "actor", "cause", *audit_labels.COLUMNS)
        ),
        "UPDATE audit_runs SET folded_name = NULL",
        "UPDATE audit_runs SET first_seq = first_seq + 1 WHERE first_seq < last_seq",
        "UPDATE audit_runs SET first_seq = 1 WHERE last_seq = 8",
        "UPDATE audit_runs SET last_seq = 5 WHERE last_seq = 6",
        "UPDATE audit_runs SET last_seq = 9 WHERE last_seq = 8",
        *(
            f"INSERT INTO audit_runs VALUES ({last}, {first}, 'x', '', '', 'x', 'api'{', NULL' * 4})"
            for first, last in ((0, 0), (1, 0), (5, 5), (9, 9), (1, 99))
        ),
    ],
)
def test_any_change_to_the_index_that_filters_read_is_found(logged, statement):
    logged.sql(statement)

    verdict = audit.verify(logged.session)

    assert not verdict.ok and "the index that filters read" in verdict.problem


@pytest.mark.parametrize("nearby", [2, 1000])
def test_a_wrong_clock_hides_no_event_from_a_time_filter(gitops, monkeypatch, nearby):
    monkeypatch.setattr("trueup.workspace.audit_index._NEARBY_RUNS", nearby)
    for number, year in enumerate((2021, 2022, 2099, 2023, 2024, 1970, 2025, 2022, 2026, 2027)):
        monkeypatch.setattr("trueup.clock.now", lambda year=year: f"{year}-01-01T00:00:00.000000Z")
        with gitops.workspace.writing() as db:
            append(db, [Run("", "", "ab"[number % 2], "api", [("trueup.test.run", "{}")] * 2)])
    everything = gitops.events()
    times = [None, "1971", "2022", "2025", "2030"]

    for since, until, actor, step in itertools.product(times, times, (None, "b"), (1, -1)):
        wanted = [
            event
            for event in everything[::step]
            if (since or "") <= event["time"] <= (until or "9") and actor in (None, event["data"]["actor"])
        ]
        only = Filter(actor=actor, since=since, until=until)
        assert page_through(gitops, only, newest_first=step < 0, limit=3) == wanted, only
    assert audit.verify(gitops.session).ok


def test_only_an_anchor_shows_a_tail_that_was_cut_neatly(logged):
    anchor = audit.verify(logged.session).head
    logged.sql("DELETE FROM audit_events WHERE seq > 6")
    logged.sql("DELETE FROM audit_runs WHERE last_seq > 6")
    logged.sql("UPDATE audit_head SET seq = 6, hash = (SELECT hash FROM audit_events WHERE seq = 6)")

    assert audit.verify(logged.session).ok and not audit.verify(logged.session, anchor=anchor).ok


@pytest.mark.parametrize("newest_first", [False, True])
def test_paging_through_a_filter_gives_what_filtering_everything_gives(logged, newest_first):
    everything = logged.events()
    last_time = everything[-1]["time"]
    filters = {
        Filter(resource_id=logged.suite_ids()["A"]): lambda event: event["data"]["name"] == "A",
        Filter(cause="drift", actor="sql"): lambda event: event["data"]["actor"] == "sql",
        Filter(source="default", since=last_time): lambda event: event["time"] == last_time,
        Filter(until=everything[0]["time"]): lambda event: event["time"] < last_time,
        Filter(source="other"): lambda event: False,
    }
    for only, keep in filters.items():
        paged = page_through(logged, only, newest_first, limit=2)
        assert paged == list(filter(keep, everything))[:: -1 if newest_first else 1]


def test_writers_at_once_make_one_chain_without_gaps(logged):
    def make(number):
        suite_documents.import_suite(
            logged.session, submitted=Submitted(data=suite(str(number), "x")), connection="default"
        )

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(make, range(20)))

    verdict = audit.verify(logged.session)
    assert (verdict.ok, verdict.count) == (True, 48)


def test_an_event_that_takes_a_lost_one_s_number_has_another_id(logged):
    lost = logged.events()[6]
    logged.sql("DELETE FROM audit_events WHERE seq > 6")
    logged.sql("DELETE FROM audit_runs WHERE last_seq > 6")
    logged.sql("UPDATE audit_head SET seq = 6, hash = (SELECT hash FROM audit_events WHERE seq = 6)")

    logged.sync({"suites/c.yaml": suite("C")})

    [event] = logged.events(after=6)
    assert event["seq"] == lost["seq"] and event["id"] != lost["id"]
