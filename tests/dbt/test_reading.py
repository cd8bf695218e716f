"""What a project's files declare: forms of tests, names of checks, places of tables, and bad input."""

import tracemalloc

import pytest
import yaml

from tests.support import dbt
from tests.support.dbt import CUSTOMERS, ORDERS, PROJECT
from tests.support.repos import suite, write_files

ORDERS_SQL = "transform/models/orders.sql"
HUGE = "0x" + "f" * 5000


@pytest.fixture
def render(cli, tmp_path):
    def run(files):
        write_files(tmp_path, {path: content for path, content in files.items() if content is not None})
        ran = cli("render", ".", "--json")
        assert ran.code == 0, ran.out + ran.err
        return {each["name"]: each for each in ran.json}

    return run


@pytest.fixture
def validate(cli, tmp_path):
    def run(files):
        write_files(tmp_path, files)
        return cli("validate", ".", "--json").json

    return run


def checks_of(rendered, name="shop/orders"):
    return {check["name"]: check for check in rendered[name]["checks"]}


def dispatching(namespace, *order):
    return {"name": "shop", "dispatch": [{"macro_namespace": namespace, "search_order": list(order)}]}


def raw(**written):
    return {"sources": [{"name": "raw", "tables": [dbt.model("orders", id=["unique"])], **written}]}


def test_a_model_with_tests_is_a_suite_of_its_file(render):
    orders = render(dbt.project())["shop/orders"]

    assert (orders["path"], orders["connection"]) == (ORDERS, "warehouse")
    assert orders["target"] == {"schema": "analytics", "table": "orders"}
    not_null, refers = orders["checks"]
    assert (not_null["name"], refers["name"]) == ("id: not_null", "customer_id: relationships to customers")
    assert not_null["config"] == {
        "column": "id",
        "meta": {"dbt_id": "test.shop.not_null_orders_id.84ef11d8fe"},
    }
    assert "FROM analytics.customers" in refers["config"]["unexpected_rows_query"]


@pytest.mark.parametrize(
    "test",
    [
        "{accepted_values: {values: [yes, 010], severity: warn}}",
        "{accepted_values: {arguments: {values: [yes, 010]}, config: {severity: Warn}}}",
        "{test_name: accepted_values, values: [yes, 010], config: {severity: warn}, description: Known}",
        "{accepted_values: {<<: *lenient, values: [no], values: *known}}",
    ],
)
def test_every_form_of_a_test_reads_alike_in_yaml_1_1(render, test):
    text = f"""
    anchors: [&lenient {{severity: warn}}, &known [yes, 010]]
    models: [{{name: orders, columns: [{{name: id, tests: [{test}]}}]}}]
    """
    check = checks_of(render(dbt.project(**{ORDERS: text})))["id: accepted_values"]

    assert check["config"]["unexpected_rows_query"].endswith("WHERE id NOT IN ('True', '8')")
    assert check["config"]["meta"]["dbt_id"].startswith("test.shop.accepted_values_orders_id__True__8.")
    assert (check["warn_threshold"], check.get("fail_threshold")) == (1, None)


def test_the_project_hands_down_configs_and_the_test_has_the_last_word(render):
    configs = {"+error_if": ">9", "shop": {"+warn_if": ">=3", "elsewhere": {"+enabled": False}}}
    tests = ("not_null", {"unique": {"config": {"error_if": ">4"}}})

    found = checks_of(render(dbt.project(*tests, **{PROJECT: {"name": "shop", "data_tests": configs}})))

    limits = {name: (check["warn_threshold"], check["fail_threshold"]) for name, check in found.items()}
    assert (limits["id: not_null"], limits["id: unique"]) == ((3, 10), (3, 5))


def test_a_check_keeps_its_name_when_its_bounds_or_its_neighbours_change(render):
    def names(*tests):
        return list(checks_of(render(dbt.project(*tests))))[:-1]

    def known(*values, **rest):
        return {"accepted_values": {"values": list(values), **rest}}

    recent = {"not_null": {"where": "id > 7"}}
    assert names(known(1)) == names(known(1, 2, severity="warn")) == ["id: accepted_values"]
    assert names("not_null", recent) == names(recent, "not_null")[::-1]
    assert names("not_null", recent) == names("not_null", recent, {"not_null": {"where": "a"}})[:2]
    assert len(set(names("not_null", "not_null", "not_null"))) == 3


