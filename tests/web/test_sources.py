import re
import shutil

import pytest

from tests.support.pages import Page, opened, sqlite_only
from tests.support.repos import suite
from tests.support.showcase import MISSPELT, configured, fill, suite_files
from trueup.errors import CannotRun
from trueup.services import sources

pytestmark = sqlite_only

SOURCE = "/sources/default"


def status(api):
    return sources.status(api.gitops.session)[0]


def test_the_overview_puts_first_what_needs_a_person(api):
    fill(api.gitops)
    page = opened(api.viewer, "/")
    assert page.text().startswith("4 things need a person")
    assert re.findall("Held|Refused|Suspended|Drifted", page.text("concerns")) == [
        "Held",
        "Refused",
        "Suspended",
        "Drifted",
    ]
    assert re.findall("payments|depot|shop", page.text("sources")) == ["payments", "depot", "shop"]
    assert re.search(
        "Held Retire the old ledger .{7} · Test Author · .* 1 0 1 0 6$", page.text("source:payments")
    )
    assert page.text("activity").endswith("5 applied 3 changed nothing 0 failed")


def test_a_failing_source_shows_its_error_until_it_mends(api):
    gitops = api.gitops
    gitops.sync(suite_files(["Orders"]))
    assert opened(api.viewer, "/").text().startswith("Everything is in sync")
    shutil.move(gitops.repo.path, gitops.folder / "away")
    for _ in range(2):
        with pytest.raises(CannotRun):
            gitops.sync()
    assert "Failing" in opened(api.viewer, "/").text("concerns")
    assert "(2 times)" in opened(api.viewer, SOURCE).text("history")
    assert "Failed" in opened(api.viewer, f"{SOURCE}/passes/2").text()
    shutil.move(gitops.folder / "away", gitops.repo.path)
    gitops.sync()
    assert opened(api.viewer, "/").text().startswith("Everything is in sync")


def test_a_problem_links_to_its_line_on_the_git_host(api):
    revision = api.gitops.sync({"suites/a b.yaml": MISSPELT}).revision
    api.gitops.sql("UPDATE sources SET location = 'git@git.example.com:data/shop.git//quality'")
    link = opened(api.viewer, SOURCE).link("suites/a b.yaml:4")
    assert link == f"https://git.example.com/data/shop/blob/{revision}/quality/suites/a%20b.yaml#L4"


def test_paging_shows_every_problem_once(api):
    api.gitops.sync(
        {f"suites/{number:02}.yaml": MISSPELT.replace("Refunds", f"S{number}") for number in range(45)}
    )
    pages, following = [], [SOURCE]
    while following:
        page = opened(api.viewer, following[0])
        pages.append(re.findall(r"suites/(\d+)\.yaml:4", page.text("problems")))
        following = page.links(rel="next")
    assert list(map(len, pages)) == [20, 20, 5]
    assert [int(number) for page in pages for number in page] == list(range(45))
    assert "41–45 of 45" in opened(api.viewer, f"{SOURCE}?problems=9").text()  # noqa: RUF001


def test_a_hold_lists_every_change_however_many_one_resource_has(api):
    names = [f"check {number}." for number in range(60)]
    api.gitops.sync({"suites/a.yaml": suite("A", "kept", *names)})
    [hold] = api.gitops.sync({"suites/a.yaml": suite("A", "kept")}, prune=True).held
    text = opened(api.viewer, f"{SOURCE}/holds/{hold.id}").text()
    assert [text.count(name) for name in names] == [1] * 60


def test_suspending_needs_a_reason_and_resuming_ends_it(api):
    api.gitops.sync(suite_files(["Orders"]))
    for fields in ({"reason": " "}, {"reason": "a\0"}, {"reason": "a", "duration": "soon"}):
        assert api.admin.post(f"{SOURCE}/suspend", data=fields).status_code == 422
    fields = {"reason": "Moving house", "duration": "8h"}
    page = Page(api.admin.post(f"{SOURCE}/suspend", data=fields, follow_redirects=True))
    assert "By admin: Moving house (ends in 8 hours)" in page.text("suspended")
    assert page.text("actions") == "Resume"
    api.admin.post(f"{SOURCE}/resume")
    assert status(api).state == "synced"


def test_a_suspension_that_runs_out_is_no_longer_shown(api):
    api.gitops.sync(suite_files(["Orders"]))
    sources.suspend(api.gitops.session, name="default", reason="Moving house", seconds=60)
    assert opened(api.viewer, SOURCE).text("suspended")
    api.gitops.sql("UPDATE suspensions SET until = '2000-01-01'")
    assert not opened(api.viewer, SOURCE).text("suspended")


def test_a_rollback_shows_its_plan_first_and_pins_the_commit_that_was_shown(api):
    gitops = api.gitops
    first = gitops.sync({"suites/a.yaml": suite("A", "one", description="old")}).revision
    gitops.repo.git("tag", "v1")
    gitops.sync({"suites/a.yaml": suite("A", "one", description="new")})
    api.configure(sources=configured(gitops))
    assert first in opened(api.admin, f"{SOURCE}/rollback").link("See the plan")
    assert opened(api.admin, f"{SOURCE}/rollback?revision=none").posts_to() == ["/sign-out"]

    preview = opened(api.admin, f"{SOURCE}/rollback?revision=v1")
    assert "update suite A (description)" in preview.text("changes")
    assert f'type="hidden" name="revision" value="{first}"' in preview.response.text
    assert status(api).pinned_revision is None

    api.admin.post(f"{SOURCE}/rollback", data={"revision": first})
    gitops.sync()
    assert gitops.sql("SELECT description FROM suites") == [("old",)]
    assert "Rolled back" in opened(api.viewer, "/").text("concerns")


def test_a_rollbacks_plan_says_that_a_pruned_suite_comes_back(api):
    first = api.gitops.sync({"suites/a.yaml": suite("A", "one"), "suites/b.yaml": suite("B", "two")}).revision
    api.gitops.sync({"suites/a.yaml": None}, prune=True)
    api.configure(sources=configured(api.gitops))

    assert "comes back" in opened(api.admin, f"{SOURCE}/rollback?revision={first}").text("changes")


def test_history_is_paged_back_to_the_first_pass(api):
    for number in range(12):
        api.gitops.commit(suite_files([f"S{number}"]), f"Step {number}")
        api.gitops.sync()
    newest = opened(api.viewer, SOURCE)
    oldest = opened(api.viewer, newest.link("Older"))
    steps = re.findall(r"Step (\d+)", newest.text("history") + oldest.text("history"))
    assert list(map(int, steps)) == list(range(11, -1, -1))
