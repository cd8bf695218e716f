"""`validate`, `init` and `schema`: all that needs no workspace."""

import subprocess
import sys
from pathlib import Path

import jsonschema_rs
import pytest

from tests.support.repos import check, suite, write_files
from trueup.documents.reading import read_document

EXAMPLE = Path(__file__).parents[2] / "examples" / "repository"
FAULTY = """\
name: Orders
checks:
  - name: misspelt field
    expectation_type: expect_column_values_to_be_unique
    fail_treshold: 1
  - name: misspelt type
    expectation_type: expect_column_values_to_be_uniqe
  - name: 2024
    expectation_type: expect_column_values_to_be_unique
  - name: bad config
    expectation_type: expect_column_values_to_be_unique
    config:
      column: id
      mostly: 2
"""


def test_every_problem_comes_with_its_file_and_line(cli, tmp_path):
    write_files(tmp_path, {"orders.yaml": FAULTY})

    ran = cli("validate", "orders.yaml", "--json")

    assert (ran.code, ran.json["document_count"], ran.json["check_count"]) == (2, 1, 4)
    problems = ran.json["problems"]
    assert [(p["path"], p["line"], p["location"], p["code"]) for p in problems] == [
        ("orders.yaml", 5, "checks[0].fail_treshold", "document_shape_invalid"),
        ("orders.yaml", 7, "checks[1]", "check_config_invalid"),
        ("orders.yaml", 8, "checks[2].name", "document_shape_invalid"),
        ("orders.yaml", 14, "checks[3]", "check_config_invalid"),
    ]
    assert "`fail_threshold`" in problems[0]["message"] and "be_unique`" in problems[1]["message"]
    assert not (tmp_path / ".trueup").exists()


def test_a_misspelt_key_that_a_monitor_would_ignore_is_a_warning(cli, tmp_path):
    drift = {
        "name": "a",
        "kind": "schema_drift",
        "expectation_type": "monitor:schema_drift",
        "config": {"ignore_colums": []},
    }
    write_files(tmp_path, {"a.yaml": suite("A", drift)})

    assert [warning["code"] for warning in cli("validate", "a.yaml", "--json").json["warnings"]] == [
        "config_key_ignored"
    ]


def test_each_env_of_the_nearest_manifest_is_checked(cli, tmp_path):
    manifest = {
        "connections": [
            {"name": "w", "env": "dev", "type": "s3"},
            {"name": "w", "env": "prod", "type": "snowflake"},
        ],
        "suites": [{"path": "**", "connection": "w"}],
    }
    frames_only = check("a", expectation_type="expect_column_values_to_be_json_parseable")
    write_files(tmp_path / "team", {"trueup.yaml": manifest, "suites/a.yaml": suite("A", frames_only)})

    for path in ("team", "team/suites", "team/suites/a.yaml"):
        [problem] = cli("validate", path, "--json").json["problems"]
        assert problem["path"] == "team/suites/a.yaml" and "snowflake" in problem["message"]


def test_two_files_with_one_identity_are_found(cli, tmp_path):
    write_files(tmp_path, {"suites/a.yaml": suite("A"), "suites/b.yaml": suite("A")})

    assert [problem["code"] for problem in cli("validate", "--json").json["problems"]] == [
        "duplicate_resource"
    ] * 2


def test_a_folder_without_documents_fails_and_says_what_would_take_its_files(cli, tmp_path):
    write_files(tmp_path, {"quality/a.yaml": suite("A")})

    ran = cli("validate", ".")

    assert ran.code == 2 and 'include: ["quality/*.yaml"]' in ran.out


def test_against_a_base_only_what_the_change_broke_fails(cli, repo):
    repo.commit({"suites/old.yaml": "name: [", "suites/a.yaml": suite("A", "x")})
    write_files(repo.path, {"suites/new.yaml": suite("New")})
    assert cli("validate", "repo", "--base", "main").code == 0

    write_files(
        repo.path,
        {
            "suites/a.yaml": suite(
                "A", {"name": "x", "kind": "pii_drift", "expectation_type": "monitor:pii_drift"}
            )
        },
    )
    result = cli("validate", "repo", "--base", "main", "--json").json

    assert [problem["path"] for problem in result["problems"]] == ["repo/suites/a.yaml"]
    assert [warning["path"] for warning in result["warnings"]] == ["repo/suites/old.yaml"]


def test_annotations_cannot_be_broken_out_of(cli, tmp_path):
    write_files(tmp_path, {"a,b.yaml": suite("A", **{"x\n::error::%": 1})})

    annotation, verdict = cli("validate", "a,b.yaml", "--format", "github").out.splitlines()

    assert annotation.startswith(
        "::error file=a%2Cb.yaml,line=4,title=document_shape_invalid::x%0A::error::%25"
    )
    assert verdict.startswith("invalid")


def test_validate_loads_neither_the_database_nor_the_server():
    script = (
        "import sys; from trueup.cli.main import run_command; code = run_command(sys.argv[1:]); "
        "sys.exit(code or ' '.join({'sqlalchemy', 'fastapi', 'alembic', 'git'} & sys.modules.keys()) or 0)"
    )

    done = subprocess.run([sys.executable, "-c", script, "validate", EXAMPLE], capture_output=True, text=True)

    assert (done.returncode, done.stderr) == (0, "")


def test_a_starter_repository_is_valid_and_is_never_overwritten(cli, tmp_path):
    assert [cli(command, "new").code for command in ("init", "validate", "sync", "init")] == [0, 0, 0, 4]
    assert (tmp_path / "new/.github/workflows/trueup.yml").exists()


@pytest.mark.parametrize(("kind", "example"), [("suite", "suites/rentals.yaml"), ("manifest", "trueup.yaml")])
def test_an_editors_schema_takes_the_example_and_refuses_a_typo(cli, kind, example):
    validator = jsonschema_rs.validator_for(cli("schema", kind).json)
    data = read_document(example, (EXAMPLE / example).read_bytes()).data

    assert validator.is_valid(data) and not validator.is_valid(data | {"typo": 1})
