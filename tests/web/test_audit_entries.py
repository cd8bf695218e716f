"""What the audit page says of each event, and how it is searched."""

from urllib.parse import quote

import pytest
import sqlalchemy as sa

from tests.support import contracts
from tests.support.browser import chromium
from tests.support.pages import Page, opened, sqlite_only
from tests.support.repos import check, many, suite
from tests.support.showcase import TABLES, suite_files
from trueup import clock
from trueup.planning.teams import TeamPaths
from trueup.services import checks, sources, suite_documents, tokens
from trueup.services.session import Caller, Session
from trueup.services.suite_documents import Submitted

TEAMS = (TeamPaths("payments", ("suites/pay/",)),)


def rows(api, type_, query="", client=None):
    """The text of each row of that type, the oldest first."""
    page = opened(client or api.viewer, f"/audit?{query}")
    events = (event for event in api.gitops.events() if event["type"] == f"trueup.{type_}")
    return [text for event in events if (text := page.text(f"event-{event['seq']}"))]


def hold_in_turn(texts, *parts):
    assert len(texts) == len(parts), texts
    for text, part in zip(texts, parts, strict=True):
        assert part in text


def names(api, query, client=None):
    page = opened(client or api.viewer, f"/audit?{query}")
    return {it["data"].get("name") for it in api.gitops.events() if page.text(f"event-{it['seq']}")}


def test_each_change_to_a_check_shows_its_own_old_and_new_values(api):
    gitops = api.gitops
    for threshold, column in ((1, "id"), (2, "id"), (2, "order_id")):
        gitops.sync({"suites/a.yaml": suite("A", check("x", column, fail_threshold=threshold))})
    gitops.sql("UPDATE checks SET fail_threshold = 99")
    gitops.sync()
    for fields in ({"fail_threshold": 3}, {"fail_threshold": None}, {"name": "y"}):
        checks.update_check(gitops.session, suite="A", check_id=gitops.checks()["x"], fields=fields)

    hold_in_turn(
        rows(api, "check.update"),
        *("x v2 fail_threshold 1 → 2", "x v3 config.column id → order_id"),
        *("x v4 fail_threshold 2 → 99", "x v5 fail_threshold 99 → 2"),
        *("x v6 fail_threshold 2 → 3", "x v7 fail_threshold 3 → none", "y v8 name x → y"),
    )
    assert "order_id" not in str(gitops.events())


@sqlite_only
def test_a_number_is_told_from_the_same_text(api):
    api.gitops.sync({"suites/a.yaml": suite("A", check("x", "7"))})
    api.gitops.sql("UPDATE checks SET config = :config", config='{"column": 7}')
    api.gitops.sync()

    hold_in_turn(rows(api, "check.update"), '"7" → 7', '7 → "7"')


@sqlite_only
def test_a_clock_that_goes_back_mixes_up_no_values(api, monkeypatch):
    for threshold, day in ((1, "05"), (2, "09"), (3, "01"), (4, "07")):
        with monkeypatch.context() as then:
            then.setattr(clock, "now", lambda day=day, **_: f"2020-01-{day}T00:00:00.000000Z")
            api.gitops.sync({"suites/a.yaml": suite("A", check("x", fail_threshold=threshold))})

    hold_in_turn(rows(api, "check.update"), "1 → 2", "2 → 3", "3 → 4")


@sqlite_only
def test_an_erased_check_borrows_no_values_from_one_that_had_its_name(api):
    gitops = api.gitops
    suite_documents.import_suite(
        gitops.session, submitted=Submitted(data=suite("A", "x")), connection="default"
    )

    def update(**fields):
        checks.update_check(gitops.session, suite="A", check_id=gitops.checks()["x"], fields=fields)

    update(fail_threshold=1)
    update(name="y")
    checks.create_check(gitops.session, suite="A", fields=check("x"))
    update(fail_threshold=2)
    checks.delete_check(gitops.session, suite="A", check_id=gitops.checks()["x"])

    hold_in_turn(rows(api, "check.update", client=api.admin), "none → 1", "x → y", "x fail_threshold tester")


def test_a_suite_and_a_contract_show_old_and_new_values(api):
    files = contracts.files("1", description="old", metadata={"ownerTeam": "shop"})
    api.gitops.sync({"suites/a.yaml": suite("A", description="first")} | files)
    files = contracts.files("1", "2", description="new", metadata={"ownerTeam": "sales"})
    api.gitops.sync({"suites/a.yaml": suite("B", description="second")} | files)

    hold_in_turn(rows(api, "suite.update"), "B name A → B description first → second")
    [row] = rows(api, "contract.update")
    assert all(part in row for part in ("old → new", "shop → sales", 'versions ["1"] → ["1", "2"]'))


