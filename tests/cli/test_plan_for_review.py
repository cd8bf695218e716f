"""What a reviewer gets from `plan`: through a server, with true counts, values and renames."""

import shutil

import pytest

from tests.support import contracts
from tests.support.api import ok
from tests.support.harness import on_sqlite
from tests.support.platform import ORDERS, PIN, edited
from tests.support.repos import Repo, check, suite, write_files
from trueup.config.settings import SourceSettings
from trueup.planning.policy import Policy
from trueup.services.passes import preview

A, B = "suites/a.yaml", "suites/b.yaml"
MANY = {f"suites/s{n}.yaml": suite(f"S{n}", f"c{n}") for n in range(10)}


def manifest(type_="postgres", **binding):
    connections = [{"name": name, "env": "dev", "type": type_} for name in ("w", "other")]
    return {
        "trueup.yaml": {
            "connections": connections,
            "suites": [{"path": "suites/", "connection": "w", **binding}],
        }
    }


def values(gitops, files, **policy):
    gitops.commit(files)
    planned = preview(gitops.workspace, gitops.job(**policy), show_values=True)
    assert not planned.problems
    return {(each.name, each.check, each.field): (each.old, each.new) for each in planned.values}


def propose(repo, files):
    repo.git("switch", "-qc", "proposal")
    repo.commit(files)
    repo.git("switch", "-q", "main")


def serve(api, **policy):
    """Its daemon is not started, or its log would mix with what a command prints."""
    api.configure(sources=(SourceSettings("default", api.gitops.address, Policy(**policy)),))


@pytest.fixture
def plan(cli, gitops):
    return lambda *more: cli("plan", gitops.repo.url, "--db", gitops.database_url, *more)


@on_sqlite
def test_a_planner_gets_from_the_server_what_the_database_would_give(api, cli, plan, tmp_path):
    api.gitops.sync({A: suite("A", check("fresh", fail_threshold=24))})
    propose(api.gitops.repo, {A: suite("A", check("fresh", fail_threshold=2400))})

    def remote(*arguments, as_=api.planner, **env):
        return cli("plan", "--url", api.url, *arguments, env={"TRUEUP_TOKEN": as_.token} | env)

    serve(api)
    for format_ in ("text", "markdown", "json"):
        asked = "--name", "default", "--ref", "proposal", "--format", format_
        hidden, shown = remote(*asked), remote(*asked, "--show-values")
        assert not (tmp_path / ".trueup").exists()
        assert (hidden, shown) == (plan(*asked), plan(*asked, "--show-values"))
        shutil.rmtree(tmp_path / ".trueup")
        value = '"old":24,"new":2400' if format_ == "json" else "fail_threshold: 24 -> 2400"
        assert hidden.code == 2 and value in shown.out
        assert "->" not in hidden.out.replace("-->", "") and '"values"' not in hidden.out

    assert remote().code == remote(TRUEUP_SOURCE="elsewhere", TRUEUP_PRUNE="1").code == 0
    by_variable = {"TRUEUP_URL": api.url, "TRUEUP_TOKEN": api.planner.token}
    assert cli("plan", "--ref", "proposal", env=by_variable).code == 2
    for ran, words in (
        (remote(as_=api.viewer), "needs the planner role"),
        (remote("--ref", "nope"), "has no branch, tag or commit 'nope'"),
        (remote("--ref", ""), "the ref is empty"),
        (remote("--name", "other"), "not configured with a source `other`"),
        (remote("--prune"), "takes no --prune"),
        (remote("."), "takes no SOURCE"),
    ):
        assert (ran.code, ran.out, ran.err.count("\n")) == (4, "", 1) and words in ran.err
    assert len(api.gitops.sql("SELECT * FROM passes")) == 1
    assert api.gitops.checks("fail_threshold") == {"fresh": 24}


@on_sqlite
def test_a_manual_plan_counts_all_that_approval_would_change(api, cli):
    api.gitops.sync(MANY)
    propose(
        api.gitops.repo, {A: suite("A"), "suites/s0.yaml": suite("S0", "c0", "more"), "suites/s1.yaml": None}
    )
    serve(api, mode="manual", prune=True)
    for format_ in ("text", "markdown"):
        arguments = "--url", api.url, "--ref", "proposal", "--format", format_
        ran = cli("plan", *arguments, env={"TRUEUP_TOKEN": api.planner.token})
        assert ran.code == 3
        assert "Plan: 1 to create, 1 to update, 1 to delete, 8 unchanged; 1 hold to approve" in ran.out
        assert "without which nothing would be applied" in ran.out


@on_sqlite
def test_held_deletions_are_counted_before_and_after_a_pass_has_held_them(gitops, plan):
    gitops.sync(MANY)
    gitops.commit(dict.fromkeys(list(MANY)[:6]) | {"suites/s9.yaml": suite("S9"), A: suite("A")})

    assert "Plan: 1 to create, 1 to update, 6 to delete, 3 unchanged; 1 hold" in plan("--prune").out
    held = gitops.sync(prune=True)
    planned = plan("--prune", "--json").json
    assert planned["once_approved"] == {"create": 0, "update": 1, "delete": 6, "unchanged": 4}
    gitops.approve(held)
    done = gitops.sync(prune=True).summary
    assert (done.create, done.update, done.delete, done.unchanged) == (0, 1, 6, 4)


