"""BigQuery. It runs scripts as readily as queries, so a dry run must first say that each is one SELECT."""
# mypy: disable-error-code="import-not-found, import-untyped, attr-defined"

import base64
import json
import math
from collections.abc import Collection, Iterator
from typing import Any

import google.auth
from google.api_core.exceptions import GoogleAPICallError
from google.cloud import bigquery
from google.oauth2 import credentials, service_account
from msgspec import structs

from trueup.errors import CannotRun
from trueup.runs.datasources import Datasource
from trueup.runs.dialects import BIGQUERY
from trueup.runs.engines.address import Address, parse_address
from trueup.runs.engines.dbapi import CONNECT_SECONDS, ROWS_AT_A_TIME, connecting, explaining, families
from trueup.runs.engines.messages import LOST, about_a_value, about_the_statement
from trueup.runs.engines.model import CheckError, Column, Row, Table, Target
from trueup.runs.engines.tables import find_table, name_parts

_FAMILIES = families(
    integer="INT64",
    decimal="NUMERIC, BIGNUMERIC",
    float="FLOAT64",
    text="STRING",
    boolean="BOOL",
    date="DATE",
    timestamp="DATETIME",
    instant="TIMESTAMP",
)
_SQL_NAMES = {"INTEGER": "INT64", "FLOAT": "FLOAT64", "BOOLEAN": "BOOL", "RECORD": "STRUCT"}
_CREDENTIALS = ("credentials_path", "credentials_base64", "access_token", "default_credentials")


def connect(datasource: Datasource) -> "BigQuery":
    address = parse_address(datasource.url)
    address.allow_options(*_CREDENTIALS, "location", "maximum_bytes_billed", "api_endpoint")
    if not address.host or len(address.path) > 1:
        raise CannotRun("its URL must be bigquery://PROJECT or bigquery://PROJECT/DATASET")
    dataset = address.path[0] if address.path else None
    with connecting(address, "google"):
        job = bigquery.QueryJobConfig(job_timeout_ms=math.ceil(datasource.timeout * 1000))
        if dataset:
            job.default_dataset = f"{address.host}.{dataset}"
        if most := address.options.get("maximum_bytes_billed"):
            job.maximum_bytes_billed = int(most)
        client = bigquery.Client(
            address.host,
            _credentials(address),
            location=address.options.get("location"),
            default_query_job_config=job,
            client_options={"api_endpoint": address.options.get("api_endpoint")},
        )
        _dry_run(client, "SELECT 1", CONNECT_SECONDS)  # the driver itself connects only for a query
        return BigQuery(client, datasource.timeout, dataset)


def _credentials(address: Address) -> Any:
    options = address.options
    if "credentials_path" in options:
        return service_account.Credentials.from_service_account_file(options["credentials_path"])
    if "credentials_base64" in options:
        key = base64.urlsafe_b64decode(options["credentials_base64"].replace(" ", "+"))
        return service_account.Credentials.from_service_account_info(json.loads(key))
    if "access_token" in options:
        return credentials.Credentials(options["access_token"])
    # Only if asked, since the search ends at the cloud's metadata address.
    if address.flag("default_credentials", default=False):
        return google.auth.default()[0]
    raise CannotRun(f"its URL needs one of {', '.join(_CREDENTIALS)}=true")


def _dry_run(client: Any, query: str, seconds: float) -> Any:
    retry = bigquery.DEFAULT_RETRY.with_timeout(seconds)
    dry = bigquery.QueryJobConfig(dry_run=True)
    return client.query(query, dry, retry=retry, job_retry=None, timeout=seconds)


class BigQuery:
    dialect = BIGQUERY
    is_shared = True

    def __init__(self, client: Any, timeout: float, dataset: str | None) -> None:
        self._client, self._timeout, self._dataset = client, timeout, dataset

    def table(self, target: Target, wanted: Collection[str] | None) -> Table:
        table = find_table(self, name_parts(target, self._dataset or "default"))
        # A column's name would mean the whole row if it were also the table's.
        return structs.replace(table, sql=f"({table.query})")

    def columns_of(self, query: str) -> list[Column]:
        with explaining(lambda error: _explained(error, query, is_dry=True), self._timeout):
            job = _dry_run(self._client, query, self._timeout)
        if job.statement_type != "SELECT":
            raise CheckError("the query must be a single SELECT")
        return list(map(_column, job.schema or ()))

    def rows(self, query: str) -> Iterator[Row]:
        self.columns_of(query)
        with explaining(lambda error: _explained(error, query, is_dry=False), self._timeout):
            found = self._client.query_and_wait(
                query,
                api_timeout=self._timeout + CONNECT_SECONDS,
                wait_timeout=self._timeout,
                retry=bigquery.DEFAULT_RETRY.with_timeout(self._timeout),
                job_retry=None,  # each try is billed
                page_size=10 * ROWS_AT_A_TIME,
            )
            yield from (row.values() for row in found)

    def close(self) -> None:
        self._client.close()


def _column(field: Any) -> Column:
    given = "ARRAY" if field.mode == "REPEATED" else field.field_type
    type_, sql = _SQL_NAMES.get(given, given), BIGQUERY.quoted(field.name)
    sql = f"COLLATE({sql}, '')" if type_ == "STRING" else sql
    return Column(field.name, type_, _FAMILIES.get(type_, "other"), sql, (given,))


def _explained(error: Exception, query: str, *, is_dry: bool) -> str:
    if not isinstance(error, GoogleAPICallError) or not error.errors:
        return LOST
    cause = error.errors[0]
    if is_dry or cause.get("reason") in ("bytesBilledLimitExceeded", "quotaExceeded", "accessDenied"):
        return about_the_statement(cause.get("message", ""), query)
    return about_a_value(cause.get("reason", "error"))
