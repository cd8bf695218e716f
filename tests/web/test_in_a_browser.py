import re

import pytest
from playwright.sync_api import expect

from tests.support import contracts, showcase
from tests.support.browser import chromium
from tests.support.daemon import eventually, running_daemon
from tests.support.live_systems import serving
from tests.support.pages import crawl, one_of_each, sqlite_only
from tests.support.publishing import Publishing
from tests.support.registries import ConfluentRegistry
from tests.support.repos import check, suite
from tests.support.showcase import MISSPELT, TABLES, suite_files
from trueup.config.settings import Team
from trueup.planning.teams import TeamPaths
from trueup.services import sources, tokens
from trueup.services.session import Caller, Session

TOKEN = "first-admin-" * 4
PATIENCE = 30_000  # milliseconds

# A card that scrolls by itself would hide from the page's width. Only tables of versions side by side may.
TOO_WIDE = """[document.documentElement, ...document.querySelectorAll(".card:not(.scrolls), .notice")]
    .filter((it) => it.scrollWidth > it.clientWidth + 1).map((it) => it.id || it.className || it.tagName)"""

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def new_page(browser):
    """A script error, or anything that the content security policy blocks, fails the test."""
    contexts, complaints = [], []

    def open_one(**options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("pageerror", complaints.append)
        page.on("console", lambda said: "Security Policy" in said.text and complaints.append(said.text))
        return page

    yield open_one
    for context in contexts:
        context.close()
    assert complaints == []


def sign_in(page, url, token):
    page.goto(url)
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    page.wait_for_url(url + "/")


def tab_to_and_press(page, words):
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent") == words:
            assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
            with page.expect_navigation():
                page.keyboard.press("Enter")
            return
    pytest.fail(f"the keyboard does not reach {words}")


def test_an_admin_finds_a_refused_line_and_approves_a_held_prune_by_keyboard(new_page, repo):
    repo.commit(suite_files(TABLES))
    with running_daemon(repo.url, "--prune", env={"TRUEUP_ADMIN_TOKEN": TOKEN}) as daemon:
        daemon.wait_for_pass()
        repo.commit(dict.fromkeys(suite_files(TABLES[:6])) | {"suites/refunds.yaml": MISSPELT})
        page = new_page()
        sign_in(page, daemon.url, TOKEN)
        expect(page.locator("h1")).to_have_text("2 things need a person")

        tab_to_and_press(page, "See the problem")
        expect(page.locator("#problems")).to_contain_text("suites/refunds.yaml:4")
        page.reload()
        tab_to_and_press(page, "Overview")
        tab_to_and_press(page, "Review the hold")
        expect(page.locator("#changes tbody th a")).to_have_text(sorted(TABLES[:6]))
        tab_to_and_press(page, "Approve all 6")

        expect(page.locator("#history")).to_contain_text("6 deleted")
        expect(page.locator("#held")).to_have_count(0)
        tab_to_and_press(page, "Suites")
        expect(page.locator("tbody th a")).to_have_text(["Mandates", "Refunds"])
        assert page.evaluate("document.cookie") == ""


@sqlite_only
def test_the_overview_updates_by_itself_and_leaves_the_focus_alone(new_page, api):
    api.gitops.sync(suite_files(["Orders"]))
    later = api.gitops.other_source("later")
    later.sync(suite_files(["Parcels"]))
    page = new_page()
    page.clock.install()
    sign_in(page, api.url, api.viewer.token)
    page.get_by_role("link", name="later").focus()
    page.evaluate("window.focused = document.activeElement")

    def soon(locator, words):
        eventually(lambda: page.clock.run_for(4000) or words in locator.inner_text())

    later.sync({"suites/refunds.yaml": MISSPELT})  # which moves its row to the top
    soon(page.locator("h1"), "1 thing needs a person")
    expect(page.locator("#sources tbody th a")).to_have_text(["later", "default"])
    assert page.evaluate("document.activeElement === window.focused && focused.textContent") == "later"
    assert page.title().startswith("(1)")

    later.sync({"suites/refunds.yaml": None})
    soon(page.locator("h1"), "Everything is in sync")
    expect(page.locator("#sources tbody th a")).to_have_text(["default", "later"])
    assert page.evaluate("document.activeElement === window.focused")

    [token] = tokens.list_tokens(api.gitops.session)
    tokens.revoke(api.gitops.session, token_id=token.id)
    soon(page.locator("#outdated"), "This page is out of date: you are signed out.")


@sqlite_only
@pytest.mark.parametrize("path", ["/", "/suites"])
def test_a_page_whose_daemon_has_gone_is_plainly_stale_with_its_age(new_page, api, path):
    api.gitops.sync(suite_files(["Orders"]))
    page = new_page()
    page.clock.install()
    sign_in(page, api.url, api.viewer.token)
    page.goto(api.url + path)
    banner = page.locator("#outdated")
    expect(banner).to_be_hidden()

    page.context.set_offline(True)
    page.clock.fast_forward(10 * 60_000)
    eventually(lambda: page.clock.run_for(4000) or banner.is_visible())
    expect(banner).to_contain_text(
        re.compile(r"cannot be reached\. It shows how things stood \d+ minutes ago")
    )
    expect(page.locator("main")).to_have_css("filter", "grayscale(1)")
    assert page.title().startswith("Out of date")

    page.context.set_offline(False)
    if path == "/":
        eventually(lambda: page.clock.run_for(4000) or banner.is_hidden())
        assert page.title().startswith("Overview")
    else:  # it does not update itself, so it stays out of date
        eventually(lambda: page.clock.run_for(4000) or "was away" in banner.inner_text())


@sqlite_only
def test_forms_work_without_javascript(new_page, api):
    api.gitops.sync(suite_files(["Orders"]))
    page = new_page(java_script_enabled=False)
    sign_in(page, api.url, api.admin.token)
    expect(page.get_by_label("Keep up to date")).to_be_hidden()
    page.get_by_role("link", name="default").click()
    page.get_by_role("link", name="Suspend").click()
    page.get_by_label("Reason").fill("Moving house")
    page.get_by_role("button", name="Suspend").click()
    expect(page.locator("#suspended")).to_contain_text("Moving house")
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#done")).to_contain_text("resumed")
    assert sources.status(api.gitops.session)[0].state == "synced"
    page.get_by_role("button", name="Sign out").click()
    expect(page.locator("h1")).to_have_text("Sign in")


@sqlite_only
def test_no_page_is_wider_than_a_phone_even_with_long_names(new_page, api):
    long, name = "w" * 100, "w" * 60
    gitops = api.gitops.other_source(name)
    policy = {"teams": (TeamPaths(name),), "env": "dev"}
    files = contracts.files("1", "2", artifactId=long, description=long, metadata={"ownerTeam": long}) | {
        f"suites/{long}.yaml": suite(long, check(long, long), description=long)
    }
    gitops.commit(files | {f"suites/{long}2.yaml": MISSPELT.replace("refund id", long)}, long, author=long)
    gitops.sync(**policy)
    with serving(ConfluentRegistry("karapace")) as registry:
        publishing = Publishing(gitops, "confluent", registry.url)
        publishing.configure(name=name)
        publishing.round()
    gitops.sql("UPDATE destinations SET url = :url, error = :url", url=f"https://{long}.example/{long}")
    gitops.commit({f"suites/{long}.yaml": suite(long, check(long, long + "2"))}, long, author=long)
    gitops.sync(mode="manual", **policy)
    other = api.gitops.other_source("x" * 60)
    other.sync(suite_files(["Orders"]))
    sources.suspend(Session(gitops.workspace, Caller(long, "admin")), name=other.name, reason=long)
    teams = (Team(name, sources=(name,)),)
    api.configure(sources=showcase.configured(gitops, mode="manual", **policy), teams=teams)

    page = new_page(viewport={"width": 360, "height": 700})
    sign_in(page, api.url, api.token(long, "admin"))
    pages = crawl(api.admin)
    with_long_names = {path: its for path, its in pages.items() if long in its.text()}
    paths = {*one_of_each(pages), *one_of_each(with_long_names), f"/sources/{other.name}"}
    paths |= {
        f"/sources/{other.name}/suspend",
        f"/?team={long}&env={long}",
        f"/suites?q={long}",
        f"/sources/{long}",
    }
    assert all(any(kind in path for path in paths) for kind in ("/holds/", "/destinations/", "revision="))
    too_wide = {}
    for path in paths:
        page.goto(api.url + path)
        if found := page.evaluate(TOO_WIDE):
            too_wide[path] = found
    assert too_wide == {}


@sqlite_only
@pytest.mark.parametrize(
    ("path", "in_use", "other"),
    [
        ("/suites?health=not_run", "health", "sort"),
        ("/contracts?status=STABLE", "status", "stage"),
        ("/audit?since=24h", "since", "cause"),
    ],
)
def test_a_phone_folds_away_the_filters_that_are_not_in_use(new_page, api, path, in_use, other):
    api.gitops.sync(suite_files(["Orders"]) | contracts.files(status="STABLE", stage="DEV"))
    page = new_page(viewport={"width": 360, "height": 700}, java_script_enabled=False)
    sign_in(page, api.url, api.token("reader", "viewer"))
    page.goto(api.url + path)
    used, unused = (page.locator(f"form [name={name}]") for name in (in_use, other))

    assert used.is_visible() and not unused.is_visible()
    assert page.locator("table").bounding_box()["y"] < 400
    page.get_by_label("More filters").check()
    assert unused.is_visible()

    page.get_by_label("More filters").uncheck()
    page.set_viewport_size({"width": 1280, "height": 700})
    assert unused.is_visible() and not page.get_by_label("More filters").is_visible()
