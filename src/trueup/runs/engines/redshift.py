"""Redshift, through PostgreSQL's driver."""

import ssl
from collections.abc import Mapping

import psycopg
from msgspec import structs

from trueup.runs.datasources import Datasource
from trueup.runs.dialects import REDSHIFT
from trueup.runs.engines.address import parse_address
from trueup.runs.engines.model import Column
from trueup.runs.engines.postgres import Postgres, connection_to
from trueup.runs.engines.tables import without_rows

CASE_SENSITIVE = "COLLATE({0}, 'case_sensitive')"
# By the driver's names. Redshift's catalog is too old for the query that names PostgreSQL's types.
_TYPES = {
    "int2": "smallint",
    "int4": "integer",
    "int8": "bigint",
    "float4": "real",
    "float8": "double precision",
    "bool": "boolean",
    "varchar": "character varying",
    "bpchar": "character",
    "timestamp": "timestamp without time zone",
    "timestamptz": "timestamp with time zone",
}


def connect(datasource: Datasource) -> "Redshift":
    address, tls = parse_address(datasource.url), {}
    if not address.is_local and address.options.get("sslmode", "verify").startswith("verify"):
        # The driver's own OpenSSL does not know where this system keeps its authorities.
        tls = {"sslmode": "verify-full", "sslrootcert": ssl.get_default_verify_paths().cafile or "system"}
    return Redshift(connection_to(address, port=5439, **tls), datasource.timeout)


class Redshift(Postgres):
    dialect = REDSHIFT
    _settings: Mapping[str, object] = {"extra_float_digits": 2}

    def columns_of(self, query: str) -> list[Column]:
        with self._reading(query, reads_rows=False) as cursor:
            with self._connection.pipeline():  # takes the protocol in which a second statement is an error
                cursor.execute(without_rows(query).encode())
            return list(map(self._described, cursor.description or ()))

    def _described(self, described: psycopg.Column) -> Column:
        plain, bracket, size = described.type_display.partition("(")
        column = self._column(described.name, _TYPES.get(plain, plain) + bracket + size, is_enum=False)
        is_text = column.family == "text"
        return structs.replace(column, sql=CASE_SENSITIVE.format(column.sql)) if is_text else column
