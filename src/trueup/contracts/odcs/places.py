"""Where a contract's tables are in one env, and so what SQL can be written for them."""

from typing import Any

from msgspec import Struct

from trueup.contracts.odcs.elements import SchemaObject
from trueup.suites import sql_text
from trueup.suites.catalog.rules import runs_sql
from trueup.suites.connections import FILE_TYPES, Connection
from trueup.suites.sql_text import NoExactCheck
from trueup.suites.targets import target_fault


class Place(Struct, frozen=True):
    """What the manifest binds the contract's file to."""

    connection: Connection
    target: dict[str, Any]

    @property
    def type(self) -> str:
        return self.connection.type

    def need_sql(self) -> None:
        if not runs_sql(self.connection):
            raise NoExactCheck(f"it takes SQL, which `{self.type}` connections do not run", understood=True)

    def need_every_row(self) -> None:
        self.need_sql()
        if self.target.get("sampling") is not None:
            raise NoExactCheck("it takes every row, and the target has `sampling`", understood=True)

    def physical_name(self, table: SchemaObject) -> str:
        return self.target.get("table") or table.table

    def address(self, table: SchemaObject) -> str:
        """How a query on another of the contract's tables names this one."""
        target = self.target | {"table": table.table}
        if self.type in FILE_TYPES or target.keys() & {"path", "pattern"}:
            raise NoExactCheck("on files, a query can read only its own target", understood=True)
        if (
            self.target.get("table") is not None
            or (target.get("catalog") and not target.get("schema"))
            or target_fault(target, self.connection)
        ):
            raise NoExactCheck(f"the binding does not say where `{table.name}` is", understood=True)
        parts = [target[key] for key in ("catalog", "schema", "table") if target.get(key)]
        return ".".join(sql_text.name(part, self.type, after_dot=at > 0) for at, part in enumerate(parts))
