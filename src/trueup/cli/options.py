"""Options that several commands share. Every option can be given as a TRUEUP_* variable too."""

import functools
import getpass
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, TypeVar

import click
from click.core import ParameterSource

from trueup.cli.output import note
from trueup.durations import parse_duration
from trueup.services.errors import NotFound

if TYPE_CHECKING:
    from trueup.workspace.database import Workspace

P = ParamSpec("P")
R = TypeVar("R")
Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class Call(Protocol):
    """Runs a service against the workspace that the options name."""

    def __call__(
        self, service: Callable[Concatenate[Any, P], R], /, *args: P.args, **kwargs: P.kwargs
    ) -> R: ...


def option(*names: str, of: str = "", **settings: Any) -> Decorator:
    """Its variable is TRUEUP_OPTION, or TRUEUP_COMMAND_OPTION when it is `of` one command.

    A variable reaches every command of a job or a container, so only an option that means the same to all
    that have it may go without the command's name.
    """
    flag = next(name for name in names if name.startswith("--")).partition("/")[0]
    variable = "_".join(["trueup", *of.split(), *flag[2:].split("-")]).upper()
    return click.option(*names, envvar=variable, show_envvar=True, **settings)


def options(*each: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda inner, outer: outer(inner), reversed(each), command)


class _Duration(click.ParamType):  # type: ignore[type-arg]
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            return parse_duration(str(value))
        except ValueError as error:
            self.fail(str(error), param, ctx)


DURATION = _Duration()
FILE = click.Path(dir_okay=False, path_type=Path)

json_option = option("--json", "as_json", is_flag=True, help="Print JSON.")
url_option = option(
    "--url", metavar="URL", help="A trueup server to ask instead, with TRUEUP_TOKEN or after `trueup login`."
)
env_option = option("--env", help="The suite's env, if its name is in several.")
log_level_option = option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error"]),
    default="info",
    help="debug logs idle passes too.",
)
database_options = options(
    option(
        "--db",
        metavar="URL",
        help="sqlite:///FILE or postgresql://...  [default: workspace.db in --state-dir]",
    ),
    option(
        "--state-dir",
        type=click.Path(file_okay=False, path_type=Path),
        default=".trueup",
        help="Holds the git cache and the default workspace.",
    ),
)


def team_option(of: str, what: str = "Only this team's") -> Decorator:
    return option("--team", of=of, metavar="NAME", help=f"{what}. An empty NAME stands for no team.")


def database_url(db: str | None, state_dir: Path) -> str:
    from urllib.parse import quote

    return db or f"sqlite:///{quote(str(prepared(state_dir) / 'workspace.db'))}"


def prepared(state_dir: Path) -> Path:
    """The state folder often lies in a working tree, and must never be committed."""
    if not state_dir.exists():
        state_dir.mkdir(parents=True, exist_ok=True)
        (state_dir / ".gitignore").write_text("*\n")
    return state_dir.absolute()


def with_workspace(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options that name a workspace, and passes `call` in their place."""

    @database_options
    @url_option
    @functools.wraps(command)
    def connected(*, db: str | None, state_dir: Path, url: str | None, **arguments: Any) -> Any:
        with calling(db, state_dir, url) as call:
            return command(call=call, **arguments)

    return connected


def calling(
    db: str | None, state_dir: Path, url: str | None, *, is_worker: bool = False
) -> AbstractContextManager[Call]:
    if url and was_typed("db"):
        if was_typed("url"):
            raise click.UsageError("give either --url or --db")
        url = None
    return calling_there(url) if url else _calling_here(db, state_dir, is_worker)


def suite_in_env(call: Call, suite: str, env: str | None) -> str:
    """The suite's id in `env`, or else its name as given.

    TRUEUP_ENV may be set for a daemon, so it is an error only if a typed --env has no such suite.
    """
    from trueup.services.suites import id_in_env

    try:
        return call(id_in_env, suite=suite, env=env) if env else suite
    except NotFound:
        if was_typed("env"):
            raise
        return suite


def insist_on_a_named_workspace() -> None:
    """`sync` and a local `plan` ignore TRUEUP_URL, so whoever has set it must not think that they used it."""
    if not os.environ.get("TRUEUP_URL"):
        return
    plans = click.get_current_context().info_name == "plan"
    local = f"{'a plan of a SOURCE' if plans else '`sync`'} works on a database, never through TRUEUP_URL"
    if _came_from("db", ParameterSource.DEFAULT) and _came_from("state_dir", ParameterSource.DEFAULT):
        there = "leave SOURCE out" if plans else "POST /api/v1/sources/NAME/sync"
        raise click.UsageError(f"{local}; name one with --db or --state-dir, or {there}")
    note(local)


def chosen_format(format_: str | None, as_json: bool) -> str | None:
    """What was typed beats a variable."""
    return "json" if as_json and not was_typed("format_") else format_


def was_typed(parameter: str) -> bool:
    return _came_from(parameter, ParameterSource.COMMANDLINE)


def _came_from(parameter: str, source: ParameterSource) -> bool:
    return click.get_current_context().get_parameter_source(parameter) == source


@contextmanager
def calling_there(url: str) -> Iterator[Call]:
    with ExitStack() as stack:

        @functools.cache
        def client() -> Any:
            from trueup.cli.remote import open_client

            return stack.enter_context(open_client(url))

        def call(service: Callable[..., Any], /, *_: Any, **arguments: Any) -> Any:
            from trueup.cli.remote import call_remote

            return call_remote(client(), service, arguments)

        yield call


@contextmanager
def _calling_here(db: str | None, state_dir: Path, is_worker: bool) -> Iterator[Call]:
    """The workspace is opened by the first call: some commands need it only for some of their options."""
    with ExitStack() as stack:

        @functools.cache
        def opened() -> Any:
            from trueup.workspace.database import connect
            from trueup.workspace.trials import MigratedByAWrite

            workspace = stack.enter_context(closing(connect(database_url(db, state_dir))))
            it = MigratedByAWrite(workspace, note)
            if is_worker:  # or each look for work would be a trial, which keeps other writers waiting
                it.migrate()
            return it

        def call(service: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
            from trueup.services.session import Caller, Session

            # Whoever can open the database can do anything to it.
            caller = Caller("worker" if is_worker else user_name(), "admin")
            return opened().run(lambda workspace: service(Session(workspace, caller), *args, **kwargs))

        yield call


def workspace_to_write(url: str) -> "AbstractContextManager[Workspace]":
    from trueup.workspace.database import open_workspace

    return closing(open_workspace(url, note))


def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "cli"
