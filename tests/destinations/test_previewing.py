"""A plan asks each destination about what it would change."""

import pytest

from tests.support.contracts import avro, contract, files, optional
from tests.support.dataq import dataq_server
from tests.support.harness import on_sqlite
from tests.support.publishing import Publishing, states, steps
from tests.support.repos import suite
from trueup.config.secret import Secret
from trueup.destinations.previewing import would_accept
from trueup.reconcile import passes

pytestmark = on_sqlite


@pytest.fixture
def ask(gitops, monkeypatch):
    def run(live, declared):
        planned, writes_of = [], passes.writes_of
        monkeypatch.setattr(passes, "writes_of", lambda *given: planned.append(given) or writes_of(*given))
        assert gitops.plan(declared).problems == []
        [(_, _, changed, gated)] = planned
        return would_accept(
            gitops.workspace, live.job(), gated.plan.steps, changed.reader.connections.values()
        )

    return run


def test_a_registry_is_asked_about_what_the_plan_changes_and_no_more(live, registry, ask):
    live.ship(files() | {"contracts/same.yaml": contract(artifactId="same")})
    registry.add("shop:taken", avro(optional("theirs")))
    registry._is_incompatible = lambda subject, new: subject == "shop:orders"
    registry.calls.clear()
    new = {f"contracts/{name}.yaml": contract(artifactId=name) for name in ("new", "taken")}
    report = ask(live, files("1", "2") | new)
    assert states(report) == {"shop:orders": "refused", "shop:taken": "held"}
    assert (report.resources["synced"], registry.writes) == (1, [])
    assert not any("same" in path for _, path in registry.calls)


def test_so_is_dataq(gitops, ask):
    with dataq_server("old") as dataq:
        live = Publishing(gitops, "dataq", dataq.front.url, token=Secret(dataq.token))
        manifest = {"trueup.yaml": {"connections": [{"name": dataq.warehouse, "type": "snowflake"}]}}
        live.ship(manifest | {"suites/a.yaml": suite("a", "one", kind="Suite", connection=dataq.warehouse)})
        changed = {"suites/a.yaml": suite("a", "one", "two", kind="Suite", connection=dataq.warehouse)}
        assert steps(ask(live, changed)) == ["add the check `two`"]
        assert list(dataq.checks("a")) == ["one"]