def test_a_comment_that_is_cut_still_ends_in_its_marker(cli, tmp_path):
    write_files(tmp_path, {A: suite("A", *(f"{n} {'x' * 200}" for n in range(400)))})

    markdown = cli("plan", ".", "--name", "prod", "--format", "markdown").out

    assert len(markdown) < 65_536 and markdown.endswith("shows it all.\n\n<!-- trueup plan: prod -->\n")


def test_values_of_a_suite_its_checks_its_target_and_a_connection(gitops):
    gitops.sync({A: suite("A", "one", description="Old"), **manifest(target={"table": "t", "schema": "s"})})
    changed = suite("B", check("one", "key", enabled=False, warn_threshold=0.5), "new", description="New")

    assert values(gitops, {A: changed, **manifest("mysql", target={"table": "u", "schema": "s"})}) == {
        ("w", None, "type"): ("postgres", "mysql"),
        ("other", None, "type"): ("postgres", "mysql"),
        ("B", None, "name"): ("A", "B"),
        ("B", None, "description"): ("Old", "New"),
        ("B", None, "target.table"): ("t", "u"),
        ("B", "one", "config.column"): ("id", "key"),
        ("B", "one", "warn_threshold"): (None, 0.5),
        ("B", "one", "enabled"): (True, False),
    }


@on_sqlite
def test_values_of_a_schedule_leave_out_what_only_editors_may_read(api):
    api.gitops.sync({A: suite("A")})
    settings = f"/api/v1/suites/{api.gitops.suite_ids()['A']}/settings"
    ok(api.admin.patch(settings, json={"schedules": [{"cron": "0 1 * * *", "key": "hunter2"}]}))

    found = values(api.gitops, {A: suite("A", kind="Suite", schedule="0 6 * * *", tags=["finance"])})

    old, new = found.pop(("A", None, "schedules"))
    assert (old, new[0]["cron"]) == ([{"cron": "0 1 * * *"}], "0 6 * * *")
    assert found == {("A", None, "tags"): ([], ["finance"])}


def test_values_of_a_contract_and_a_pin(gitops):
    platform = {"contracts/p.yaml": ORDERS, "contracts/pin.yaml": PIN}
    gitops.sync(contracts.files("1", status="DRAFT", metadata={"ownerTeam": "Shop"}) | platform)
    files = contracts.files(
        "1", "2", status="DRAFT", metadata={"ownerTeam": "Sales"}, labels={"tier": "gold"}
    )
    files["contracts/v1.avsc"] = contracts.avro(contracts.optional("note"))

    found = values(gitops, files | {"contracts/pin.yaml": edited(PIN, "major: 1", "major: 2")})

    old, new = found.pop(("shop/orders", None, "versions[1].content"))
    assert "note" in new and "note" not in old
    assert {field: pair for (_, _, field), pair in found.items()} == {
        "ownerTeam": ("Shop", "Sales"),
        "labels.tier": (None, "gold"),
        "versions": (["1"], ["1", "2"]),
        "major": (1, 2),
    }


@on_sqlite
def test_a_long_value_is_cut_to_where_it_differs(gitops):
    def with_last(word):
        config = {"column": "c", "value_set": [*map(str, range(500)), word, *map(str, range(500, 999))]}
        return {
            A: suite("A", check("in", expectation_type="expect_column_values_to_be_in_set", config=config))
        }

    gitops.sync(with_last("before"))

    [(old, new)] = values(gitops, with_last("after")).values()

    assert '"before"' in old and '"after"' in new and len(old) == len(new) == 126


@on_sqlite
def test_values_of_what_waits_are_shown_once(gitops, plan):
    gitops.sync({A: suite("A", "one"), **manifest()})
    gitops.sync(manifest(connection="other"))  # all that the source owns would move, so it is held

    for format_ in ("text", "markdown"):
        assert plan("--show-values", "--format", format_).out.count('connection: "w" -> "other"') == 1


@on_sqlite
def test_a_private_suite_that_would_be_adopted_shows_no_value(gitops, cli, plan, tmp_path):
    write_files(tmp_path, {"mine.yaml": suite("A", check("one", "salary"), description="Secret")})
    cli("import", "mine.yaml", "--connection", "default", "--db", gitops.database_url)
    held = gitops.sync({A: suite("A", "one", description="Public")})

    assert plan("--show-values", "--json").json["values"] == []
    gitops.approve(held)
    planned = plan("--show-values", "--json").json
    assert (planned["summary"]["update"], planned["values"]) == (1, [])


ODD = 'a: "b", {c} #\\ \u202e\ufeff\n🙂 ```'


