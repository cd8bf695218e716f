"""Which suites fail, and since when."""

from tests.support.health import bound, record
from tests.support.pages import opened, sqlite_only
from tests.support.running import synced
from trueup.workspace import suite_index

DAYS = [f"2020-01-0{day}T00:00:00.000000Z" for day in range(1, 6)]


def test_a_check_that_errs_does_not_hide_one_that_fails(api):
    synced(api.gitops, bound("Both", "Broken", "Fine"))
    for name, verdicts in {"Both": ("fail", "error"), "Broken": ("pass", "error"), "Fine": ("pass",)}.items():
        record(api.gitops, name, *verdicts)
    for _ in ("as a result left the index", "as an edit does"):
        text = opened(api.viewer, "/").text("health")
        assert (
            "Failing 1 suite Erroring 2 suites" in text and "Both dev 1 check failing since just now" in text
        )
        listed = opened(api.viewer, "/suites?health=fail").text("suites")
        assert "Both Synced Error 1 check, 1 more failing" in listed and "Broken" not in listed
        ids = api.gitops.suite_ids().values()
        with api.gitops.workspace.writing() as db:
            suite_index.refresh(db, ids)


def test_a_failure_dates_from_its_first_result_until_it_ends(api):
    synced(api.gitops, bound("Orders"))
    path = f"/suites/{api.gitops.suite_ids()['Orders']}"
    steps = [("fail", 0), ("pass", None), ("fail", 2), ("critical", 2), ("fail", 2)]
    for at, (verdict, began) in zip(DAYS, steps, strict=True):
        record(api.gitops, "Orders", verdict, "error", at=at)
        suite = opened(api.viewer, path)
        for page in (suite, opened(api.viewer, suite.link("one"))):
            text = page.text("failing-since")
            assert text == "" if began is None else DAYS[began][:10] in text


@sqlite_only
def test_the_overview_names_five_and_leads_to_the_rest(api):
    names = [f"S{number}" for number in range(7)]
    synced(api.gitops, bound(*names))
    for name in names:
        record(api.gitops, name, "fail")
    page = opened(api.viewer, "/")
    assert [name for name in names if name in page.text("failing-suites")] == names[:5]
    assert page.link("See all 7 failing suites") == "/suites?health=fail"
    assert opened(api.viewer, "/?env=prod").text("failing-suites") == ""
