"""Apicurio's API: a second trueup daemon, and a stand-in for the ways in which Apicurio differs from that."""

import itertools
import json

import httpx
import pytest

from tests.support.contracts import ENCRYPT, PATH, POSITIVE, UPGRADE, avro, contract, files, optional, version
from tests.support.daemon import running_daemon
from tests.support.harness import GitOps, on_sqlite
from tests.support.publishing import (
    ORDER,
    PII,
    Publishing,
    import_for,
    in_place,
    proto,
    states,
    steps,
    unsupported,
)
from tests.support.registries import ApicurioRegistry
from trueup.config.secret import Secret
from trueup.destinations.client import CallFailed, Client

pytestmark = on_sqlite

TOKEN = "an-admin-token-that-is-long-enough-to-be-one"
KEY = "shop/orders"
BREAK = files("1", version("2", compatibilityGroup="b", ruleset={"migrationRules": [UPGRADE]})) | {
    "contracts/v2.avsc": avro("needed")
}
_groups = (f"group{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def second_daemon():
    with running_daemon(env={"TRUEUP_ADMIN_TOKEN": TOKEN}) as daemon:
        yield f"{daemon.url}/apis/registry/v3"


class InDaemon(Publishing):
    """The daemon is shared, so each test's contract is in a group of its own."""

    def __init__(self, gitops, url):
        super().__init__(gitops, "apicurio", url, token=Secret(TOKEN))
        self.group = next(_groups)

    def ship(self, declared, **options):
        regrouped = {
            path: it | {"groupId": self.group} if isinstance(it, dict) and "groupId" in it else it
            for path, it in declared.items()
        }
        return super().ship(regrouped, **options)

    def call(self, method, path="", body=None):
        url = f"{self.settings.server.url}/groups/{self.group}/artifacts/orders{path}"
        reply = httpx.request(
            method, url, json=body, headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False
        )
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None


@pytest.fixture
def there(gitops, second_daemon):
    return InDaemon(gitops, second_daemon)


@pytest.fixture
def registry(serve):
    return serve(ApicurioRegistry())


@pytest.fixture
def live(gitops, registry):
    publishing = Publishing(gitops, "apicurio", registry.url)
    publishing.configure(name="stand-in")
    return publishing


def test_a_whole_contract_arrives_and_edits_there_are_put_back(there):
    described = {
        "name": "Orders",
        "labels": {"tier": "1"},
        "metadata": {"ownerTeam": "shop"},
        "status": "STABLE",
    }
    rules = {"tags": {"id": ["PII"]}, "ruleset": {"domainRules": [POSITIVE, ENCRYPT]}}
    report = there.ship(files("1", "2", compatibility="FULL", **described, **rules))
    assert steps(report)
    artifact = there.call("GET")
    assert (artifact["name"], artifact["contractMetadata"]["ownerTeam"]) == ("Orders", "shop")
    assert report.changes[0].ids == {
        v["version"]: v["globalId"] for v in there.call("GET", "/versions")["versions"]
    }
    assert steps(there.round(full=True)) == []

    there.call("PUT", body={"name": "Mine", "labels": {"tier": "2"}})
    there.call("DELETE", "/contract/ruleset")
    there.call("PUT", "/rules/COMPATIBILITY", {"config": "NONE"})
    assert steps(there.round()) == ["set the compatibility to FULL", "set the rules", "set the name, labels"]
    assert there.call("GET")["labels"] == artifact["labels"]
    assert there.events()[-1][1]["cause"] == "drift"


@pytest.mark.parametrize("declared", [proto("", "bool more = 2;"), BREAK], ids=["imports", "a break"])
def test_versions_arrive_in_either_server(there, declared, registry, gitops):
    assert "add version 2" in steps(there.ship(declared))
    assert steps(there.round(full=True)) == []
    live = Publishing(gitops, "apicurio", registry.url)
    live.configure(name="stand-in")
    assert "add version 2" in steps(live.round())
    assert steps(live.round(full=True)) == []


def test_metadata_that_git_takes_back_is_cleared(there):
    there.ship(files(metadata={"ownerTeam": "shop"}, description="Words"))
    assert steps(there.ship(files())) == ["set the description, labels"]


def test_a_plan_asks_the_server_and_a_commit_costs_few_calls(there):
    assert "create" in steps(there.ship(files(), dry_run=True))
    there.round()
    assert steps(there.ship(files("1", "2"), dry_run=True)) == ["add version 2"]
    assert there.round(compares=False).calls <= 10


def test_versions_of_others_are_conflicts(there):
    there.ship(files())
    theirs = '{"type":"record","name":"Order","fields":[{"name":"id","type":"long"}],"doc":"Theirs"}'
    there.call("POST", "/versions", {"version": "2", "content": {"content": theirs}})
    assert "its latest version there, 2, is not in git" in there.round().unsettled[0].message
    assert "has another schema there" in there.ship(files("1", "2")).unsettled[0].message


def test_pruning_in_trueup_deprecates_the_contract(there):
    there.configure(prune=True)
    there.ship(files() | {"contracts/other.yaml": contract(artifactId="other")})
    assert steps(there.ship({PATH: None})) == ["delete"]
    assert there.call("GET", "/contract/metadata")["status"] == "DEPRECATED"


def test_a_contract_that_was_pruned_in_trueup_and_returns_is_a_conflict(there):
    there.configure(prune=True)
    there.ship(files() | {"contracts/other.yaml": contract(artifactId="other")})
    there.ship({PATH: None})
    [standing] = there.ship(files()).unsettled
    assert (standing.state, "DEPRECATED there" in standing.message) == ("conflict", True)


def rule_names(there):
    return [rule["name"] for rule in there.call("GET", "/contract/ruleset")["domainRules"]]


@pytest.mark.parametrize("is_new", [True, False])
def test_a_first_protected_field_arrives_in_trueup(there, is_new):
    if not is_new:
        there.ship(files("1"))
    second = {"contracts/v2.avsc": PII["contracts/v1.avsc"]}
    assert "add version 2" in steps(there.ship(files("1", "2", ruleset={"domainRules": [ENCRYPT]}) | second))
    assert (rule_names(there), steps(there.round(full=True))) == (["hide"], [])


@pytest.mark.parametrize("is_cut_short", [False, True])
def test_a_renamed_protected_field_arrives_in_trueup_and_is_never_in_clear(there, monkeypatch, is_cut_short):
    hidden = {"ruleset": {"domainRules": [ENCRYPT]}}
    schemas = {"contracts/v1.avsc": avro(optional("email")), "contracts/v2.avsc": avro(optional("mail"))}
    there.ship({PATH: contract("1", tags={"email": ["PII"]}, **hidden)} | schemas)
    renamed = {PATH: contract("1", "2", tags={"email": ["PII"], "mail": ["PII"]}, **hidden)}
    assert "add version 2" in steps(there.ship(renamed, dry_run=True))
    if is_cut_short:
        put = Client.put

        def failing(client, path, body):
            if body.get("tags"):
                raise CallFailed("no reply")
            return put(client, path, body)

        with monkeypatch.context() as patch:
            patch.setattr(Client, "put", failing)
            assert [*states(there.ship(renamed)).values()] == ["failed"]
        assert rule_names(there) == ["being-published"]
    assert "add version 2" in steps(there.ship(renamed))
    assert [each["fieldPath"] for each in there.call("GET", "/contract/tags")["tags"]] == ["email", "mail"]
    assert (rule_names(there), steps(there.round(full=True))) == (["hide"], [])


@pytest.mark.parametrize("status", ["STABLE", "DEPRECATED"])
def test_steps_that_no_round_saw_arrive_in_trueup(there, status):
    there.ship(files(status="DRAFT", stage="DEV"))
    for stage in ("STAGE", "PROD"):
        there.ship(files(status="STABLE", stage=stage, name="Orders"), dry_run=True)
    assert steps(there.ship(files(status=status, stage="PROD", name="Orders")))
    metadata = there.call("GET", "/contract/metadata")
    assert (metadata["status"], metadata["stage"], there.call("GET")["name"]) == (status, "PROD", "Orders")


def test_a_deprecated_contract_arrives_whole_in_trueup(there):
    assert steps(there.ship(files(status="DEPRECATED", name="Orders", labels={"tier": "1"})))
    assert there.call("GET", "/contract/metadata")["status"] == "DEPRECATED"


def test_pruning_deprecates_and_a_return_enables(live, registry, gitops):
    live.configure(prune=True)
    live.ship(files("1", "2") | {"contracts/other.yaml": contract(artifactId="other")})
    assert steps(live.ship(files("2"))) == ["deprecate version 1"]
    assert (steps(live.ship({PATH: None})), registry.live(KEY)) == (["delete"], [])
    gitops.approve(live.ship(files("2")))
    assert steps(live.round()) == ["enable version 2"]


@pytest.mark.parametrize("first", [optional("note"), "needed"], ids=["it fits", "it does not"])
def test_a_revert_becomes_the_latest_in_either_server(there, live, registry, first):
    for fields in ([first], [], [first], [], [first]):
        [added] = [step for step in steps(there.ship(in_place(*fields))) if "version" in step]
        assert added in steps(live.round())
    assert added.endswith("-again-2")
    assert there.call("GET", "/versions/branch=latest/content") == avro(first)
    assert there.call("GET", "/rules/COMPATIBILITY")["config"] == "BACKWARD"
    assert json.loads(registry.live(f"{there.group}/orders")[-1]["content"]["content"]) == avro(first)
    assert steps(there.round(full=True)) == steps(live.round(full=True)) == []


def test_a_dropped_latest_version_is_a_conflict_until_pruning_puts_gits_above_it(there, live):
    there.ship(files("1", "2")), live.round()
    assert [*states(there.ship(files("1"))).values(), *states(live.round()).values()] == ["conflict"] * 2
    there.configure(prune=True), live.configure(prune=True)
    assert steps(there.round()) == ["add version 1-again-1"]
    assert steps(live.round()) == ["add version 1-again-1", "deprecate version 2"]
    assert there.call("GET", "/versions/branch=latest/content") == avro()
    assert steps(there.ship(files("1", "2"))) == ["add version 2-again-1"]
    assert steps(live.round()) == ["add version 2-again-1", "enable version 2"]


def test_only_an_import_that_the_registry_lacks_is_a_step(live, registry):
    planned = live.ship(proto(""), dry_run=True)
    assert (steps(planned)[-2:], registry.writes) == ([import_for(1), "add version 1"], [])
    assert steps(live.round()) == steps(planned)
    same_import = proto("", "") | {"contracts/v2/order.proto": ORDER + "message More {}"}
    assert steps(live.ship(same_import)) == ["add version 2"]


def test_a_version_that_is_disabled_there_is_enabled(live, registry):
    live.ship(files())
    registry.live(KEY)[0]["state"] = "DISABLED"
    assert steps(live.round()) == ["enable version 1"]


def test_labels_that_the_server_keeps_for_itself_survive(live, registry):
    live.ship(files(labels={"tier": "1"}))
    its_own = {
        "contract.lifecycle.stable-date": "2026-01-01",
        "contract.status": "STABLE",
        "contract.x.id": "x",
    }
    registry.artifacts[KEY]["meta"]["labels"] |= its_own
    assert steps(live.round()) == []
    assert steps(live.ship(files(labels={"tier": "2"}))) == ["set the labels"]
    assert registry.artifacts[KEY]["meta"]["labels"] == {"tier": "2"} | its_own


@pytest.mark.parametrize("has_rulesets", [True, False])
def test_what_apicurio_lacks_is_told_and_stops_a_protected_contract(live, registry, has_rulesets):
    registry.has_rulesets = has_rulesets
    report = live.ship(files(tags={"id": ["KEY"]}, subjects=["a"], ruleset={"domainRules": [POSITIVE]}))
    assert unsupported(report) == ["its subjects", *["its rules"] * (not has_rulesets), "its field tags"]
    assert steps(live.round(full=True)) == []

    hidden = {"ruleset": {"domainRules": [ENCRYPT]}}
    by_tag = contract(artifactId="external", tags={"id": ["PII"]}, **hidden)
    inline = contract(version("1", content="pii.avsc"), artifactId="inline", **hidden)
    declared = {
        "contracts/a.yaml": by_tag,
        "contracts/b.yaml": inline,
        "contracts/pii.avsc": PII["contracts/v1.avsc"],
    }
    registry.calls.clear()
    assert set(states(live.ship(declared))) == {"shop/external", *["shop/inline"] * (not has_rulesets)}
    order = [path.rpartition("/")[2] for _, path in registry.writes if "COMPAT" not in path]
    assert order == (["artifacts", "rules", "ruleset", "versions"] if has_rulesets else [])


def test_a_pulled_registry_is_published_back_unchanged(live, registry, cli, tmp_path):
    live.ship(files("1", "2", labels={"tier": "1"}, name="Orders", status="STABLE", compatibility="FULL"))
    live.ship(
        {f"more/{path}": it for path, it in proto("", "bool b = 2;").items()}
        | {f"more/{PATH}": proto("", "")[PATH] | {"groupId": "default"}}
    )
    registry.live(KEY)[0]["state"] = "DEPRECATED"
    fresh = GitOps(tmp_path, f"sqlite:///{tmp_path}/fresh.db", "fresh")
    ran = cli("pull", registry.url, "--type", "apicurio", "-o", fresh.repo.path, "--rate", "1e6")
    assert (ran.code, ran.err) == (0, "")
    registry.calls.clear()
    report = Publishing(fresh, "apicurio", registry.url).ship({"README": "Pulled"})
    assert (steps(report), registry.writes, report.resources["synced"]) == ([], [], 4)
    fresh.workspace.close()


def test_a_pulled_daemon_is_published_back_unchanged(there, cli, tmp_path):
    there.ship(
        files("1", "2", ruleset={"domainRules": [POSITIVE]}) | {"contracts/v2.avsc": avro(optional("x"))}
    )
    fresh, url = GitOps(tmp_path, f"sqlite:///{tmp_path}/fresh.db", "fresh"), there.settings.server.url
    arguments = url, "--type", "apicurio", "-o", fresh.repo.path, "--rate", "1e6"
    ran = cli("pull", *arguments, env={"TRUEUP_PULL_TOKEN": TOKEN})
    assert f"{there.group}/orders: its rules stay in the registry" in ran.err
    report = Publishing(fresh, "apicurio", url, token=Secret(TOKEN)).ship({"README": "Pulled"})
    assert (steps(report), bool(report.changes)) == ([], True)
    fresh.workspace.close()


def test_a_deletion_that_failed_is_tried_again_on_versions_that_are_still_ours(live, registry):
    live.configure(prune=True)
    live.ship(files("1", "2") | {"contracts/other.yaml": contract(artifactId="other")})
    registry.meddle = lambda method, path: (503, {}) if method == "PUT" else None
    assert states(live.ship({PATH: None})) == {"shop/orders": "failed"}
    registry.meddle = lambda method, path: None
    assert (steps(live.round()), registry.live("shop/orders")) == (["delete"], [])
