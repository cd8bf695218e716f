import pytest

from trueup.suites.gx.exporting import LeftOut, export_suite

NOT_NULL = "expect_column_values_to_not_be_null"


def exported(expectation_type, **config):
    check = {"name": "one", "expectation_type": expectation_type, "config": config}
    [expectation] = export_suite({"name": "parcels", "checks": [check]}).suite["expectations"]
    return expectation


def test_labels_stand_beside_the_arguments_and_meta_carries_the_name():
    assert exported(NOT_NULL, column="a", severity="info", meta={"team": "post"}, id="x", notes=None) == {
        "type": NOT_NULL,
        "kwargs": {"column": "a"},
        "severity": "info",
        "meta": {"team": "post", "trueup_check": "one"},
    }


def test_keys_that_custom_sql_ignores_are_not_passed_on():
    expectation = exported("unexpected_rows_expectation", unexpected_rows_query="SELECT 1", x=1, meta="m")
    assert expectation["kwargs"] == {"unexpected_rows_query": "SELECT 1"}
    assert expectation["meta"] == {"trueup_check": "one"}


@pytest.mark.parametrize(
    "kind", ["expect_multicolumn_sum_to_equal", "expect_select_column_values_to_be_unique_within_record"]
)
def test_a_list_of_columns_skips_rows_in_the_words_for_a_list(kind):
    kwargs = exported(kind, column_list=["a", "b"], ignore_row_if="neither")["kwargs"]
    assert kwargs["ignore_row_if"] == "never"


def test_checks_that_are_off_or_that_it_cannot_run_are_named():
    checks = [
        {"name": "off", "expectation_type": NOT_NULL, "enabled": False},
        {"name": "monitor", "expectation_type": "monitor:volume"},
        {"name": "native", "expectation_type": "dmf:null_count"},
    ]
    export = export_suite({"name": "parcels", "checks": checks})
    assert export.suite["expectations"] == []
    assert export.suite["meta"]["trueup_left_out"] == ["off", "monitor", "native"]
    assert export.left_out[:2] == [LeftOut("off", "disabled"), LeftOut("monitor", "unsupported")]
