from playwright.sync_api import expect

from tests.support.daemon import eventually
from tests.support.health import SELDOM, bound, make_late, record
from tests.support.pages import sqlite_only
from tests.support.repos import check, suite
from tests.support.running import ScriptedWorker, synced
from tests.web.test_in_a_browser import browser, new_page, sign_in  # noqa: F401
from trueup.config.settings import Team
from trueup.planning.teams import TeamPaths
from trueup.services import runs
from trueup.services.session import Caller, Session

pytestmark = sqlite_only


def test_filters_and_run_now_work_without_javascript(new_page, api):  # noqa: F811
    synced(api.gitops, bound("Orders", "Vans"))
    record(api.gitops, "Orders", "fail")
    page = new_page(java_script_enabled=False)
    sign_in(page, api.url, api.admin.token)
    page.goto(api.url + "/suites")
    page.get_by_label("Health").first.select_option("fail")
    page.get_by_role("button", name="Search").click()
    expect(page.locator("tbody th a")).to_have_text(["Orders"])
    page.get_by_role("link", name="Orders", exact=True).click()
    page.get_by_role("button", name="Run now").dblclick()
    expect(page.locator(".notice")).to_contain_text("No worker with a datasource for shop-db")
    assert len(api.gitops.sql("SELECT id FROM runs")) == 1


def test_the_banner_of_a_run_goes_by_itself_when_the_run_ends(new_page, api):  # noqa: F811
    synced(api.gitops, bound("Orders"))
    page, worker = new_page(), ScriptedWorker(api.gitops)
    page.clock.install()
    sign_in(page, api.url, api.admin.token)
    page.goto(api.url + "/suites/Orders")
    page.get_by_role("button", name="Run now").click()
    expect(page.locator(".notice")).to_contain_text("Queued")
    worker.finish(*worker.claim(), one="warn")
    eventually(lambda: page.clock.run_for(4000) or page.locator("#health").inner_text() == "Warn")
    expect(page.locator(".notice")).to_have_count(0)
    expect(page.get_by_role("button", name="Run now")).to_be_visible()


def test_long_names_and_huge_numbers_fit_a_phone(new_page, api):  # noqa: F811
    gitops, long = api.gitops, "W" * 60
    files = bound(target={"schema": long, "table": long}, schedule=SELDOM, connection=long)
    files["trueup.yaml"]["connections"][0]["name"] = long
    mean = {"aggregate": "mean", "column": long, "min_value": -1.234567e300}
    its = check(long, kind="aggregate", expectation_type="monitor:aggregate", config=mean)
    files[f"suites/{long}.yaml"] = suite(long, its, description=long)
    synced(gitops, files, teams=(TeamPaths(long, ()),))
    api.configure(teams=(Team(long),))
    record(gitops, long, ("fail", None, -1.7e308))
    record(gitops, long, ("error", long * 3))
    make_late(gitops, long)
    run = runs.request(Session(gitops.workspace, Caller(long, "admin")), suite=long)

    page, at = new_page(viewport={"width": 360, "height": 700}), f"/suites/{run.suite_id}"
    sign_in(page, api.url, api.admin.token)
    paths = f"/suites?team={long}&q={long}", at, f"{at}/runs/{run.id}", f"{at}/checks/{gitops.checks()[long]}"
    for path in paths:
        assert page.goto(api.url + path).ok and long in page.inner_text("main")
        too_wide = (
            "[...document.querySelectorAll('html, .card')].filter(it => it.scrollWidth > it.clientWidth)"
        )
        assert page.evaluate(too_wide + ".map(it => it.id || it.tagName)") == [], path
