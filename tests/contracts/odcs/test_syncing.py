import contextlib
import re
import sqlite3
import subprocess
import sys

import pytest

from tests.support.cli import run_cli
from tests.support.harness import codes
from tests.support.odcs import contract, public_files, text_of
from tests.support.released import running_release
from tests.support.repos import write_files

PATH = "contracts/shop.odcs.yaml"
NOTE = "name: note, required: true"


def weighed(maximum, *others, **fields):
    weight = f"name: weight, logicalType: number, logicalTypeOptions: {{maximum: {maximum}}}"
    return {PATH: text_of(contract(*others, weight, **fields))}


def actions(report):
    return {(entry.name, entry.action) for entry in report.resources}


def test_an_edit_updates_the_contract_and_its_checks_in_one_pass(gitops):
    assert actions(gitops.sync(weighed(100))) == {("odcs/shop", "create"), ("shop/orders", "create")}
    ids = gitops.checks()

    report = gitops.sync(weighed(50, NOTE))

    assert actions(report) == {("odcs/shop", "update"), ("shop/orders", "update")}
    assert gitops.checks("config") == {
        "weight is in range": {"column": "weight", "max_value": 50},
        "note is not null": {"column": "note"},
    }
    assert ids.items() <= gitops.checks().items()
    assert not gitops.plan(full=True).changed


@pytest.mark.parametrize("failing", ["suites", "contracts.store"])
def test_the_contract_and_its_checks_change_together_or_not_at_all(gitops, monkeypatch, failing):
    def fail(*_arguments):
        raise RuntimeError("the disk is full")

    gitops.sync(weighed(100))
    with monkeypatch.context() as patch, pytest.raises(RuntimeError):
        patch.setattr(f"trueup.workspace.{failing}.write", fail)
        gitops.sync(weighed(50))
    assert actions(gitops.plan(full=True)) == {("odcs/shop", "update"), ("shop/orders", "update")}


def test_a_refused_contract_leaves_its_checks_alone_until_the_bump(gitops):
    gitops.sync(weighed(50, NOTE))
    before = gitops.checks("config")

    report = gitops.sync(weighed(100, version="1.1.0"), prune=True)

    assert codes(report.problems) == ["version_bump_required"] * 2
    assert [(problem.line, problem.message.partition(":")[0]) for problem in report.problems] == [
        (7, "`orders.note` is removed"),
        (12, "`orders.weight` has a looser `maximum`"),
    ]
    assert gitops.checks("config") == before

    assert gitops.sync(weighed(100, version="2.0.0"), prune=True).problems == []
    assert gitops.checks("config") == {"weight is in range": {"column": "weight", "max_value": 100}}


def test_a_step_back_in_status_holds_the_checks_too(gitops):
    gitops.sync(weighed(50))
    report = gitops.sync(weighed(10, status="draft"))
    assert [(problem.code, problem.line) for problem in report.problems] == [("status_transition_invalid", 5)]
    assert gitops.checks("config")["weight is in range"]["max_value"] == 50


def test_a_file_that_loses_its_version_prunes_nothing(gitops):
    gitops.sync(weighed(50, status="draft") | {"contracts/other.odcs.yaml": contract(id="other")})
    report = gitops.sync(weighed(50, status="draft", version=None), prune=True)
    assert codes(report.problems) == ["document_shape_invalid"]
    assert not report.changed and not report.held
    assert list(gitops.checks()) == ["weight is in range"]


def test_a_renamed_object_with_an_id_keeps_its_suite(gitops):
    gitops.sync(weighed(50, table={"id": "t1", "physicalName": "T"}))
    suite_id, check_ids = gitops.suite_ids()["shop/orders"], gitops.checks()
    gitops.sync(weighed(50, table={"id": "t1", "physicalName": "T", "name": "sales"}))
    assert gitops.suite_ids() == {"shop/sales": suite_id}
    assert gitops.checks() == check_ids


def test_a_derived_check_heals(gitops):
    gitops.sync(weighed(50))
    ids = gitops.checks()
    gitops.sql("DELETE FROM checks")
    assert actions(gitops.sync()) == {("shop/orders", "update")}
    assert gitops.checks() == ids


