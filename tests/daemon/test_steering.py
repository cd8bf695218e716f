"""Commands that write straight to the database, with a daemon whose interval is an hour."""

import threading

import pytest

from tests.support.daemon import eventually
from tests.support.repos import suite
from trueup.errors import CannotRun
from trueup.reconcile import passes
from trueup.services import rollbacks, sources, tokens
from trueup.services.errors import Conflict, Forbidden, NotFound
from trueup.services.passes import plan
from trueup.services.session import Caller, Session
from trueup.sources.address import SourceAddress

pytestmark = pytest.mark.usefixtures("unwatched")


def state(gitops):
    return sources.status(gitops.session, name=gitops.name)[0].state


def with_checks(*names):
    return {"suites/a.yaml": suite("A", *names)}


def test_a_suspended_source_reports_drift_and_applies_it_on_resume(gitops, start, cli):
    gitops.commit(with_checks("one"))
    daemon = start(gitops)
    eventually(gitops.checks)
    assert cli("suspend", "--reason", "Audit week", "--db", gitops.database_url).code == 0
    eventually(lambda: daemon.metric("suspended", source="default"))
    gitops.commit(with_checks("one", "two"))
    daemon.request_pass("default")
    eventually(lambda: daemon.metric("resources", source="default", team="", kind="suite", state="drifted"))
    assert (state(gitops), list(gitops.checks())) == ("suspended", ["one"])
    assert "Audit week" in cli("status", "--db", gitops.database_url).out

    assert cli("resume", "--db", gitops.database_url).code == 0
    eventually(lambda: "two" in gitops.checks())
    assert daemon.metric("suspended", source="default") == 0
    assert [t for t in gitops.event_types() if t.startswith("source")] == ["source.suspend", "source.resume"]
    assert not sources.resume(gitops.session, name=None)


def test_a_suspension_ends_on_time(lite, start):
    lite.sync(with_checks("one"))
    lite.commit(with_checks("one", "two"))
    sources.suspend(lite.session, name=None, reason="Briefly", seconds=1)
    start(lite)
    eventually(lambda: "two" in lite.checks())


def test_an_approval_goes_through_at_once(gitops, start):
    gitops.commit(with_checks("one"))
    start(gitops, {"mode": "manual"})
    [hold] = eventually(lambda: [hold for each in sources.status(gitops.session) for hold in each.held])
    assert not gitops.checks()
    with pytest.raises(NotFound):
        sources.approve(gitops.session, hold_id="other")
    sources.approve(gitops.session, hold_id=hold.id)
    eventually(gitops.checks)


def test_a_rollback_holds_until_resume(gitops, start):
    first = gitops.sync(with_checks("one")).revision
    gitops.commit(with_checks("one", "two"))
    daemon = start(gitops, {"prune": True})
    eventually(lambda: "two" in gitops.checks())
    ids = gitops.checks()

    assert rollbacks.rollback(gitops.session, name=None, revision=first[:8]) == first
    eventually(lambda: daemon.passes("applied") == 2)
    gitops.commit(with_checks("one", "two", "three"))
    idle = daemon.passes("unchanged")
    daemon.request_pass("default")
    eventually(lambda: daemon.passes("unchanged") > idle)
    assert list(gitops.checks()) == ["one"]

    sources.resume(gitops.session, name=None)
    eventually(lambda: "three" in gitops.checks())
    assert ids.items() < gitops.checks().items()


def test_a_rollback_may_name_a_tag_that_was_never_applied(lite):
    lite.address = SourceAddress(lite.repo.url, path="suites")
    tagged = lite.commit(with_checks("one"))
    lite.repo.git("tag", "v1")
    lite.sync(with_checks("one", "two"))
    assert rollbacks.rollback(lite.session, name=None, revision="v1") == tagged
    assert lite.sync(prune=True).revision == tagged


@pytest.mark.parametrize("revision", ["nope", "deadbeef", "0" * 40, "", "a b", "main:suites"])
def test_a_rollback_to_nothing_is_refused_and_pins_nothing(lite, cli, revision):
    lite.sync(with_checks("one"))
    events = lite.events()
    ran = cli("rollback", revision, "--db", lite.database_url)
    assert ran.code == 4
    assert "nothing was rolled back" in ran.err
    assert lite.events() == events
    assert lite.sync(with_checks("one", "two")).changed


