"""Triggers that mark a resource when anybody but trueup edits its rows."""

from collections.abc import Iterator, Mapping

_ROWS_TOUCHED = {"INSERT": ("NEW",), "UPDATE": ("OLD", "NEW"), "DELETE": ("OLD",)}


def marking_triggers(dialect: str, watched: Mapping[str, str]) -> Iterator[str]:
    """`watched`: each table, and its column that holds the resource's id."""
    for table, column in watched.items():
        yield from (_on_sqlite if dialect == "sqlite" else _on_postgres)(table, column)


def cascade_trigger(dialect: str, parent: str, child: str, column: str) -> Iterator[str]:
    """Delete a row's children with it. A foreign key would do nothing in a plain SQLite session."""
    name = f"{parent}_take_{child}"
    if dialect == "sqlite":
        action = f"DELETE FROM {child} WHERE {column} = OLD.id"
        yield f"CREATE TRIGGER {name} AFTER DELETE ON {parent} BEGIN {action}; END"
        return
    yield _function(
        name,
        f"IF TG_OP = 'TRUNCATE' THEN DELETE FROM {child}; "
        f"ELSE DELETE FROM {child} WHERE {column} IN (SELECT id FROM old_rows); END IF",
    )
    for operation, rows in (("DELETE", "REFERENCING OLD TABLE AS old_rows"), ("TRUNCATE", "")):
        trigger = f"{name}_on_{operation.lower()}"
        yield f"CREATE TRIGGER {trigger} AFTER {operation} ON {parent} {rows} EXECUTE FUNCTION {name}()"


def _on_sqlite(table: str, column: str) -> Iterator[str]:
    for operation, rows in _ROWS_TOUCHED.items():
        ids = " UNION ".join(f"SELECT {row}.{column}" for row in rows)
        yield (
            f"CREATE TRIGGER mark_{table}_{operation.lower()} AFTER {operation} ON {table} "
            f"WHEN NOT EXISTS (SELECT 1 FROM own_write) BEGIN INSERT INTO marks (resource_id) {ids}; END"
        )


def _on_postgres(table: str, column: str) -> Iterator[str]:
    """Once a statement, not once a row."""
    foreign = "WHEN (current_setting('trueup.own_write', true) IS DISTINCT FROM 'on')"
    for operation, rows in (*_ROWS_TOUCHED.items(), ("TRUNCATE", ())):
        name = f"mark_{table}_{operation.lower()}"
        tables = [f"{row.lower()}_rows" for row in rows] or [table]
        ids = " UNION ".join(f"SELECT DISTINCT {column} FROM {each}" for each in tables)
        transition = " ".join(f"{row} TABLE AS {row.lower()}_rows" for row in rows)
        event = (
            f"AFTER {operation} ON {table} REFERENCING {transition}"
            if rows
            else f"BEFORE TRUNCATE ON {table}"
        )
        yield _function(name, f"INSERT INTO marks (resource_id) {ids}")
        yield f"CREATE TRIGGER {name} {event} FOR EACH STATEMENT {foreign} EXECUTE FUNCTION {name}()"


def _function(name: str, statement: str) -> str:
    # With its maker's rights and search path: whoever may edit a check need not be able to write marks.
    return (
        f"CREATE OR REPLACE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER "
        f"SET search_path FROM CURRENT AS $$ BEGIN {statement}; RETURN NULL; END $$"
    )
