"""A suite's and a check's pages name the author that the audit log does."""

from tests.support.pages import opened
from tests.support.repos import check, suite


def orders(threshold):
    return {"suites/orders.yaml": suite("Orders", check("one", fail_threshold=threshold))}


def test_the_author_of_a_later_commit_in_the_same_pass_is_not_named(api):
    gitops = api.gitops
    gitops.commit(orders(1))
    gitops.commit({"NOTES.md": "a"}, "Add notes", "Innocent <i@example.com>")
    gitops.sync()
    path = f"/suites/{gitops.suite_ids()['Orders']}"
    assert "Innocent" not in opened(api.viewer, path).text()

    gitops.commit(orders(2), "Loosen", "Eve <e@example.com>")
    gitops.commit({"NOTES.md": "b"}, "Add more notes", "Innocent <i@example.com>")
    gitops.sync()
    page = opened(api.viewer, path)
    versions = opened(api.viewer, page.link("one"))
    assert "By Eve" in page.text("changed-by") and "By Eve" in versions.text("version-2")
    assert "Innocent" not in page.text() + versions.text()

    gitops.commit(orders(3), "Loosen again", "Kim <k@example.com>")
    gitops.sync()
    text = opened(api.viewer, path).text("changed-by")
    assert "Loosen again" in text and "Kim" in text and "Eve" not in text
