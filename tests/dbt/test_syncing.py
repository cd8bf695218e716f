"""Passes over a repository with a dbt project."""

import shutil

import pytest
import yaml

from tests.support import dbt
from tests.support.dbt import CUSTOMERS, ORDERS, PROJECT
from tests.support.harness import codes, on_sqlite
from tests.support.repos import suite
from trueup.planning.kinds.dbt.project import DbtProject
from trueup.planning.policy import Limits

REFERS = "customer_id: relationships to customers"
PRUNE = {"prune": True, "limits": Limits(resources=100, checks=100)}


@pytest.fixture
def read(monkeypatch):
    """The paths that passes have read as documents."""
    paths, real = [], DbtProject.read

    def spy(project, document, *rest):
        paths.append(document.path)
        return real(project, document, *rest)

    monkeypatch.setattr(DbtProject, "read", spy)
    return paths


def customers(*tests, **config):
    return dbt.models(dbt.model("customers", id=list(tests), config=config))


def test_a_project_syncs_heals_and_keeps_its_ids(gitops):
    assert not gitops.sync(dbt.project(), **PRUNE).problems
    suites, checks = gitops.suite_ids(), gitops.checks()
    assert set(suites) == {"shop/orders", "shop/customers"}
    assert not gitops.plan(full=True, **PRUNE).changed

    gitops.sql("UPDATE checks SET fail_threshold = 5")
    moved = {
        ORDERS: None,
        "transform/models/marts/all.yml": dbt.project({"not_null": {"where": "a"}})[ORDERS],
    }
    assert not gitops.sync(moved, **PRUNE).problems

    assert (gitops.suite_ids(), gitops.checks()) == (suites, checks)
    assert set(gitops.checks("fail_threshold").values()) == {None}


@on_sqlite
@pytest.mark.parametrize("as_folder", [False, True])
def test_an_edit_plans_only_the_suites_that_it_concerns(gitops, read, as_folder):
    if as_folder:
        gitops.address = type(gitops.address)(str(gitops.repo.path))
    other = "transform/models/other.yml"
    gitops.sync(dbt.project(**{other: dbt.models(dbt.model("other", id=["unique"]))}))

    def read_after(files):
        read.clear()
        assert not gitops.sync(files).problems
        return set(read)

    assert read_after({CUSTOMERS: customers("unique", "not_null")}) == {CUSTOMERS}
    assert read_after({"transform/models/customers.sql": "select 2"}) == set()
    assert read_after({"transform/macros/cents.sql": "{% macro cents() %}{% endmacro %}"}) == set()
    assert read_after({"transform/models/other.sql": ""}) == {other}
    assert read_after({CUSTOMERS: customers("unique", alias="people")}) == {CUSTOMERS, ORDERS}
    assert "analytics.people" in gitops.checks("config")[REFERS]["unexpected_rows_query"]
    assert read_after({CUSTOMERS: None}) == {ORDERS}
    assert "analytics.customers" in gitops.checks("config")[REFERS]["unexpected_rows_query"]


@on_sqlite
def test_a_change_is_credited_to_the_commit_that_moved_the_table(gitops):
    gitops.sync(dbt.project())
    before = len(gitops.events())
    moved = gitops.commit({"transform/models/customers.sql": "{{ config(alias='people') }}"}, author="mover")
    gitops.commit({ORDERS: dbt.project()[ORDERS] | {"version": 2}}, author="bystander")

    gitops.sync()

    events = [each for each in gitops.events(before) if each["type"].endswith(".update")]
    assert len(events) >= 2
    assert all(moved in str(each) and "bystander" not in str(each) for each in events)


