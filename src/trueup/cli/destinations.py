"""What `trueup status` says of destinations."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import click

from trueup.cli.output import echo, print_table, when
from trueup.cli.reports import hold_lines, how_to_approve

if TYPE_CHECKING:
    from trueup.destinations.report import Standing
    from trueup.services.destinations import DestinationStatus


def print_destinations(destinations: Sequence["DestinationStatus"]) -> None:
    if not destinations:
        return
    echo()
    print_table(
        ["destination", "state", "type", "sources", "last success (UTC)", "objects"],
        (
            [it.name, it.state, it.type, ", ".join(it.revisions), when(it.last_success_at), _counts(it)]
            for it in destinations
        ),
    )
    for it in destinations:
        remarks, waiting = list(_remarks(it)), [hold for hold in it.held if not hold.approved_by]
        if remarks or waiting:
            echo()
            echo(f"{it.name} ({it.url})", bold=True)
        for remark in remarks:
            echo(remark)
        for hold in waiting:
            click.echo("\n".join([*hold_lines(hold), how_to_approve(hold)]))


def print_published(by_destination: Mapping[str, Sequence["Standing"]]) -> None:
    if not by_destination:
        echo("It is published nowhere. A destination takes only its `sources`, from its `min_stage` on.")
        return
    print_table(
        ["destination", "name", "state", "id there", "ids by version", "remarks"],
        (
            [
                destination,
                it.name,
                it.state,
                it.remote_id,
                ", ".join(f"{version}: {id_}" for version, id_ in it.ids.items()),
                "; ".join(filter(None, (it.message, *(f"without {what}" for what in it.unsupported)))),
            ]
            for destination, objects in by_destination.items()
            for it in objects
        ),
    )


def _counts(destination: "DestinationStatus") -> str:
    counts = (f"{number:,} {state}" for state, number in destination.resources.items() if number)
    return ", ".join(counts) or "none"


def _remarks(it: "DestinationStatus") -> Iterator[str]:
    if it.error:
        yield f"The last round failed: {it.error}"
    if it.is_stale:
        yield f"No round has ended since {when(it.last_attempt_at)} UTC, so this may be out of date."
        yield f"If it has left the configuration: trueup release --destination {it.name}"
    for each in it.unsettled:
        if each.state not in ("held", "pending"):
            yield f"{each.state.capitalize()}: {each.name} ({each.path}): {each.message}"
    settled = sum(it.resources[state] for state in ("synced", "partial", "unverified"))
    if more := sum(it.resources.values()) - settled - len(it.unsettled):
        yield f"And {more:,} more that are not synced."
    for each in it.unsupported:
        yield f"Unsupported: {each.name} ({each.path}) goes without {'; '.join(each.unsupported)}"
    for hold in it.held:
        if hold.approved_by:
            yield f"Approved by {hold.approved_by}, and not yet applied: {hold.id}"
