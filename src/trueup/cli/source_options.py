"""The options that describe one source, for `run`, `sync` and `plan`."""

import re
from collections.abc import Mapping
from typing import Any

import click
from click.core import ParameterSource

from trueup.cli.options import DURATION, FILE, option, options
from trueup.contracts.governance import Governance
from trueup.planning.policy import KIND_GROUPS, SOURCE_NAME, Policy
from trueup.suites.envs import ENV_FORM, ENV_NAME

_DEFAULT = Policy()
_KEYS = {"source": "url", "db": "database"}


def _kinds(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    named = {kind.strip() for value in given for kind in value.split(",")}
    if unknown := named - set(KIND_GROUPS):
        raise click.BadParameter(f"`{min(unknown)}` is not one of {', '.join(KIND_GROUPS)}")
    return tuple(kind for kind in KIND_GROUPS if kind in named) or KIND_GROUPS


def _name(_context: click.Context, _option: click.Parameter, name: str) -> str:
    if not re.fullmatch(SOURCE_NAME, name):
        raise click.BadParameter("use up to 63 letters, digits, dots, dashes and underscores")
    return name


def _env(_context: click.Context, _option: click.Parameter, env: str) -> str:
    if not re.fullmatch(ENV_NAME, env):
        raise click.BadParameter(ENV_FORM)
    return env


source_options = options(
    click.argument("source", envvar="TRUEUP_SOURCE", required=False),
    option(
        "--config",
        type=FILE,
        help="A file of sources, sinks and settings. Flags and variables beat it.",
    ),
    option("--ref", help="A branch, tag or commit.  [default: the remote's HEAD]"),
    option("--path", default="", help="A folder in the source to take as its root."),
    option("--env", default=_DEFAULT.env, callback=_env, help="Whose variables and connections suites get."),
    option("--name", default="default", callback=_name, help="The source's name in the workspace."),
    option(
        "--kinds", multiple=True, callback=_kinds, metavar="KINDS", help="suites, contracts.  [default: both]"
    ),
    option("--prune", is_flag=True, help="Delete what the source owns and no longer declares."),
    option("--atomic", is_flag=True, help="Apply nothing if any document is refused."),
    option(
        "--keep-pruned-days",
        type=click.FloatRange(0, 3650),
        default=_DEFAULT.keep_pruned_days,
        help="How long what is pruned can come back.",
    ),
    option(
        "--hold-resources",
        type=click.IntRange(0),
        default=_DEFAULT.limits.resources,
        help="Hold the removal of more resources than this and --hold-share.",
    ),
    option(
        "--hold-checks", type=click.IntRange(0), default=_DEFAULT.limits.checks, help="The same for checks."
    ),
    option(
        "--hold-share",
        type=click.FloatRange(0, 1),
        default=_DEFAULT.limits.share,
        help="A share of all that the source owns.",
    ),
    option(
        "--max-documents",
        type=click.IntRange(1),
        default=_DEFAULT.max_documents,
        help="Refuse a source with more.",
    ),
    option("--git-timeout", type=DURATION, default="60s", help="For each git command but the first fetch."),
    option(
        "--require-owner/--no-require-owner",
        default=Governance().require_owner,
        help="A contract must name its owner team.",
    ),
    option(
        "--require-classification/--no-require-classification",
        default=Governance().require_classification,
        help="A contract must be classified.",
    ),
    option(
        "--prevent-deprecated-updates/--no-prevent-deprecated-updates",
        default=Governance().prevent_deprecated_updates,
        help="A DEPRECATED contract may not change.",
    ),
    option(
        "--require-stable-for-prod/--no-require-stable-for-prod",
        default=Governance().require_stable_for_prod,
        help="Only a STABLE contract goes to PROD.",
    ),
)


def given_flags(values: Mapping[str, Any]) -> dict[str, Any]:
    """Those that were typed or came from a variable, under the names of the configuration file's keys."""
    context = click.get_current_context()
    given = (name for name in values if context.get_parameter_source(name) is not ParameterSource.DEFAULT)
    return {_KEYS.get(name, name): values[name] for name in given}
