"""Killed anywhere, and with any reply lost, the publisher still ends with the remote equal to git."""

import json
import random
import subprocess
import sys
from contextlib import nullcontext, suppress

import pytest

from tests.support.contracts import avro, contract, optional, version
from tests.support.harness import on_sqlite
from tests.support.live_systems import CUT_REPLY, LOSE_REPLY, LOSE_REQUEST
from tests.support.publishing import Publishing, proto, steps
from tests.support.registries import ApicurioRegistry, ConfluentRegistry
from tests.support.seeds import ASKED_SEEDS
from trueup.destinations.rounds import publish
from trueup.planning.policy import Limits

pytestmark = on_sqlite

SEEDS = ASKED_SEEDS or range(3)
SCHEMAS = {f"contracts/v{n}.avsc": avro(*(optional(f"f{i}") for i in range(n))) for n in range(12)}
SERVERS = {
    "confluent": lambda: ConfluentRegistry("community"),
    "karapace": lambda: ConfluentRegistry("karapace"),
    "apicurio": ApicurioRegistry,
}


class Killed(BaseException):
    pass


class Mortal:
    """Once it is killed, it makes no more calls and no more transactions."""

    def __init__(self, job, chance):
        self._chance, self._is_dead = chance, False
        job.client._http.event_hooks = {"request": [self.live], "response": [self.live]}

    def live(self, *_):
        self._is_dead = self._is_dead or self._chance.random() < 0.02
        if self._is_dead:
            raise Killed
        return nullcontext()


def declared(state):
    return {
        f"contracts/{name}.yaml": it
        and contract(
            *map(str, it["versions"]), artifactId=name, compatibility=it["level"], labels=it["labels"]
        )
        for name, it in state.items()
    }


def change(state, chance):
    name = chance.choice("abcd")
    it = state.setdefault(name, {"versions": [0], "level": "BACKWARD", "labels": {}})
    match chance.choice(["add", "add", "drop", "level", "label"]):
        case "add":
            it["versions"] += range(it["versions"][-1] + 1, min(it["versions"][-1] + 3, 12))
        case "drop":
            it["versions"] = it["versions"][-1:]
        case "level":
            it["level"] = chance.choice(["NONE", "FULL", "BACKWARD"])
        case "label":
            it["labels"] = {"n": str(chance.randrange(3))}


@pytest.mark.parametrize("server", SERVERS)
@pytest.mark.parametrize("seed", SEEDS)
def test_the_remote_ends_equal_to_git_with_no_duplicate(gitops, serve, server, seed, monkeypatch):
    monkeypatch.setattr("trueup.destinations.client._FIRST_PAUSE", 0)
    chance, network, registry = random.Random(seed), random.Random(seed), serve(SERVERS[server]())
    live = Publishing(gitops, "apicurio" if server == "apicurio" else "confluent", registry.url)
    live.configure(prune=True, limits=Limits(1000, 1000))
    faults = [LOSE_REPLY, LOSE_REPLY, LOSE_REQUEST, CUT_REPLY, (503, {}), (200, b"<html>")]
    registry.meddle = lambda method, path: network.choice(faults) if network.random() < 0.12 else None

    state, doomed = {}, {"contracts/doomed.yaml": contract("0", "1", artifactId="doomed")}
    gitops.commit(SCHEMAS | doomed | {f"p/{path}": it for path, it in proto("", "bool b = 2;").items()})
    kills = 0
    for turn in range(10):
        change(state, chance), change(state, chance)
        assert (
            gitops.sync(declared(state) | (dict.fromkeys(doomed) if turn == 6 else {}), prune=True).problems
            == []
        )
        for _ in range(2):
            job = live.job(compares=chance.random() < 0.5, fence=lambda db: mortal.live())  # noqa: B023
            mortal = Mortal(job, chance)
            with suppress(Killed):
                publish(gitops.workspace, job)
            kills += mortal._is_dead
    assert kills

    registry.meddle = lambda method, path: None
    steps(live.round())
    registry.calls.clear()
    assert steps(live.round(full=True)) == registry.writes == []
    state["doomed"] = {"versions": []}
    for name, it in state.items():
        assert held_by(registry, name) == it["versions"]
        assert not it["versions"] or level_of(registry, name) == it["level"]
    assert len(registry.live("shop/orders" if server == "apicurio" else "shop:orders")) == 2
    imports = [key for key in getattr(registry, "artifacts", None) or registry.versions if "money" in key]
    assert sum(len(registry.live(key)) for key in imports) == 2


def held_by(registry, name):
    """By the number of optional fields. Confluent has a schema again only where its metadata has changed."""
    if isinstance(registry, ApicurioRegistry):
        return [int(each["version"]) for each in registry.live(f"shop/{name}")]
    found, previous = [], {}
    for each in registry.live(f"shop:{name}"):
        if each["schema"] != previous.get("schema") or each.get("metadata") == previous.get("metadata"):
            found.append(len(json.loads(each["schema"])["fields"]) - 1)
        previous = each
    return found


def level_of(registry, name):
    if isinstance(registry, ApicurioRegistry):
        return (
            registry.artifacts[f"shop/{name}"]["parts"].get("rules/COMPATIBILITY", {}).get("config", "NONE")
        )
    return registry.configs.get(f"shop:{name}", {}).get("compatibilityLevel", "BACKWARD")


def test_a_process_that_is_killed_in_a_write_is_followed_by_one_that_audits_it(
    gitops, registry, live, tmp_path
):
    gitops.sync(SCHEMAS | {"contracts/a.yaml": contract(version("0"), version("1"))})
    destination = {"name": "live", "type": "confluent", "url": registry.url, "sources": ["default"]}
    config = tmp_path / "config.json"
    config.write_text(json.dumps({"database": gitops.database_url, "destinations": [destination]}))
    registry.meddle = lambda method, path: process.kill() if len(registry.writes) == 2 else None
    process = subprocess.Popen([sys.executable, "-m", "trueup", "publish", "--config", config])
    assert process.wait() == -9
    registry.meddle = lambda method, path: None
    assert steps(live.round()) == ["register version 0", "register version 1"]
    assert (len(registry.writes), live.event_types()) == (2, ["create"])
