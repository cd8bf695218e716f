"""A file that is silent about `compatibility` loosens nothing in a registry."""

import pytest

from tests.support.contracts import UPGRADE, avro, files, version
from tests.support.harness import on_sqlite
from tests.support.publishing import Publishing, in_place, states, steps
from tests.support.registries import ApicurioRegistry

pytestmark = on_sqlite

SUBJECT = "shop:orders"


@pytest.mark.parametrize("level", ["FULL", "BACKWARD_TRANSITIVE", "FORWARD"])
def test_the_global_level_stays_in_force(live, registry, level):
    registry.level = level
    assert (steps(live.ship(files())), registry.configs) == (["register version 1"], {})


@pytest.mark.parametrize("declare", [files, in_place])
def test_a_subjects_own_level_stays_until_the_file_states_the_default(live, registry, declare):
    registry.add(SUBJECT, avro())
    registry.configs[SUBJECT] = {"compatibilityLevel": "FULL"}
    assert steps(live.ship(declare())) == []
    assert steps(live.ship(declare(compatibility="BACKWARD"))) == ["set the compatibility to BACKWARD"]
    registry.configs[SUBJECT] = {"compatibilityLevel": "FULL"}
    assert steps(live.ship(declare())) == []


@pytest.mark.parametrize(("inherited", "level"), [("NONE", "BACKWARD"), ("FULL", "FULL")])
def test_a_subject_is_not_left_unchecked(live, registry, inherited, level):
    registry.level, registry.configs[SUBJECT] = inherited, {"compatibilityLevel": "NONE"}
    assert steps(live.ship(files()))[-1] == f"set the compatibility to {level}"


def test_a_level_that_a_failed_round_left_lifted_comes_back(live, registry):
    registry.configs[SUBJECT] = {"compatibilityLevel": "FULL"}
    live.ship(files())
    registry.meddle = lambda method, path: (
        (503, {}) if method == "PUT" and b"FULL" in registry.content else None
    )
    second = version("2", compatibilityGroup="b", ruleset={"migrationRules": [UPGRADE]})
    assert states(live.ship(files("1", second) | {"contracts/v2.avsc": avro("needed")})) == {
        SUBJECT: "failed"
    }
    assert registry.configs[SUBJECT] == {"compatibilityLevel": "NONE"}
    registry.meddle = lambda method, path: None
    assert steps(live.round())
    assert registry.configs[SUBJECT] == {"compatibilityLevel": "FULL"}


@pytest.mark.parametrize(("inherited", "own"), [("FULL", None), ("hidden", None), (None, "BACKWARD")])
def test_an_artifact_gets_a_rule_only_if_it_is_known_to_inherit_none(gitops, serve, inherited, own):
    registry = serve(ApicurioRegistry())
    registry.level = inherited
    if inherited == "hidden":
        registry.meddle = lambda method, path: (403, {}) if path.startswith("/admin") else None
    live = Publishing(gitops, "apicurio", registry.url)
    assert steps(live.ship(files()))
    assert steps(live.round(full=True)) == []
    assert registry.artifacts["shop/orders"]["parts"].get("rules/COMPATIBILITY", {}).get("config") == own
