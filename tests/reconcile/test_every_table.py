"""Whichever table holds what git declares, the next ordinary pass puts back an edit made to it in SQL."""

import pytest
import sqlalchemy as sa
from msgspec import json

from tests.support.harness import on_sqlite
from tests.support.platform import ORDERS, PIN
from tests.support.repos import check, suite
from trueup.services import suites, suites_editing

PROTO = 'syntax = "proto3";\n'
FILES = {
    "trueup.yaml": {
        "connections": [{"name": "w", "env": "dev", "type": "postgres"}],
        "suites": [
            {"path": "suites/a.yaml", "connection": "w", "target": {"table": "t"}, "editors": ["ops"]}
        ],
    },
    "suites/a.yaml": {
        "kind": "Suite",
        **suite("A", check("x", fail_threshold=2)),
        "tags": ["core"],
        "schedule": "0 0 1 1 *",
    },
    "suites/b.yaml": suite("B", "y"),
    "contracts/orders.yaml": ORDERS,
    "contracts/billing.yaml": PIN,
    "contracts/parcel.yaml": {
        "kind": "Contract",
        "groupId": "shop",
        "artifactId": "parcel",
        "artifactType": "PROTOBUF",
        "tags": {"size": ["PII"]},
        "versions": [{"version": "1", "content": "parcel.proto"}],
    },
    "contracts/parcel.proto": PROTO + 'import "size.proto";\nmessage Parcel { Size size = 1; }',
    "contracts/size.proto": PROTO + "message Size { int32 grams = 1; }",
}

# Each is also emptied.
EDITS = {
    "connections": ["SET type = 'mysql'", "SET name = name || 'x'", "SET env = 'qa'", "SET id = id || 'x'"],
    "suites": ["SET name = name || 'x'", "SET connection_id = 'x'"],
    "suite_settings": [
        "SET settings = '{}'",
        "SET settings = '[1]'",
        """SET settings = '{"tags": 7, "editors": ["me"], "schedules": [{"cron": "* * * * *"}]}'""",
    ],
    "checks": ["SET fail_threshold = 99"],
    "contracts": ["SET compatibility = 'NONE'"],
    "contract_versions": ["SET content = 'junk'"],
    "pins": ["SET major = 7"],
    "schema_ids": ["SET fingerprint = 'x'"],
    "contract_subjects": ["SET contract_id = 'x'"],
    "contract_terms": ["SET term = term || 'x'"],
    "version_numbers": ["SET subject = subject || 'x'"],
    "imported_files": [],
    "suite_index": ["SET words = ''", "SET suite_id = suite_id || 'x'"],
    "run_queue": [],
}
NOT_FROM_GIT = {
    "bookkeeping": "sources manifests files needs deferrals resources marks pruned holds deletions own_write "
    "clock_readings change_stamps trueup_version pass_requests replicas leases worker_offers sink_cursors "
    "pending_statuses destinations destination_links",
    "history": "passes resource_versions check_versions audit_events audit_head audit_runs",
    "results": "runs run_totals check_results baselines vouched_checks suite_health",
    "set through the API": "suspensions suite_shares global_rules tokens sessions",
}
# The rows that follow from git, where a table has others too.
ONLY = {
    "run_queue": "WHERE reason = 'schedule'",
    "version_numbers": "WHERE subject NOT LIKE '%x'",
}


def rows_of(gitops, table):
    with gitops.workspace.engine.connect() as db:
        rows = db.execute(sa.text(f"SELECT * FROM {table} {ONLY.get(table, '')}")).mappings().all()
    unlike = {"created_at", "id"} if table == "version_numbers" else {"created_at"}
    return sorted(json.encode({key: row[key] for key in row if key not in unlike}) for row in rows)


@on_sqlite
def test_no_table_is_forgotten(gitops):
    tables = sa.inspect(gitops.workspace.engine).get_table_names()

    assert sorted(tables) == sorted([*EDITS, *" ".join(NOT_FROM_GIT.values()).split()])


def test_each_edit_is_put_back_by_the_next_pass(gitops):
    assert gitops.sync(FILES).problems == []
    before = {table: rows_of(gitops, table) for table in EDITS}
    emptying = ["DELETE FROM"] if gitops.workspace.is_sqlite else ["DELETE FROM", "TRUNCATE"]
    for table, edits in EDITS.items():
        for statement in (*(f"UPDATE {table} {it}" for it in edits), *(f"{it} {table}" for it in emptying)):
            gitops.sql(statement)
            assert rows_of(gitops, table) != before[table], statement

            assert not gitops.sync().needs_a_person, statement

            assert {table: rows_of(gitops, table) for table in EDITS} == before, statement
    assert not gitops.sync().changed and gitops.last.documents_read == 0
    assert gitops.sql("SELECT * FROM marks") == []


@on_sqlite
def test_any_sources_pass_mends_an_index_for_all(gitops):
    gitops.sync(FILES)
    before = rows_of(gitops, "contract_subjects"), rows_of(gitops, "suite_index")
    gitops.sql("DELETE FROM contract_subjects")
    gitops.sql("DELETE FROM suite_index")

    gitops.other_source("other").sync({"README.md": "nothing yet"})

    assert (rows_of(gitops, "contract_subjects"), rows_of(gitops, "suite_index")) == before


@on_sqlite
@pytest.mark.parametrize(("stored", "kept"), [('{"tags": 7, "results_kept": 5}', 5), ("{", 100), (7, 100)])
def test_settings_that_cannot_be_read_break_no_page_and_cost_no_others(gitops, stored, kept):
    gitops.sync(FILES)
    gitops.sql("UPDATE suite_settings SET settings = :stored", stored=stored)
    assert suites.get_suite(gitops.session, suite="A").tags == ()

    gitops.sync()

    settings = suites_editing.get_settings(gitops.session, suite="A")
    assert (settings.tags, settings.results_kept) == (("core",), kept)


@on_sqlite
@pytest.mark.parametrize("config", ["{", "[1]", 7])
def test_a_connections_config_that_cannot_be_read_stops_no_pass(gitops, config):
    gitops.sync(FILES)
    gitops.sql("UPDATE connections SET config = :config", config=config)

    assert gitops.sync({"suites/b.yaml": suite("B", "y", "z")}).summary.update == 1
