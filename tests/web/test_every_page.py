import re

import pytest

from tests.support import contracts, showcase
from tests.support.daemon import running_daemon
from tests.support.pages import Page, crawl, opened, signed_in, sqlite_only
from tests.support.repos import check, suite, write_files
from trueup.services import sources

MARKUP = "<img src=x>\"'`<marquee>`&amp;"


@pytest.mark.parametrize(
    ("role", "database_url"),
    [("viewer", "postgresql"), ("viewer", "sqlite"), ("planner", "sqlite")],
    indirect=["database_url"],
)
def test_a_reader_reaches_every_kind_of_page_and_finds_no_button_that_changes_anything(api, role):
    api.configure(sources=showcase.configured(*showcase.fill(api.gitops)))
    pages = crawl(signed_in(api, role))

    assert {page.response.status_code for page in pages.values()} == {200}
    for kind in ("/holds/", "/passes/", "/checks/", "against=", "tag=PII", "/audit?"):
        assert any(kind in path for path in pages), kind
    assert {action for page in pages.values() for action in page.posts_to()} == {"/sign-out"}
    texts = "".join(page.response.text for page in pages.values())
    assert set(re.findall(r'class="button[^>]*>([^<]*)', texts)) == {"Download", "Download as CSV"}


@sqlite_only
def test_markup_in_names_and_messages_stays_text(api):
    gitops, name = api.gitops, MARKUP
    gitops.repo.git("config", "user.name", name)
    rule = contracts.POSITIVE | {"expr": "'<img src=x>' != ''"}
    files = contracts.files(
        "1", "2", description=name, metadata={"ownerTeam": name}, ruleset={"domainRules": [rule]}
    )
    files["contracts/v2.avsc"] = contracts.avro(contracts.optional("note", doc=name, tags=["<marquee>"]))
    files[f"suites/{name}.yaml"] = suite(name, check(name, column=name), description=name)
    gitops.commit(files, name)
    assert gitops.sync().problems == []
    gitops.sync({f"suites/bad {name}.yaml": suite("Bad", check(name, **{name: 1}))})
    sources.suspend(gitops.session, name="default", reason=name)
    gitops.sync({f"suites/{name}.yaml": suite(name, check(name + "2"))})
    api.configure(sources=showcase.configured(gitops))

    pages = crawl(api.admin)
    for path in ("/suites", "/contracts", "/audit", "/sources/default/rollback", "/sign-in", "/suites/<img>"):
        asked = dict.fromkeys(("q", "source", "resource", "revision", "next", "owner", "done"), name)
        pages[path + "?"] = Page(api.admin.get(path, params=asked))
    for path, page in pages.items():
        assert not {"img", "marquee"} & {tag for tag, _ in page.elements}, path
    assert sum(name in page.text() for page in pages.values()) > 10


@sqlite_only
def test_an_empty_workspace_says_what_to_do(api):
    pages = crawl(api.viewer)
    assert "trueup run" in pages["/"].text()
    assert "No suites yet" in pages["/suites"].text()
    assert "No contracts yet" in pages["/contracts"].text()
    api.configure(sources=showcase.configured(api.gitops))
    assert "The first pass has not finished for default" in opened(api.viewer, "/").text()


def test_a_mistyped_address_gets_a_page_that_says_why(api):
    api.gitops.sync(contracts.files() | showcase.suite_files(["Orders"]))
    huge = "9" * 30
    expected = {
        "/nothing/here": 404,
        "/static/none.css": 404,
        "/sources/default/sync": 405,
        "/destinations/none": 404,
        "/destinations/none/holds/none": 404,
        "/?team=none&env=none": 200,
        "/sources/default?done=approve&approved=%25": 200,
        "/sources/none": 404,
        "/sources/default/passes/77": 404,
        f"/sources/default/passes/{huge}": 422,
        f"/sources/default?before={huge}&problems={huge}": 422,
        "/sources/default/holds/none": 404,
        "/sources/nope/rollback?revision=main": 404,
        "/suites/Orders/checks/none": 404,
        f"/suites?page={huge}&q=%25%ff": 200,
        "/suites?page=-1": 200,
        "/contracts?page=9999999&status=none": 200,
        "/contracts/": 404,
        "/contracts/shop/orders?version=none": 404,
        "/contracts/shop/orders?against=none": 404,
        "/audit?since=yesterday": 422,
        "/audit?until=9999-12-31": 200,
        "/audit?since=0001-01-01T00:00%2B05:00": 422,
        f"/audit?before={2**62}": 200,
        "/audit?after=x": 422,
    }
    responses = {path: api.admin.get(path) for path in expected}
    assert {path: response.status_code for path, response in responses.items()} == expected
    assert all(Page(response).text() for response in responses.values())
    assert "There is no page at this address" in Page(api.anonymous.get("/nothing")).text()
    assert api.admin.get("/api/v1/nothing").json()["error"]["code"] == "http_error"
    assert "/docs" in opened(api.admin, "/").links()


@sqlite_only
def test_a_page_needs_nothing_from_another_host(api):
    page = opened(api.viewer, "/")
    assets = [its.get("src") or its["href"] for tag, its in page.elements if tag in ("script", "link")]
    assert len(assets) >= 3
    for path in assets:
        assert path.startswith("/static/")
        assert "immutable" in api.anonymous.get(path).headers["cache-control"]
    assert api.anonymous.get("/static/..%2Fpages.py").status_code == 404


def test_a_folder_source_has_every_page_but_no_rollback(tmp_path):
    token = "first-admin-" * 4
    write_files(tmp_path, showcase.example_files())
    with running_daemon(tmp_path, env={"TRUEUP_ADMIN_TOKEN": token}) as daemon:
        daemon.wait_for_pass()
        daemon.http.post("/sign-in", data={"token": token})
        pages = crawl(daemon.http)
    assert {page.response.status_code for page in pages.values()} == {200}
    assert "Synced Files on disk" in pages["/"].text("sources")
    assert pages["/sources/default"].text("actions") == "Suspend… Sync now"
