"""Read a database's URL so that no part of its password is taken for something that messages show.

Drivers quote the host, the database and the parameters. So a URL that can be read in two ways is refused, and
no refusal repeats any of it.
"""

import os
import re
from urllib.parse import parse_qsl, unquote

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError

from trueup.errors import CannotRun

_NOT_A_URL = "the database must be a URL: sqlite:///FILE or postgresql://USER@HOST/NAME"
_HOW_TO_ESCAPE = "in a password or a name, write @ as %40, / as %2F, ? as %3F and & as %26"
_POSTGRES = re.compile(r"postgres(?:ql)?(?:\+\w+)?://(?P<address>.*?)(?:\?(?P<query>\w+=.*))?", re.DOTALL)
# After a password's first `@`, a `/` or a `?` could as well be the end of a host.
_ADDRESS = re.compile(
    r"(?:(?P<user>[^:/]*)(?::(?P<password>[^@]*(?:@[^/?]*)?))?@)?(?P<hosts>[^/?@]*)(?:/(?P<name>[^?]*))?\??"
)
_HOST = re.compile(r"(?:\[(?P<ipv6>.+)\]|(?P<host>[^:]*))(?::(?P<port>[0-9]{1,5}))?")
_SECRET_KEY = "password|secret|scram_\\w+_key"


def parse_url(text: str) -> sa.URL:
    text = text.strip()  # a Secret made from a file ends in a line break
    if parts := _POSTGRES.fullmatch(text):
        return _postgres_url(parts["address"], parts["query"] or "")
    try:
        url = sa.make_url(text)
    except (ArgumentError, ValueError):
        raise CannotRun(_NOT_A_URL) from None
    has_server = url.username or url.password or url.host or url.port
    if url.get_backend_name() != "sqlite" or has_server or url.database in (None, "", ":memory:"):
        raise CannotRun(_NOT_A_URL)
    return url


def _postgres_url(address: str, query: str) -> sa.URL:
    if re.search("[\0\ud800-\udfff]", unquote(address + query)):
        raise CannotRun("the database's URL holds a NUL, or bytes that are not UTF-8")
    parts = _ADDRESS.fullmatch(address)
    servers = [_HOST.fullmatch(each) for each in parts["hosts"].split(",")] if parts else []
    if not parts or not all(servers) or "@" in (parts["name"] or ""):
        raise CannotRun(
            f"the database's URL must be postgresql://USER:PASSWORD@HOST:PORT/NAME; {_HOW_TO_ESCAPE}"
        )
    parameters = parse_qsl(query)
    if not {key for key, _ in parameters} <= _libpq_keys():
        raise CannotRun(f"the database's URL has a parameter that PostgreSQL does not know; {_HOW_TO_ESCAPE}")
    shown = [parts[part] or "" for part in ("user", "hosts", "name")]
    shown += [value for key, value in parameters if not re.search(_SECRET_KEY, key)]
    if re.search(f"({_SECRET_KEY})=", " ".join(shown), re.IGNORECASE):
        raise CannotRun(
            "the database's URL needs a `?` before its first parameter, and `&` before each other"
        )
    user, password, name = (parts[part] and unquote(parts[part]) for part in ("user", "password", "name"))
    hosts = ",".join(unquote(each["ipv6"] or each["host"]) for each in servers if each)
    ports = ",".join(each["port"] or "" for each in servers if each)
    url = sa.URL.create("postgresql", user, password, hosts or None, None, name).update_query_pairs(
        parameters
    )
    listed = url.query.get("host", hosts)
    if isinstance(listed, str) and "," in listed:
        return _with_several_hosts(url, listed, dict(parameters).get("port", ports))
    return url.set(port=int(ports)) if ports.isdecimal() else url


def _with_several_hosts(url: sa.URL, hosts: str, ports: str) -> sa.URL:
    """SQLAlchemy takes them only as parameters, and only with a port for each."""
    count = hosts.count(",") + 1
    ports = ports if "," in ports else ",".join([ports] * count)
    if ports.count(",") + 1 != count or not re.fullmatch("[0-9,]*", ports):
        raise CannotRun("the database's URL must give one port, or one for each host")
    # A standby that comes first in the list would take the connection, and refuse every write.
    writable = {"target_session_attrs": os.environ.get("PGTARGETSESSIONATTRS", "read-write")}
    return url.set(query={**writable, **url.query, "host": hosts, "port": ports})


def _libpq_keys() -> set[str]:
    from psycopg import pq

    return {option.keyword.decode() for option in pq.Conninfo.parse(b"")}
