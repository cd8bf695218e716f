"""What `validate --base` says that a change creates, deletes and would have held."""

import pytest

from tests.support import contracts
from tests.support.platform import ORDERS, PIN
from tests.support.repos import suite, write_files

TEAMS = {
    f"suites/{team}/s{n}.yaml": suite(f"{team}{n}", *(f"c{i}" for i in range(6)))
    for team in "abcd"
    for n in range(6)
}
BASE = (
    TEAMS
    | contracts.files("1", "2", status="STABLE")
    | {"contracts/p.yaml": ORDERS, "contracts/pin.yaml": PIN}
)


def gone(*starts):
    return {path: None for path in TEAMS if path.startswith(starts)}


@pytest.fixture
def validate(cli, repo, monkeypatch):
    repo.commit(BASE)
    monkeypatch.chdir(repo.path)
    return lambda *arguments: cli("validate", "--base", "main", *arguments)


@pytest.mark.parametrize(
    ("change", "codes"),
    [
        (gone("suites/a/s0") | {"suites/new.yaml": suite("New")}, []),
        (gone("suites/a/"), ["too_much"]),
        (gone("suites/a/s", "suites/b/s0", "suites/c/s0", "suites/d/s0"), ["too_much"]),
        ({path: suite(it["name"], "c0") for path, it in TEAMS.items()}, ["too_much"]),
        (gone("suites/a/") | {p.replace("/a/", "/e/"): it for p, it in TEAMS.items() if "/a/" in p}, []),
        ({"trueup.yaml": {"exclude": ["suites/a/"]}}, []),
        ({contracts.PATH: None, "contracts/p.yaml": None}, ["in_use"]),
        (contracts.files("2", status="STABLE"), ["in_use"]),
        (contracts.files("1", "2", status="DRAFT"), ["lifecycle"]),
    ],
)
def test_it_foretells_what_a_pass_that_prunes_does(cli, repo, validate, change, codes):
    cli("sync", ".")
    write_files(repo.path, change)

    ran, planned = validate("--json"), cli("plan", ".", "--prune", "--json").json

    def gist(holds):
        return [
            (h["code"], h["reason"], [(it["name"], it["changes"]) for it in h["resources"]]) for h in holds
        ]

    [told] = ran.json["changes"]
    assert gist(told["held"]) == gist(planned["held"]) and [hold["code"] for hold in told["held"]] == codes
    whole = [sum(not it["part"] for it in told[key]) for key in ("created", "deleted")]
    assert whole == [planned["once_approved"][key] for key in ("create", "delete")]
    assert ran.code == (2 if codes == ["lifecycle"] else 0)


def test_it_is_told_in_every_format(repo, validate):
    assert "The change creates and deletes nothing.\nvalid" in validate().out
    changes = {
        "suites/b/s0.yaml": suite("b0", *(f"c{i}" for i in range(1, 7))),
        "suites/n.yaml": suite("N\n::x::"),
    }
    write_files(repo.path, gone("suites/a/") | changes | contracts.files("1", "2", "3", status="STABLE"))

    text, annotations = validate().out, validate("--format", "github").out.splitlines()

    assert text.startswith(
        "Creates:\n"
        "  + contract shop/orders: version 3  contracts/orders.yaml\n"
        "  + suite b0: check c6  suites/b/s0.yaml\n"
        "  + suite N\\n::x::  suites/n.yaml\n"
        "Deletes, if the daemon prunes:\n"
        "  - suite a0  suites/a/s0.yaml\n"
    )
    assert (
        "  - suite b0: check c0  suites/b/s0.yaml\nA daemon would hold: this would delete everything" in text
    )
    assert [line.split()[0] for line in annotations] == ["::notice", "::notice", "::warning", "valid:"]


def test_updates_are_listed(repo, validate):
    changed = suite("a0", *(f"c{i}" for i in range(6))) | {"description": "New"}
    changed["checks"][1]["fail_threshold"] = 72
    write_files(repo.path, {"suites/a/s0.yaml": changed})

    assert validate().out.startswith(
        "Updates:\n"
        "  ~ suite a0: description  suites/a/s0.yaml\n"
        "  ~ suite a0: check c1 (fail_threshold)  suites/a/s0.yaml\n"
        "valid"
    )


def test_a_refused_change_is_not_called_harmless(repo, validate):
    write_files(repo.path, {"suites/a/s0.yaml": suite("a0", "c0", "c0")})

    ran = validate()

    assert ran.code == 2 and "nothing" not in ran.out


def test_a_folder_is_judged_as_a_part_of_its_source(repo, validate):
    moved = {"suites/b/moved.yaml": TEAMS["suites/a/s0.yaml"]}
    write_files(repo.path, gone("suites/a/s0", "suites/a/s1", "suites/c/s0") | moved)

    [told] = validate("suites/a", "--json").json["changes"]

    assert ([it["name"] for it in told["deleted"]], told["created"], told["held"]) == (["a1"], [], [])
    assert "changes" not in validate("suites/b/moved.yaml", "--json").json


def test_envs_that_fare_alike_are_told_once_with_the_renames(cli, repo):
    connections = [{"name": "w", "env": env, "type": "postgres"} for env in ("dev", "prod")]
    manifest = {"connections": connections, "suites": [{"path": "suites/", "connection": "w"}]}
    repo.commit({"trueup.yaml": manifest, "suites/a.yaml": suite("A", "x"), "suites/z.yaml": suite("Z")})
    write_files(repo.path, {"suites/a.yaml": None, "suites/b.yaml": suite("B", "x")})

    text = cli("validate", "repo", "--base", "main").out

    assert text.startswith("Creates in dev, prod:\n  + suite B  repo/suites/b.yaml\n")
    assert text.count('renames:\n  - {from: "A", to: "B"}\n') == 1
