import json

import pytest

from trueup.documents.reading import read_document

SUITE = {
    "expectation_suite_name": "Blåbær",
    "expectations": [
        {
            "expectation_type": "expect_column_values_to_be_in_set",
            "kwargs": {"column": "land", "value_set": ["NO"]},
        },
        {"expectation_type": "expect_column_to_exist", "kwargs": {"column": "land"}},
    ],
}
DOCUMENT = """\
version: 1
name: Blåbær
checks:
- name: land is an allowed value
  expectation_type: expect_column_values_to_be_in_set
  config:
    column: land
    value_set:
    - "NO"
"""


@pytest.fixture
def gx_file(tmp_path):
    file = tmp_path / "gx.json"
    file.write_text(json.dumps(SUITE, indent=1))
    return file


def test_the_document_goes_to_stdout_and_the_losses_to_stderr(cli, gx_file):
    ran = cli("convert", gx_file)
    assert (ran.code, ran.out) == (0, DOCUMENT)
    assert (
        "gx.json:13: warning: expectations[1]: left out: there is no check type `expect_column_to_exist`"
        in ran.err
    )
    assert ran.err.endswith("Carried 1 of 2 expectations.\n")


@pytest.mark.parametrize("name", ["berries.yaml", "berries.json"])
def test_the_written_file_is_a_valid_suite(cli, gx_file, tmp_path, name):
    output = tmp_path / "suites" / name
    assert cli("convert", gx_file, "-o", output).out == ""
    assert read_document(name, output.read_bytes()).data == read_document("a.yaml", DOCUMENT).data
    assert cli("validate", output).code == 0


def test_converting_again_keeps_comments_and_spares_a_file_that_cannot_be_read(cli, gx_file, tmp_path):
    output = tmp_path / "berries.yaml"
    output.write_text("# Mine\n")
    assert [cli("convert", gx_file, "-o", output).code for _ in range(2)] == [0, 0]
    assert output.read_text("utf-8") == "# Mine\n" + DOCUMENT

    output.write_text("name: [half edited\n")
    ran = cli("convert", gx_file, "-o", output)
    assert (ran.code, output.read_text()) == (3, "name: [half edited\n")
    assert "berries.yaml:2" in ran.err


@pytest.mark.parametrize("name", ["other.yaml", "other.json"])
@pytest.mark.parametrize("content", ['{"name": "Other", "checks": []}', '{"models": [{"name": "a"}]}'])
def test_another_document_is_never_written_over(cli, gx_file, tmp_path, name, content):
    (output := tmp_path / name).write_text(content)
    assert (cli("convert", gx_file, "-o", output).code, output.read_text()) == (4, content)


def test_the_original_is_never_written_over(cli, gx_file):
    assert cli("convert", gx_file, "-o", gx_file).code == 4
    assert json.loads(gx_file.read_text()) == SUITE


def test_a_file_that_is_no_suite_is_refused(cli, gx_file):
    gx_file.write_text('{"results": []}')
    ran = cli("convert", gx_file)
    assert (ran.code, ran.out) == (3, "")
    assert "not a Great Expectations suite" in ran.err


def test_every_public_suite_converts_to_a_valid_document_and_nothing_goes_unreported(cli, corpus, tmp_path):
    files = sorted((corpus / "gx").rglob("*.json"))
    left_out = 0
    for number, file in enumerate(files):
        ran = cli("convert", file, "-o", tmp_path / "suites" / f"{number}.yaml")
        assert ran.code == 0
        assert ran.err.count("[expectation_left_out]") == ran.err.count("there is no check type")
        left_out += ran.err.count("[expectation_left_out]")
    verdict = cli("validate", tmp_path / "suites", "--json").json
    assert (verdict["valid"], verdict["document_count"]) == (True, len(files))
    assert verdict["check_count"] + left_out == sum(
        len(json.loads(f.read_bytes())["expectations"]) for f in files
    )


@pytest.mark.parametrize("name", ["gx.json", "gx"])
@pytest.mark.parametrize(
    ("kwargs", "reason"),
    [
        ('"max_value": Infinity', "in `max_value`, a number must be finite"),
        ('"min_value": -Infinity, "max_value": 5', "in `min_value`, a number must be finite"),
        ('"max_value": 5, "mostly": NaN', "in `mostly`, a number must be finite"),
        ('"max_value": 1e999', "in `max_value`, a number must be finite"),
        ('"max_value": {"$PARAMETER": "top"}', "in `max_value`, a number must be finite"),
        (r'"max_value": "\u0000"', "in `max_value`, text may not hold the NUL character"),
        (r'"max_value": "\ud800"', "in `max_value`, text holds half of a surrogate pair"),
    ],
)
def test_a_value_that_no_document_may_hold_costs_only_its_expectation(cli, tmp_path, name, kwargs, reason):
    (tmp_path / name).write_text(
        '{"name": "Blåbær", "suite_parameters": {"top": Infinity}, "expectations": [\n'
        f"{json.dumps(SUITE['expectations'][0])},\n"
        f'{{"type": "expect_column_values_to_be_between", "kwargs": {{"column": "kg", {kwargs}}}}}]}}',
        "utf-8",
    )
    ran = cli("convert", tmp_path / name)
    assert (ran.code, ran.out) == (0, DOCUMENT)
    assert f"{name}:3: warning: expectations[1]: left out: {reason}" in ran.err


def test_such_a_value_in_a_label_costs_only_the_label(cli, gx_file):
    profiled = SUITE["expectations"][0] | {"meta": {"mean": float("nan")}}
    gx_file.write_text(json.dumps(SUITE | {"expectations": [profiled]}))
    ran = cli("convert", gx_file)
    assert (ran.code, ran.out) == (0, DOCUMENT)
    assert "`meta` is dropped, as a number must be finite" in ran.err


def test_such_a_value_in_the_name_refuses_the_suite(cli, gx_file):
    gx_file.write_text(json.dumps(SUITE | {"expectation_suite_name": "\ud800"}))
    ran = cli("convert", gx_file)
    assert ran.code == 3
    assert "the suite's name: text holds half" in ran.out + ran.err
