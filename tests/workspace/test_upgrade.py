"""A workspace that the released program wrote opens whole. Each test has sources of its own in it."""

import contextlib
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from tests.support.api import Api, ok
from tests.support.cli import run_cli
from tests.support.harness import GitOps
from tests.support.released import running_release
from tests.support.repos import suite
from tests.workspace.released_workspace import MANUAL, Installation, contract, suites, write_workspace
from trueup.workspace import suite_index
from trueup.workspace.database import open_workspace

REPLACED_TABLES = {"sources", "approvals"}
HOLDS = {
    "too-much": ("too_much", [(f"too-much-{n}", "delete") for n in range(7)]),
    "too-many-checks": ("too_much", [("many", "update")]),
    "move": ("too_much", [("move-0", "update"), ("move-1", "update")]),
    "in-use": ("in_use", [("in-use/orders", "delete")]),
    "version": ("in_use", [("version/orders", "update")]),
    "lifecycle": ("lifecycle", [("lifecycle/orders", "update")]),
    "inherited": ("inherited", [("own", "update")]),
    "relocated": ("relocated", [("relocated-2", "delete")]),
    "manual-large": ("manual", [(f"manual-large-{n}", "delete") for n in range(7)]),
    "manual": (
        "manual",
        [
            ("manual-0", "delete"),
            ("manual-1", "update"),
            ("manual-new", "create"),
            ("manual/orders", "update"),
        ],
    ),
}


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    with running_release(tmp_path_factory.mktemp("released")) as program:
        yield program


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def upgraded(request, released, tmp_path_factory):
    """`before` and `after` are what each version showed, with no pass in between."""
    folder = tmp_path_factory.mktemp("upgrade")
    with contextlib.ExitStack() as stack:
        url = f"sqlite:///{folder}/workspace.db"
        if request.param == "postgresql":
            url = stack.enter_context(request.getfixturevalue("postgres").database())
        it = Installation(folder, url, released.cli)
        write_workspace(it, released)
        it.tokens = {user: it.run("token", "create", user) for user in ("reader", "leaver")}
        it.run("token", "revoke", it.tokens["leaver"]["record"]["id"])
        it.before = everything_shown(it)
        it.program = run_cli
        it.unmigrated = everything_shown(it)
        open_workspace(url).close()
        it.after = everything_shown(it)
        it.gitops = GitOps(folder, url)
        stack.callback(it.gitops.workspace.close)
        yield it


def everything_shown(it):
    return SimpleNamespace(
        status={source["name"]: source for source in it.run("status")},
        history=it.run("history", "--limit", 1000),
        verdict=it.run("audit", "verify"),
        listings=[it.run("suites"), it.run("contracts"), it.run("token", "list")],
        tables=tables_of(it.database_url),
    )


def tables_of(url):
    engine = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool)
    with engine.connect() as db:
        names = [name for name in sa.inspect(db).get_table_names() if "version_num" not in columns(db, name)]
        rows = {name: db.exec_driver_sql(f"SELECT * FROM {name}").mappings() for name in names}
        return {name: sorted(map(dict, its), key=repr) for name, its in rows.items()}


def columns(db, table):
    return db.exec_driver_sql(f"SELECT * FROM {table} LIMIT 0").keys()


