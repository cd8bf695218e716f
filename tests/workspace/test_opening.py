import subprocess
import sys
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from trueup.errors import CannotRun
from trueup.workspace import tables
from trueup.workspace.contracts import tables as contract_tables
from trueup.workspace.database import open_workspace
from trueup.workspace.destinations import tables as destination_tables
from trueup.workspace.migrating import VERSION_TABLE


def test_the_migrations_make_the_tables_that_the_code_expects(gitops):
    with gitops.workspace.changing_schema() as db:
        context = MigrationContext.configure(db, opts={"version_table": VERSION_TABLE})

        assert tables.metadata is contract_tables.metadata is destination_tables.metadata
        assert compare_metadata(context, tables.metadata) == []


def test_processes_that_start_together_create_the_workspace_once(database_url):
    command = [sys.executable, "-m", "trueup", "status", "--db", database_url]

    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(3)]

    assert [process.wait() for process in processes] == [0, 0, 0]


def test_a_workspace_from_a_newer_release_is_left_alone(gitops):
    gitops.commit()
    gitops.sql(f"UPDATE {VERSION_TABLE} SET version_num = '9999'")

    for action in (gitops.sync, lambda: closing(open_workspace(gitops.database_url))):
        with pytest.raises(CannotRun, match="newer release"):
            action()


def test_a_transaction_that_fails_writes_nothing(gitops):
    with pytest.raises(CannotRun, match="nowhere"), gitops.workspace.writing() as db:
        db.execute(tables.marks.insert().values(resource_id="x"))
        db.exec_driver_sql("SELECT * FROM nowhere")

    assert gitops.sql("SELECT * FROM marks") == gitops.sql("SELECT * FROM own_write") == []


def test_a_url_may_end_in_a_line_break(gitops):
    with closing(open_workspace(f"{gitops.database_url}\n")) as workspace:
        assert workspace.location == gitops.workspace.location


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_pooled_connections_that_the_server_has_ended_are_replaced_unnoticed(gitops):
    with closing(open_workspace(gitops.database_url)) as workspace:
        with workspace.reading() as one, workspace.reading() as two, workspace.reading() as three:
            pids = [db.exec_driver_sql("SELECT pg_backend_pid()").scalar() for db in (one, two, three)]
        for pid in pids:
            assert gitops.sql(f"SELECT pg_terminate_backend({pid}, 10000)") == [(True,)]

        with pytest.raises(ValueError, match="undo"), workspace.writing() as db:
            db.execute(tables.marks.insert().values(resource_id="undone"))
            raise ValueError("undo")
        with workspace.writing() as db:
            db.execute(tables.marks.insert().values(resource_id="kept"))

    assert gitops.sql("SELECT resource_id FROM marks") == [("kept",)]
