"""What is wrong with a daemon itself, and with none of its sources."""

from msgspec import Struct

from trueup import clock
from trueup.services.session import Session, command
from trueup.workspace import routes, sink_cursors

_STUCK_SECONDS = 60


class StuckSink(Struct):
    name: str
    seq: int  # of the first event that waits
    since: str


class Troubles(Struct):
    config_since: str | None = None  # when the file stopped being wholly in force
    config_problem: str | None = None  # only for an admin
    sinks: list[StuckSink] = []


@command
def of_daemon(session: Session) -> Troubles:
    """Without a daemon, none are known. A sink is judged by its cursor, so every replica says the same."""
    session.refuse_a_runner()
    found = Troubles()
    if problem := session.config_problem():
        found.config_since, message = problem
        found.config_problem = message if session.caller.has("admin") else None
    long_ago = clock.now(plus_seconds=-_STUCK_SECONDS)
    with session.workspace.reading() as db:
        cursors = sink_cursors.cursors(db)
        for name in sorted(cursors.keys() & session.sinks.keys()):
            first = routes.read(db, session.sinks[name], after=cursors[name], limit=1)
            found.sinks += [StuckSink(name, it["seq"], it["time"]) for it in first if it["time"] < long_ago]
    return found
