"""A workspace holds one copy of a contract, the last env's. An earlier env's registry gets only its own."""

import pytest

from tests.support.contracts import PATH, contract, files
from tests.support.harness import on_sqlite
from tests.support.publishing import states, steps
from trueup.services import sources
from trueup.sources.opening import SourceAddress

pytestmark = on_sqlite

SUBJECT = "shop:orders"
OTHERS = {f"contracts/c{n}.yaml": contract(artifactId=f"c{n}") for n in range(3)}


@pytest.fixture
def promote(gitops, live):
    """Makes a pass of `prod`, on the repository as it is now or else at a commit. `live` is dev's."""
    gitops.commit(files() | OTHERS | {"trueup.yaml": {"envs": {"dev": {}, "prod": {}}}})
    live.configure(prune=True)
    prod = gitops.other_source("prod")

    def sync(ref=None, **options):
        prod.address = SourceAddress(gitops.repo.url, ref=ref)
        assert not prod.sync(env="prod", prune=True, **options).problems

    return sync


def test_a_later_env_that_takes_over_deletes_no_version(live, gitops, registry, promote):
    first = gitops.commit()
    live.ship(files("1", "2"))
    promote(first)
    assert states(live.round())[SUBJECT] == states(live.ship(None))[SUBJECT] == "waiting"
    promote()
    assert (steps(live.ship(None)), len(registry.live(SUBJECT))) == ([], 2)


@pytest.mark.parametrize("was_published", [True, False])
def test_a_version_that_the_later_env_lacks_waits_and_says_why(live, promote, was_published):
    promote()
    if was_published:
        live.ship(None)
    [standing] = live.ship(files("1", "2")).unsettled
    assert (standing.state, "waits for prod" in standing.message) == ("waiting", True)
    promote()
    assert steps(live.ship(None))[-1] == "register version 2"


@pytest.mark.parametrize("keep_pruned_days", [30, 0])
@pytest.mark.parametrize("is_refused", [False, True])
def test_what_only_the_later_env_prunes_stays(live, gitops, registry, promote, keep_pruned_days, is_refused):
    without = gitops.commit({PATH: None})
    gitops.commit(files())
    promote()
    live.ship(None)
    if is_refused:
        gitops.sync({PATH: contract("missing")}, env="dev")
    promote(without, keep_pruned_days=keep_pruned_days)
    assert states(live.round()) == {SUBJECT: "waiting"}
    assert (steps(live.ship(files())), len(registry.live(SUBJECT))) == ([], 1)


@pytest.mark.parametrize("listed", [("prod", "default"), ("default", "prod")])
def test_the_owners_suspension_stops_it(live, gitops, registry, promote, listed):
    promote()
    live.configure(sources=listed)
    sources.suspend(gitops.session, name="prod", reason="an incident")
    assert (states(live.ship(None))[SUBJECT], registry.writes) == ("drifted", [])
