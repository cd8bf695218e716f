"""Slips in a dbt project that would read as deletions, and edits that look like them and are not."""

import pytest

from tests.support import dbt
from tests.support.dbt import ORDERS, PROJECT
from tests.support.harness import codes, on_sqlite
from trueup.planning.policy import Limits

pytestmark = on_sqlite

PRUNE = {"prune": True, "limits": Limits(resources=100, checks=100)}
ITEMS, RAW, MOVED = (f"transform/models/{name}.yml" for name in ("items", "raw", "marts/all"))
ENTRY = """\
  - name: orders
    columns:
      - name: id
        data_tests: [unique]
      - name: status
        data_tests: [not_null]
"""
FILES = {
    "trueup.yaml": dbt.manifest(),
    PROJECT: "name: shop",
    ORDERS: f"version: 2\nmodels:\n{ENTRY}",
    ITEMS: """\
models:
  - name: people
    columns: [{name: id, data_tests: [unique]}]
    versions: [{v: 1}]
  - name: items
    config: {contract: {enforced: true}}
    columns: [{name: id, constraints: [{type: not_null}]}]
""",
    RAW: """\
sources:
  - name: raw
    config:
      loaded_at_field: at
      freshness: {error_after: {count: 1, period: day}}
    tables: [{name: events}]
""",
} | {f"transform/models/{name}.sql": "select 1" for name in ("orders", "items", "people")}
MISSPELT = ENTRY.replace("columns", "colums")
TOO_DEEP = "".join(f"    {line}" for line in ENTRY.splitlines(keepends=True))
LISTED = "columns: [{name: id, constraints: [{type: not_null}]}]"


def edited(path, old, new):
    assert old in FILES[path]
    return {path: FILES[path].replace(old, new)}


SLIPS = {
    "moved out": ({ORDERS: None, "transform/model/all.yml": FILES[ORDERS]}, "suite `shop/orders`"),
    "moved and misspelt": ({ORDERS: None, MOVED: f"models:\n{MISSPELT}"}, "suite `shop/orders`"),
    "entry moved and misspelt": ({ORDERS: "models: []", ITEMS: FILES[ITEMS] + MISSPELT}, "`shop/orders`"),
    "entry moved too deep": (
        {ORDERS: None} | edited(ITEMS, f"{LISTED}\n", f"columns:\n{TOO_DEEP}"),
        "`columns` is not a key of a column",
    ),
    "renamed and misspelt": (edited(ORDERS, "orders\n    columns", "sales\n    colums"), "`shop/orders`"),
    "freshnes": (edited(RAW, "freshness", "freshnes"), "did you mean `freshness`"),
    "enforce": (edited(ITEMS, "enforced", "enforce"), "did you mean `enforced`"),
    "contract beside config": (
        edited(ITEMS, "config: {contract: {enforced: true}}", "contract: {}"),
        "depth",
    ),
    "columns at the top": (edited(ORDERS, "    columns", "columns"), "not a key of a file"),
    "tests in config": (edited(ORDERS, "data_tests: [unique]", "config: {tests: [unique]}"), "`config`"),
    "tests in meta": (edited(ORDERS, "data_tests: [unique]", "meta: {tests: [unique]}"), "`meta`"),
    "header alone": (edited(ORDERS, ENTRY, ""), "the file is empty"),
    "section cut": ({ORDERS: "seeds: []\nmodels:\n"}, "`models` has no value"),
    "tables cut": (edited(RAW, " [{name: events}]", ""), "`tables` has no value"),
    "tests cut": (edited(ORDERS, " [unique]", ""), "`data_tests` of `id` has no value"),
    "tests cut by their old name": (edited(ORDERS, "data_tests: [unique]", "tests:"), "`tests` of `id` has"),
    "tests blank": (edited(ORDERS, "[unique]", "''"), "`data_tests` must be a list"),
    "columns cut": ({ORDERS: "models:\n  - name: orders\n    columns:\n"}, "`columns` of `orders` has no"),
    "columns blank": ({ORDERS: "models: [{name: orders, columns: {}}]"}, "`columns` must be a list"),
    "constraints cut": (edited(ITEMS, "[{type: not_null}]", ""), "`constraints` of `id` has no value"),
    "versions cut": (edited(ITEMS, " [{v: 1}]", ""), "`versions` of `people` has no value"),
    "config cut": (edited(ITEMS, " {contract: {enforced: true}}", ""), "`config` of `items` has no value"),
    "contract cut": (edited(ITEMS, "{enforced: true}", ""), "`contract` has no value"),
    "enforced cut": (edited(ITEMS, "true", ""), "`enforced` has no value"),
    "freshness cut": (edited(RAW, " {error_after: {count: 1, period: day}}", ""), "`freshness` has no value"),
    "limit cut": (edited(RAW, "{count: 1, period: day}", ""), "`error_after` has no value"),
    "no dash": (edited(ORDERS, "- name: status", "  name: status"), "is a `-` missing"),
    "second block": ({ORDERS: FILES[ORDERS] + "models: [{name: new}]"}, "`models` is repeated"),
    "version": (edited(ITEMS, "versions", "version"), "did you mean `versions`"),
    "second model": (edited(ITEMS, LISTED, LISTED.replace("columns", "colums")), "suite `shop/items`"),
    "in target": (
        {PROJECT: "name: shop\nmodel-paths: [models, target]", ORDERS: None}
        | {"transform/target/orders.yml": FILES[ORDERS]},
        "names `target`",
    ),
}


