import pytest
from msgspec import json

from tests.support.harness import codes
from tests.support.platform import ORDERS, PIN, edited, read
from trueup.contracts.platform.document import platform_of
from trueup.contracts.platform.model import Platform
from trueup.services import pins
from trueup.services.contracts import get_definition

CONTRACT_PATH, PIN_PATH = "contracts/orders.yaml", "contracts/billing.yaml"
BOTH = {CONTRACT_PATH: ORDERS, PIN_PATH: PIN}
BREAKING = edited(ORDERS, "sku", "article")
SECOND = edited(BREAKING, "1.2.0", "2.0.0")


def published(gitops):
    contract = get_definition(gitops.session, group_id="platform", artifact_id="orders")
    return [platform_of(version) for version in contract.versions]


def actions(report):
    return sorted((resource.kind, resource.name, resource.action) for resource in report.resources)


def test_what_was_just_applied_is_no_drift_however_it_is_spelled(gitops):
    assert actions(gitops.sync(BOTH)) == [
        ("contract", "platform/orders", "create"),
        ("pin", "platform/orders/billing", "create"),
    ]
    respelled = {
        CONTRACT_PATH: edited(ORDERS, "uuid}", "uuid, nullable: false}"),
        PIN_PATH: edited(PIN, ", since: 2026-01-01", "", "{customer", "{since: '2026-01-01', customer"),
    }
    assert not gitops.plan(full=True).changed and not gitops.sync(respelled).changed


def test_too_small_a_bump_is_refused_at_its_line_and_changes_nothing(gitops):
    gitops.sync(BOTH)
    [problem] = gitops.sync({CONTRACT_PATH: edited(BREAKING, "1.2.0", "1.3.0")}).problems
    assert (problem.path, problem.line, problem.code) == (CONTRACT_PATH, 3, "version_bump_required")
    assert published(gitops) == [read(ORDERS)]


def test_every_version_stays_readable_and_none_comes_again(gitops):
    gitops.sync(BOTH)
    assert not gitops.sync({CONTRACT_PATH: SECOND}, prune=True).held
    assert "never goes down" in gitops.sync({CONTRACT_PATH: ORDERS}, prune=True).problems[0].message
    assert published(gitops) == [read(ORDERS), read(SECOND)]


def test_deleting_the_file_and_bringing_it_back_does_not_get_round_the_gate(gitops):
    gitops.sync({CONTRACT_PATH: ORDERS, "contracts/other.yaml": edited(PIN, "orders", "other")})
    assert actions(gitops.sync({CONTRACT_PATH: None}, prune=True)) == [
        ("contract", "platform/orders", "delete")
    ]
    assert codes(gitops.sync({CONTRACT_PATH: BREAKING}).problems) == ["version_bump_required"]
    gitops.sync({CONTRACT_PATH: SECOND})
    assert published(gitops) == [read(ORDERS), read(SECOND)]


def test_metadata_needs_no_bump(gitops):
    gitops.sync(BOTH)
    report = gitops.sync({CONTRACT_PATH: ORDERS + "metadata: {ownerTeam: Core}\n"})
    assert (report.problems, actions(report)) == ([], [("contract", "platform/orders", "update")])


def test_a_new_major_names_each_consumer_left_behind_in_any_source(gitops):
    gitops.other_source("consumers").sync({"contracts/search.yaml": edited(PIN, "billing", "search")})
    gitops.sync(BOTH | {"contracts/mail.yaml": edited(PIN, "billing", "mail")})
    [warning] = gitops.sync({CONTRACT_PATH: SECOND, PIN_PATH: edited(PIN, "major: 1", "major: 2")}).warnings
    assert (warning.code, warning.line) == ("consumers_left_behind", 3)
    assert warning.message == "MAJOR 2 leaves these consumers behind: `mail` (on 1), `search` (on 1)"


def test_pruning_a_pinned_contract_is_held(gitops):
    gitops.sync(BOTH)
    assert len(gitops.sync({CONTRACT_PATH: None}, prune=True).held) == 1
    assert published(gitops) == [read(ORDERS)]


def test_a_refused_file_prunes_nothing(gitops):
    gitops.sync(BOTH)
    broken = {CONTRACT_PATH: edited(ORDERS, "uuid", "uid"), PIN_PATH: edited(PIN, "major: 1", "major: x")}
    report = gitops.sync(broken, prune=True)
    assert (len(report.problems), report.orphans, report.held, report.changed) == (2, [], [], False)


def test_a_pruned_pin_comes_back_with_its_id(gitops):
    gitops.sync(BOTH)
    before = gitops.sql("SELECT id, consumer FROM pins")
    gitops.sync({PIN_PATH: None}, prune=True)
    assert gitops.sql("SELECT id FROM pins") == []
    gitops.sync({PIN_PATH: PIN}, prune=True)
    assert gitops.sql("SELECT id, consumer FROM pins") == before


@pytest.mark.parametrize(
    "statement",
    ["UPDATE pins SET major = 7, examples = '7'", "UPDATE pins SET consumer = 'x'", "DELETE FROM pins"],
)
def test_an_edit_to_a_pin_in_sql_is_audited_and_healed(gitops, statement):
    gitops.sync(BOTH)
    before, seen = gitops.sql("SELECT * FROM pins"), len(gitops.events())
    gitops.sql(statement)
    assert gitops.sync().changed and gitops.sql("SELECT * FROM pins") == before
    assert [type_.partition(".")[0] for type_ in gitops.event_types(seen)] == ["pin", "pin"]
    assert not gitops.plan(full=True).changed


def test_validate_judges_the_bump_from_a_base(repo, cli):
    base = repo.commit(BOTH)
    (repo.path / CONTRACT_PATH).write_text(BREAKING)
    assert cli("validate", repo.path).code == 0
    ran = cli("validate", repo.path, "--base", base, "--json")
    assert (ran.code, [problem["code"] for problem in ran.json["problems"]]) == (2, ["version_bump_required"])


def test_what_is_published_can_travel_to_a_remote_command_line(gitops):
    gitops.sync(BOTH)
    sent = json.encode(pins.published(gitops.session, name="orders"))
    assert json.decode(sent, type=Platform) == read(ORDERS)
