"""Triggers that mark a resource when anybody but trueup edits its rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

_ROWS_TOUCHED = {"INSERT": ("NEW",), "UPDATE": ("OLD", "NEW"), "DELETE": ("OLD",)}
_UNLESS_OURS_ON_SQLITE = "WHEN NOT EXISTS (SELECT 1 FROM own_write)"
_UNLESS_OURS_ON_POSTGRES = "WHEN (current_setting('trueup.own_write', true) IS DISTINCT FROM 'on')"


def marking_triggers(dialect: str, watched: Mapping[str, str]) -> Iterator[str]:
    """`watched`: each table, and its column that holds the resource's id."""
    for table, column in watched.items():
        yield from (_on_sqlite if dialect == "sqlite" else _on_postgres)(table, column)


def derived_table_triggers(dialect: str, tables: Iterable[str], operations: Sequence[str]) -> Iterator[str]:
    """For tables such as indexes. A row there may be any resource's or none's, so its mark names none."""
    mark = "INSERT INTO marks (resource_id) VALUES ('')"
    for table in tables:
        if dialect == "sqlite":
            for operation in operations:
                trigger = f"mark_{table}_{operation.lower()} AFTER {operation} ON {table}"
                yield f"CREATE TRIGGER {trigger} {_UNLESS_OURS_ON_SQLITE} BEGIN {mark}; END"
        else:
            yield _function(name := f"mark_{table}", mark)
            yield _statement_trigger(name, f"AFTER {' OR '.join(operations)} OR TRUNCATE ON {table}")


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
            f"{_UNLESS_OURS_ON_SQLITE} BEGIN INSERT INTO marks (resource_id) {ids}; END"
        )


def _on_postgres(table: str, column: str) -> Iterator[str]:
    """Once a statement, not once a row."""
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
        yield _statement_trigger(name, event)


def _statement_trigger(name: str, event: str) -> str:
    action = f"{_UNLESS_OURS_ON_POSTGRES} EXECUTE FUNCTION {name}()"
    return f"CREATE TRIGGER {name} {event} FOR EACH STATEMENT {action}"


def _function(name: str, statement: str) -> str:
    # With its maker's rights and search path: whoever may edit a check need not be able to write marks.
    return (
        f"CREATE OR REPLACE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER "
        f"SET search_path FROM CURRENT AS $$ BEGIN {statement}; RETURN NULL; END $$"
    )
