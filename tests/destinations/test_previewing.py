"""A plan asks each destination about what it would change."""

import json

import pytest

from tests.support.contracts import PATH, avro, contract, files, optional, version
from tests.support.dataq import dataq_server
from tests.support.harness import on_sqlite
from tests.support.publishing import Publishing, in_place, states, steps
from tests.support.repos import suite
from trueup.config.secret import Secret
from trueup.services.forecasts import forecast

pytestmark = on_sqlite


@pytest.fixture
def ask(gitops):
    def run(live, declared):
        gitops.commit(declared)
        report = forecast(gitops.workspace, gitops.job(), [live.settings], {}, show_values=False)
        assert report.problems == []
        return report.destinations[0]

    return run


@pytest.fixture
def plan(cli, gitops, registry, tmp_path):
    def run(*flags, source=None, **keys):
        own = {"name": "live", "type": "confluent", "url": registry.url, "sources": ["default"]} | keys
        sources = [{"url": gitops.repo.url} | (source or {})]
        config = {"database": gitops.database_url, "sources": sources, "destinations": [own]}
        (tmp_path / "config.json").write_text(json.dumps(config))
        return cli("plan", "--config", "config.json", *flags)

    return run


def test_the_command_tells_the_answer_in_each_format_and_its_exit_code(live, gitops, registry, plan):
    live.ship(files())
    assert plan().code == 0
    gitops.commit(files("1", "2"))
    registry.calls.clear()
    accepted = plan()
    assert (accepted.code, accepted.out.splitlines()[-1]) == (2, "live: 1 to change")
    registry._is_incompatible = lambda subject, new: True
    text, markdown, data = plan(), plan("--format", "markdown"), plan("--json")
    assert (text.code, markdown.code, data.code, plan(mode="observe").code) == (3, 3, 3, 2)
    assert "refused: shop:orders" in text.out
    assert "**refused** `shop:orders`" in markdown.out
    assert data.json["destinations"][0]["resources"]["refused"] == 1
    assert "refused: shop:orders" in plan(source={"mode": "manual"}).out
    registry.meddle = lambda method, path: (401, {})
    assert (plan().code, registry.writes) == (4, [])


@pytest.mark.parametrize("secret", [{"token_env": "NOT_SET_HERE"}, {"token_file": "not-here"}], ids=str)
def test_a_secret_that_is_not_at_hand_breaks_no_plan(gitops, registry, plan, secret):
    gitops.commit(files())
    ran = plan(**secret)
    assert (ran.code, "live: not asked: " in ran.out, registry.calls) == (2, True, [])


def test_a_registry_is_asked_about_what_the_plan_changes_and_no_more(live, registry, ask):
    live.ship(files() | {"contracts/same.yaml": contract(artifactId="same")})
    registry.add("shop:taken", avro(optional("theirs")))
    registry._is_incompatible = lambda subject, new: subject == "shop:orders"
    registry.calls.clear()
    new = {f"contracts/{name}.yaml": contract(artifactId=name) for name in ("new", "taken")}
    report = ask(live, files("1", "2") | new)
    assert states(report) == {"shop:orders": "refused", "shop:taken": "held"}
    assert "shop:new" in [each.name for each in report.changes]
    assert (report.resources["synced"], registry.writes) == (0, [])
    assert not any("same" in path for _, path in registry.calls)


def test_so_is_dataq(gitops, ask):
    with dataq_server("old") as dataq:
        live = Publishing(gitops, "dataq", dataq.front.url, token=Secret(dataq.token))
        manifest = {"trueup.yaml": {"connections": [{"name": dataq.warehouse, "type": "snowflake"}]}}
        live.ship(manifest | {"suites/a.yaml": suite("a", "one", kind="Suite", connection=dataq.warehouse)})
        changed = {"suites/a.yaml": suite("a", "one", "two", kind="Suite", connection=dataq.warehouse)}
        assert steps(ask(live, changed)) == ["add the check `two`"]
        assert list(dataq.checks("a")) == ["one"]


def test_a_plan_shows_what_would_be_deleted_there_and_whether_that_is_held(live, gitops, registry, plan):
    live.ship(files() | {"contracts/stays.json": contract(artifactId="stays")})
    gitops.commit({"contracts/orders.yaml": None})
    registry.calls.clear()
    assert "- shop:orders" not in plan(source={"prune": True}).out
    shown = plan(source={"prune": True}, prune=True)
    assert (shown.code, "- shop:orders" in shown.out, shown.out.splitlines()[-1]) == (
        2,
        True,
        "live: 1 to change",
    )
    held = plan("--format", "markdown", source={"prune": True}, prune=True, hold_resources=0, hold_share=0)
    assert (held.code, "**held** `shop:orders`" in held.out, "**delete** `shop:orders`" in held.out) == (
        3,
        True,
        True,
    )
    assert registry.writes == []


def test_a_plan_names_a_destination_whose_source_is_misspelt(gitops, plan):
    gitops.commit(files())
    assert (
        "live: not asked: there is no source `defalt`; did you mean `default`?"
        in plan(sources=["defalt"]).out
    )


def test_a_slip_in_the_url_forgets_nothing(live, registry, gitops):
    live.ship(files())
    slipped = Publishing(gitops, "confluent", f"{registry.url}/subjects")
    assert "its `url` or `type` has changed" in slipped.round().error
    registry.calls.clear()
    report = live.round()
    assert (report.error, report.changes, report.resources["synced"]) == (None, [], 1)


@pytest.mark.parametrize("mode", ["auto", "manual"])
@pytest.mark.parametrize(
    ("change", "told"),
    [({PATH: None}, "- shop:orders"), (files("1", status="STABLE"), "    delete version 2")],
    ids=["contract", "version"],
)
def test_a_plan_tells_what_approving_the_sources_hold_would_do(
    live, gitops, registry, plan, change, told, mode
):
    others = {f"contracts/{name}.yaml": contract(artifactId=name) for name in "ab"}
    live.ship(files("1", "2", status="STABLE") | others)
    gitops.commit(change)
    registry.calls.clear()
    ran = plan(source={"prune": True, "mode": mode}, prune=True)
    assert (ran.code, ran.out.splitlines()[-1], registry.writes) == (3, "live: 1 to change, 1 held", [])
    assert told in ran.out.splitlines()
    assert "held: shop:orders: it would wait for approval again, after the source's hold" in ran.out


@pytest.mark.parametrize(("flavour", "code"), [("karapace", 3), ("enterprise", 2)])
@pytest.mark.parametrize("is_published", [True, False])
def test_a_plan_and_a_dry_run_foresee_what_becomes_of_a_revert(
    live, gitops, registry, plan, code, is_published
):
    if is_published:
        live.ship(in_place()), live.ship(in_place(optional("note")))
        gitops.commit(in_place())
    else:
        gitops.commit(files("1", "2", version("3", content="v1.avsc")))
    registry.calls.clear()
    ran, dry = plan(), live.ship(None, dry_run=True)
    assert (ran.code, "soft-delete" in ran.out, registry.writes) == (code, code == 3, [])
    assert dry.needs_a_person == (code == 3)
    assert [it.message for it in dry.unsettled] == [it.message for it in live.round().unsettled]


@pytest.mark.parametrize("status", [401, 403])
def test_a_server_that_turns_away_the_question_for_karapace_fails_no_plan(
    live, gitops, registry, plan, status
):
    live.ship(in_place()), live.ship(in_place(optional("note")))
    gitops.commit(in_place())
    registry.meddle = lambda method, path: (status, {}) if "master_available" in path else None
    assert plan().code == 2
