"""The table of commands, and the one place where an error becomes an exit code."""

import importlib
import io
import os
import re
import sys
from collections.abc import Sequence
from types import TracebackType
from typing import Any

import click

from trueup import garbage
from trueup.cli.output import CANNOT_RUN, PIPE_CLOSED, REFUSED, complain, echo, print_problems
from trueup.documents.problems import Refused, did_you_mean
from trueup.errors import CannotRun, redacted
from trueup.services.errors import Invalid, ServiceError

# Each module is imported only when its command is used, so that `validate` starts quickly.
_BY_TASK = {
    "Write and try files": {
        "init": "starter:init",
        "validate": "validate:validate",
        "render": "render:render",
        "check": "check:check",
        "schema": "starter:schema",
        "convert": "convert:convert",
        "rules": "rules:rules",
        "codegen": "codegen:codegen",
        "pin": "pins:pin",
    },
    "Apply them": {
        "run": "run:run",
        "plan": "passes:plan",
        "sync": "passes:sync",
        "comment": "comments:comment",
        "worker": "worker:worker",
        "publish": "publish:publish",
        "pull": "pull:pull",
    },
    "See how things stand": {
        "status": "sources:status",
        "results": "health:results",
        "history": "sources:history",
        "audit": "audit:audit",
        "suites": "suites:suites",
        "contracts": "contracts:contracts",
    },
    "Steer": {
        "approve": "steering:approve",
        "suspend": "steering:suspend",
        "resume": "steering:resume",
        "rollback": "steering:rollback",
        "release": "steering:release",
        "skip": "sinks:skip",
        "rebaseline": "health:rebaseline",
    },
    "Work on one stored suite": {
        "import": "suites:import_",
        "export": "export:export",
        "drift": "suites:drift",
        "apply": "suites:apply",
        "report": "reported_results:report",
    },
    "Get access": {
        "login": "login:login",
        "logout": "login:logout",
        "token": "tokens:token",
    },
}
COMMANDS = {name: where for commands in _BY_TASK.values() for name, where in commands.items()}

# `scheme://user:pass` with no `@`, where what follows the colon cannot be a port.
_URL_CUT_IN_ITS_PASSWORD = re.compile(r"(--[\w-]+=)?[\w+]+://[^\s/:\[]*:(?![0-9]+([/?#]|$))[^@\s]*")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            raise click.UsageError(f"there is no command `{cmd_name}`{did_you_mean(cmd_name, COMMANDS)}")
        module, _, name = COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(importlib.import_module(f"trueup.cli.{module}"), name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for task, names in _BY_TASK.items():
            summaries = (self.get_command(ctx, name).get_short_help_str(limit=200) for name in names)
            with formatter.section(task):
                formatter.write_dl(
                    [(name.ljust(width), it) for name, it in zip(names, summaries, strict=True)]
                )

    def invoke(self, ctx: click.Context) -> Any:
        """Click would exit 1 for a closed pipe, and print an empty line for Ctrl-C."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Python flushes stdout again as it exits
            return PIPE_CLOSED
        except KeyboardInterrupt:
            raise click.Abort from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="trueup", message="%(prog)s %(version)s")
def trueup() -> None:
    """Keep a workspace true to a git repository of data-quality suites and data contracts.

    Exit codes: 0 fine; 2 invalid, or drift; 3 refused, or held; 4 could not run.
    """


def run_command(arguments: Sequence[str]) -> int:
    """A command returns its exit code, or None for 0."""
    try:
        _refuse_a_split_url(arguments)
        return trueup.main(arguments or ["--help"], "trueup", standalone_mode=False) or 0
    except (Refused, Invalid) as error:
        if not error.problems:
            return complain(str(error))
        print_problems(error.problems, err=True)
        return REFUSED
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        return CANNOT_RUN
    except click.ClickException as error:
        return complain(error.format_message().replace("\n\t", " "))
    except (CannotRun, ServiceError) as error:
        return complain(str(error))
    except UnicodeEncodeError:
        return complain("an argument or a variable is not UTF-8 text; check the terminal's encoding")
    except click.Abort:
        return complain("interrupted")
    except OSError as error:
        return complain(
            f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
        )


def _refuse_a_split_url(arguments: Sequence[str]) -> None:
    """The shell cuts a password at a space, and any complaint about the pieces would quote them."""
    for position, argument in enumerate(arguments):
        if _URL_CUT_IN_ITS_PASSWORD.fullmatch(argument) and "@" in "".join(arguments[position + 1 :]):
            raise click.UsageError("a URL ends in the middle of its password; put it in quotes")


def _print_traceback(_kind: type[BaseException], error: BaseException, _trace: TracebackType | None) -> None:
    import traceback

    for line in "".join(traceback.format_exception(error)).rstrip().split("\n"):
        echo(redacted(line), err=True)


def main() -> None:
    sys.excepthook = _print_traceback
    # httpx has a command of its own, for which it would load rich and pygments. It does without them.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    garbage.collect_rarely()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    code = run_command(sys.argv[1:])
    garbage.before_exit()
    sys.exit(code)
