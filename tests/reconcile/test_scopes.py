"""A scope's patterns: for subjects, and for contracts within a group."""

import pytest

from tests.support import odcs
from tests.support.contracts import files
from tests.support.harness import codes, on_sqlite
from trueup.config.guards import Guards, guarded
from trueup.config.settings import SourceSettings
from trueup.planning.policy import Policy
from trueup.sources.address import SourceAddress


def odcs_files(*ids):
    return {f"contracts/{it}.odcs.yaml": odcs.contract("name: id", id=it) for it in ids}


@on_sqlite
def test_a_subject_outside_the_patterns_is_refused_also_when_only_that_is_edited(gitops):
    scope = {"subjects": ("orders-*", "a[b]")}
    assert gitops.sync(files(subjects=["orders-value", "a[b]"]), **scope).problems == []

    [problem] = gitops.sync(files(subjects=["orders-value", "ab"]), **scope).problems

    assert problem.code == "out_of_scope" and "the subject `ab`, only to: orders-*" in problem.message
    assert ("ab",) not in gitops.sql("SELECT subject FROM contract_subjects")


@on_sqlite
def test_a_pattern_limits_which_odcs_contracts_are_written_and_pruned(gitops):
    scope = {"groups": ("odcs/payments-*",), "prune": True, "kinds": ("contracts",)}
    gitops.sync(odcs_files("ads-old", "payments-old", "payments-kept"), kinds=("contracts",))

    change = odcs_files("payments-new", "ads-new") | dict.fromkeys(odcs_files("ads-old", "payments-old"))
    report = gitops.sync(change, **scope)
    assert codes(report.problems) == ["out_of_scope"] and "`odcs/ads-new`" in report.problems[0].message
    assert [(each.action, each.name) for each in report.resources] == [("create", "odcs/payments-new")]

    report = gitops.sync(dict.fromkeys(odcs_files("ads-new")), **scope)
    assert [hold.resources[0].name for hold in report.held] == ["odcs/payments-old"]
    assert "odcs/ads-old" in [each.name for each in report.orphans]


@pytest.mark.parametrize(
    ("key", "own", "daemons", "expected"),
    [
        ("groups", ["odcs"], ["odcs/pay-*", "shop"], ["odcs/pay-*"]),
        ("groups", ["odcs/pay-eu-*", "odcs/ads"], ["odcs/pay-*"], ["odcs/pay-eu-*"]),
        ("groups", ["*/*", "*"], ["odcs/pay-*"], ["odcs/pay-*"]),
        ("subjects", ["*"], ["pay-*"], ["pay-*"]),
        ("subjects", ["pay-a", "*-value"], ["pay-*"], ["pay-a"]),
        ("subjects", None, ["pay-*"], ["pay-*"]),
    ],
)
def test_a_command_can_only_narrow_a_daemons_patterns(key, own, daemons, expected):
    settings = SourceSettings("s", SourceAddress(""), Policy(**{key: own and tuple(own)}))
    assert getattr(guarded(settings, Guards(Policy(**{key: tuple(daemons)}))).policy, key) == tuple(expected)