def stored(gitops):
    return gitops.suite_ids(), gitops.sql("SELECT id FROM checks ORDER BY id")


@pytest.mark.parametrize(("slip", "why"), SLIPS.values(), ids=SLIPS)
def test_a_slip_is_refused_for_as_long_as_it_stands(gitops, slip, why):
    assert gitops.sync(FILES, **PRUNE).warnings == []
    before = stored(gitops)

    assert why in str(gitops.sync(slip, **PRUNE).problems)
    assert gitops.sync({"README.md": "later"}, full=True, **PRUNE).problems
    assert stored(gitops) == before
    mended = gitops.sync({path: FILES.get(path) for path in slip}, **PRUNE)
    assert (mended.problems, mended.changed) == ([], False)


def test_a_refused_file_that_moves_keeps_its_suite(gitops):
    gitops.sync(FILES, **PRUNE)
    before = stored(gitops)
    gitops.sync({ORDERS: f"models:\n{MISSPELT}"}, **PRUNE)

    assert gitops.sync({ORDERS: None, MOVED: f"models:\n{MISSPELT}"}, **PRUNE).problems
    assert stored(gitops) == before


def test_a_model_whose_sql_is_misnamed_keeps_its_constraints(gitops):
    gitops.sync(FILES, **PRUNE)
    before = stored(gitops)

    report = gitops.sync({"transform/models/items.sql": None, "transform/models/item.sql": ""}, **PRUNE)

    assert (codes(report.warnings), stored(gitops)) == (["dbt_no_target"], before)


def test_a_file_is_deleted_beside_old_doubts_and_files_that_dbt_does_not_read(gitops):
    others = {"transform/old/orders.yml": FILES[ORDERS], "transform/packages.yml": "packages: []"}
    doubtful = FILES[ITEMS] + "  - {name: notes, colums: []}\nseeds:\n"
    gitops.sync(FILES | others | {ITEMS: doubtful}, **PRUNE)

    edits = {"transform/packages.yml": "packages: [a]", ITEMS: f"# Edited.\n{doubtful}"}
    report = gitops.sync({ORDERS: None} | edits, full=True, **PRUNE)

    assert (report.problems, "shop/orders" in gitops.suite_ids()) == ([], False)


@pytest.mark.parametrize(
    ("edit", "target"),
    [
        ({ORDERS: None, "transform/models/orders.YML": FILES[ORDERS]}, {"table": "orders"}),
        ({"transform/models/orders.sql": None, "transform/models/orders.SQL": ""}, {"table": "orders"}),
        (
            {ORDERS: None, MOVED: FILES[ORDERS], "transform/models/orders.sql": "{{ config(alias=a) }}"},
            None,
        ),
    ],
)
def test_a_valid_move_keeps_the_suite(gitops, edit, target):
    gitops.sync(FILES, **PRUNE)
    before = stored(gitops)

    assert (gitops.sync(edit, **PRUNE).problems, stored(gitops)) == ([], before)
    assert dbt.targets(gitops)["shop/orders"] == (target and target | {"schema": "analytics"})


@pytest.mark.parametrize(
    ("edit", "line", "meant"),
    [
        (edited(ORDERS, "[unique]", "[{unique: {config: {severty: warn}}}]"), 6, "severity"),
        (edited(ORDERS, "[unique]", "[{test_name: unique, config: {were: a}}]"), 6, "where"),
        (edited(RAW, "name: events", "name: events, identifer: e"), 6, "identifier"),
    ],
)
def test_a_misspelt_key_that_costs_no_check_is_a_warning(gitops, edit, line, meant):
    gitops.sync(FILES, **PRUNE)

    [warning] = gitops.sync(edit, **PRUNE).warnings

    assert (warning.line, f"did you mean `{meant}`" in warning.message) == (line, True)


def test_names_in_the_entry_that_match_nothing_are_warnings_until_they_do(gitops):
    manifest = dbt.manifest(sources={"raw": "a", "rwa": "b"}, vars={"set": 1, "read": 2})
    report = gitops.sync(FILES | {"trueup.yaml": manifest, PROJECT: "name: shop\nvars: {set: 0}"})

    assert {(it.path, it.code) for it in report.warnings} == {("trueup.yaml", "dbt_entry_unused")}
    assert [it.message.split()[0] for it in report.warnings] == ["`rwa`", "`read`"]
    assert len(gitops.sync({"transform/models/orders.sql": "select {{ var('read') }}"}).warnings) == 1
    assert gitops.sync({MOVED: "sources: [{name: rwa, tables: [{name: a}]}]"}).warnings == []


