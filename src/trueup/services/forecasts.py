"""A plan, with what each destination would say to it once the source's holds are approved."""

from collections.abc import Sequence

from msgspec import structs

from trueup.config.destinations import DestinationSettings
from trueup.destinations import job as rounds
from trueup.destinations.client import Client
from trueup.destinations.previewing import would_accept
from trueup.destinations.report import Report
from trueup.reconcile.job import Job
from trueup.reconcile.preview import Preview
from trueup.services.passes import previewed
from trueup.workspace.database import Workspace


class Forecast(Preview, kw_only=True):
    destinations: list[Report]
    unasked: dict[str, str]  # why, by destination


def forecast(
    workspace: Workspace,
    job: Job,
    destinations: Sequence[DestinationSettings],
    unasked: dict[str, str],
    *,
    show_values: bool,
) -> Forecast:
    preview, result = previewed(workspace, job, show_values=show_values)
    pruned = {entry.id for entry in preview.resources if entry.action == "delete" and entry.id}
    held = [each for hold in preview.held for each in hold.lets_through]
    pruned |= {each.id for each in held if each.changes == ["delete"] and each.id}
    answers = [
        would_accept(
            workspace,
            rounds.Job(each, Client(each.server)),
            job.name,
            result.steps,
            result.connections,
            pruned,
            {each.id for each in held},
        )
        for each in destinations
    ]
    return Forecast(**structs.asdict(preview), destinations=answers, unasked=unasked)
