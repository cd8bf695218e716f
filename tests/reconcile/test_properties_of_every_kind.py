"""Two sources that compete for every kind of document, played into one workspace by incremental passes and
into another by full ones, while people edit, approve, suspend and change the settings."""

import posixpath
import random
from contextlib import closing

import pytest
from msgspec import json, to_builtins

from tests.support import contracts, dbt, odcs
from tests.support.harness import GitOps, on_sqlite
from tests.support.platform import ORDERS, PIN, edited
from tests.support.repos import check, suite
from tests.support.seeds import ASKED_SEEDS
from tests.support.teams import counts_of
from trueup.planning.policy import Limits
from trueup.services import audit, sources, suites
from trueup.sources.opening import SourceAddress

SECRET = "a-config-value"
PATHS = [*(f"contracts/{name}.yaml" for name in "abcdef"), "contracts/v3.json", "suites/g.yaml"]
SCHEMAS = ["contracts/v1.avsc", "contracts/v2.avsc", "contracts/v3.json"]
STATE = (
    "SELECT kind, name, source, path, orphaned, deleted FROM resources",
    "SELECT s.name, c.name, c.config, c.fail_threshold FROM checks c JOIN suites s ON s.id = c.suite_id",
    "SELECT artifact_id, status, stage, owner_team, subjects FROM contracts",
    "SELECT artifact_id, version, global_id FROM contract_versions JOIN contracts ON id = contract_id",
    "SELECT subject, artifact_id FROM contract_subjects JOIN contracts ON id = contract_id",
    "SELECT consumer, major FROM pins",
)
EDITS = (
    "UPDATE checks SET fail_threshold = 99",
    "DELETE FROM suites WHERE name IN ('P', 'x/orders')",
    "UPDATE contracts SET status = 'DEPRECATED' WHERE artifact_id = 'p'",
    "UPDATE contracts SET owner_team = 'nobody'",
    "DELETE FROM contracts WHERE artifact_id IN ('q', 'x', 'orders')",
    "DELETE FROM contract_versions WHERE version = '1'",
    "UPDATE pins SET major = 7",
    "DELETE FROM pins",
)
SETTINGS = (
    {"prune": False},
    {"mode": "manual"},
    {"mode": "observe"},
    {"atomic": True},
    {"kinds": ("suites",)},
    {"kinds": ("contracts",)},
    {"keep_pruned_days": 0},
    {"frozen": "a freeze window"},
)
USUAL = {"prune": True, "limits": Limits(resources=1, checks=2)}


def random_schema(chance):
    return contracts.avro(*chance.choice([[], [contracts.optional("a")], [contracts.optional("b")], ["c"]]))


def random_document(chance):
    def maybe(*values):
        return chance.choice([None, None, *values])

    used = chance.sample([("1", "v1.avsc"), ("2", "v2.avsc"), ("3", "v3.json")], chance.randint(1, 2))
    contract = contracts.contract(
        *({"version": name, "content": file} for name, file in sorted(used)),
        status=maybe("DRAFT", "STABLE"),
        stage=maybe("DEV", "STAGE"),
        artifactId=chance.choice("pqr"),
        subjects=chance.sample(["topic"], chance.randrange(2)),
    )
    columns = ({"name": name, "required": True} for name in chance.sample("abc", 2))
    about = {"id": chance.choice("xy"), "status": chance.choice(["draft", "active"])}
    checks = (check(name, SECRET) for name in chance.sample("uvw", chance.randrange(4)))
    return chance.choice(
        [
            *[contract] * 3,
            odcs.contract(*columns, table={"name": chance.choice(["orders", "lines"])}, **about),
            edited(ORDERS, "1.2.0", chance.choice(["1.2.0", "1.3.0", "2.0.0"])),
            edited(PIN, "major: 1", f"major: {chance.randint(1, 2)}"),
            suite(chance.choice(["P", "Q", "x/orders"]), *checks),
            chance.choice([f"name: [{SECRET}", "other: 1", contract | {"versions": 1}]),
        ]
    )


def random_commit(chance, files):
    path = chance.choice(PATHS)
    present = sorted(path for path in files if files[path] is not None and path in PATHS)
    options = [{path: random_document(chance)}] * 6 + [{chance.choice(SCHEMAS): random_schema(chance)}]
    options += [{"trueup.yaml": {"exclude": chance.sample(PATHS, chance.randrange(2))}}]
    if present:
        some = chance.choice(present)
        options += [
            {some: None},
            {some: None, path: files[some]},
            {some: None, path: random_document(chance)},
        ]
        options += [dict.fromkeys(chance.sample(present, chance.randint(1, len(present))))]
    return chance.choice(options)


def refers_to(name):
    return {"relationships": {"to": f"ref('{name}')", "field": "id"}}


DBT_FILES = {
    "trueup.yaml": dbt.manifest(manifest="manifest.json"),
    dbt.PROJECT: {"name": "shop"},
    "transform/manifest.json": dbt.compiled({}),
    **{f"transform/models/{name}.sql": "select 1" for name in "abc"},
    **{
        f"transform/models/{name}.yml": dbt.models(dbt.model(name, id=["not_null", refers_to(other)]))
        for name, other in ("ab", "bc", "ca")
    },
}


