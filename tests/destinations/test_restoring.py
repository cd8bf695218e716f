"""A restored workspace takes no version, and no protection, from a registry."""

import pytest

from tests.support.backups import git_is_down, lost_in_a_restore
from tests.support.contracts import ENCRYPT, POSITIVE, avro, files, optional
from tests.support.harness import on_sqlite
from tests.support.publishing import PII, Publishing, states, steps
from tests.support.registries import ApicurioRegistry, ConfluentRegistry

pytestmark = on_sqlite


@pytest.fixture(params=["confluent", "apicurio"])
def type_(request):
    return request.param


@pytest.fixture
def registry(serve, type_):
    return serve(ConfluentRegistry("enterprise") if type_ == "confluent" else ApicurioRegistry())


@pytest.fixture
def live(gitops, registry, type_):
    publishing = Publishing(gitops, type_, registry.url)
    publishing.configure(prune=True)
    return publishing


@pytest.fixture
def restore(live, gitops, registry):
    def run(backed_up, since):
        assert steps(live.ship(backed_up))
        with lost_in_a_restore(gitops):
            assert steps(live.ship(since))
        registry.calls.clear()

    return run


def standing(live):
    return list(states(live.round(full=True)).values())


def test_a_version_added_since_stays(live, registry, restore):
    restore(files(), files("1", "2"))
    assert standing(live) == ["conflict"]
    assert (steps(live.ship(None)), registry.writes) == ([], [])


def test_a_rule_that_encrypts_is_not_taken_off_as_drift(live, registry, restore):
    def with_rules(*rules):
        return files(ruleset={"domainRules": rules}) | PII

    restore(with_rules(POSITIVE), with_rules(POSITIVE, ENCRYPT))
    assert standing(live) == ["held"]
    caught_up = live.ship(None)
    assert (steps(caught_up), caught_up.held, registry.writes) == ([], [], [])
    assert steps(live.ship(with_rules(POSITIVE)))


@pytest.mark.parametrize("type_", ["confluent"])
def test_nor_is_a_fields_tag(live, registry, restore):
    def tagging(*names):
        declared = files(tags={name: ["PII"] for name in names}, ruleset={"domainRules": [ENCRYPT]})
        return declared | {"contracts/v1.avsc": avro(optional("email"), optional("phone"))}

    restore(tagging("email"), tagging("email", "phone"))
    assert (standing(live), registry.writes) == (["held"], [])


def test_a_level_set_since_stays_while_git_is_down(live, gitops, registry, restore):
    restore(files(compatibility="NONE"), files(compatibility="FULL"))
    with git_is_down(gitops):
        assert standing(live) == ["drifted"]
    assert (steps(live.ship(None)), registry.writes) == ([], [])
