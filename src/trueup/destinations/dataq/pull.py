"""What a DataQ server holds, as a repository. What no file can say is left out, with a warning."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec import json, structs

from trueup.destinations.client import Client
from trueup.destinations.dataq.api import Api, RemoteCheck, RemoteSuite, Schedule
from trueup.destinations.dataq.claims import unmarked
from trueup.destinations.dataq.reading import is_redacted
from trueup.destinations.dataq.wanted import without_nulls
from trueup.destinations.model import Pulled
from trueup.documents.problems import Refused
from trueup.documents.reading import read_document
from trueup.documents.writing import to_yaml
from trueup.planning.manifest import Manifest
from trueup.planning.stated import restated
from trueup.planning.suite_layout import BoundSuite, repository_files
from trueup.planning.variables import Misfit
from trueup.suites.catalog.validation import check_fault, sampling_fault
from trueup.suites.checks import DeclaredCheck
from trueup.suites.connections import GENERIC, TYPES, Connection
from trueup.suites.document import to_document
from trueup.suites.envs import DEFAULT_ENVS, ENV_NAME
from trueup.suites.model import Check, Header, Suite
from trueup.suites.targets import target_fault

Connections = dict[str, Connection]  # by the server's id

# Of a check, those that the server, a file and the workspace have in common.
_FIELDS = [field for field in DeclaredCheck.__struct_fields__ if field not in ("config", "enabled")]


def pull(client: Client) -> Pulled:
    """A source feeds one env, so each of several has a folder with a manifest of its own."""
    api, pulled = Api(client), Pulled()
    by_env: dict[str, list[BoundSuite]] = {}
    for suite in _suites(api, pulled.warnings):
        by_env.setdefault(suite.env, []).append(suite)
        pulled.resources += 1
    for env, suites in sorted(by_env.items()):
        folder = f"{env}/" if len(by_env) > 1 else ""
        pulled.files |= {folder + path: text for path, text in repository_files(suites)}
        if folder or env != DEFAULT_ENVS[0]:
            where = f"the folder {folder} as a source of its own" if folder else "it"
            pulled.warnings.append(f"the server has suites in env `{env}`; sync {where} with --env {env}")
    return pulled


def _suites(api: Api, warnings: list[str]) -> Iterator[BoundSuite]:
    listed = sorted(api.suites().values(), key=lambda suite: (suite.name, suite.id))
    holders = Counter((suite.connection_id, suite.name) for suite in listed)
    connections = {
        id_: each if each.type in TYPES else structs.replace(each, type=GENERIC)
        for id_, each in api.connections.items()
        if re.fullmatch(ENV_NAME, each.env)
    }
    api.all_schedules()  # one call instead of one for each suite
    for suite in listed:
        left_out: list[str] = []
        if suite.origin == "auto":
            left_out.append("it, since the server generates it")
        elif holders[suite.connection_id, suite.name] > 1:
            left_out.append("it, since another on its connection has the same name")
        elif suite.connection_id not in connections:
            left_out.append("it, since its connection is not listed, or is in an env that trueup cannot name")
        elif (checks := api.checks(suite.id)) is not None:
            bound = _bound(suite, checks, api.schedules(suite.id), connections, left_out)
            try:
                read_document("", to_yaml(bound.document))
                yield bound
            except Refused as refused:
                left_out.append(f"it, since as a file it is {refused.problems[0].message}")
        warnings += [f"the suite `{suite.name}`: left out {what}" for what in left_out]


def _bound(
    suite: RemoteSuite,
    checks: list[RemoteCheck],
    schedules: list[Schedule],
    connections: Connections,
    left_out: list[str],
) -> BoundSuite:
    connection = connections[suite.connection_id]
    settings = _settings(suite, schedules, connection, left_out)
    kept: dict[str, Check] = {}
    for check in checks:
        why = "another has the same name" if check.name in kept else None
        if why := why or _flaw(check, connection, connections, settings.get("target")):
            left_out.append(f"the check `{check.name}`, since {why}")
            continue
        kept[check.name] = Check(
            **{field: getattr(check, field) for field in (*_FIELDS, "source_connection_id")},
            config=json.encode(check.config).decode(),
            enabled=check.enabled is not False,
        )
    header = Header(suite.name, unmarked(suite.description) or None, connection.id)
    document = to_document(Suite(header, checks=list(kept.values())), connections)
    sources = [connections[id_] for check in kept.values() if (id_ := check.source_connection_id)]
    return BoundSuite(document, connection.name, connection.env, [connection, *sources], settings)


def _flaw(
    check: RemoteCheck, connection: Connection, connections: Connections, target: dict[str, Any] | None
) -> str | None:
    """Why no file can declare it."""
    if check.origin == "auto":
        return "the server generates it"
    if is_redacted(check):
        return "the server hides its values"
    source = connections.get(check.source_connection_id or "")
    if check.source_connection_id and not source:
        return "its source connection is not listed"
    declared = DeclaredCheck(**{field: getattr(check, field) for field in _FIELDS}, config=check.config)
    fault = check_fault(declared, connection, source) or sampling_fault(check.expectation_type, target)
    return f"trueup would refuse it: {fault.message}" if fault else None


def _settings(
    suite: RemoteSuite, schedules: list[Schedule], connection: Connection, left_out: list[str]
) -> dict[str, Any]:
    stated: dict[str, Any] = {}
    if target := without_nulls(suite.target or {}):
        if fault := target_fault(target, connection):
            left_out.append(f"its target, since {fault.message}")
        else:
            stated["target"] = target
    if len(schedules) == 1 and schedules[0].enabled:
        stated["schedule"] = {"cron": schedules[0].cron, "timezone": schedules[0].timezone}
    elif schedules:
        left_out.append("its schedules, since a file states one, and that one is switched on")
    stated["tags"] = suite.tags
    for key in ("schedule", "tags"):
        try:
            restated(Manifest.UNBOUND, {key: stated.get(key)})
        except Misfit as misfit:
            left_out.append(f"its {key}, since {misfit.message}")
            del stated[key]
    return stated