def with_own_ids(files):
    """Many public files share an id, so each gets its own. The rest of its text stays as it is."""
    return {
        f"contracts/{number}{file.suffix}": re.sub(
            r"(?m)^id:.*", f"id: public-{number}", file.read_text(), count=1
        )
        for number, file in enumerate(files)
    }


def test_every_valid_public_file_syncs_and_then_shows_no_drift(gitops, corpus):
    files = with_own_ids(public_files(corpus, valid=True))
    report = gitops.sync(files)
    assert report.problems == []
    assert gitops.sql("SELECT count(*) FROM contracts") == [(len(files),)]
    assert "odcs_schema_departure" not in codes(report.warnings)
    again = gitops.plan(full=True)
    assert not again.changed and again.resources == again.problems == []
    assert again.summary.unchanged == report.summary.create


def test_an_invalid_public_file_syncs_with_a_warning_or_is_refused_with_a_line(gitops, corpus):
    files = with_own_ids(public_files(corpus, valid=False))
    report = gitops.sync(files)
    assert {problem.path for problem in report.problems + report.warnings if problem.line} == set(files)
    assert len(report.problems) < 5
    assert not gitops.plan(full=True).changed


def test_validate_against_a_base_applies_the_gate(cli, repo):
    base = repo.commit(weighed(50, NOTE))
    write_files(repo.path, weighed(50))
    assert cli("validate", repo.path).code == 0
    ran = cli("validate", repo.path, "--base", base, "--json")
    assert (ran.code, [problem["code"] for problem in ran.json["problems"]]) == (2, ["version_bump_required"])


def test_validating_a_file_loads_no_heavy_library(tmp_path):
    write_files(tmp_path, weighed(50))
    script = (
        "import sys; from trueup.cli.main import run_command; code = run_command(['validate', sys.argv[1]]); "
        "print(code, sorted({'pydantic', 'sqlalchemy', 'httpx', 'git'} & sys.modules.keys()))"
    )
    ran = subprocess.run([sys.executable, "-c", script, tmp_path / PATH], capture_output=True, text=True)
    assert ran.stdout.splitlines()[-1] == "0 []"


def with_customers(to="customers.id", schema="dev"):
    rules = [
        {"metric": "nullValues", "mustBeLessThan": 10},
        {"metric": "nullValues", "mustBeLessThan": 50, "unit": "percent"},
        {"id": "positive", "type": "sql", "query": "SELECT MIN({property}) FROM {object}", "mustNotBe": 0},
        {"id": "writes", "type": "sql", "query": "DROP TABLE {object}", "mustBe": 0},
    ]
    data = contract({"name": "buyer", "quality": rules, "relationships": [{"to": to}]})
    data["schema"].append({"name": "customers", "properties": [{"name": "id"}]})
    manifest = {"suites": [{"path": PATH, "target": {"schema": schema}}]} if schema else {}
    return {PATH: text_of(data), "trueup.yaml": manifest}


def test_a_relationship_follows_its_binding_and_outlives_a_typo(gitops):
    gitops.sync(with_customers())
    assert gitops.sync(with_customers(schema="staging")).problems == []
    assert "staging.customers" in str(gitops.checks("config")["buyer refers to customers.id"])

    report = gitops.sync(with_customers(to="custmers.id", schema="staging"), prune=True)

    assert "may cost the check `buyer refers to customers.id`" in report.problems[0].message


def test_a_contract_without_tables_needs_no_connection(gitops):
    manifest = {"suites": [{"path": PATH, "connection": "nowhere"}]}
    assert gitops.sync({PATH: text_of(contract(schema=[])), "trueup.yaml": manifest}).problems == []


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_workspace_of_the_first_release_gains_the_sql_checks_on_its_next_pass(database_url, repo, tmp_path):
    repo.commit(with_customers(schema=None))
    sync = "sync", repo.url, "--db", database_url, "--json"
    with running_release(tmp_path) as released:
        assert released.cli(*sync).code == 0
    query = "SELECT name, id, fail_threshold FROM checks"
    with contextlib.closing(sqlite3.connect(database_url.removeprefix("sqlite:///"))) as db:
        [before] = db.execute(query).fetchall()

        assert run_cli(*sync).code == 0

        after = db.execute(query).fetchall()
    assert before in after and len(after) == 4