@on_sqlite
@pytest.mark.parametrize(
    "slip",
    [
        {CUSTOMERS: "models: ["},
        {ORDERS: ""},
        {CUSTOMERS: {"modles": customers("unique")["models"]}},
        {CUSTOMERS: dbt.models({"name": "customers", "config": {"alias": "people"}, "colums": []})},
        {CUSTOMERS: customers("uniqe", alias="people")},
        {CUSTOMERS: customers({"unique": None}, alias="people")},
        {CUSTOMERS: customers({"unique": {"where": "{{ recent() }}"}}, alias="people")},
        {ORDERS: dbt.models(dbt.model("ordres", id=["not_null"]))},
        {ORDERS: dbt.models({"name": "orders", "columns": [{"name": "id", "test": ["not_null"]}]})},
        {PROJECT: "name: [shop"},
        {PROJECT: None},
        {PROJECT: {"name": "shop", "model-paths": ["modles"]}},
        {"transform/macros/own.sql": "{% test not_null(model, column_name) %}{% endtest %}"},
        {"trueup.yaml": dbt.manifest(project="transfrom")},
        {"trueup.yaml": dbt.manifest(manifest="m.json"), "transform/m.json": "{"},
    ],
)
def test_a_slip_deletes_and_changes_nothing(gitops, slip):
    def stored():
        return gitops.suite_ids(), gitops.checks("config"), dbt.targets(gitops)

    files = dbt.project(**{CUSTOMERS: customers("unique", alias="people")})
    gitops.sync(files, **PRUNE)
    before = stored()

    problems = gitops.sync(slip, **PRUNE).problems
    assert problems and len(set(problems)) == len(problems)
    assert stored() == before
    assert gitops.sync(full=True, **PRUNE).problems
    assert stored() == before
    mended = gitops.sync({path: files.get(path) for path in slip}, **PRUNE)
    assert (mended.problems, mended.changed) == ([], False)


@on_sqlite
def test_a_test_that_is_removed_is_pruned_beside_one_that_was_never_understood(gitops):
    gitops.sync(dbt.project("not_null", "our_own_test"), **PRUNE)

    report = gitops.sync(dbt.project("our_own_test", **{CUSTOMERS: customers()}), **PRUNE)

    assert (report.problems, codes(report.warnings)) == ([], ["dbt_not_checked"])
    assert (list(gitops.suite_ids()), list(gitops.checks())) == (["shop/orders"], [REFERS])


@on_sqlite
def test_a_project_that_is_not_named_any_more_is_released_with_a_hint(gitops):
    gitops.sync(dbt.project(**{"suites/own.yaml": suite("Own", "a")}), **PRUNE)

    report = gitops.sync({"trueup.yaml": dbt.manifest() | {"dbt": []}}, **PRUNE)

    assert (codes(report.warnings), len(gitops.suite_ids())) == (["project_unnamed"], 3)
    assert codes(gitops.sync({"suites/own.yaml": None}).problems) == ["no_documents"]


def test_a_pull_request_is_judged_against_its_base(cli, repo):
    base = repo.commit(dbt.project())

    repo.commit(dbt.project("not_nul"))
    [problem] = cli("validate", repo.path, "--base", base, "--json").json["problems"]
    assert "may cost the check `id: not_null`" in problem["message"]

    repo.commit(dbt.project(**{"transform/models/customers.sql": "{{ config(alias='people') }}"}))
    ran = cli("check", repo.path, "--base", base, "--sql", "--datasource", "warehouse=duckdb:///none.duckdb")
    assert "shop/orders" in ran.out and "analytics.people" in ran.out
    repo.commit(dbt.project("unique"))
    assert "shop/customers" not in cli("validate", repo.path, "--base", base).out


def count_tests(value):
    if isinstance(value, list):
        return sum(map(count_tests, value))
    items = value.items() if isinstance(value, dict) else ()
    return sum(
        len(it) if key in ("tests", "data_tests") and type(it) is list else count_tests(it)
        for key, it in items
    )


@on_sqlite
def test_real_projects_sync_without_drift_and_most_of_their_tests_become_checks(gitops, corpus):
    shutil.copytree(corpus / "dbt", gitops.repo.path, dirs_exist_ok=True, copy_function=shutil.copyfile)
    folders = [each.parent.relative_to(corpus / "dbt") for each in corpus.glob("dbt/**/dbt_project.yml")]
    manifest = dbt.manifest("snowflake") | {"dbt": [dbt.ENTRY | {"project": str(each)} for each in folders]}

    assert gitops.sync({"trueup.yaml": manifest}).problems == []
    assert not gitops.plan(full=True).changed

    tests = sum(
        count_tests(yaml.load(it.read_bytes(), yaml.CSafeLoader)) for it in corpus.glob("dbt/**/*.yml")
    )
    [(carried,)] = gitops.sql("""SELECT COUNT(*) FROM checks WHERE config LIKE '%"dbt_id":"test.%'""")
    assert len(folders) >= 5 and 0.85 * tests <= carried <= tests
