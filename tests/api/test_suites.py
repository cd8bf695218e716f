from concurrent.futures import ThreadPoolExecutor

from tests.api.suite_calls import (
    NO_ID,
    SUITES,
    apply,
    check,
    checks_of,
    connection,
    document,
    first_check,
    from_git,
    imported,
    on_sqlite,
)
from tests.support.api import created, error_of, ok


def test_a_suite_is_created_changed_listed_and_deleted(api):
    body = {
        "name": "A",
        "connection_id": connection(api),
        "target": {"table": "t", "schema": None},
        "tags": ["Gold"],
    }
    first = created(api.member.post(SUITES, json=body))
    assert (first["target"], first["my_permission"]) == ({"table": "t"}, "owner")
    suite, other = f"{SUITES}/{first['id']}", imported(api, name="B", type_="s3")

    patched = ok(
        api.member.patch(
            suite, json={"name": None, "description": "d", "target": None, "tags": ["Gold", "eu"]}
        )
    )
    for shown in (patched, ok(api.member.get(suite))):
        assert [shown[key] for key in ("name", "description", "target", "tags")] == [
            "A",
            "d",
            {"table": "t"},
            ["Gold", "eu"],
        ]

    def names(**params):
        return [each["name"] for each in ok(api.member.get(SUITES, params=params))]

    assert names() == ["B", "A"]
    assert names(tag=["gold", "EU"]) == names(connection_id=connection(api)) == ["A"]
    assert names(tag=["gold", "us"]) == []
    assert [api.member.delete(other).status_code for _ in range(2)] == [204, 404]
    assert names() == ["A"]


@on_sqlite
def test_a_suite_needs_a_datasource_and_a_target_that_fits_it(api):
    for connection_id in (NO_ID, connection(api, "dbt")):
        response = api.member.post(SUITES, json={"name": "A", "connection_id": connection_id})
        assert error_of(response) == (422, "suite_connection_invalid")
    response = api.member.post(
        SUITES, json={"name": "A", "connection_id": connection(api), "target": {"path": "x"}}
    )
    assert error_of(response) == (422, "suite_target_invalid")
    assert error_of(api.member.get(f"{SUITES}/not-a-uuid")) == (422, "validation_error")
    assert ok(api.admin.get(SUITES)) == []


def test_a_check_is_edited_with_a_version_for_each_change(api):
    suite = imported(api)
    made = created(
        api.member.post(
            f"{suite}/checks", json=check("a", dimension=None, warn_threshold="1", fail_threshold=2)
        )
    )
    url = f"{suite}/checks/{made['id']}"
    assert (made["dimension"], made["warn_threshold"]) == ("completeness", 1.0)

    patch = {"name": "b", "config": None, "warn_threshold": None, "enabled": False}
    patched = ok(api.admin.patch(url, json=patch))
    assert patched == made | {"name": "b", "warn_threshold": None, "enabled": False}
    assert ok(api.member.get(url)) | {"warnings": []} == patched == ok(api.member.patch(url, json=patch))
    assert error_of(api.member.patch(url, json={"warn_threshold": 3})) == (422, "check_config_invalid")
    assert error_of(api.member.patch(url, json={"kind": "volume"})) == (422, "validation_error")

    assert ok(api.member.post(f"{url}/versions/1/restore")) == made | {"enabled": False}
    versions = ok(api.member.get(f"{url}/versions"))
    assert [(v["version_no"], v["name"], v["changed_by_name"]) for v in versions] == [
        (3, "a", "member"),
        (2, "b", "admin"),
        (1, "a", "member"),
    ]
    assert error_of(api.member.post(f"{url}/versions/9/restore")) == (404, "check_version_not_found")
    assert error_of(api.member.get(url.replace(suite, imported(api)))) == (404, "check_not_found")

    created(api.member.post(f"{suite}/checks", json=check("a")))
    assert [api.member.delete(url).status_code for _ in range(2)] == [204, 404]
    assert len(checks_of(api, suite)) == 1
    assert api.gitops.sql("SELECT count(*) FROM check_versions") == [(1,)]


@on_sqlite
def test_a_comparison_names_its_source_by_id(api):
    suite = imported(api)
    comparison = check(
        "a",
        kind="comparison",
        expectation_type="comparison:records",
        config={"source": {"table": "t"}, "keys": ["id"]},
    )
    assert error_of(api.member.post(f"{suite}/checks", json=comparison)) == (422, "check_config_invalid")
    source = connection(api, "postgres", "prod")
    created(api.member.post(f"{suite}/checks", json=comparison | {"source_connection_id": source}))
    [exported] = ok(api.member.get(f"{suite}/export"))["checks"]
    assert exported["source_connection"] == {"name": "postgres", "env": "prod"}
    assert error_of(api.admin.delete(f"/api/v1/connections/{source}")) == (409, "connection_in_use")


