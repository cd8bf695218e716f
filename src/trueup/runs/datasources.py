"""Where a connection's data really is. Only the process that runs checks ever knows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from trueup.errors import CannotRun
from trueup.suites.connections import Connection

TIMEOUT_SECONDS = 600
CONCURRENCY = 4
_PREFIX = "TRUEUP_DATASOURCE_"


@dataclass(frozen=True)
class Datasource:
    connection: str
    url: str = field(repr=False)
    env: str | None = None  # None: every one
    timeout: float = TIMEOUT_SECONDS  # for each statement
    concurrency: int = CONCURRENCY  # runs at a time, in one worker
    on_change: bool = False
    unowned: bool = False


def serving(datasources: Sequence[Datasource], connection: Connection) -> Datasource | None:
    """One that names the connection's env beats one for every env. Of equals, the first counts."""
    named = [each for each in datasources if each.connection == connection.name]
    for env in (connection.env, None):
        if found := next((each for each in named if each.env == env), None):
            return found
    return None


def from_flags(flags: Sequence[str]) -> list[Datasource]:
    """Each is NAME=URL. A complaint quotes neither, since a URL may hold a password."""
    pairs = [flag.partition("=") for flag in flags]
    if not all(name and url and "://" not in name for name, _, url in pairs):
        raise CannotRun("--datasource must be NAME=URL, where NAME is a connection's")
    return [Datasource(name, url) for name, _, url in pairs]


def variable_for(connection_name: str) -> str:
    """A variable is looked up by connection: its name cannot say whether it means `shop-db` or `shop_db`."""
    return _PREFIX + re.sub(r"\W", "_", connection_name).upper()
