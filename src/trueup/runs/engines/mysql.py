"""MariaDB, and MySQL from 8.0.17."""
# mypy: disable-error-code="import-untyped"

import math
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pymysql
from pymysql.constants import ER, FIELD_TYPE, FLAG

from trueup.runs.datasources import Datasource
from trueup.runs.dialects import MYSQL
from trueup.runs.engines.address import Address, parse_address
from trueup.runs.engines.dbapi import CONNECT_SECONDS, Server, connecting, families, plain_name
from trueup.runs.engines.messages import LOST, about_a_value, about_the_statement
from trueup.runs.engines.model import CheckError, Column

_FAMILIES = families(
    integer="TINYINT, SMALLINT, MEDIUMINT, INT, BIGINT, YEAR",
    decimal="DECIMAL",
    float="FLOAT, DOUBLE",
    text="CHAR, VARCHAR, TINYTEXT, TEXT, MEDIUMTEXT, LONGTEXT, ENUM, SET, JSON",
    date="DATE",
    timestamp="DATETIME",
    instant="TIMESTAMP",
    unknown="NULL",
)
# The protocol's names for types, where they are not SQL's.
_TYPES = {code: name for name, code in vars(FIELD_TYPE).items() if name.isupper()} | {
    FIELD_TYPE.TINY: "TINYINT",
    FIELD_TYPE.SHORT: "SMALLINT",
    FIELD_TYPE.INT24: "MEDIUMINT",
    FIELD_TYPE.LONG: "INT",
    FIELD_TYPE.LONGLONG: "BIGINT",
    FIELD_TYPE.NEWDECIMAL: "DECIMAL",
    FIELD_TYPE.ENUM: "ENUM",
    FIELD_TYPE.STRING: "CHAR",
    FIELD_TYPE.VAR_STRING: "VARCHAR",
}
_BINARY = 63  # a character set
_BYTES_IN_A_CHARACTER = 4
_TOO_LARGE = (ER.OUT_OF_SORTMEMORY, ER.RECORD_FILE_FULL)
_READ_ONLY, _NO_FUNCTION = 1792, 1305
_ABOUT_THE_STATEMENT = {
    *(ER.PARSE_ERROR, ER.NO_SUCH_TABLE, ER.BAD_FIELD_ERROR, ER.NON_UNIQ_ERROR, ER.DUP_FIELDNAME),
    *(ER.NO_DB_ERROR, ER.BAD_DB_ERROR, ER.WRONG_TABLE_NAME, ER.DERIVED_MUST_HAVE_ALIAS, ER.OPERAND_COLUMNS),
    *(ER.DBACCESS_DENIED_ERROR, ER.TABLEACCESS_DENIED_ERROR, ER.COLUMNACCESS_DENIED_ERROR),
    *(ER.INVALID_GROUP_FUNC_USE, ER.NOT_SUPPORTED_YET, _READ_ONLY, _NO_FUNCTION, *_TOO_LARGE),
}
_ABOUT_A_REGEX = {ER.REGEXP_ERROR, *range(3685, 3701)}
_OF_THE_CLIENT = range(2000, 3000)
_REGEX_FAILED = "the engine cannot read the regular expression, or gave up on it"


def connect(datasource: Datasource) -> "MySQL":
    address = parse_address(datasource.url)
    address.allow_options(
        *("unix_socket", "charset", "ssl_ca", "ssl_cert", "ssl_key"),
        *("ssl_disabled", "ssl_verify_cert", "ssl_verify_identity"),
    )
    with connecting(address, "pymysql"):
        tls = _tls(address)
        connection = pymysql.connect(
            host=address.host,
            port=address.port or 3306,
            unix_socket=address.options.get("unix_socket"),
            user=address.user,
            password=address.password.encode(),  # the driver would take text for Latin-1
            database="/".join(address.path) or None,
            charset="utf8mb4",
            ssl=tls,
            ssl_disabled=tls is None,
            connect_timeout=CONNECT_SECONDS,
            read_timeout=datasource.timeout + CONNECT_SECONDS,
            autocommit=True,
            cursorclass=pymysql.cursors.SSCursor,
            program_name="trueup",
        )
        return MySQL(connection, datasource.timeout)