def test_a_forced_rollback_to_nothing_fails_the_pass_and_changes_nothing(lite, start, cli):
    lite.sync(with_checks("one"))
    start(lite, {"prune": True})
    assert cli("rollback", "nope", "--force", "--db", lite.database_url).code == 0
    eventually(lambda: state(lite) == "failing")
    assert "Rolled back to nope" in cli("status", "--db", lite.database_url).out
    assert list(lite.checks()) == ["one"]
    sources.resume(lite.session, name=None)
    eventually(lambda: state(lite) == "synced")


def test_a_folder_cannot_be_rolled_back(lite):
    lite.address = SourceAddress(str(lite.repo.path))
    revision = lite.sync(with_checks("one")).revision
    with pytest.raises(Conflict):
        rollbacks.rollback(lite.session, name=None, revision=revision, force=True)


def test_releasing_a_retired_source_lets_the_waiting_one_adopt(gitops, start):
    gitops.other_source("old").sync(with_checks("one"))
    ids = gitops.suite_ids()
    gitops.commit(with_checks("one", "two"))
    daemon = start(gitops)
    eventually(lambda: daemon.passes("unchanged"))
    assert state(gitops) == "refused"
    assert sources.release(gitops.session, name="old") == 1
    eventually(lambda: "two" in gitops.checks())
    assert gitops.suite_ids() == ids
    assert [status.name for status in sources.status(gitops.session)] == ["default"]


@pytest.mark.parametrize(
    ("service", "arguments"),
    [
        (sources.approve, {"hold_id": "x"}),
        (sources.suspend, {"reason": "x"}),
        (sources.resume, {}),
        (rollbacks.rollback, {"revision": "main"}),
        (sources.release, {}),
    ],
)
def test_steering_needs_an_admin_and_a_known_source(lite, service, arguments):
    with pytest.raises(Forbidden):
        service(Session(lite.workspace, Caller("analyst", "member")), name="default", **arguments)
    with pytest.raises(NotFound, match="no source `other`"):
        service(lite.session, name="other", **arguments)


def planned_by(daemon, **what):
    admin = Session(daemon.workspace, Caller("tester", "admin"))
    return plan(daemon.session_for(tokens.create(admin, user="ci", role="planner").token), **what)


def test_a_daemon_plans_any_ref_without_disturbing_its_source(lite, start):
    lite.commit(with_checks("one"))
    daemon = start(lite)
    eventually(lite.checks)
    lite.repo.git("switch", "-qc", "proposal")
    proposed = lite.commit(with_checks("one", "two"))
    lite.repo.git("switch", "-q", "main")
    report = planned_by(daemon, name="default", ref="proposal")
    assert (report.revision, report.dry_run, report.summary.update) == (proposed, True, 1)
    daemon.request_pass("default")
    eventually(lambda: daemon.passes("unchanged"))
    assert list(lite.checks()) == ["one"]
    with pytest.raises(NotFound):
        planned_by(daemon, name="other")


def test_a_source_can_be_suspended_before_its_first_pass_has_ended(gitops, start, monkeypatch):
    planned, suspended, prepare = threading.Event(), threading.Event(), passes.writes_of

    def slowly(*arguments):
        prepared = prepare(*arguments)
        planned.set()
        suspended.wait(30)
        return prepared

    monkeypatch.setattr(passes, "writes_of", slowly)
    gitops.commit(with_checks("one"))
    daemon = start(gitops)
    assert planned.wait(30) and state(gitops) == "new"
    sources.suspend(gitops.session, name="default", reason="Wrong branch")
    suspended.set()
    eventually(lambda: daemon.passes("unchanged"))
    assert (state(gitops), gitops.checks()) == ("suspended", {})


def test_a_plan_ends_when_the_daemon_stops(lite, start):
    lite.commit(with_checks("one"))
    daemon = start(lite)
    assert daemon.stop(10)
    with pytest.raises(CannotRun, match="the daemon is stopping"):
        planned_by(daemon, name="default")
