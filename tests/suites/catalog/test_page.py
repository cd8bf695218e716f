from trueup.suites.catalog.page import render_page


def test_the_page_of_check_types_is_current(pytestconfig):
    page = (pytestconfig.rootpath / "docs/check-types.md").read_text("utf-8")
    assert page == render_page(), "run: python -m trueup.suites.catalog.page > docs/check-types.md"