def test_a_second_test_of_a_kind_leaves_each_with_its_own_history(gitops):
    def ids_after(tests):
        assert not gitops.sync(FILES | edited(ORDERS, "[not_null]", tests), **PRUNE).problems
        rows = gitops.sql("SELECT id, config FROM checks WHERE name LIKE 'status%'")
        return {"dbt_where" in config: id_ for id_, config in rows}

    first = ids_after("[{not_null: {where: a}}]")
    both = ids_after("[{not_null: {where: a}}, not_null]")

    assert both[True] == first[True]
    assert ids_after("[not_null]") == {False: both[False]}


def test_an_empty_list_deletes_and_an_old_bare_key_covers_for_no_new_one(gitops):
    gitops.sync(FILES | edited(ORDERS, " [unique]", ""), **PRUNE)

    assert gitops.sync(edited(ORDERS, " [not_null]", ""), **PRUNE).problems
    report = gitops.sync(edited(ORDERS, "[not_null]", "[]"), **PRUNE)

    assert (report.problems, report.warnings, list(gitops.checks()).count("status: not_null")) == ([], [], 0)


def test_a_written_null_turns_freshness_off(gitops):
    gitops.sync(FILES, **PRUNE)

    report = gitops.sync(edited(RAW, "{error_after: {count: 1, period: day}}", "null"), **PRUNE)

    assert (report.problems, report.warnings, report.summary.delete) == ([], [], 1)


SWITCH = "\"{{ var('with_orders', false) }}\""
SWITCHED = {
    "a model": edited(ORDERS, "    columns", f"    config: {{enabled: {SWITCH}}}\n    columns"),
    "a test": edited(ORDERS, "[unique]", f"[{{unique: {{config: {{enabled: {SWITCH}}}}}}}]"),
    "a model's SQL": {"transform/models/orders.sql": "{{ config(enabled=var('with_orders', false)) }}"},
    "a contract": edited(ITEMS, "true", SWITCH),
}


def with_vars(project="", **in_entry):
    return {PROJECT: f"name: shop\n{project}", "trueup.yaml": dbt.manifest(vars=in_entry)}


VARIABLE_SLIPS = {
    "in the project": (with_vars("vars: {with_ordres: true}"), "`with_ordres`"),
    "in the entry": (with_vars(with_ordres=True), "`with_ordres`"),
    "over the project's": (with_vars("vars: {with_orders: false}", with_ordres=True), "`with_ordres`"),
    "in another scope": (with_vars("vars: {shpo: {with_orders: true}}"), "`shpo`"),
    "vars itself": (with_vars("vras: {with_orders: true}"), "did you mean `vars`"),
    "vars cut": (with_vars("vars:"), "`vars` has no value"),
    "not indented": (with_vars("vars:\nwith_orders: true"), "`vars` has no value"),
    "value cut": (with_vars("vars: {with_orders: }"), ""),
}


@pytest.mark.parametrize("switched", SWITCHED.values(), ids=SWITCHED)
@pytest.mark.parametrize(("slip", "why"), VARIABLE_SLIPS.values(), ids=VARIABLE_SLIPS)
def test_a_slip_in_vars_switches_nothing_off(gitops, switched, slip, why):
    gitops.sync(FILES | switched | with_vars("vars: {with_orders: true}"), **PRUNE)
    before = stored(gitops)

    assert why in str(gitops.sync(slip, **PRUNE).problems)
    gitops.sync({"README.md": "later"}, full=True, **PRUNE)
    assert stored(gitops) == before


def test_a_slip_in_the_entrys_vars_switches_no_folder_off(gitops):
    project = f"models: {{shop: {{+enabled: {SWITCH}}}}}"
    gitops.sync(FILES | with_vars(project, with_orders=True), **PRUNE)
    before = stored(gitops)

    assert "`with_ordres`" in str(gitops.sync(with_vars(project, with_ordres=True), **PRUNE).problems)
    assert stored(gitops) == before


@pytest.mark.parametrize("switched", SWITCHED.values(), ids=SWITCHED)
@pytest.mark.parametrize("project", ["vars: {with_orders: false, with_order: 1}", "vars: {region: eu}", ""])
def test_a_variable_that_is_turned_off_or_removed_deletes(gitops, switched, project):
    gitops.sync(FILES | switched | with_vars("vars: {with_orders: true}"), **PRUNE)
    before = stored(gitops)

    report = gitops.sync(with_vars(project), **PRUNE)

    assert (report.problems, report.warnings) == ([], []) and stored(gitops) != before
