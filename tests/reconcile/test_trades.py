"""Sources that each drop what another asks for."""

from dataclasses import replace

import pytest

from tests.support.contracts import avro, contract
from tests.support.harness import codes, on_sqlite
from tests.support.repos import suite
from trueup.reconcile.passes import reconcile
from trueup.services import sources

OLD, NEW, STAYS = "suites/old.yaml", "suites/new.yaml", "suites/stays.yaml"
WAITS = ["owned_by_other_source"]


def owning(gitops, *names):
    """A source for each name, which has the suite of that name and one more."""
    made = [gitops.other_source(name) for name in names]
    for source in made:
        source.sync({OLD: suite(source.name, "x"), STAYS: suite(f"Kept by {source.name}", "y")})
    return made


def trading_for(name, path=NEW):
    return {OLD: None} | {path: suite(name, "x")}


def owners(gitops):
    return dict(gitops.sql("SELECT name, source FROM resources WHERE name IN ('a', 'b', 'c')"))


@pytest.mark.parametrize("path", [NEW, OLD])
@pytest.mark.parametrize("policy", [{"atomic": True}, {"atomic": True, "prune": True}, {}])
def test_two_sources_swap_suites_which_keep_their_ids(gitops, policy, path):
    a, b = owning(gitops, "a", "b")
    ids = gitops.suite_ids()

    assert codes(a.sync(trading_for("b", path), **policy).problems) == WAITS
    assert not b.plan(trading_for("a", path), **policy).problems
    assert owners(gitops) == {"a": "a", "b": "b"}
    for source in (b, a, b):
        report = source.sync(**policy)
        assert not (report.problems or report.held)

    assert (owners(gitops), gitops.suite_ids(), report.orphans) == ({"a": "b", "b": "a"}, ids, [])


@on_sqlite
def test_two_sources_swap_contracts(gitops):
    def declaring(name):
        return {"contracts/one.yaml": contract(artifactId=name), "contracts/v1.avsc": avro()}

    a, b = gitops.other_source("a"), gitops.other_source("b")
    assert a.sync(declaring("a")).changed and b.sync(declaring("b")).changed
    placed = "SELECT id, source FROM resources WHERE kind = 'contract'"
    before = gitops.sql(placed)

    assert codes(a.sync(declaring("b"), atomic=True).problems) == WAITS
    assert not b.sync(declaring("a"), atomic=True).problems and not a.sync(atomic=True).problems
    assert dict(gitops.sql(placed)) == {id_: {"a": "b", "b": "a"}[source] for id_, source in before}


@on_sqlite
def test_three_sources_trade_in_a_circle(gitops):
    a, b, c = owning(gitops, "a", "b", "c")

    assert a.sync(trading_for("b"), atomic=True).problems and b.sync(trading_for("c"), atomic=True).problems
    assert a.sync(atomic=True, full=True).problems
    c.commit(trading_for("a"))

    assert not any(source.sync(atomic=True).problems for source in (c, b, a))
    assert owners(gitops) == {"a": "c", "b": "a", "c": "b"}


@on_sqlite
@pytest.mark.parametrize(
    ("files", "policy"),
    [
        ({STAYS: "name: ["}, {}),
        ({STAYS: suite("Kept by a", "y", "y")}, {"atomic": True}),
        ({"suites/more.yaml": suite("Kept by b", "y")}, {"atomic": True}),
        ({}, {"atomic": True, "mode": "manual"}),
        ({}, {"atomic": True, "mode": "observe"}),
        ({}, {"atomic": True, "frozen": "a freeze"}),
    ],
)
def test_nothing_is_taken_from_a_source_that_has_another_reason_to_wait(gitops, files, policy):
    a, b = owning(gitops, "a", "b")
    a.sync(trading_for("b") | files, **policy)

    assert codes(b.sync(trading_for("a"), atomic=True).problems) == WAITS
    assert owners(gitops) == {"a": "a", "b": "b"}


@on_sqlite
def test_a_suspension_withdraws_an_offer(gitops):
    a, b = owning(gitops, "a", "b")
    a.sync(trading_for("b"))
    sources.suspend(gitops.session, name="a", reason="an incident")

    assert codes(b.sync(trading_for("a")).problems) == WAITS


@pytest.mark.parametrize("first", ["a", "b"])
def test_an_offer_that_is_withdrawn_as_it_is_taken_up_leaves_one_source_refused(gitops, first):
    a, b = owning(gitops, "a", "b")
    a.sync(trading_for("b"))
    a.commit({OLD: suite("a", "x"), NEW: None})
    b.commit(trading_for("a"))
    quick, slow = (a, b) if first == "a" else (b, a)
    pending = [quick.sync]

    def progress(stage, _done, _total):
        if stage == "Applying" and pending:
            pending.pop()()

    report = reconcile(gitops.workspace, replace(slow.job(), progress=progress)).report

    assert (codes(report.problems), owners(gitops)["a"]) == (WAITS, first)
