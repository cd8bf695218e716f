"""Alembic runs this, inside the transaction that `migrating.upgrade` gives it."""

from alembic import context

from trueup.workspace.migrating import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
