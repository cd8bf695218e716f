"""The database: tables, migrations, reads, writes and the audit log."""