@sqlite_only
def test_values_are_only_for_those_who_may_see_the_resource_now(api):
    for column in ("id", "salary"):
        api.gitops.sync({"suites/a.yaml": suite("A", check("x", column))})
    sources.release(api.gitops.session, name="default")

    hold_in_turn(rows(api, "check.update", client=api.admin), "id → salary")
    hold_in_turn(rows(api, "check.update"), "A / x config Test Author")
    assert not any(link.startswith("/suites/") for link in opened(api.viewer, "/audit").links())


@sqlite_only
def test_an_event_links_to_its_version_and_commit_and_never_to_what_is_gone(api):
    gitops = api.gitops
    gitops.sync({"suites/a.yaml": suite("A", "x", "gone"), "suites/b.yaml": suite("B", "z")} | many(4))
    revision = gitops.commit({"suites/a.yaml": suite("A", check("x", "other")), "suites/b.yaml": None})
    assert not gitops.sync(prune=True).held
    gitops.sql("UPDATE sources SET location = 'https://git.example.com/acme/quality.git'")

    links = opened(api.viewer, "/audit").links()

    page = f"/suites/{gitops.suite_ids()['A']}/checks/{gitops.checks()['x']}"
    assert {f"{page}#version-1", f"{page}#version-2"} <= set(links)
    assert f"https://git.example.com/acme/quality/commit/{revision}" in links
    assert {api.viewer.get(link).status_code for link in set(links) if link.startswith("/suites/")} == {200}


@sqlite_only
def test_a_row_leads_to_the_other_events_of_its_team_token_and_author(api):
    api.gitops.sync({"suites/pay/a.yaml": suite("A")}, teams=TEAMS)
    api.gitops.commit({"suites/b.yaml": suite("B")}, author="Ann")
    api.gitops.sync(teams=TEAMS)
    session = Session(api.gitops.workspace, Caller("ada", "admin", credential="0a1b2c"))
    tokens.create(session, user="bot", role="viewer")
    page = opened(api.admin, "/audit")

    found = [names(api, page.link(it).partition("?")[2], api.admin) for it in ("payments", "Ann", "0a1b2c")]

    assert found == [{"A"}, {"B"}, {"bot"}]


def test_a_resource_is_found_by_part_of_any_name_that_it_has_had(api):
    files = {
        "suites/a.yaml": suite("Café orders"),
        "suites/b.yaml": suite("Parcel-delivered"),
        "suites/c.yaml": suite("Orders"),
    }
    api.gitops.sync(files | many(4))
    api.gitops.sync({"suites/a.yaml": suite("Bistro"), "suites/b.yaml": None}, prune=True, keep_pruned_days=0)
    expected = {
        "CAFE": {"Café orders", "Bistro"},
        "istró": {"Café orders", "Bistro"},
        "parcel delivered": {"Parcel-delivered"},
        "orders": {"Orders"},
        "rder": {"Orders", "Café orders", "Bistro"},
        **{text: set() for text in ("%", "_", "\u0301")},
    }

    assert {text: names(api, f"resource={quote(text)}") for text in expected} == expected
    assert "Bistro once Café orders" in opened(api.viewer, "/audit?resource=orders").text("namesakes")
    assert "Parcel-delivered deleted" in opened(api.viewer, "/audit?resource=parcel").text("namesakes")


@sqlite_only
def test_a_search_gives_away_no_private_suite(api):
    submitted = Submitted(data=suite("Salaries"))
    suite_documents.import_suite(api.gitops.session, submitted=submitted, connection="default")

    assert "Salaries" in opened(api.admin, "/audit?resource=sal").text()
    assert "Salaries" not in opened(api.viewer, "/audit?resource=sal").text()


@sqlite_only
def test_a_list_that_is_cut_says_so(api):
    api.gitops.sync({"suites/0.yaml": suite("s", "x")})
    api.gitops.sync(many(40))
    config = str({f"key{number}": number for number in range(15)}).replace("'", '"')
    api.gitops.sql("UPDATE checks SET config = :config WHERE name = 'x'", config=config)
    api.gitops.sync()

    assert "Only 10 of those that match" in opened(api.viewer, "/audit?resource=s1").text("namesakes")
    assert "Only" not in opened(api.viewer, "/audit?resource=s39").text()
    assert names(api, "resource=S1") == {"s1"}
    assert "there are older ones" in opened(api.viewer, "/audit").text()
    hold_in_turn(rows(api, "check.update"), "and 4 more values", "and 4 more values")