def random_dbt_commit(chance, files):
    """Many put a file back, since a path that is not in sync is read again whatever has changed."""
    altered = [path for path in files if path not in SCHEMAS and files[path] != DBT_FILES.get(path)]
    if chance.random() < len(altered) / 4:
        return {(path := chance.choice(altered)): DBT_FILES.get(path)}
    name, folder = chance.choice("abc"), chance.choice(["", "", "", "marts/"])
    config = chance.choice([{"alias": "y"}, {"alias": "z"}, {"schema": "s"}, {"enabled": False}])
    tests = [refers_to("a"), refers_to("c"), "not_nul", {"unique": {"where": "{{ var('recent') }}"}}]
    described = dbt.models(dbt.model(name, id=["not_null", chance.choice(tests)], config=config))
    settings = {"name": "shop", "vars": {"recent": "id > 7"}}
    options = {
        f"models/{folder}{name}.yml": [described, described, described, "[", None],
        f"models/{folder}{name}.sql": [*[f"{{{{ config({config}) }}}}"] * 2, None],
        "snapshots/all.sql": [f"{{% snapshot {name} %}}{{{{ config({config}) }}}}{{% endsnapshot %}}"],
        "macros/own.sql": ["{% macro generate_alias_name() %}", "{% test not_null() %}"],
        ".dbtignore": ["marts/", "*.sql"],
        "dbt_project.yml": [settings | {"models": {"shop": config}}, settings | {"model-paths": []}, "["],
        "manifest.json": [*[dbt.compiled(dbt.node(name, chance.choice("pq")))] * 2, "{"],
        "../trueup.yaml": [dbt.manifest(), dbt.manifest(schema="b")],
    }
    [place] = chance.choices(list(options), [8, 6, 1, 1, 1, 2, 2, 1])
    path, content = posixpath.normpath(f"transform/{place}"), chance.choice(options[place])
    return {} if content is None and files.get(path) is None else {path: content}


def without_ids(data):
    if isinstance(data, dict):
        return {key: without_ids(value) for key, value in data.items() if key != "id"}
    return sorted(map(without_ids, data), key=repr) if isinstance(data, list | tuple) else data


def state(gitops):
    return [sorted(gitops.sql(query), key=repr) for query in STATE], dbt.targets(gitops)


def steer(seed, gitops):
    """The same seed does the same in each workspace."""
    chance = random.Random(seed)
    roll, names = chance.random(), sorted(gitops.suite_ids())
    if roll < 0.3:
        gitops.sql(chance.choice(EDITS))
    elif roll < 0.4 and names:
        suites.suspend(gitops.session, suite=chance.choice(names), reason="an incident")
    elif roll < 0.6:
        for name in names:
            suites.resume(gitops.session, suite=name)
    if gitops.last and (held := gitops.last.report.held) and chance.random() < 0.6:
        sources.approve(gitops.session, hold_id=chance.choice(held).id)


def play(seed, incremental, full, steps, first_files=(), next_commit=random_commit):
    chance = random.Random(seed)
    twins = [(incremental, full), (incremental.other_source("second"), full.other_source("second"))]
    files = {}
    for one, other in twins:
        files[one] = {path: random_schema(chance) for path in SCHEMAS} | dict(first_files)
        one.commit(files[one])
        as_folder = one.name == "second" and seed % 2
        one.address = other.address = SourceAddress(str(one.repo.path)) if as_folder else one.address

    settings = USUAL
    for _ in range(steps):
        one, other = chance.choices(twins, [3, 1])[0]
        for _ in range(chance.randrange(4)):
            change = next_commit(chance, files[one])
            one.commit(change)
            files[one] |= change
        if chance.random() < 0.3:
            settings = USUAL | (chance.choice(SETTINGS) if settings == USUAL else {})
        steering = chance.random()
        steer(steering, one)
        steer(steering, other)

        reports = one.sync(**settings), other.sync(**settings, full=True)
        assert without_ids(to_builtins(reports[0])) == without_ids(to_builtins(reports[1]))
        assert counts_of(one) == counts_of(other)
        assert state(one) == state(other)
        assert SECRET.encode() not in json.encode([reports, one.events()])
        assert reports[0].paused or not one.plan(**settings, full=True).changed
    assert audit.verify(incremental.session).ok


@pytest.mark.parametrize("seed", range(2))
def test_incremental_equals_full_and_one_pass_is_enough(gitops, tmp_path, seed):
    full = GitOps(tmp_path / "full", f"sqlite:///{tmp_path}/full.db")
    with closing(full.workspace):
        play(seed, gitops, full, steps=20)


@on_sqlite
@pytest.mark.parametrize("seed", ASKED_SEEDS or [0])
def test_so_it_is_whichever_file_of_a_dbt_project_changes(gitops, tmp_path, seed):
    full = GitOps(tmp_path / "full", f"sqlite:///{tmp_path}/full.db")
    with closing(full.workspace):
        play(seed, gitops, full, 30, DBT_FILES, random_dbt_commit)
