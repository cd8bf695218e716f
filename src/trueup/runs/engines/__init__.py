"""One small adapter for each kind of datasource. Each is imported only when a URL asks for it."""

import importlib
import importlib.util
from contextlib import suppress
from typing import NamedTuple

from trueup.errors import CannotRun
from trueup.runs import dialects
from trueup.runs.datasources import Datasource
from trueup.runs.dialects import Dialect
from trueup.runs.engines.model import Engine


class Adapter(NamedTuple):
    module: str  # in this package; it has `connect(datasource) -> Engine`
    dialect: Dialect
    extra: str = "checks"
    needs: tuple[str, ...] = ()  # modules, besides those of `checks`


_POSTGRES = Adapter("postgres", dialects.POSTGRES)
_MYSQL = Adapter("mysql", dialects.MYSQL, "mysql", ("pymysql",))
_OBJECT_STORE = Adapter("files", dialects.DUCKDB, "arrow", ("pyarrow",))
# By the URL's scheme. A folder has none.
ADAPTERS = {
    "": Adapter("files", dialects.DUCKDB),
    **dict.fromkeys(("s3", "gs", "abfs"), _OBJECT_STORE),
    "duckdb": Adapter("duckdb", dialects.DUCKDB),
    "postgresql": _POSTGRES,
    "postgres": _POSTGRES,
    "redshift": Adapter("redshift", dialects.REDSHIFT),
    "mysql": _MYSQL,
    "mariadb": _MYSQL,
    "trino": Adapter("trino", dialects.TRINO, "trino", ("trino",)),
    "databricks": Adapter("databricks", dialects.DATABRICKS, "databricks", ("databricks.sql",)),
    "snowflake": Adapter("snowflake", dialects.SNOWFLAKE, "snowflake", ("snowflake.connector",)),
    "bigquery": Adapter("bigquery", dialects.BIGQUERY, "bigquery", ("google.cloud.bigquery",)),
}


def adapter_for(url: str) -> Adapter:
    scheme, has_scheme, _ = url.partition("://")
    # SQLAlchemy's URLs name a driver after a plus.
    if adapter := ADAPTERS.get(scheme.partition("+")[0].lower() if has_scheme else ""):
        return adapter
    known = ", ".join(f"{name}://" for name in ADAPTERS if name not in ("", "postgres"))
    raise CannotRun(f"a datasource must be a folder, or a URL that starts with one of {known}")


def check_url(url: str) -> None:
    """Raises `CannotRun` for one that could never work here."""
    adapter = adapter_for(url)
    require_extra("checks", "sqlglot", "duckdb")
    require_extra(adapter.extra, *adapter.needs)


def require_extra(extra: str, *packages: str) -> None:
    with suppress(ModuleNotFoundError):  # of a package's parent
        if all(map(importlib.util.find_spec, packages)):
            return
    raise CannotRun(f"this needs trueup's extra `{extra}`: install it as `trueup[{extra}]`")


def load(url: str) -> None:
    """Import what the URL needs, so that processes forked later need not."""
    adapter = adapter_for(url)
    importlib.import_module(f"{__name__}.{adapter.module}")
    adapter.dialect.quoted("a")


def open_engine(datasource: Datasource) -> Engine:
    try:
        check_url(datasource.url)
        module = importlib.import_module(f"{__name__}.{adapter_for(datasource.url).module}")
        engine: Engine = module.connect(datasource)
    except CannotRun as error:
        raise CannotRun(f"cannot use the datasource `{datasource.connection}`: {error}") from None
    return engine