@pytest.mark.parametrize(
    ("files", "place"),
    [
        ({ORDERS_SQL: "{{ config(alias='all', schema='mart', database='dw') }}"}, "dw.analytics_mart.all"),
        ({ORDERS_SQL: "{{ config({'alias': var('name', 'all')}) }}"}, "analytics.all"),
        (
            {ORDERS_SQL: "{# {{ config(alias='x') }} #}{{ config(post_hook=\"alias='y'\") }}"},
            "analytics.orders",
        ),
        ({ORDERS: dbt.models(dbt.model("orders", id=["unique"], config={"alias": "all"}))}, "analytics.all"),
        (
            {
                PROJECT: {"name": "shop", "models": {"shop": {"+schema": "a", "marts": {"+schema": "b"}}}},
                ORDERS_SQL: None,
                "transform/models/marts/orders.sql": "",
            },
            "analytics_b.orders",
        ),
        ({ORDERS_SQL: "{{ config(alias=target.name) }}"}, None),
        ({ORDERS_SQL: "{% if execute %}{{ config(schema='x') }}{% endif %}"}, None),
        ({ORDERS_SQL: "{{ config(**settings) }}"}, None),
        ({ORDERS_SQL: f"{{{{ config(alias=var('a', {HUGE})) }}}}"}, None),
        ({ORDERS_SQL: "{{ config(enabled=target.name == 'prod') }}"}, None),
        ({ORDERS_SQL: "{{ config(materialized='ephemeral') }}"}, None),
        ({ORDERS_SQL: None}, None),
        ({ORDERS_SQL: None, "transform/models/orders.py": "dbt.config(alias=name)"}, None),
        ({PROJECT: {"name": "shop", "models": {"+database": "{{ env_var('DB', 'dw') }}"}}}, None),
        (
            {"transform/macros/names.sql": "{% macro generate_schema_name(custom, node) %}{% endmacro %}"},
            None,
        ),
        ({"trueup.yaml": dbt.manifest(schema=None)}, None),
        ({ORDERS_SQL: None, "transform/models/customers.sql": None}, "analytics.orders"),
        ({"transform/macros/names.SQL": "{% macro generate_alias_name(a, b) %}{% endmacro %}"}, None),
        ({"transform/macros/ref.sql": "{% macro ref(name) %}{% endmacro %}"}, None),
        ({"transform/macros/ref.sql": "{% macro my__ref(name) %}{% endmacro %}"}, "analytics.orders"),
        ({PROJECT: dispatching("dbt", "shop", "common", "dbt")}, None),
        ({PROJECT: dispatching("dbt", "shop", "dbt", "common")}, "analytics.orders"),
        ({PROJECT: dispatching("dbt_utils", "common", "dbt_utils")}, "analytics.orders"),
        (
            {
                ORDERS_SQL: "{{ config(alias=target.name) }}",
                "trueup.yaml": dbt.manifest(manifest="${env}.json"),
                "transform/dev.json": dbt.compiled(dbt.node("orders", "marts", "dev_orders")),
            },
            "dw.marts.dev_orders",
        ),
        (
            {
                ORDERS_SQL: "{{ config(schema=target.name) }}",
                "trueup.yaml": dbt.manifest() | {"suites": [{"path": ORDERS, "target": {"schema": "mine"}}]},
            },
            "orders.mine",
        ),
    ],
)
def test_a_table_has_the_place_that_dbt_gives_it_or_none(render, cli, files, place):
    target = render(dbt.project(**files))["shop/orders"]["target"]

    assert (target and ".".join(target.values())) == place
    warned = [
        each["path"] for each in cli("validate", ".", "--json").json["warnings"] if "target" in each["code"]
    ]
    assert (ORDERS in warned) == (place is None)


@pytest.mark.parametrize(
    ("written", "entry", "target"),
    [
        ({}, {}, {"schema": "raw", "table": "orders"}),
        ({"schema": "{{ var('s') }}_in"}, {"vars": {"s": "${env}"}}, {"schema": "dev_in", "table": "orders"}),
        ({"schema": "{{ env_var('S') }}"}, {}, None),
        ({"database": "{{ env_var('D') }}"}, {"sources": {"raw": "in"}}, {"schema": "in", "table": "orders"}),
        ({}, {"sources": {"raw": "dw.in"}}, {"catalog": "dw", "schema": "in", "table": "orders"}),
        ({"meta": {"external_location": "{name}.csv"}}, {"sources": {"raw": "in"}}, None),
        ({"config": {"external_location": "{name}.csv"}}, {}, None),
    ],
)
def test_the_entry_can_say_where_a_source_is(render, written, entry, target):
    found = render(dbt.project(**{ORDERS: raw(**written), "trueup.yaml": dbt.manifest(**entry)}))

    assert found["shop/raw.orders"]["target"] == target


def test_a_source_macro_of_the_project_leaves_the_schema_to_the_entry(render):
    files = dbt.project(**{ORDERS: raw(), "transform/macros/s.sql": "{% macro source(a, b) %}{% endmacro %}"})

    assert render(files)["shop/raw.orders"]["target"] is None
    found = render({"trueup.yaml": dbt.manifest(sources={"raw": "eu"})})
    assert found["shop/raw.orders"]["target"] == {"schema": "eu", "table": "orders"}


