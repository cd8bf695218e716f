"""`pull`, `sync` and `publish` in turn change nothing."""

import pytest

from tests.support.dataq import on_new, on_old, on_stand_in
from tests.support.dataq_publisher import between, check
from tests.support.faulty_front import not_json, rewritten


def test_a_pulled_repository_is_the_server_as_it_is(dataq, publisher):
    lake = dataq.add_connection("lake")
    same = {"name": "same", "kind": "comparison", "expectation_type": "comparison:records"}
    same |= {
        "config": {"source": {"table": "t"}, "keys": ["id"]},
        "source_connection": {"name": lake, "env": "dev"},
    }
    checks = check("ids", warn_threshold="2.50", dimension="accuracy"), check("none", dimension=None), same
    dataq.add_suite(
        "Orders", *checks, between("n", max_value=1e23), description="NO", target={"table": "010"}
    )
    dataq.add_suite("Orders", check("off", enabled=False), connection=lake, tags=["sales"])
    dataq.add_suite("Empty")
    dataq.add_schedule("Empty", "0 6 * * 1-5", "Europe/Paris")

    assert publisher.pull().code == 0
    publisher.assert_changes_nothing(prune=True)

    assert sorted(publisher.gitops.checks()) == ["ids", "n", "none", "off", "same"]
    dataq.edit_schedule("Empty", cron="0 7 * * *")
    publisher.publish()
    assert dataq.schedules("Empty") == [("0 6 * * 1-5", "Europe/Paris", True)]


def test_names_from_the_server_stay_names(dataq, publisher):
    connection = dataq.add_connection("../../${env} [*]")
    names = [
        "../../out",
        "/etc/passwd",
        "${env}",
        "$${env}",
        "trueup",
        "A",
        "a",
        ".",
        "kind: Contract",
        "名" * 128,
    ]
    for name in names:
        dataq.add_suite(name, check("${env}"), connection=connection, target={"table": name}, tags=[name])

    publisher.pull()
    publisher.assert_changes_nothing()

    assert sorted(publisher.gitops.suite_ids()) == sorted(names)
    written = [
        path.relative_to(publisher.gitops.repo.path) for path in publisher.gitops.repo.path.rglob("*.yaml")
    ]
    assert sorted(len(path.parts) for path in written) == [1, *[3] * len(names)]


def test_each_of_several_envs_has_a_folder(dataq, publisher):
    dataq.add_suite("Orders", check("in dev"))
    dataq.add_suite(
        "Orders", check("in prod"), connection=dataq.add_connection("warehouse", "prod"), env="prod"
    )

    ran = publisher.pull()

    assert "--env prod" in ran.err
    for env in ("dev", "prod"):
        assert publisher.run("sync", publisher.gitops.repo.path / env, "--env", env, "--name", env).code == 0
    publisher.settings["sources"] = ["dev", "prod"]
    assert publisher.publish().code == 0 and not dataq.writes()
    assert sorted(publisher.gitops.checks()) == ["in dev", "in prod"]


@on_old
def test_what_no_file_can_say_is_left_out_with_a_warning_and_left_alone(dataq, publisher):
    retired = between("retired", max_value=1) | {"expectation_type": "expect_column_max_to_be_between"}
    for name in ("Twice", "Twice", "Off", "Daily"):
        dataq.add_suite(name)
    dataq.add_suite("Orders", check("ids"), check("ids", warn_threshold=1), retired)
    for name, cron in (("Orders", "0 1 * * *"), ("Orders", "0 2 * * *"), ("Daily", "0 0 * * 1#2")):
        dataq.add_schedule(name, cron)
    dataq.add_schedule("Off", "0 3 * * *", enabled=False)

    ran = publisher.pull()

    for words in (
        "`Twice`: left out it",
        "left out the check `ids`, since another has the same name",
        "left out the check `retired`",
        "`Orders`: left out its schedules",
        "`Off`: left out its schedules",
        "`Daily`: left out its schedule",
    ):
        assert words in ran.err
    publisher.assert_changes_nothing()
    assert publisher.publish(prune=True).code == 3 and not dataq.writes()


@on_new
def test_a_check_with_hidden_values_is_left_out(dataq, publisher):
    dataq.add_suite("Orders", between("salary", max_value=5))
    hidden = {"config": {"column": "salary", "max_value": "<redacted>"}}
    dataq.front.spoil("GET .*/checks", rewritten(lambda checks: [checks[0] | hidden]), times=100)

    assert "the server hides its values" in publisher.pull().err
    publisher.assert_changes_nothing()


@on_stand_in
@pytest.mark.parametrize("env", ["../up", "Prod"])
def test_an_env_that_trueup_cannot_name_makes_no_folder(dataq, publisher, env):
    dataq.add_suite("Orders")
    dataq.add_suite("Odd", connection=dataq.add_connection("odd", env), env=env)

    assert "`Odd`: left out it" in publisher.pull().err
    publisher.assert_changes_nothing()


@on_stand_in
def test_a_pull_that_fails_writes_nothing(dataq, publisher):
    dataq.add_suite("Orders")
    dataq.front.spoil("GET .*/checks", not_json, times=100)

    ran = publisher.pull()

    assert ran.code == 4 and "not JSON" in ran.err and not list(publisher.gitops.repo.path.rglob("*.yaml"))
