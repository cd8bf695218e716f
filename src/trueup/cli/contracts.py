"""`trueup contracts`."""

from typing import TYPE_CHECKING, Any

import click

from trueup.cli.options import Call, json_option, option, team_option, with_workspace
from trueup.cli.output import echo, print_json, print_table, when
from trueup.contracts.merging import KEEP_EVERY_VERSION
from trueup.contracts.model import CLASSIFICATIONS, STAGES, STATUSES, Contract

if TYPE_CHECKING:
    from trueup.contracts.rules.model import RuleSet
    from trueup.services.contracts import View


def _one_of(choices: tuple[str, ...]) -> click.Choice[str]:
    return click.Choice(choices, case_sensitive=False)


@click.command()
@click.argument("name", required=False)
@option("--status", of="contracts", type=_one_of(STATUSES))
@option("--stage", of="contracts", type=_one_of(STAGES))
@option("--owner", of="contracts", help="The team or the domain.")
@option("--classification", of="contracts", type=_one_of(CLASSIFICATIONS))
@option("--tag", of="contracts", help="On a field of any version.")
@option("--group", "group_id", of="contracts", help="The group id.")
@option("--search", "text", of="contracts", help="Part of the name or the description.")
@team_option("contracts", "Only those whose files this team has")
@json_option
@with_workspace
def contracts(call: Call, name: str | None, as_json: bool, **filters: Any) -> None:
    """List contracts, or show the one called NAME (group/artifact)."""
    from trueup.services.contracts import list_contracts, show_contract
    from trueup.workspace.contracts.search import Filters

    if name is not None:
        view = call(show_contract, name=name)
        return print_json(view) if as_json else _print_view(view)
    listed = call(list_contracts, filters=Filters(**filters)).items
    if as_json:
        return print_json(listed)
    rows = (
        [
            *(each.name, each.artifact_type, each.latest_version, each.metadata.status, each.metadata.stage),
            *(each.metadata.owner_team, each.metadata.classification, each.source, each.team, each.path),
        ]
        for each in listed
    )
    headers = ["name", "type", "version", "status", "stage", "owner", "classification"]
    return print_table([*headers, "source", "team", "path"], rows, unless_empty=["team"])


def _print_view(view: "View") -> None:
    contract = view.definition
    echo(view.name, bold=True)
    for text in filter(None, (view.title, view.description)):
        for line in text.splitlines():
            echo(line)
    echo()
    for label, value in _facts(view).items():
        if value:
            echo(f"{label:<16}{value}")
    versions = [
        [v.version, v.global_id, v.compatibility_group, when(view.registered[v.version].created_at)]
        for v in contract.versions
    ]
    _section(["version", "schema id", "group", "added"], versions)
    tags = sorted(contract.field_tags(contract.latest).items())
    _section(["field", "tags"], [[path, ", ".join(names)] for path, names in tags])
    _section(["rule", "version", "type", "mode", "on failure"], _rules(contract))


def _facts(view: "View") -> dict[str, str | None]:
    contract, metadata, quality = view.definition, view.metadata, view.quality
    since = {"STABLE": metadata.stable_date, "DEPRECATED": metadata.deprecated_date}.get(
        metadata.status or ""
    )
    origin = f"{view.path} in the source `{view.source}`" if view.source else "no source owns it"
    return {
        "type": view.artifact_type,
        "status": f"{metadata.status} since {since}" if since else metadata.status,
        "reason": metadata.deprecation_reason,
        "sunset": metadata.sunset_date,
        "stage": metadata.stage,
        "owner": ", ".join(
            filter(None, (metadata.owner_team, metadata.owner_domain, metadata.support_contact))
        ),
        "classification": metadata.classification,
        "compatibility": None if contract.artifact_type in KEEP_EVERY_VERSION else contract.compatibility,
        "policy": "LENIENT" if contract.compatibility_policy == "LENIENT" else None,
        "subjects": ", ".join(contract.subjects),
        "labels": ", ".join(f"{key}={value}" for key, value in view.labels.items()),
        "quality": f"{quality.overall:.2f} (completeness {quality.completeness:.2f}, "
        f"compliance {quality.compliance:.2f}, stability {quality.stability:.2f})",
        "file": f"{origin}, which no longer declares it" if view.orphaned else origin,
        "team": view.team,
        "id": view.id,
    }


def _rules(contract: Contract) -> list[list[Any]]:
    levels: list[tuple[str, RuleSet]] = [("all", contract.ruleset)]
    levels += [(version.version, version.ruleset) for version in contract.versions]
    return [
        [rule.name, level, rule.type, "disabled" if rule.disabled else rule.mode, rule.on_failure or "ERROR"]
        for level, ruleset in levels
        for rule in (*ruleset.domain_rules, *ruleset.migration_rules)
    ]


def _section(headers: list[str], rows: list[list[Any]]) -> None:
    if rows:
        echo()
        print_table(headers, rows)
