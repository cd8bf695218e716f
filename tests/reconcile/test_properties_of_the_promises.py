"""After every pass of a seeded story, the promises are checked against a model of the test's own.

To hunt with other stories than these: TRUEUP_TEST_SEEDS=100-400 pytest THIS_FILE
"""

import pytest

from tests.reconcile.model import crediting, deleting, reported
from tests.reconcile.model.playing import Story
from tests.reconcile.model.rebuilding import Rebuilds
from tests.support.seeds import ASKED_SEEDS

if ASKED_SEEDS:
    STORIES = [("sqlite", seed) for seed in ASKED_SEEDS]
else:
    STORIES = [*(("sqlite", seed) for seed in (0, 1, 2, 5, 12)), ("postgresql", 3)]


@pytest.mark.parametrize(("database_url", "seed"), STORIES, indirect=["database_url"])
def test_the_promises_hold_after_every_pass(gitops, seed):
    checks = [
        reported.check_report,
        reported.check_plan,
        reported.check_waiting,
        reported.ManualMode().check,
        Rebuilds(gitops).check,
        deleting.Deletions().check,
        deleting.Typos().check,
        crediting.check_credits,
    ]
    for it in Story(gitops, seed).passes(20):
        for check in checks:
            check(it)
