import re

from tests.support.pages import opened, sqlite_only
from tests.support.repos import check, suite
from tests.support.showcase import fill, suite_files
from trueup.services import connections


def names(client, query=""):
    return re.findall(r'href="/suites/[^"]+">([^<]+)<', opened(client, f"/suites?{query}").response.text)


@sqlite_only
def test_each_suite_shows_how_it_stands(api):
    fill(api.gitops)
    text = opened(api.viewer, "/suites").text()
    for row in ("Fees Held", "Lockers Synced", "Refunds Refused", "Routes Drifted", "Vans Orphaned"):
        assert row in text
    assert "suites/refunds.yaml:4" in opened(api.viewer, "/suites/Refunds").text("refused")
    checks = opened(api.viewer, "/suites/Rentals").text("checks")
    assert "must be in set · Validity plan value set" in checks
    assert "warn at 0.1% fail at 1% Warn 0.258333% 31 of 12,000 rows" in checks


def test_a_search_ignores_case_and_accents_in_any_script_and_follows_changes(api):
    api.gitops.sync(suite_files(["Überweisungen", "Orders", "Orders 100%"]))
    for spelling in ("üBER", "uber", "U\u0308ber", "ördérs+100"):
        assert names(api.viewer, f"q={spelling}") == ["Orders 100%" if "100" in spelling else "Überweisungen"]
    assert names(api.viewer, "q=%25+suites/") == ["Orders 100%"]
    assert names(api.viewer, "source=other") == []
    api.gitops.sync({"suites/orders.yaml": None, "suites/moved/o.yaml": suite("Orders", "id is set")})
    assert names(api.viewer, "q=moved") == ["Orders"]
    api.gitops.sync({"suites/moved/o.yaml": None}, prune=True)
    assert opened(api.viewer, "/suites").text().startswith("Suites 2 suites")


def test_a_private_suite_shows_nowhere_until_it_is_shared(api):
    api.gitops.sync(suite_files(["Orders"]))
    analyst, other = api.user("analyst"), api.user("other")
    [connection] = connections.list_connections(api.gitops.session)
    made = analyst.post("/api/v1/suites", json={"name": "Salaries", "connection_id": connection.id}).json()[
        "id"
    ]

    assert names(analyst) == names(api.admin) == ["Orders", "Salaries"]
    assert "None; made by analyst" in opened(analyst, f"/suites/{made}").text()
    assert opened(other, "/suites?q=sal").text().startswith("Suites 0 suites")
    assert other.get(f"/suites/{made}").status_code == 404
    for query in ("", "resource=Salaries", f"resource={made}", "actor=analyst"):
        assert "Salaries" not in opened(other, f"/audit?{query}").text()

    shared = analyst.post(f"/api/v1/suites/{made}/shares", json={"user": "other", "permission": "view"})
    assert shared.is_success, shared.text
    assert names(other, "q=sal") == ["Salaries"]
    assert "suite.create Salaries" in opened(other, "/audit?resource=Salaries").text()


@sqlite_only
def test_versions_stand_side_by_side_with_their_makers_and_changes(api):
    gitops = api.gitops
    gitops.sync({"suites/a.yaml": suite("A", check("one", fail_threshold=1))})
    gitops.commit({"suites/a.yaml": suite("A", check("one", column="key", fail_threshold=1))}, "Use the key")
    revision = gitops.sync().revision
    gitops.sql("UPDATE checks SET fail_threshold = 9")
    gitops.sync()

    page = opened(api.viewer, opened(api.viewer, "/suites/A").link("one"))
    text = page.text("versions")
    assert re.search(
        f"Version 4.*Put back.*Version 3.*Edited in SQL.*Version 2.*Use the key {revision[:7]} · Test Author",
        text,
    )
    assert "fail threshold changed 1% changed 9% 1% config.column key key changed key" in text
    assert text.count("changed") == 4  # one is in the hint
    first = opened(api.viewer, page.link("Next")).text("versions")
    assert "Version 1" in first and first.count("changed") == 1


@sqlite_only
def test_a_check_that_was_damaged_in_sql_can_still_be_read(api):
    api.gitops.sync({"suites/a.yaml": suite("A", "one")})
    api.gitops.sql("UPDATE checks SET config = '[1]', fail_threshold = 'high', dimension = 5")
    link = opened(api.viewer, "/suites/A").link("one")
    api.gitops.sync()
    assert "changed [1]" in opened(api.viewer, link).text("versions")