def cut_to(old, new):
    """`new`, without the keys that `old` does not have: a release may add some."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: cut_to(old[key], value) for key, value in new.items() if key in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(cut_to, old, new))
    return new


def sync(it, name, files=None):
    if name in MANUAL:
        return it.run("sync", "--config", it.file("config.json", it.manual_config()), "--name", name)
    return it.sync(name, files)


def actions(report):
    return sorted(
        (each["name"], each["action"]) for each in report["resources"] if each["action"] != "unchanged"
    )


def as_told_now(status):
    """A source that fails or is rolled back no longer vouches for its resources.

    What needs only approval is held, where it was refused.
    """
    if status["name"] == "lifecycle":
        return status | {"resources": status["resources"] | {"refused": 0, "held": 1}}
    if not (status["error"] or status["pinned_revision"]):
        return status
    resources = status["resources"] | {"synced": 0, "unverified": status["resources"]["synced"]}
    state = "rolled_back" if status["state"] == "synced" else status["state"]
    return status | {"state": state, "resources": resources}


def first_pass_changes_nothing(it, name):
    last, was = it.run("audit", "verify")["count"], it.before.status[name]
    report = sync(it, name)

    assert actions(report) == [] and it.gitops.event_types(last) == []
    for key in ("held", "problems", "warnings", "orphans", "pending"):
        assert cut_to(was[key], report[key]) == was[key]
    assert it.status(name)["state"] == as_told_now(was)["state"]
    return report


def test_every_row_is_as_it_was(upgraded):
    before = {name: rows for name, rows in upgraded.before.tables.items() if name not in REPLACED_TABLES}
    contracts = {each["id"] for each in before["resources"] if each["kind"] == "contract"}
    for version in before["resource_versions"]:
        if version["resource_id"] in contracts:
            del version["state"]  # it gains the digests of its schemas

    assert cut_to(before, upgraded.after.tables) == before
    assert all(before[name] for name in ("audit_events", "schema_ids", "pruned", "check_results", "pins"))


def test_the_suites_are_indexed_as_a_pass_would_index_them(upgraded):
    tables, gitops = upgraded.after.tables, upgraded.gitops
    with gitops.workspace.writing() as db:
        suite_index.refresh(db, [each["id"] for each in tables["resources"]])

    assert tables["suite_index"] == tables_of(upgraded.database_url)["suite_index"]
    assert len({each["status"] for each in tables["suite_index"]}) > 1


@pytest.mark.parametrize("what", ["status", "history", "verdict", "listings"])
def test_commands_show_what_they_showed(upgraded, what):
    before = getattr(upgraded.before, what)
    if what == "status":
        before = {name: as_told_now(each) for name, each in before.items()}

    assert before and cut_to(before, getattr(upgraded.after, what)) == before


@pytest.mark.parametrize("what", ["status", "history", "verdict", "listings"])
def test_commands_show_the_same_before_the_migration_is_kept(upgraded, what):
    assert getattr(upgraded.unmigrated, what) == getattr(upgraded.after, what)


@pytest.mark.parametrize("name", HOLDS)
def test_a_hold_keeps_its_id_and_waits_until_it_is_approved(upgraded, name):
    code, changes = HOLDS[name]
    [old] = upgraded.before.status[name]["held"]
    [hold] = first_pass_changes_nothing(upgraded, name)["held"]
    assert (hold["id"], hold["code"]) == (old["id"], code)

    upgraded.run("approve", old["id"])
    report = sync(upgraded, name)

    assert actions(report) == changes
    assert upgraded.status(name)["state"] == "synced"
    assert upgraded.run("audit", "verify", "--anchor", upgraded.before.verdict["head"])["ok"]


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("approved", [("approved-0", "delete"), ("approved-1", "delete")]),
        ("manual-approved", [("manual-approved-1", "create")]),
    ],
)
def test_an_approval_that_was_given_goes_through_and_names_who_gave_it(upgraded, name, changes):
    [hold] = upgraded.before.status[name]["held"]
    events = upgraded.before.tables["audit_events"]
    [approver] = [e["actor"] for e in events if (e["source"], e["type"]) == (name, "trueup.hold.approve")]

    report = sync(upgraded, name)

    assert actions(report) == changes
    assert report["approved"] == [{"id": hold["id"], "by": approver}]


@pytest.mark.parametrize(
    ("name", "resume", "change"),
    [
        ("suspended", ["suspended"], ("suspended-1", "create")),
        ("one-suspended", ["--suite", "one-suspended-0"], ("one-suspended-0", "update")),
        ("rolled-back", ["rolled-back"], ("rolled-back-2", "create")),
    ],
)
def test_a_suspension_and_a_rollback_last_until_resumed(upgraded, name, resume, change):
    first_pass_changes_nothing(upgraded, name)

    assert upgraded.run("resume", *resume) == {"resumed": True}
    assert actions(sync(upgraded, name)) == [change]


@pytest.mark.parametrize("name", ["settled", "troubled"])
def test_the_first_pass_finds_things_as_they_were(upgraded, name):
    first_pass_changes_nothing(upgraded, name)


def test_a_failing_source_recovers(upgraded):
    assert upgraded.after.status["failing"]["state"] == "failing"

    assert actions(sync(upgraded, "failing", {"trueup.yaml": None})) == []
    assert upgraded.status("failing")["state"] == "synced"


def test_the_first_pass_mends_stale_targets(upgraded):
    report = sync(upgraded, "stale")

    changes = [(each["name"], each["fields"], each["checks"]) for each in report["resources"]]
    assert sorted(changes) == [("shop/orders", ["target"], []), ("stale-0", ["target"], [])]
    for each in report["resources"]:
        query = "SELECT CAST(settings AS TEXT) FROM suite_settings WHERE suite_id = :id"
        assert '"new"' in upgraded.gitops.sql(query, id=each["id"])[0][0]


def test_what_was_pruned_comes_back_with_its_ids_and_results(upgraded, http_server):
    tables = upgraded.before.tables
    ids = {each["name"]: each["id"] for each in tables["resources"] if each["source"] == "pruned"}
    first_pass_changes_nothing(upgraded, "pruned")

    report = sync(upgraded, "pruned", suites("pruned", 4) | contract("pruned", "1", "2"))

    assert actions(report) == [("pruned-0", "create"), ("pruned-1", "update"), ("pruned/orders", "create")]
    assert all(each["id"] == ids[each["name"]] for each in report["resources"])
    query = "SELECT global_id FROM contract_versions WHERE contract_id = :id"
    schema_ids = {(each["id"],) for each in tables["schema_ids"] if each["identity"] == "pruned/orders"}
    assert set(upgraded.gitops.sql(query, id=ids["pruned/orders"])) == schema_ids
    with contextlib.ExitStack() as stack:
        reader = Api(http_server, upgraded.gitops, stack).client(upgraded.tokens["reader"]["token"])
        for name in ("pruned-0", "pruned-1"):
            results = ok(reader.get(f"/api/v1/suites/{ids[name]}/results"))
            assert {each["name"]: each["metric"] for each in results} == {"a": 2, "b": None}


def test_tokens_work_unless_they_were_revoked(upgraded, http_server):
    with contextlib.ExitStack() as stack:
        api = Api(http_server, upgraded.gitops, stack)
        replies = {
            user: api.client(it["token"]).get("/api/v1/suites") for user, it in upgraded.tokens.items()
        }

    assert {user: reply.status_code for user, reply in replies.items()} == {"reader": 200, "leaver": 401}


def test_reading_leaves_the_workspace_to_the_release_that_runs_there(released, database_url, repo):
    source = repo.url, "--db", database_url, "--state-dir", repo.path.parent / "state", "--json"
    repo.commit({"suites/a.yaml": suite("A", "x")})
    assert released.cli("sync", *source).code == 0
    before = tables_of(database_url)
    repo.commit({"suites/a.yaml": suite("A", "x", "y")})

    plan = run_cli("plan", *source).json
    lists = "suites", "history", "audit", "results", "contracts", "token list"
    for command in ("status", "audit verify", *lists):
        ran = run_cli(*command.split(), "--db", database_url)
        assert ran.code in (0, 2) and "migrat" not in ran.err and "error" not in ran.err, (command, ran)

    assert [(each["name"], each["action"]) for each in plan["resources"]] == [("A", "update")]
    assert tables_of(database_url) == before
    assert released.cli("sync", *source).json["summary"]["update"] == 1


@pytest.mark.parametrize("command", ["sync", "suspend"])
def test_the_first_command_that_writes_migrates_and_says_so(released, database_url, repo, command):
    place = "--db", database_url, "--state-dir", repo.path.parent / "state"
    repo.commit({"suites/a.yaml": suite("A", "x")})
    assert released.cli("sync", repo.url, *place).code == 0

    arguments = [repo.url] if command == "sync" else ["default", "--reason", "moving"]
    first, second = (run_cli(command, *arguments, *place) for _ in "12")

    assert first.code == 0 and "note: migrated the workspace" in first.err and "format 0001" in first.err
    assert second.code == 0 and "migrated" not in second.err
    assert "newer release" in released.cli("status", *place).err


def test_stored_results_and_schedules_count_from_the_upgrade_on(upgraded):
    tables = upgraded.after.tables
    ids = {each["name"]: each["id"] for each in tables["suites"]}
    [health] = [each for each in tables["suite_health"] if each["suite_id"] == ids["reported-0"]]
    assert (health["verdict"], health["fail_checks"], health["error_checks"]) == ("error", 1, 1)
    [shown] = upgraded.run("results", "--suite", "reported-0")["suites"]
    assert [(each["name"], each["status"]) for each in shown["checks"]] == [("a", "fail"), ("b", "error")]
    [due] = tables["run_queue"]
    assert (due["suite_id"], due["due_at"][5:16]) == (ids["reported-1"], "12-31T21:00")


def test_settings_and_indexes_are_watched_from_the_upgrade_on(upgraded):
    gitops = upgraded.gitops
    sync(upgraded, "stale")
    ours = "WHERE suite_id IN (SELECT id FROM resources WHERE name = 'stale-0')"
    queries = f"SELECT CAST(settings AS TEXT) FROM suite_settings {ours}", f"SELECT * FROM suite_index {ours}"
    before = list(map(gitops.sql, queries))

    for table in ("suite_settings", "suite_index"):
        gitops.sql(f"DELETE FROM {table} {ours}")
        sync(upgraded, "stale")

        assert all(before) and list(map(gitops.sql, queries)) == before
