"""A check's page: its metric over time, and a place for each version."""

from hypothesis import example, given
from hypothesis import strategies as st
from msgspec import json

from tests.support.health import record
from tests.support.pages import opened, sqlite_only
from tests.support.repos import check
from tests.support.running import manifest, orders, synced
from trueup import clock
from trueup.services.suite_details import Judged
from trueup.suites.model import Check
from trueup.web.check_words import measured
from trueup.web.metric_chart import MOST_POINTS, chart_of
from trueup.workspace.results import Result

START = "2026-01-01T00:00:00.000000Z"


def of_type(type_="monitor:aggregate", fail=None, **config):
    return Check("c", "", type_, None, "gx", json.encode(config).decode(), None, None, fail, None, True)


def judged(check, metric, hour=0, rows=None):
    at = clock.later(START, hour * 3600)
    return Judged(Result("c", "r", "c", "pass", None, metric, rows, None, "worker", at), check, False)


def hourly(check, values):
    return [judged(check, value, hour) for hour, value in enumerate(values)][::-1]


def drawn(page, kind):
    return [its for _, its in page.elements if kind in its.get("class", "").split()]


@given(st.lists(st.none() | st.floats(), max_size=6), st.floats(-1e308, 1e308))
@example([1.7e308, -1.7e308], 0)
@example([5e-324, 0], 0)
@example([1e9, 1e9 + 1], 1e9)
@example([-3], -3)
def test_whatever_was_measured_lies_inside_the_plot_in_the_order_of_its_size(values, bound):
    it = of_type(max_value=bound)
    chart = chart_of(it, hourly(it, values))
    finite = [value for value in values if value is not None and abs(value) < float("inf")]
    assert (chart is None) == (not finite)
    if chart:
        heights = [point.y for point in chart.points if point.y is not None]
        assert all(0 <= y <= 100 for y in (*heights, *(level.y for level in chart.levels)))
        by_size = [y for _, y in sorted(zip(finite, heights, strict=True))]
        assert by_size == sorted(by_size, reverse=True)
        assert 2 <= len(set(chart.ticks)) == len(chart.ticks) <= 6 and max(map(len, chart.ticks)) < 30


def test_the_line_is_broken_by_a_blank_and_by_a_long_silence():
    it = of_type()
    results = [judged(it, 6, 101), judged(it, 5, 100), *hourly(it, [1, 2, None, 3, 4])]
    links = chart_of(it, results).links
    assert [(a.judged.result.metric, b.judged.result.metric) for a, b in links] == [(1, 2), (3, 4), (5, 6)]


def test_a_row_count_is_drawn_between_its_bounds_and_another_unit_is_left_out():
    rows = of_type("expect_table_row_count_to_be_between", min_value=10, max_value=40)
    chart = chart_of(rows, [judged(rows, None, 1, rows=20), judged(of_type("monitor:freshness", 5), 3)])
    assert [(point.x, point.y) for point in chart.points] == [(50, 50)]
    assert [(level.label, level.y) for level in chart.levels] == [("10 rows", 75), ("40 rows", 0)]
    assert chart.in_other_units == 1
    assert len(chart_of(of_type(), hourly(of_type(), range(300))).points) == MOST_POINTS


def test_each_result_lies_under_the_thresholds_that_judged_it(api):
    gitops = api.gitops
    synced(gitops, manifest() | orders(check("one", fail_threshold=5)))
    link = opened(api.viewer, "/suites/Orders").link("one")
    assert opened(api.viewer, link).text("metric") == ""
    record(gitops, "Orders", ("fail", None, 10), at=START)
    synced(gitops, orders(check("one", fail_threshold=20)))
    record(gitops, "Orders", ("error", "a timeout"), at=clock.later(START, 60))
    record(gitops, "Orders", ("pass", None, 10), at=clock.later(START, 120))

    page = opened(api.viewer, link)
    levels = [(its["x1"], its["x2"], its["y1"]) for its in drawn(page, "level")[:2]]
    assert levels == [("0%", "26.0%", "75.0%"), ("26.0%", "100%", "0.0%")]
    [label] = [its["aria-label"] for _, its in page.elements if its.get("role") == "img"]
    assert "3 results" in label and "1 error, 1 fail, 1 pass. Lowest 10%, highest 10%" in label
    assert len(drawn(page, "blank-mark")) == 1 and not drawn(page, "link")
    assert "Error a timeout fail at 20% 2" in page.text("results")


@sqlite_only
def test_every_version_has_its_anchor_on_every_page(api):
    for threshold in range(1, 6):
        synced(api.gitops, orders(check("one", fail_threshold=threshold)))
    first = opened(api.viewer, opened(api.viewer, "/suites/Orders").link("one"))
    second = opened(api.viewer, first.link("Version 2"))
    for page in (first, second):
        anchors = sorted(its["id"] for _, its in page.elements if its.get("id", "").startswith("version-"))
        assert anchors == [f"version-{number}" for number in range(1, 6)]
    assert first.text("version-2").startswith("Version 2 Updated: fail threshold")
    assert "fail threshold changed 2% 1%" in second.text("versions")


def test_a_volume_is_drawn_and_told_in_rows():
    for fail, lines in ((None, ["8 rows", "40 rows"]), (25, ["6 rows", "50 rows"]), (150, ["100 rows"])):
        it = of_type("monitor:volume", fail, min_rows=8, max_rows=40)
        results = [judged(it, 50, 1, rows=60), judged(it, 0, 0, rows=10)]
        chart = chart_of(it, results)
        assert (chart.lowest, chart.highest) == ("10 rows", "60 rows")
        assert [level.label for level in chart.levels] == lines
    assert list(map(measured, results)) == [("60 rows", "50% outside its bounds"), ("10 rows", "")]
