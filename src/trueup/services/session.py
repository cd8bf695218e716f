"""Who is asking, and of which workspace."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args

from msgspec import Struct

from trueup.config.settings import Team
from trueup.contracts.governance import Governance
from trueup.services.errors import Forbidden
from trueup.workspace.database import Db, Workspace
from trueup.workspace.writer import KEEP_DAYS, Origin, Writer

if TYPE_CHECKING:
    from trueup.reconcile.job import Job

# Each may do all that those before it may. A runner is apart: see `runners`.
Role = Literal["runner", "viewer", "planner", "member", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)

Service = TypeVar("Service", bound=Callable[..., Any])

COMMANDS: dict[str, Callable[..., Any]] = {}


class Caller(Struct, frozen=True):
    name: str
    role: Role
    groups: frozenset[str] = frozenset()  # as an identity provider names them
    credential: str = ""  # for the audit log: a token's id, or the issuer and subject of an identity
    expires_at: str | None = None

    def has(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


@dataclass(frozen=True)
class Session:
    workspace: Workspace
    caller: Caller
    governance: Governance = field(default_factory=Governance)
    # A pass over a source, if a daemon that has its settings and credentials is at hand.
    daemons_job: Callable[[str], AbstractContextManager["Job | None"]] = lambda _source: nullcontext()
    teams: Sequence[Team] = ()

    def require(self, role: Role) -> None:
        if not self.caller.has(role):
            message = f"this needs the {role} role, and {self.caller.name} is a {self.caller.role}"
            raise Forbidden("workspace_role_required", message, have=self.caller.role, need=role)

    def may_approve(self, source: str, team: str) -> bool:
        """A hold of that team, in that source."""
        return self.caller.has("admin")

    def refuse_a_runner(self) -> None:
        """Its token lies beside a warehouse's credentials, so it opens no more than a worker needs."""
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