@on_sqlite
@pytest.mark.parametrize("format_", ["text", "markdown"])
@pytest.mark.parametrize("way", ["deleted", "orphaned", "held", "orphaned earlier"])
def test_the_renames_lines_can_be_pasted_and_keep_the_history(gitops, plan, way, format_):
    gitops.sync({A: suite("1.10", "one", "two", "three")} | ({} if way == "held" else MANY))
    kept = gitops.suite_ids()["1.10"]
    if way == "orphaned earlier":
        gitops.sync({A: None})
    renamed = {"suites/b.json": suite(ODD, "one", "two", "other")}
    gitops.commit(renamed | ({} if way == "orphaned earlier" else {A: None}))

    lines = plan("--format", format_, *([] if "orphaned" in way else ["--prune"])).out.splitlines()
    start = lines.index("renames:")

    assert not gitops.sync({"trueup.yaml": "\n".join(lines[start : start + 2])}, prune=True).problems
    assert gitops.suite_ids()[ODD] == kept


@on_sqlite
def test_a_rename_is_suggested_for_the_same_target_and_never_on_a_guess(gitops, plan):
    def bound(**tables):
        bindings = [{"path": f"suites/{name}.yaml", "target": {"table": it}} for name, it in tables.items()]
        return {"trueup.yaml": {"suites": bindings}}

    twins = {f"suites/{name}.yaml": suite(name, "standard") for name in "cdef"}
    old, new = dict(list(twins.items())[:2]), dict(list(twins.items())[2:])
    gitops.sync({A: suite("A", "one"), "suites/x.yaml": suite("X", "x"), **old, **bound(a="t", x="x")})
    gitops.commit(dict.fromkeys((A, "suites/x.yaml", *old)) | new | bound(b="t", y="y"))
    gitops.commit({B: suite("B", "unlike"), "suites/y.yaml": suite("Y", "y")})

    assert plan("--json").json["renames"] == [{"from": "A", "to": "B"}]


@on_sqlite
@pytest.mark.parametrize(
    ("source", "remote", "is_same"),
    [
        ("https://git.example.com/data/quality", "git@git.example.com:data/quality.git", True),
        (
            "https://git.example.com/data/quality.git",
            "https://me:p%40ss@GIT.example.com:443/Data/quality/",
            True,
        ),
        ("git@git.example.com:data/quality.git", "ssh://git@git.example.com:2222/data/quality", True),
        ("ssh://git@git.example.com/data/quality", "short:quality", True),
        (
            "https://dev.example.com/org/data/_git/quality",
            "git@ssh.dev.example.com:v3/org/data/quality",
            True,
        ),
        ("https://git.example.com/data/quality", "https://git.example.com/fork/quality", False),
        ("https://git.example.com/data/quality", "https://example.com/data/quality", False),
        ("https://git.example.com/data/quality//deep", "https://git.example.com/data/quality", False),
    ],
)
def test_a_plan_from_a_checkout_is_no_change_of_url(gitops, cli, tmp_path, source, remote, is_same):
    gitops.sync(MANY)
    gitops.sql("UPDATE sources SET location = :source", source=source)
    checkout = Repo(tmp_path / "checkout")
    checkout.commit(dict(list(MANY.items())[1:]))
    checkout.git("remote", "add", "upstream", remote)
    checkout.git("config", "url.https://git.example.com/data/.insteadOf", "short:")

    for arguments in ([checkout.path], [checkout.path, "--ref", "main"], [checkout.url]):
        planned = cli("plan", *arguments, "--prune", "--json", "--db", gitops.database_url).json
        assert [hold["code"] for hold in planned["held"]] == ([] if is_same else ["relocated"])


def test_a_clones_folder_must_be_the_sources_own_and_a_sync_from_it_is_a_move(cli, repo, tmp_path):
    repo.commit({f"{folder}/{path}": it for folder in ("ours", "theirs") for path, it in MANY.items()})
    cli("sync", repo.url, "--path", "ours")
    repo.git("clone", "-q", str(repo.path), str(tmp_path / "clone"))
    write_files(tmp_path / "clone", {"ours/suites/s0.yaml": None, "theirs/suites/s0.yaml": None})

    def held(*arguments):
        return [hold["code"] for hold in cli(*arguments, "--prune", "--json").json["held"]]

    assert held("plan", "clone/ours") == held("plan", "clone", "--path", "ours") == []
    assert held("plan", "clone/theirs") == held("sync", "clone/ours") == ["relocated"]


def test_a_plan_tells_a_suite_that_comes_back_from_a_new_one(cli, repo):
    repo.commit({A: suite("A", "x"), B: suite("B", "y")})
    [pruned] = (it["id"] for it in cli("sync", repo.url, "--json").json["resources"] if it["name"] == "A")
    repo.commit({A: None})
    cli("sync", repo.url, "--prune")
    connection = {"connections": [{"name": "w", "type": "postgres"}]}
    repo.commit({A: suite("A", "x"), "suites/new.yaml": suite("New"), "trueup.yaml": connection})

    assert cli("plan", repo.url, "--json").json["returning"] == [pruned]
    for format_ in ("text", "markdown"):
        lines = cli("plan", repo.url, "--format", format_).out.splitlines()
        [line] = (line for line in lines if "comes back, with its id and history" in line)
        assert A in line