def test_an_edit_to_a_suite_from_git_warns_is_healed_and_stays_in_its_history(api):
    suite = from_git(api, check("a", fail_threshold=1))
    url = first_check(api, suite)
    response = api.admin.patch(url, json={"name": "renamed", "fail_threshold": 9})
    for warning in (response.headers["warning"], ok(response)["warnings"][0]["message"]):
        assert "suites/parcels.yaml" in warning and "trueup suspend --suite" in warning
    api.gitops.sync()
    versions = ok(api.viewer.get(f"{url}/versions"))
    assert [(v["name"], v["fail_threshold"], v["cause"], v["changed_by"]) for v in versions] == [
        ("a", 1, "drift", "trueup"),
        ("renamed", 9, "api", "admin"),
        ("a", 1, "commit", "trueup"),
    ]
    assert versions[-1]["revision"] == api.gitops.last.report.revision

    for deleted in (url, suite):
        assert "warning" in api.admin.delete(deleted).headers
        assert api.admin.get(url).status_code == 404
        api.gitops.sync()
        assert ok(api.viewer.get(f"{url}/versions"))[-3:] == versions


def test_settings_belong_to_the_workspace_and_survive_passes(api):
    suite = from_git(api, check("a"))
    settings = {
        "target": {"table": "t"},
        "schedules": [{"cron": "0 6 * * *"}],
        "notifications": {"to": "#data"},
    }
    ok(api.admin.patch(f"{suite}/settings", json=settings))
    assert "warning" not in api.admin.patch(suite, json={"tags": ["x"]}).headers
    from_git(api, check("b"))
    assert settings.items() <= ok(api.admin.get(f"{suite}/settings")).items()
    cleared = ok(api.admin.patch(f"{suite}/settings", json={"schedules": None}))
    assert (cleared["schedules"], cleared["target"]) == ([], {"table": "t"})


@on_sqlite
def test_an_emergency_edit_stays_while_its_suite_is_suspended(api):
    suite = from_git(
        api, check("a", fail_threshold=1), manifest={"suites": [{"path": "*.yaml", "editors": ["member"]}]}
    )
    assert ok(api.member.post(f"{suite}/suspend", json={"reason": "outage", "for": "8h"}))["until"]
    assert ok(apply(api, suite, document(check("a", fail_threshold=9))))["warnings"] == []
    api.gitops.sync()
    assert checks_of(api, suite)[0]["fail_threshold"] == 9
    assert ok(api.member.post(f"{suite}/resume")) == {"resumed": True}
    api.gitops.sync()
    assert checks_of(api, suite)[0]["fail_threshold"] == 1


def test_concurrent_edits_and_passes_lose_no_version(api):
    url = first_check(api, from_git(api, check("a", fail_threshold=0.5)))
    admin, values = api.admin, range(1, 25)
    with ThreadPoolExecutor(3) as pool:
        edits = [pool.submit(admin.patch, url, json={"fail_threshold": value}) for value in values]
        while not edits[-1].done():
            api.gitops.sync()
    assert [edit.result().status_code for edit in edits] == [200] * len(values)
    api.gitops.sync()
    versions = ok(admin.get(f"{url}/versions"))
    assert [v["version_no"] for v in versions] == list(range(len(versions), 0, -1))
    assert sorted(v["fail_threshold"] for v in versions if v["cause"] == "api") == list(values)
    assert versions[0]["fail_threshold"] == 0.5
    assert api.gitops.event_types().count("check.update") == len(versions) - 1


def test_an_edit_answers_with_the_suite_as_it_then_is(api):
    suite = imported(api, check("a"))
    edited = ok(api.member.patch(suite, json={"name": "Renamed", "tags": ["eu"]}))
    assert edited == ok(api.member.get(suite)) | {"warnings": []}


def test_tags_are_found_in_any_case_whatever_their_characters(api):
    tags = {"A": "Straße", "B": 'say "hi"\\', "C": "eu", "D": "europe"}
    for name, tag in tags.items():
        ok(api.member.patch(imported(api, name=name), json={"tags": [tag]}))
    for name, tag in tags.items():
        assert [each["name"] for each in ok(api.member.get(SUITES, params={"tag": tag.upper()}))] == [name]
    assert ok(api.member.get(SUITES, params={"tag": "tags"})) == []