def _tls(address: Address) -> ssl.SSLContext | None:
    options = address.options
    is_asked_for = any(name.startswith("ssl_") for name in options)
    if address.flag(
        "ssl_disabled", default=not is_asked_for and (address.is_local or "unix_socket" in options)
    ):
        return None
    context = ssl.create_default_context(cafile=options.get("ssl_ca"))
    verifies = address.flag("ssl_verify_cert", default=True)
    context.check_hostname = verifies and address.flag("ssl_verify_identity", default=True)
    context.verify_mode = ssl.CERT_REQUIRED if verifies else ssl.CERT_NONE
    if "ssl_cert" in options:
        context.load_cert_chain(options["ssl_cert"], options.get("ssl_key"))
    return context


class MySQL(Server):
    dialect = MYSQL

    def __init__(self, connection: Any, timeout: float) -> None:
        super().__init__(connection, timeout)
        with connection.cursor() as cursor:
            cursor.execute("SELECT VERSION()")  # a proxy's greeting may name another server
            is_mariadb = "MariaDB" in cursor.fetchall()[0][0]
            # The only collations in which both letter case and trailing blanks count.
            self._collation = "utf8mb4_nopad_bin" if is_mariadb else "utf8mb4_0900_bin"
            own = (
                f"max_statement_time = {min(max(timeout, 0.001), 31_536_000):f}, default_regex_flags = ''"
                if is_mariadb
                else f"max_execution_time = {min(math.ceil(timeout * 1000), 2**32 - 1)}"
            )
            # Some modes change what a quote, a backslash or an empty text means.
            self._settings = (
                f"SET NAMES utf8mb4 COLLATE {self._collation}, sql_mode = '', time_zone = '+00:00', "
                f"sql_select_limit = {2**64 - 1}, {own}"
            )
            cursor.execute(self._settings)

    @contextmanager
    def _executing(self, query: str) -> Iterator[Any]:
        with self._connection.cursor() as cursor:
            # For each statement anew, since a stored function can change them. DDL would end a transaction
            # that was only started as read-only.
            cursor.execute(self._settings)
            cursor.execute("SET SESSION TRANSACTION READ ONLY")
            cursor.execute(query)  # the driver does not ask for several statements, so they are refused
            yield cursor
            # MariaDB takes a regex that it gave up on for one that does not match.
            if cursor.warning_count and ER.REGEXP_ERROR in (w[1] for w in self._connection.show_warnings()):
                raise CheckError(_REGEX_FAILED)

    def _columns(self, cursor: Any) -> list[Column]:
        # A cursor's `description` does not tell text from bytes.
        return [self._column(field.name, _type_of(field)) for field in cursor._result.fields]

    def _column(self, name: str, type_: str) -> Column:
        sql, plain = MYSQL.quoted(name), plain_name(type_).removesuffix(" UNSIGNED")
        family = _FAMILIES.get(plain, "other")
        if family == "text":
            sql = f"(CONVERT({sql} USING utf8mb4) COLLATE {self._collation})"
        alias = {"INT": "integer", "TINYINT(1)": "boolean"}.get(type_, plain)
        return Column(name, type_, family, MYSQL.as_double(sql) if plain == "FLOAT" else sql, (plain, alias))

    def _explained(self, error: Exception, query: str) -> str:
        code = error.args[0] if isinstance(error, pymysql.Error) else 0
        if code in _ABOUT_THE_STATEMENT:
            return about_the_statement(error.args[1], query)
        if code in _ABOUT_A_REGEX:
            return _REGEX_FAILED
        return (
            about_a_value(f"error {code}")
            if type(code) is int and code and code not in _OF_THE_CLIENT
            else LOST
        )


def _type_of(field: Any) -> str:
    name, is_text = _TYPES.get(field.type_code, "UNKNOWN"), field.charsetnr != _BINARY
    length = field.length // _BYTES_IN_A_CHARACTER if is_text else field.length
    is_unsigned = bool(field.flags & FLAG.UNSIGNED)
    if field.flags & (FLAG.ENUM | FLAG.SET):
        return "ENUM" if field.flags & FLAG.ENUM else "SET"
    if name.endswith("BLOB"):
        size = "TINY" if length < 2**8 else "" if length < 2**16 else "MEDIUM" if length < 2**24 else "LONG"
        return size + ("TEXT" if is_text else "BLOB")
    if name.endswith("CHAR"):
        return f"{name if is_text else name.replace('CHAR', 'BINARY')}({length})"
    if name == "DECIMAL":
        return f"DECIMAL({length - (not is_unsigned) - bool(field.scale)},{field.scale})"
    if name == "TINYINT" and length == 1:
        return "TINYINT(1)"
    return f"{name} UNSIGNED" if is_unsigned and name.endswith("INT") else name
