"""A connection is only a name for a kind of datasource: it holds no credentials."""

import uuid
from collections.abc import Iterable

from msgspec import Struct

DEFAULT_NAME = "default"
GENERIC = "generic"

PLAIN_SQL_TYPES = frozenset({"postgres", "mysql", "trino", "mssql", "athena", "redshift", "bigquery"})
SQL_TYPES = PLAIN_SQL_TYPES | {"snowflake", "unity_catalog", "duckdb"}
FILE_TYPES = frozenset({"adls_gen2", "s3", "gcs", "files"})
ORCHESTRATOR_TYPES = frozenset({"adf", "airflow", "dbt"})
TYPES = SQL_TYPES | FILE_TYPES | ORCHESTRATOR_TYPES | {"iceberg", GENERIC}

_ID_NAMESPACE = uuid.UUID("6f0c7d0e-3b0a-4f6b-9a51-74727565b570")


class Connection(Struct, frozen=True):
    id: str
    name: str
    env: str
    type: str
    host: str = ""  # from its `config`; some limits depend on it

    @property
    def key(self) -> tuple[str, str]:
        return self.name, self.env

    @property
    def is_built_in(self) -> bool:
        return (self.name, self.type) == (DEFAULT_NAME, GENERIC)


def connection_named(name: str, env: str, type: str = GENERIC, host: str = "") -> Connection:
    """The id follows from name and env, so a plan can refer to a connection that is not stored yet."""
    return Connection(str(uuid.uuid5(_ID_NAMESPACE, f"{env}/{name}")), name, env, type, host)


def built_in(envs: Iterable[str]) -> list[Connection]:
    """`default` is there in every env. Its row is written, as no change, when a suite lands on it."""
    return [connection_named(DEFAULT_NAME, env) for env in envs]


def types_by_id(connections: Iterable[Connection]) -> dict[str, str]:
    return {connection.id: connection.type for connection in connections}