@sqlite_only
def test_events_of_holds_tokens_runs_and_destinations_read_well(api):
    gitops = api.gitops
    gitops.sync(suite_files(TABLES))
    report = gitops.sync(dict.fromkeys(suite_files(TABLES[:6])), prune=True)
    gitops.approve(report)
    gitops.sync(prune=True)
    token = tokens.create(gitops.session, user="bot", role="runner").record
    with gitops.workspace.writing() as db:
        writer, about = gitops.session.writer(db), {"name": "Refunds", "path": "suites/refunds.yaml"}
        suite_id, steps = gitops.suite_ids()["Refunds"], [f"add {number}" for number in range(30)]
        writer.event("suite.recover", suite_id, **about, reason="pass, was fail")
        writer.event("destination.update", suite_id, **about, destination="live", steps=steps)
        writer.event("destination.fail", destination="live", error="it does not answer")
        writer.event("hold.lapse", destination="live", hold="abc", reason="it overwrites")
        writer.finish()
    expected = {
        "hold.create": f"default hold {report.held[0].id}; ",
        "hold.lapse": "live hold abc has changed or was taken back; it overwrites",
        "suite.delete": "approved by tester",
        "token.create": f"bot token {token.id}; role runner; until {token.expires_at[:10]}",
        "suite.recover": "Refunds now pass, was fail",
        "destination.update": "add 9; and 20 more",
        "destination.fail": "live it does not answer",
    }

    for type_, words in expected.items():
        assert words in rows(api, type_, client=api.admin)[0]
    assert f"/suites/{suite_id}" in opened(api.admin, "/audit?actor=tester").links()


@sqlite_only
def test_a_mistyped_date_keeps_the_form(api):
    page = Page(api.viewer.get("/audit?since=yesterday&team=payments"))

    assert (page.field("since"), page.field("team")) == ("yesterday", "payments")
    assert "since must be a time such as" in page.text()


@sqlite_only
def test_the_work_for_a_page_does_not_grow_with_the_workspace(api):
    """Counted in steps of SQLite's machine, each time on the first request after a pass."""
    steps = []

    def count(connection, *_):
        connection.set_progress_handler(lambda: steps.append(1), 100)

    sa.event.listen(api.app.state.daemon.workspace.engine, "checkout", count)

    def work(size, query):
        api.gitops.sync({"suites/pay/s7.yaml": suite("s7", check("s7x", f"{size}{query}"))}, teams=TEAMS)
        steps.clear()
        opened(api.viewer, f"/audit?{query}")
        return len(steps)

    costs = []
    api.gitops.sync(many(1, "first"))  # its changes have no author
    for size in (60, 600):
        api.gitops.sync(many(size, folder="suites/pay"), teams=TEAMS)
        costs.append([work(size, query) for query in ("", "team=payments", "author=test", "resource=s")])

    assert all(large <= 2 * small for small, large in zip(*costs, strict=True)), costs


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def phone(browser, api):
    headers = {"Authorization": f"Bearer {api.admin.token}"}
    with browser.new_context(viewport={"width": 360, "height": 700}, extra_http_headers=headers) as context:
        yield context.new_page()


@sqlite_only
def test_the_form_keeps_the_dates_of_a_link(api, phone):
    for since, until in (("2020-03-01", "2999-01-01T09:30:15"), ("24h", "2999-01-01T09:30+01:00")):
        dates = f"since={since}&until={quote(until)}"
        phone.goto(f"{api.url}/audit?{dates}")
        with phone.expect_navigation():
            phone.get_by_role("button", name="Filter").click()
        assert dates in phone.url


@sqlite_only
def test_long_names_and_addresses_stay_within_the_screen(api, phone):
    gitops, long = api.gitops, "W" * 110
    for column in ("a", "b"):
        gitops.commit({f"suites/pay/{long}.yaml": suite(long, check(long, long + column))}, author=long)
        gitops.sync(teams=(TeamPaths(long),))
    address = f"https://example.com/{long}"
    session = Session(gitops.workspace, Caller(long, "admin", credential=address))
    sources.suspend(session, name=None, reason=address)
    too_wide = """[...document.querySelectorAll('html, main *')].filter(it => it.checkVisibility()
        && !it.closest('thead') && it.getBoundingClientRect().right > innerWidth).length"""

    for width in (360, 920, 1280):
        phone.set_viewport_size({"width": width, "height": 700})
        for query in ("", "resource=www"):
            phone.goto(f"{api.url}/audit?{query}")
            assert phone.locator("ins").count() == 1 and phone.evaluate(too_wide) == 0, (width, query)
