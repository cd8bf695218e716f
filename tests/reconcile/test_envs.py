"""One repository synced to several envs of one workspace."""

import itertools

import pytest

from tests.support.harness import codes, on_sqlite
from tests.support.templates import ENVS, FILES, MANIFEST, source_for, twelve_teams
from trueup.services import audit, rollbacks, suites
from trueup.sources.address import SourceAddress

CONTRACT = "contracts/invoices.odcs.yaml"


def invoices(version="1.0.0", *more):
    properties = [{"name": name, "logicalType": "string"} for name in more]
    return {
        CONTRACT: {
            "apiVersion": "v3.1.0",
            "kind": "DataContract",
            "id": "invoices",
            "version": version,
            "status": "active",
            "schema": [{"name": "invoices", "properties": [{"name": "no", "required": True}, *properties]}],
        }
    }


def owner(gitops):
    return gitops.sql("SELECT source FROM resources WHERE kind = 'contract'")[0][0]


def versions(gitops):
    return gitops.sql("SELECT count(*) FROM contract_versions")[0][0]


@pytest.fixture
def sync(gitops):
    sources = {env: source_for(gitops, env) for env in ENVS}
    return lambda env, **options: sources[env].sync(env=env, prune=True, **options)


@on_sqlite
def test_400_tables_in_three_envs_take_under_600_lines(gitops, sync):
    files = twelve_teams()
    gitops.commit(files)

    assert sum(text.count("\n") for text in files.values()) < 600
    assert [sync(env).problems for env in ("prod", "dev", "staging")] == [[], [], []]
    assert gitops.sql("SELECT count(*) FROM checks") == [(400 * 6 * 3,)]
    copies = gitops.sql(
        "SELECT n.env, s.id, c.fail_threshold FROM suites s JOIN connections n ON n.id = s.connection_id "
        "JOIN checks c ON c.suite_id = s.id WHERE s.name = 'team_3.table_399' AND c.name = 'is fresh'"
    )
    assert {
        env: (suites.get_suite(gitops.session, suite=id_).target["schema"], hours)
        for env, id_, hours in copies
    } == {
        "dev": ("dev_team_3", 96),
        "staging": ("stg_team_3", 24),
        "prod": ("team_3", 12),
    }


@pytest.mark.parametrize("order", list(itertools.permutations(ENVS)), ids="-".join)
def test_the_last_env_owns_a_contract_whatever_order_they_sync_in(gitops, sync, order):
    gitops.commit(FILES | invoices())

    for env in order:
        report = sync(env)
        assert not (report.problems or report.held or report.warnings)

    assert (owner(gitops), versions(gitops)) == ("prod", 1)
    assert gitops.sql("SELECT count(*) FROM suites WHERE name LIKE '%invoices%'") == [(3,)]
    assert not any(sync(env, full=full).changed for env in order for full in (False, True))
    assert audit.verify(gitops.session).ok


def test_an_earlier_envs_copy_waits_until_the_owner_has_it(gitops, sync):
    gitops.commit(FILES | invoices())
    sync("prod"), sync("dev")
    gitops.commit(invoices("1.1.0", "total"))

    report = sync("dev")
    assert codes(report.warnings) == ["waits_for_env"] and "waits for prod" in report.warnings[0].message
    assert not report.problems and versions(gitops) == 1

    sync("prod")
    assert versions(gitops) == 2 and not sync("dev").warnings


def test_a_promotion_asks_for_a_pass_of_the_env_that_waited(gitops, sync):
    def requests():
        return dict(gitops.sql("SELECT source, number FROM pass_requests"))

    gitops.commit(FILES | invoices())
    sync("prod"), sync("dev")
    gitops.commit(invoices("1.1.0", "total"))
    sync("dev")
    assert requests() == {}

    sync("prod")
    assert requests() == {"dev": 1}
    sync("dev"), sync("prod")
    assert requests() == {"dev": 1}


def test_an_earlier_env_that_drops_a_contract_leaves_it_alone(gitops, sync):
    gitops.commit(FILES | invoices())
    sync("dev"), sync("prod")
    gitops.commit({CONTRACT: None})

    sync("dev")

    assert (owner(gitops), versions(gitops)) == ("prod", 1)


@on_sqlite
def test_another_repository_is_still_refused(gitops, sync):
    gitops.commit(FILES | invoices())
    sync("dev")

    report = gitops.other_source("stranger").sync(FILES | invoices(), env="prod")

    assert [each.path for each in report.problems] == [CONTRACT] and owner(gitops) == "dev"


@on_sqlite
def test_without_envs_the_order_is_the_usual_one(gitops):
    gitops.commit(invoices())

    for env in ("uat", "dev", "qa"):
        assert not source_for(gitops, env).sync(env=env).problems

    assert owner(gitops) == "uat"


@on_sqlite
def test_envs_may_spell_the_repository_differently_and_read_folders_of_their_own(gitops):
    gitops.commit({f"{env}/{CONTRACT}": invoices()[CONTRACT] for env in ("dev", "prod")})
    dev, prod = source_for(gitops, "dev"), source_for(gitops, "prod")
    dev.address = SourceAddress(str(gitops.repo.path / "dev"))
    prod.address = SourceAddress(gitops.repo.url, path="prod")

    assert not (dev.sync(env="dev").problems or prod.sync(env="prod").problems)
    assert owner(gitops) == "prod"


@on_sqlite
def test_a_contract_whose_deletion_is_held_is_not_free_for_an_earlier_env(gitops):
    before = gitops.commit(FILES)
    gitops.commit(invoices())
    dev, prod = source_for(gitops, "dev"), source_for(gitops, "prod")
    prod.sync(env="prod", prune=True)
    rollbacks.rollback(gitops.session, name="prod", revision=before)
    held = prod.sync(env="prod", prune=True)

    dev.sync(env="dev", prune=True)
    assert owner(gitops) == "prod" and prod.sync(env="prod", prune=True).held == held.held

    prod.approve(held)
    prod.sync(env="prod", prune=True), dev.sync(env="dev", prune=True)
    assert owner(gitops) == "dev"


@on_sqlite
def test_a_new_order_of_envs_changes_the_owner(gitops, sync):
    prod_first = MANIFEST.replace("  prod:\n", "").replace("envs:\n", "envs:\n  prod:\n")
    gitops.commit(FILES | invoices() | {"trueup.yaml": prod_first})
    sync("dev"), sync("prod")
    assert owner(gitops) == "dev"

    gitops.commit({"trueup.yaml": MANIFEST})
    sync("prod"), sync("dev"), sync("prod")
    assert owner(gitops) == "prod"
