"""Who is asking, and of which workspace."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args

from msgspec import Struct

from trueup.config.settings import Team
from trueup.contracts.governance import Governance
from trueup.planning.routes import Route
from trueup.services.access import Access
from trueup.services.errors import Forbidden
from trueup.workspace.database import Db, Workspace
from trueup.workspace.writer import KEEP_DAYS, Origin, Writer

if TYPE_CHECKING:
    from trueup.reconcile.job import Job

# Each may do all that those before it may, except that a runner's commands have their own rule in `runners`.
Role = Literal["runner", "viewer", "planner", "member", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
# An admin whose token is narrowed ranks below the others, so whatever asks for `admin` is shut to them.
Rank = Literal[Role, "narrowed admin"]
_RANKS: tuple[Rank, ...] = (*ROLES[:-1], "narrowed admin", "admin")

Service = TypeVar("Service", bound=Callable[..., Any])

COMMANDS: dict[str, Callable[..., Any]] = {}


class Caller(Struct, frozen=True):
    name: str
    role: Role
    groups: frozenset[str] = frozenset()  # as an identity provider names them
    credential: str = ""  # for the audit log: a token's id, or the issuer and subject of an identity
    expires_at: str | None = None
    by_stored_token: bool = False
    team: str | None = None  # this and the next are what a token is narrowed to
    source: str | None = None

    @property
    def is_narrowed(self) -> bool:
        return self.team is not None or self.source is not None

    def has(self, role: Rank) -> bool:
        rank = "narrowed admin" if self.role == "admin" and self.is_narrowed else self.role
        return _RANKS.index(rank) >= _RANKS.index(role)


def _no_daemon(_source: str) -> AbstractContextManager[None]:
    return nullcontext()


@dataclass(frozen=True)
class Session:
    workspace: Workspace
    caller: Caller
    governance: Governance = field(default_factory=Governance)
    # A pass over a source, if a daemon that has its settings and credentials is at hand.
    daemons_job: Callable[[str], AbstractContextManager["Job | None"]] = _no_daemon
    teams: Sequence[Team] = ()
    sinks: Mapping[str, Route] = field(default_factory=dict)  # the daemon's, with the events that each takes
    # Since when the daemon's configuration file is refused, and why. A function, because sessions are cached.
    config_problem: Callable[[], tuple[str, str] | None] = lambda: None

    @cached_property
    def access(self) -> Access:
        return Access(self.caller, self.teams)

    @property
    def has_daemon(self) -> bool:
        """Without a daemon, nothing is known of the configuration."""
        return self.daemons_job is not _no_daemon

    def may_approve(self, source: str, team: str) -> bool:
        """A hold of that team, in that source. For a destination's, `source` is its `holder_of`."""
        return self.access.may_approve(source, team)

    def may_sync(self, source: str) -> bool:
        return self.caller.has("member") and self.access.has_a_part_in(source)

    def may_steer(self, source: str) -> bool:
        """Suspend, resume and roll back."""
        return self.access.may_steer(source)

    def require(self, role: Rank) -> None:
        if self.caller.has(role):
            return
        if self.caller.role == "admin":
            raise self.out_of_reach("this concerns the whole workspace")
        need = role.removeprefix("narrowed ")
        message = f"this needs the {need} role, and {self.caller.name} is a {self.caller.role}"
        raise Forbidden("workspace_role_required", message, have=self.caller.role, need=need)

    def require_in(self, source: str, role: Role) -> None:
        """A planner plans a source, a member syncs it, and an admin steers it."""
        self.require("narrowed admin" if role == "admin" else role)
        if not (self.may_steer(source) if role == "admin" else self.access.has_a_part_in(source)):
            raise self.out_of_reach(f"this concerns all of the source `{source}`")

    def require_reach(self, what: str, source: str | None, team: str) -> None:
        if not self.access.reaches(source, team):
            owner = f"the team `{team}`" if team else "no team"
            where = f"{owner} in the source `{source}`" if source else "no source or team"
            raise self.out_of_reach(f"{what} belongs to {where}")

    def out_of_reach(self, why: str) -> Forbidden:
        to = {"team": self.caller.team, "source": self.caller.source}
        words = " in ".join(f"the {kind} `{name}`" for kind, name in to.items() if name)
        return Forbidden("token_narrowed", f"{why}, and the token is narrowed to {words}", **to)

    def refuse_a_runner(self) -> None:
        """A runner's token lies beside a warehouse's credentials, so it opens only what a worker needs."""
        self.require("viewer")

    def writer(self, db: Db, source: str | None = None, *, keep_days: float = KEEP_DAYS) -> Writer:
        caller = self.caller
        return Writer(db, Origin(caller.name, source, keep_days=keep_days, credential=caller.credential))


def command(service: Service) -> Service:
    """Let the command line call this through HTTP too, with its arguments and result as JSON."""
    COMMANDS[command_name(service)] = service
    return service


def command_name(service: Callable[..., Any]) -> str:
    return f"{service.__module__.rpartition('.')[2]}.{service.__name__}"
