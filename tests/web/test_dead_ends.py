"""Links and searches that lead to what has gone."""

from tests.support.pages import opened, sqlite_only
from tests.support.repos import many, suite
from trueup.services import audit_search
from trueup.services.session import Caller, Session

pytestmark = sqlite_only


def test_a_past_pass_links_only_to_what_is_still_there(api):
    gitops = api.gitops
    gitops.sync({"suites/a.yaml": suite("A", "one"), "suites/b.yaml": suite("B", "one")})
    gitops.sync({"suites/b.yaml": None}, prune=True)
    page = opened(api.viewer, "/sources/default/passes/1")
    assert "suite B" in page.text("changes")
    assert [it for it in page.links() if it.startswith("/suites/")] == [f"/suites/{gitops.suite_ids()['A']}"]


def test_a_hold_that_has_gone_through_is_known_only_to_its_own_source(api):
    gitops = api.gitops
    gitops.other_source("b").sync({"suites/b.yaml": suite("B", "one")})
    report = gitops.sync(many(1), mode="manual")
    gitops.approve(report)
    gitops.sync(mode="manual")
    found = [api.viewer.get(f"/sources/{name}/holds/{report.held[0].id}") for name in ("default", "b")]
    assert [each.status_code for each in found] == [200, 404]


def test_only_its_maker_finds_a_deleted_private_suite_by_name(api):
    gitops = api.gitops
    gitops.sync({"suites/a.yaml": suite("Mine", "one")})
    gitops.sql("UPDATE resources SET source = NULL, created_by = 'maker', deleted = 1")

    def found(user):
        session = Session(gitops.workspace, Caller(user, "member"))
        return [each.name for each in audit_search.search(session, text="Mine").resources]

    assert (found("maker"), found("other")) == (["Mine"], [])
