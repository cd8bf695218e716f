"""A name that is in several envs, and what `export` must not overwrite."""

import json

import pytest

from tests.support.repos import suite, write_files

ENVS = ("dev", "qa", "prod")


@pytest.fixture
def ids(cli, tmp_path):
    """Of the suite `A` in each env, whose description is that env."""
    for env in ENVS:
        write_files(tmp_path, {f"{env}/suites/a.yaml": suite("A", "one", description=env)})
        cli("sync", env, "--name", env, "--env", env)
    write_files(tmp_path, {"result.json": {"results": []}})
    return {each["env"]: each["id"] for each in cli("suites", "--json").json}


@pytest.mark.parametrize(
    "command",
    [
        "export A",
        "drift prod/suites/a.yaml --suite A",
        "apply prod/suites/a.yaml --suite A",
        "suspend --suite A --reason Late",
        "resume --suite A",
        "report result.json --suite A",
        "audit --resource A",
    ],
)
def test_env_picks_among_equals_and_without_it_each_is_listed(cli, ids, command):
    ambiguous, absent = cli(*command.split()), cli(*command.split(), "--env", "staging")

    assert (ambiguous.code, absent.code) == (4, 4) and "`staging`" in absent.err
    assert all(f"env {env}, connection default ({ids[env]})" in ambiguous.err for env in ENVS)
    picked = cli(*command.split(), "--env", "prod", "--json")
    assert picked.code != 4 and not any(ids[env] in picked.out for env in ("dev", "qa"))
    if not command.startswith(("suspend", "report")):  # they tell the time, or a new id
        assert picked == cli(*command.replace(" A", f" {ids['prod']}").split(), "--json")


def test_a_typed_env_is_never_ignored_and_a_daemons_only_breaks_a_tie(cli, ids):
    assert cli("export", ids["dev"], "--env", "prod").code == 4
    assert cli("export", ids["dev"], "--json", env={"TRUEUP_ENV": "prod"}).json["description"] == "dev"
    assert cli("export", "A", "--json", env={"TRUEUP_ENV": "prod"}).json["description"] == "prod"
    assert "--env goes with --suite" in cli("suspend", "dev", "--env", "prod", "--reason", "Late").err


def test_the_export_of_a_named_env_can_be_adopted(cli, tmp_path):
    write_files(tmp_path / "old", {"trueup.yaml": {"envs": {"staging": None}}, "suites/a.yaml": suite("A")})
    cli("sync", "old", "--name", "old", "--env", "staging")
    cli("release", "old")

    cli("export", "--all", "new")
    adopted = cli("sync", "new", "--env", "staging", "--json").json

    assert (adopted["problems"], adopted["changed"], len(adopted["ownership"])) == ([], False, 1)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.yaml", "kind: Suite\nname: ${table}\n"),
        ("a.yaml", "kind: CheckTemplate\n"),
        ("a.json", json.dumps({"kind": "Suite"})),
        ("a.json", '{"kind": "Suite", "use": ['),
        ("trueup.yaml", "vars: {a: 1}\n"),
        ("schema.yml", "version: 2\nmodels: [{name: A}]\n"),
        ("dbt_project.yml", "name: A\nversion: 1\nprofile: shop\n"),
        ("b.yaml", "name: B\nchecks: []\n"),
        ("b.json", '{"name": "B", "checks": []}'),
        ("b.json", '{"name": "B", "checks": ['),
        ("gx.json", '{"name": "A", "expectations": [], "meta": {}}'),
        ("notes.md", "Some notes.\n"),
    ],
)
def test_export_never_overwrites_what_is_not_that_suite(cli, tmp_path, name, content):
    write_files(tmp_path, {"source/suites/a.yaml": suite("A", "one"), name: content})
    cli("sync", "source")

    for format_ in ("yaml", "json", "gx"):
        assert cli("export", "A", "-o", name, "--format", format_).code in (3, 4)
        assert (tmp_path / name).read_text() == content


@pytest.mark.parametrize(("name", "format_"), [("a.yaml", "yaml"), ("a.json", "json"), ("a.json", "gx")])
def test_export_fills_an_empty_file_and_overwrites_its_own_export(cli, tmp_path, name, format_):
    write_files(tmp_path, {"source/suites/a.yaml": suite("A", "one"), name: "\n"})
    cli("sync", "source")

    assert [cli("export", "A", "-o", name, "--format", format_).code for _ in range(2)] == [0, 0]
    assert "one" in (tmp_path / name).read_text()


def test_export_knows_a_suites_own_file_after_a_rename_in_the_workspace(cli, tmp_path):
    write_files(tmp_path, {"source/suites/a.yaml": suite("A", "one"), "edit.yaml": suite("New", "one")})
    cli("sync", "source")
    assert cli("apply", "edit.yaml", "--suite", "A").code == 0

    assert cli("export", "New", "-o", "source/suites/a.yaml", "--format", "gx").code == 4
    assert cli("export", "New", "-o", "source/suites/a.yaml").code == 0
    assert "New" in (tmp_path / "source/suites/a.yaml").read_text()


def test_export_spares_the_file_of_a_namesake_on_another_connection(cli, tmp_path):
    manifest = {
        "connections": [{"name": "lake", "type": "duckdb"}],
        "suites": [{"path": "suites/b.yaml", "connection": "lake"}],
    }
    files = {"trueup.yaml": manifest, "suites/a.yaml": suite("A", "one"), "suites/b.yaml": suite("A", "two")}
    write_files(tmp_path / "source", files)
    ids = {it["path"]: it["id"] for it in cli("sync", "source", "--json").json["resources"]}

    ran = cli("export", ids["suites/a.yaml"], "-o", "source/suites/b.yaml")

    assert (ran.code, "two" in (tmp_path / "source/suites/b.yaml").read_text()) == (4, True)
    assert cli("export", ids["suites/a.yaml"], "-o", "source/suites/a.yaml").code == 0


def test_export_spares_another_repositorys_suite_at_the_same_path(cli, tmp_path):
    write_files(
        tmp_path, {"source/suites/a.yaml": suite("A", "one"), "other/suites/a.yaml": suite("B", "two")}
    )
    cli("sync", "source")

    assert "holds another suite, `B`" in cli("export", "A", "-o", "other/suites/a.yaml").err


@pytest.mark.parametrize("content", ["# Why\n", "name: A  # Why\n"])
def test_export_as_json_drops_no_comment(cli, tmp_path, content):
    write_files(tmp_path, {"source/suites/a.yaml": suite("A", "one"), "a.yaml": content})
    cli("sync", "source")

    assert cli("export", "A", "-o", "a.yaml", "--format", "json").code == 4
    assert (tmp_path / "a.yaml").read_text() == content
