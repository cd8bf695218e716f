"""The audit page, for one check."""

from tests.support.health import bound, record
from tests.support.pages import opened
from tests.support.running import synced


def test_a_checks_events_are_its_changes_and_its_failures(api):
    synced(api.gitops, bound("Orders", "Parcels"))
    record(api.gitops, "Orders", "pass", "fail")
    check = opened(api.viewer, opened(api.viewer, "/suites/Orders").link("two"))
    for path in (check.link("Its events"), "/audit?resource=ord&check=TWO"):
        text = opened(api.viewer, path).text("events")
        assert (text.count("check.create"), text.count("suite.fail"), "suite.create" in text) == (1, 1, False)
    assert "suite.fail" not in opened(api.viewer, "/audit?resource=Orders&check=one").text("events")
    assert "Of which suite?" in opened(api.viewer, "/audit?check=two").text()
    assert "its name under Check" in opened(api.viewer, "/audit?resource=two").text()
