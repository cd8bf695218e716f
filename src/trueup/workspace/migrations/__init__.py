"""Alembic's scripts. Each in `versions/` is frozen once it has been released."""
