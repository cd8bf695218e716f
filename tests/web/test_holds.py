"""Reviewing a hold, approving it, and the other buttons that steer a source."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import contracts, odcs
from tests.support.pages import Page, opened, sqlite_only
from tests.support.repos import check, many, suite
from tests.support.showcase import MISSPELT, configured, suite_files
from trueup.config.settings import Team
from trueup.errors import CannotRun
from trueup.services import activity, sources
from trueup.services.errors import Conflict
from trueup.services.session import Caller, Session

SOURCE = "/sources/default"


def limit(threshold):
    return {"suites/a.yaml": suite("A", check("one", fail_threshold=threshold))}


@pytest.fixture
def manual(api):
    """The address of a hold on one changed threshold."""
    api.gitops.sync(limit(1))
    api.gitops.commit(limit(2), "Loosen it", author="Ann")
    [hold] = api.gitops.sync(mode="manual").held
    api.configure(sources=configured(api.gitops, mode="manual"))
    return f"{SOURCE}/holds/{hold.id}"


def pressed(client, action, **fields):
    return Page(client.post(action, data=fields, follow_redirects=True))


@sqlite_only
def test_a_hold_shows_its_commits_and_values(api, manual):
    gitops = api.gitops
    gitops.commit({"README.md": "Words"}, "Unrelated", author="Cy")
    gitops.commit(limit(7), "Loosen it more", author="Bob")
    [hold] = gitops.sync(mode="manual").held
    gitops.sync({"README.md": "More words"}, mode="manual")
    page = opened(api.viewer, f"{SOURCE}/holds/{hold.id}")
    assert re.findall("Ann|Bob|Cy|Test Author", page.text("commits")) == ["Bob", "Ann"]
    assert "one: fail_threshold 1 → 7" in page.text("changes")

    shutil.move(gitops.repo.path, gitops.folder / "away")
    with pytest.raises(CannotRun):
        gitops.sync(mode="manual")
    api.configure(sources=configured(gitops, mode="manual"))
    page = opened(api.viewer, f"{SOURCE}/holds/{hold.id}")
    assert "Bob" in page.text("commits")
    assert "cannot be read just now" in page.text("changes")
    api.configure()
    assert "values cannot be shown" in opened(api.viewer, f"{SOURCE}/holds/{hold.id}").text("changes")


@sqlite_only
def test_a_hold_says_who_can_approve_it(api, manual):
    assert "Only an admin can approve it" in opened(api.viewer, manual).text("decision")
    api.gitops.sql("UPDATE holds SET team = 'shop'")
    api.gitops.sql("UPDATE sources SET generation = generation + 1")
    api.configure(teams=(Team("shop", ("suites/",), approvers=frozenset({"group:leads", "user:ann"})),))
    page = opened(api.member, manual)
    assert "team shop" in page.text("decision")
    assert "approved by the group leads, ann, or an admin" in page.text("decision")
    assert page.posts_to() == ["/sign-out"]
    assert "trueup" not in page.text()


def test_approving_a_plan_that_has_changed_shows_the_new_one(api, manual):
    api.gitops.sync(limit(3), mode="manual")
    page = pressed(api.admin, f"{manual}/approve")
    assert "This is the new one" in page.text("changed")
    assert "1 → 3" in page.text("changes")
    assert not api.gitops.sync(mode="manual").changed

    api.gitops.sync(limit(1), mode="manual")
    assert pressed(api.admin, page.posts_to()[-1]).text().startswith("This is no longer held")


@sqlite_only
def test_an_approval_says_what_became_of_it_however_often_it_is_sent(api, manual):
    first, second = (pressed(api.admin, f"{manual}/approve") for _ in range(2))
    assert "goes through on the next pass" in first.text("done") == second.text("done")
    assert opened(api.admin, manual).posts_to() == ["/sign-out"]
    back = str(first.response.url)

    assert api.gitops.sync(mode="manual").changed
    assert opened(api.admin, back).text("done").endswith("What admin approved has gone through.")
    assert (
        pressed(api.admin, f"{manual}/approve").text().startswith("This has gone through admin approved it")
    )
    api.gitops.sync(limit(3), mode="manual")
    assert "needs an approval of its own" in opened(api.admin, back).text("done")


@sqlite_only
def test_an_approval_that_lapses_says_so(api, manual):
    back = str(pressed(api.admin, f"{manual}/approve").response.url)
    assert not api.gitops.sync(limit(3), mode="manual").changed
    assert "the approval let nothing through" in opened(api.admin, back).text("done")


@sqlite_only
def test_a_buttons_banner_goes_when_it_is_no_longer_so(api):
    gitops = api.gitops
    gitops.sync(limit(1))
    api.configure(sources=configured(gitops))
    for action, undo in (
        ("suspend", lambda: sources.resume(gitops.session, name=None)),
        ("resume", lambda: sources.suspend(gitops.session, name=None, reason="Again")),
        ("sync", gitops.sync),
    ):
        page = pressed(api.admin, f"{SOURCE}/{action}", reason="Moving house")
        assert page.text("done"), action
        undo()
        assert not opened(api.admin, str(page.response.url)).text("done"), action


@sqlite_only
def test_suspending_asks_before_it_replaces_somebody_elses_suspension(api):
    gitops = api.gitops
    gitops.sync(limit(1))
    seen = opened(api.admin, f"{SOURCE}/suspend").field("seen")
    for theirs in ("An incident", "A worse one"):
        sources.suspend(gitops.session, name=None, reason=theirs)
        asked = pressed(api.admin, f"{SOURCE}/suspend", reason="Mine", duration="8h", seen=seen)
        assert (asked.response.status_code, asked.field("reason")) == (409, "Mine")
        assert f"By tester: {theirs}" in asked.text("suspended")
        assert sources.status(gitops.session)[0].suspension.reason == theirs
        seen = asked.field("seen")
    assert "By admin: Mine" in pressed(api.admin, f"{SOURCE}/suspend", reason="Mine", seen=seen).text(
        "suspended"
    )


def test_of_admins_who_suspend_at_once_all_but_one_are_asked(gitops):
    gitops.sync(limit(1))

    def suspend(name):
        try:
            return sources.suspend(
                Session(gitops.workspace, Caller(name, "admin")), name=None, reason=name, seen=""
            )
        except Conflict:
            return None

    with ThreadPoolExecutor(4) as pool:
        made = list(filter(None, pool.map(suspend, "abcd")))
    assert made == [sources.status(gitops.session)[0].suspension]


@sqlite_only
@pytest.mark.parametrize(
    ("policy", "added", "expected"),
    [
        ({"mode": "manual"}, 1, "1 to create, 1 to update, 1 to delete"),
        ({"mode": "manual"}, 8, "1 to create, 1 to update, 8 to delete (8 once approved)"),
        ({}, 8, "1 to create, 1 to update, 8 to delete (8 once approved)"),
        ({"mode": "observe"}, 1, "1 to create, 1 to update, 1 to delete"),
        ({"atomic": True}, 0, "1 to create (1 left waiting), 1 to update (1 left waiting), 0 to delete"),
    ],
)
def test_a_rollbacks_preview_counts_all_that_it_would_do(api, policy, added, expected):
    gitops, gone = api.gitops, suite_files(["Gone"])
    broken = {"suites/broken.yaml": MISSPELT} if "atomic" in policy else {}
    first = gitops.sync(limit(1) | gone | broken | many(9, "kept")).revision
    gitops.sync(limit(2) | dict.fromkeys(gone | broken) | many(added), prune=True)
    gitops.sync(limit(3), prune=True, **policy)
    api.configure(sources=configured(gitops, prune=True, **policy))
    preview = opened(api.admin, f"{SOURCE}/rollback?revision={first}")
    assert preview.text("counts") == expected
    assert not preview.text("orphans")


@sqlite_only
def test_history_names_the_authors_of_the_changes_and_says_when_a_list_is_cut(api, monkeypatch):
    gitops = api.gitops
    gitops.sync(limit(1))
    gitops.commit(limit(2), author="Ann")
    gitops.commit({"README.md": "Words"}, author="Cy")
    gitops.sync()
    assert "1 updated by Ann" in opened(api.viewer, SOURCE).text("pass-2")
    assert "cut short" not in opened(api.viewer, f"{SOURCE}/passes/2").text()

    monkeypatch.setattr("trueup.reconcile.history._KEPT_OF_EACH_LIST", 2)
    gitops.sync({f"suites/{name}.yaml": MISSPELT.replace("Refunds", name) for name in "xyz"})
    assert "cut short" in opened(api.viewer, f"{SOURCE}/passes/3").text()


@sqlite_only
def test_a_rollback_and_its_hold_name_what_waits_with_the_held_file(api):
    def shop(version, table):
        columns = [{"name": table, "required": True}]
        data = odcs.contract(version=version, schema=[{"name": table, "properties": columns}])
        return {"contracts/shop.yaml": data}

    gitops = api.gitops
    good = gitops.sync(shop("1.0.0", "orders") | many(3), prune=True).revision
    gitops.sync(shop("2.0.0", "refunds"), prune=True)
    api.configure(sources=configured(gitops, prune=True))
    assert "shop/refunds delete" in opened(api.admin, f"{SOURCE}/rollback?revision={good}").text("approved")

    [hold] = gitops.sync(shop("1.0.0", "orders"), prune=True).held
    page = opened(api.admin, f"{SOURCE}/holds/{hold.id}")
    assert "shop/refunds" in page.text("changes") and "Approve all 3" in page.text("decision")


@sqlite_only
@pytest.mark.parametrize(
    ("code", "before", "after"),
    [
        ("lifecycle", contracts.files(status="STABLE"), contracts.files(status="DEPRECATED")),
        (
            "undo",
            contracts.files(status="DRAFT"),
            contracts.files(status="STABLE") | {"contracts/v1.avsc": contracts.avro("more")},
        ),
    ],
)
def test_a_revert_that_only_needs_approval_is_held_and_not_refused(api, code, before, after):
    gitops = api.gitops
    gitops.sync(before)
    assert not gitops.sync(after).problems
    report = gitops.sync(before)
    [hold], problem = report.held, report.problems[0]
    contract, review = "/contracts/shop/orders", f"{SOURCE}/holds/{hold.id}"

    [status] = sources.status(gitops.session)
    assert (hold.code, status.conditions, status.resources["held"]) == (code, ["held"], 1)
    assert "1 thing needs a person" in opened(api.admin, "/").text()
    assert "Refused" not in opened(api.admin, contract).text() + opened(api.admin, "/contracts").text()
    assert not opened(api.admin, SOURCE).text("problems")
    assert problem.code in opened(api.admin, contract).text("held")
    assert problem.code in opened(api.admin, review).text("waived")
    assert "refused" not in opened(api.admin, SOURCE).text("history")
    past = opened(
        api.admin, f"{SOURCE}/passes/{activity.brief_history(gitops.session, name='default', limit=1)[0].id}"
    )
    assert problem.code in past.text("waived") and "Refused" not in past.text()

    gitops.sync({"suites/broken.yaml": "name: ["})
    assert "suites/broken.yaml" in opened(api.admin, "/").text("refused:default")
    assert problem.code not in opened(api.admin, SOURCE).text("problems")

    gitops.sync({contracts.PATH: "kind: [unclosed"})
    assert "Its file was refused" in opened(api.admin, contract).text("refused")
