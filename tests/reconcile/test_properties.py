"""Seeded sequences of commits and edits, played into one workspace by incremental passes and one by full."""

import random

import pytest
from msgspec import to_builtins

from tests.support.harness import GitOps
from tests.support.repos import check, suite
from tests.support.teams import counts_of
from trueup.documents.writing import to_yaml
from trueup.services import audit, sources, suite_documents
from trueup.services.suite_documents import Submitted

PATHS = [f"suites/{letter}.yaml" for letter in "abcde"] + ["contracts/f.yaml"]
SUITES, CHECKS = "PQRSTUV", "vwxyz"
STATE = (
    "SELECT s.name, n.name, r.path, r.source, s.description, "
    "c.name, c.config, c.fail_threshold, c.enabled, c.position "
    "FROM suites s JOIN resources r ON r.id = s.id JOIN connections n ON n.id = s.connection_id "
    "LEFT JOIN checks c ON c.suite_id = s.id"
)


def random_suite(chance, name=None):
    def random_check(name):
        optional = {"fail_threshold": chance.choice([1, 2.5]), "enabled": chance.random() < 0.5}
        return check(
            name, chance.choice("ab"), **{k: v for k, v in optional.items() if chance.random() < 0.4}
        )

    return suite(
        name or chance.choice(SUITES), *map(random_check, chance.sample(CHECKS, chance.randrange(4)))
    )


def random_manifest(chance):
    return {
        "connections": [{"name": "w", "env": "dev", "type": "mysql"}],
        "suites": [{"path": chance.choice(PATHS), "connection": "w"}],
        "exclude": chance.sample(PATHS, chance.randrange(2)),
        "renames": [{"from": chance.choice(SUITES), "to": chance.choice(SUITES)}],
    }


def random_commit(chance, files):
    path, present = chance.choice(PATHS), [path for path in PATHS if files.get(path) is not None]
    some = chance.choice(present) if present else None
    same_name = files[some].get("name") if some and isinstance(files[some], dict) else None
    options = [{path: random_suite(chance)}] * 4
    options += [{path: chance.choice(["name: [", "other: 1", suite(chance.choice(SUITES), "v", "v")])}]
    options += [{"trueup.yaml": random_manifest(chance)}]
    if some:
        options += [
            {some: None},
            {some: None, path: files[some]},
            *[{some: random_suite(chance, same_name)}] * 3,
        ]
    return chance.choice(options)


def random_edit(chance):
    name, of_suite = (
        chance.choice(CHECKS),
        f"suite_id IN (SELECT id FROM suites WHERE name = '{chance.choice(SUITES)}')",
    )
    return chance.choice(
        [
            f"UPDATE checks SET fail_threshold = 99 WHERE name = '{name}'",
            f"UPDATE checks SET enabled = NOT enabled WHERE {of_suite}",
            f"UPDATE checks SET name = name || '!' WHERE name = '{name}' AND {of_suite}",
            f"DELETE FROM checks WHERE name = '{name}'",
            f"DELETE FROM suites WHERE name = '{chance.choice(SUITES)}'",
            f"UPDATE suites SET name = name || '?' WHERE name = '{chance.choice(SUITES)}'",
        ]
    )


def state(gitops):
    return sorted(gitops.sql(STATE), key=repr)


def without_ids(data):
    if isinstance(data, dict):
        return {key: without_ids(value) for key, value in data.items() if key != "id"}
    return sorted(map(without_ids, data), key=repr) if isinstance(data, list | tuple) else data


def approve_all(gitops, report):
    for hold in report.held:
        sources.approve(gitops.session, hold_id=hold.id)


def play(seed, incremental, full, steps):
    chance, files = random.Random(seed), {}
    prune = seed % 3 != 0
    incremental.commit()
    for _ in range(steps):
        for _ in range(chance.randrange(3)):
            change = random_commit(chance, files)
            incremental.commit(change)
            files |= change
        if chance.random() < 0.4:
            statement = random_edit(chance)
            incremental.sql(statement)
            full.sql(statement)
        reports = incremental.sync(prune=prune), full.sync(prune=prune, full=True)

        assert without_ids(to_builtins(reports[0])) == without_ids(to_builtins(reports[1]))
        assert counts_of(incremental) == counts_of(full)
        assert state(incremental) == state(full)
        events = len(incremental.events())
        again = incremental.sync(prune=prune, full=chance.random() < 0.3)
        assert not again.changed and len(incremental.events()) == events
        if chance.random() < 0.5:
            approve_all(incremental, reports[0])
            approve_all(full, reports[1])
    return files


@pytest.mark.parametrize("seed", range(4))
def test_incremental_equals_full_and_any_history_converges(gitops, tmp_path, seed):
    full = GitOps(tmp_path / "full", f"sqlite:///{tmp_path}/full.db")
    full.address = gitops.address
    files = play(seed, gitops, full, steps=25)

    chance = random.Random(seed)
    final = {f"suites/final-{name}.yaml": random_suite(chance, name) for name in SUITES[:4]}
    manifest = {"trueup.yaml": {"suites": [{"path": "suites/**", "connection": "default"}]}}
    gitops.commit({path: None for path, content in files.items() if content is not None} | final | manifest)
    approve_all(gitops, gitops.sync(prune=True))
    report = gitops.sync(prune=True)

    assert not (report.problems or report.held or report.orphans)
    owned = {(row[0], row[5], row[7]) for row in state(gitops) if row[3]}
    empty = [{"name": None}]
    assert owned == {
        (s["name"], c["name"], c.get("fail_threshold")) for s in final.values() for c in s["checks"] or empty
    }
    assert audit.verify(gitops.session).ok


@pytest.mark.parametrize("seed", range(3))
def test_an_export_applied_again_is_no_drift_and_imported_is_a_copy(gitops, seed):
    chance = random.Random(seed)
    gitops.sync({f"suites/{name}.yaml": random_suite(chance, name) for name in SUITES})
    gitops.sql("UPDATE checks SET enabled = false, dimension = NULL, warn_threshold = 0.1 WHERE name = 'x'")

    for exported in suite_documents.export(gitops.session, suites_named=list(SUITES)):
        submitted = Submitted("suite.yaml", to_yaml(exported.document))
        plan = suite_documents.apply(
            gitops.session, submitted=submitted, suite=exported.suite.id, prune=True, dry_run=True
        )
        copy = suite_documents.import_suite(gitops.session, submitted=submitted, connection="default")
        assert not plan.changed
        assert suite_documents.export(gitops.session, suites_named=[copy.id])[0].document == exported.document
