from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.repos import suite
from trueup.services import audit, suite_documents
from trueup.services.suite_documents import Submitted
from trueup.workspace.audit import Filter


@pytest.fixture
def logged(gitops):
    gitops.sync({"suites/a.yaml": suite("A", "x", "y"), "suites/b.yaml": suite("B", "z")})
    gitops.sql("DELETE FROM checks WHERE name = 'y'")
    gitops.sync()
    return gitops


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


def test_only_an_anchor_shows_a_tail_that_was_cut_neatly(logged):
    anchor = audit.verify(logged.session).head
    logged.sql("DELETE FROM audit_events WHERE seq > 6")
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
        paged, cursor = [], {}
        while page := audit.events(logged.session, limit=2, newest_first=newest_first, only=only, **cursor):
            paged += page
            cursor = {"before" if newest_first else "after": page[-1]["seq"]}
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