def test_a_source_is_configured_by_its_folders_inside_the_model_path(render):
    settings = {"model-paths": ["models", "src/models"], "sources": {"shop": {"old": {"+enabled": False}}}}

    found = render(
        dbt.project(**{PROJECT: {"name": "shop"} | settings, "transform/src/models/old/s.yml": raw()})
    )

    assert set(found) == {"shop/orders", "shop/customers"}


def test_the_table_of_a_binding_goes_to_one_model_of_the_file(render):
    both = dbt.models(*(dbt.model(name, id=["unique"]) for name in ("orders", "customers")))

    def targets(table, **files):
        bindings = [{"path": ORDERS, "target": {"table": table}}]
        files["trueup.yaml"] = dbt.manifest(schema=None) | {"suites": bindings}
        return {name: it["target"] for name, it in render(dbt.project(**files)).items() if it["target"]}

    assert targets("sales") == {"shop/orders": {"table": "sales"}}
    assert targets("orders", **{ORDERS: both, CUSTOMERS: dbt.models()}) == {
        "shop/orders": {"table": "orders"}
    }
    assert targets("sales", **{ORDERS: both, CUSTOMERS: dbt.models()}) == {}


def test_a_disabled_model_does_not_take_the_table_of_a_namesake_in_a_package(render):
    [(id_, ours)] = dbt.node("orders", "marts").items()
    compiled = dbt.compiled({"model.p.orders": ours | {"package_name": "p"}}, disabled={id_: [ours]})

    found = render(
        dbt.project(**{"trueup.yaml": dbt.manifest(manifest="m.json"), "transform/m.json": compiled})
    )

    assert list(found) == ["shop/customers"]


@pytest.mark.parametrize(
    ("sql", "code"), [("", "dbt_manifest_stale"), ("{{ config(alias=a) }}", "dbt_no_target")]
)
def test_a_model_that_the_manifest_lacks_is_told_so(validate, sql, code):
    files = {"trueup.yaml": dbt.manifest(manifest="m.json"), ORDERS_SQL: sql}

    found = validate(dbt.project(**files, **{"transform/m.json": dbt.compiled(dbt.node("customers", "a"))}))

    [warning] = found["warnings"]
    assert (warning["path"], warning["code"], "is stale" in warning["message"]) == (ORDERS, code, True)


def test_a_long_variable_is_refused_before_all_its_uses_are_made(validate):
    def listing(item):
        return f"[{', '.join([item] * 30)}]"

    settings = f"name: shop\nvars: {{a: &a {'x' * 1000}, b: &b {listing('*a')}, c: {{k: {listing('*b')}}}}}"
    files = dbt.project({"not_null": {"where": "{{ var('c') }}" * 400}}, **{PROJECT: settings})

    tracemalloc.start()
    try:
        [problem] = validate(files)["problems"]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert (problem["code"], peak < 100_000_000) == ("limit_exceeded", True)


def test_what_dbt_leaves_out_is_left_out(render):
    off = {"not_null": {"config": {"enabled": False}}}
    elsewhere = ("dbt_packages/p/models", "target", "notes", "models/.old", "models/drafts")
    files = {f"transform/{folder}/x.yml": dbt.models(dbt.model("x", id=["unique"])) for folder in elsewhere}
    files |= {"transform/.dbtignore": "drafts/", "transform/profiles.yml": "{{ not yaml"}
    files |= {
        "transform/models/customers.sql": "{{ config(enabled=false) }}",
        "transform/models/empty.yml": "",
    }

    found = render(dbt.project(off, "unique", **files))

    assert (list(found), list(checks_of(found))) == (["shop/orders"], ["id: unique"])


def test_a_project_at_the_root_shares_it_with_plain_suites(render):
    files = {path.removeprefix("transform/"): content for path, content in dbt.project().items()}
    files["models/contracts/customers.yml"] = files.pop("models/customers.yml")
    files |= {"suites/own.yaml": suite("Own", "a"), "models/near.suite.yaml": suite("Near", "a")}

    found = render(files | {"trueup.yaml": dbt.manifest(project=".")})

    assert set(found) == {"shop/orders", "shop/customers", "Own", "Near"}


