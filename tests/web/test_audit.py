import re
from urllib.parse import quote

import pytest

from tests.support.pages import opened, sqlite_only
from tests.support.repos import suite
from tests.support.showcase import suite_files


def numbers(page):
    return [int(number) for number in re.findall(r'title="Event (\d+)"', page.response.text)]


def test_each_filter_narrows_the_log(api):
    gitops, admin = api.gitops, api.admin
    gitops.sync(suite_files(["Orders", "Gone"]))
    gitops.other_source("second").sync(suite_files(["Other"]))
    gitops.sql("UPDATE suites SET description = 'edited' WHERE name = 'Orders'")
    gitops.sync({"suites/gone.yaml": None}, prune=True)
    events = gitops.events()[::-1]
    last = events[0]["time"]
    expected = {
        "source=second": lambda event: event["data"]["source"] == "second",
        "resource=Gone": lambda event: event["data"].get("name") == "Gone",
        f"resource={gitops.suite_ids()['Orders']}": lambda event: event["data"].get("name") == "Orders",
        "actor=sql": lambda event: event["data"]["actor"] == "sql",
        "cause=drift&actor=&since=": lambda event: event["data"]["cause"] == "drift",
        f"since={last}": lambda event: event["time"] == last,
        f"until={events[-1]['time']}": lambda event: event is events[-1],
        f"since=0001-01-01&until={last[:10]}": bool,
        f"until={last[:16]}": bool,
    }
    for query, matches in expected.items():
        wanted = [event["seq"] for event in events if matches(event)]
        assert wanted and numbers(opened(admin, f"/audit?{query}")) == wanted, query


@sqlite_only
def test_paging_keeps_the_filter_and_misses_nothing_either_way(api):
    api.gitops.sync({"suites/a.yaml": suite("A", *(f"check {number}" for number in range(120)))})
    pages = [opened(api.viewer, "/audit?resource=A")]
    while older := pages[-1].links(rel="next"):
        pages.append(opened(api.viewer, older[0]))
    of_the_suite = [event["seq"] for event in api.gitops.events() if event["data"].get("name") == "A"]
    assert [number for page in pages for number in numbers(page)] == of_the_suite[::-1]
    assert len(pages) == 3
    for page, newer in zip(pages[1:], pages, strict=False):
        back = opened(api.viewer, page.link("Newer"))
        assert (numbers(back), back.links(rel="prev")) == (numbers(newer), newer.links(rel="prev"))


@sqlite_only
def test_resources_that_share_a_name_are_offered_to_choose_from(api):
    api.gitops.sync(suite_files(["Orders"]))
    api.gitops.other_source("live").sync(suite_files(["Orders"]), env="prod")
    choices = opened(api.viewer, "/audit?resource=Orders").text("namesakes")
    assert "suite Orders in default" in choices and "suite Orders in live" in choices


@pytest.mark.parametrize("statement", ["UPDATE resources SET name = 'other'", "DELETE FROM resources"])
def test_a_name_is_looked_up_in_the_log_itself(api, statement):
    name = 'Orders "50%" é'
    api.gitops.sync({"suites/a.yaml": suite(name, "x"), "suites/b.yaml": suite(name.lower(), "x")})
    wanted = [event["seq"] for event in api.gitops.events() if event["data"].get("name") == name]

    api.gitops.sql(statement)

    assert wanted and numbers(opened(api.viewer, f"/audit?resource={quote(name)}")) == wanted[::-1]
