"""Of a suite, only git's word is offered to an adapter."""

import pytest

from tests.support.harness import on_sqlite
from tests.support.publishing import Publishing
from tests.support.repos import check, suite
from trueup.destinations.applied import Feed
from trueup.destinations.stops import why_stopped
from trueup.services import suites

pytestmark = on_sqlite

PATH = "suites/orders.yaml"


@pytest.fixture
def job(gitops):
    gitops.sync({PATH: suite("orders", "a", "b")})
    return Publishing(gitops, "dataq", "http://127.0.0.1:1").job()


def loaded(gitops, job):
    with gitops.workspace.reading() as db:
        feed = Feed(db, job, "suite")
        [(candidate, it)] = feed.load(list(feed.candidates))
        return candidate, it


def test_an_edit_is_in_doubt_until_a_pass_has_put_it_back(gitops, job):
    _, before = loaded(gitops, job)
    gitops.sql('UPDATE checks SET config = \'{"column": "other"}\'')
    assert (before.doubt, bool(loaded(gitops, job)[1].doubt)) == ("", True)
    gitops.sync(frozen="a freeze")
    assert loaded(gitops, job)[1].doubt
    gitops.sync({PATH: "not: [yaml"})
    assert loaded(gitops, job)[1].doubt
    gitops.sync({PATH: suite("orders", "a", "b")})
    assert loaded(gitops, job)[1] == before


def test_edits_that_a_pass_leaves_alone_are_taken_out(gitops, job):
    _, before = loaded(gitops, job)
    gitops.sql("UPDATE checks SET enabled = false, dimension = 'accuracy' WHERE name = 'a'")
    gitops.sql("UPDATE suites SET description = 'Mine'")
    gitops.sql("INSERT INTO checks (suite_id, id, name) SELECT id, 'x', 'mine' FROM suites")
    gitops.sql('INSERT INTO suite_settings SELECT id, \'{"tags": ["mine"]}\' FROM suites')
    gitops.sync()
    candidate, after = loaded(gitops, job)
    assert (after.applied, after.doubt, candidate.unmanaged) == (before.applied, "", ["mine"])


def test_what_git_then_states_goes_out(gitops, job):
    gitops.sql("UPDATE checks SET enabled = false")
    gitops.sql("UPDATE suites SET description = 'Mine'")
    gitops.sync()
    stamp = loaded(gitops, job)[0].stamp
    gitops.sync({PATH: suite("orders", check("a", enabled=False), "b")})
    assert loaded(gitops, job)[0].stamp != stamp
    gitops.sync({PATH: suite("orders", check("a", enabled=False), "b", description="Ours")})
    value = loaded(gitops, job)[1].applied.value
    assert (value.description, [each.enabled for each in value.checks]) == ("Ours", [False, True])


def test_a_suspended_suite_is_stopped(gitops, job):
    [id_] = gitops.suite_ids().values()
    suites.suspend(gitops.session, suite=id_, reason="tuning")
    with gitops.workspace.reading() as db:
        assert why_stopped(db, job) == {id_: "suspended by tester: tuning"}


def test_a_check_is_on_again_once_git_stops_switching_it_off(gitops, job):
    for entry, is_on in ((check("a", enabled=False), False), ("a", True), (check("a", enabled=False), False)):
        stamp = loaded(gitops, job)[0].stamp
        gitops.sync({PATH: suite("orders", entry, "b")})
        candidate, it = loaded(gitops, job)
        assert (it.applied.value.checks[0].enabled, candidate.stamp != stamp) == (is_on, True)


def test_a_description_and_a_dimension_go_out_just_while_git_states_them(gitops, job):
    def published():
        candidate, it = loaded(gitops, job)
        return candidate.stamp, it.applied.value.description, it.applied.value.checks[0].dimension

    default = published()[1:]
    gitops.sql("UPDATE checks SET dimension = 'accuracy' WHERE name = 'a'")
    gitops.sql("UPDATE suites SET description = 'Mine'")
    gitops.sync()
    edited = published()
    gitops.sync({PATH: suite("orders", check("a", dimension="accuracy"), "b", description="Mine")})
    stated = published()
    gitops.sync({PATH: suite("orders", "a", "b")})
    assert (edited[1:], stated[1:], published()[1:]) == (default, ("Mine", "accuracy"), default)
    assert edited[0] != stated[0] != published()[0]


def test_a_suite_waits_until_a_pass_of_this_release_has_read_it(gitops, job):
    gitops.sql("UPDATE sources SET checkpoint = json_remove(checkpoint, '$.has_leftovers')")
    assert "this release" in loaded(gitops, job)[1].doubt