@pytest.mark.parametrize(
    ("test", "why"),
    [
        ("not_nul", "did you mean `not_null`"),
        ({"not_null": None}, "leave out the colon"),
        ({"not_null": {"wher": "a"}}, "did you mean `where`"),
        ({"not_null": {"where": "{{ 9 ** 9 ** 9 }}"}}, "only dbt knows its `where`"),
        ({"not_null": {"where": "{{ ''.__class__ }}"}}, "only dbt knows its `where`"),
        ({"not_null": {"where": "1 = 1; DROP TABLE t"}}, "a single statement"),
        ({"not_null": {"where": f"{{{{ {HUGE} }}}}"}}, "only dbt knows its `where`"),
        ({"not_null": {"error_if": "< 5"}}, "`error_if`"),
        ({"not_null": {"error_if": "> 5", "limit": 5}}, "`limit`"),
        ({"not_null": {"fail_calc": "max(id)"}}, "`fail_calc`"),
        ({"accepted_values": {"values": "{{ var('known') }}"}}, "the variable `known`"),
        ({"accepted_values": {"values": []}}, "a list with something in it"),
        ({"relationships": {"to": "ref('nowhere')", "field": "id"}}, "no known place"),
        ({"relationships": {"to": "ref('other', 'customers')", "field": "id"}}, "another project's"),
        ({"dbt_expectations.expect_column_values_to_match_regex": {"regex": "a", "flags": "i"}}, "`flags`"),
        ("unique", "a macro of its own"),
    ],
)
def test_what_has_no_exact_check_is_a_warning_on_its_line(validate, test, why):
    text = yaml.safe_dump(dbt.models(dbt.model("orders", id=[test])), default_flow_style=False)
    own = {"transform/tests/generic/unique.sql": "{% test unique(model, column_name) %}{% endtest %}"}

    found = validate(dbt.project(**own, **{ORDERS: text, CUSTOMERS: dbt.models()}))

    [warning] = found["warnings"]
    assert (found["check_count"], warning["path"], warning["line"]) == (0, ORDERS, 4)
    assert why in warning["message"]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 30))
VERSIONS = {"versions": [{"v": number} for number in range(3000)]}


@pytest.mark.parametrize(
    ("path", "content", "line", "why"),
    [
        (ORDERS, "models:\n  - name: orders\n   x: 1", 3, "not valid YAML"),
        (ORDERS, BOMB, 18, "aliases expand past the limit"),
        (ORDERS, "a: &a [*a]", 1, "names no anchor"),
        (ORDERS, "a: " + "[" * 100_000, 1, "nest"),
        (ORDERS, "a: 1\nb: 2027-13-01", 2, "quote it"),
        (ORDERS, "a: !!python/name:os.system", 1, "not valid YAML"),
        (ORDERS, "models: {name: orders}", 1, "must be a list"),
        (ORDERS, "version: 2\nmodles: [{name: orders}]", 2, "did you mean `models`"),
        (ORDERS, dbt.models(dbt.model("orders", *[{}] * 100) | VERSIONS), 1, "limit"),
        (PROJECT, "profile: shop", 1, "`name` is required"),
        (PROJECT, "name: shop\nmodel-paths: models", 2, "list of folders"),
        ("trueup.yaml", "dbt:\n  - {project: transfrom}", 2, "there is no transfrom/dbt_project.yml"),
        ("trueup.yaml", "dbt:\n  - {project: transform, connection: dw}", 2, "no connection `dw`"),
        ("trueup.yaml", "dbt:\n  - {project: ../transform}", 2, "inside the source"),
        ("trueup.yaml", "dbt:\n  - {project: transform, shema: x}", 2, "did you mean `schema`"),
        ("trueup.yaml", "dbt:\n  - {project: transform, schema: '${x}'}", 2, "unknown variable"),
        (
            "trueup.yaml",
            "dbt:\n  - {project: transform, manifest: m.json}",
            2,
            "there is no transform/m.json",
        ),
        ("trueup.yaml", "dbt:\n  - {project: transform, schema: '{{ a }}'}", 2, "cannot take Jinja"),
        ("trueup.yaml", "dbt:\n  - {project: transform, schedule: '@daily'}", 2, "belongs in a binding"),
    ],
    ids=range(19),
)
def test_bad_input_names_its_file_line_and_cause(validate, path, content, line, why):
    [problem] = validate(dbt.project(**{path: content}))["problems"]

    assert (problem["path"], problem["line"]) == (path, line)
    assert why in problem["message"]


def test_a_project_that_the_manifest_does_not_name_gets_the_line_to_add(validate):
    line = "dbt: [{project: transform, connection: CONNECTION, schema: SCHEMA}]"
    files = dbt.project(**{"trueup.yaml": {}, "transform/dbt_packages/p/dbt_project.yml": "name: p"})

    [problem] = validate(files)["problems"]
    assert (problem["code"], problem["message"].endswith(line)) == ("no_documents", True)
    [hint] = validate({"suites/own.yaml": suite("Own", "a")})["warnings"]
    assert (hint["path"], hint["message"].endswith(line)) == (PROJECT, True)
    assert validate({"trueup.yaml": {"exclude": [PROJECT]}})["warnings"] == []
    assert validate({"trueup.yaml": line.replace("CONNECTION", "default")})["check_count"] == 4
