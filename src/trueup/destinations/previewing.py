"""Whether a destination would accept what a plan changes, before any pass has applied it."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace

from msgspec import structs

from trueup.contracts.records import decode_record
from trueup.destinations.adapters import system_for
from trueup.destinations.applied import applied_suite, has_reached, without_versions
from trueup.destinations.applying import Applier
from trueup.destinations.job import Job
from trueup.destinations.ledger import Ledger
from trueup.destinations.linking import Goal
from trueup.destinations.links import StoredLink
from trueup.destinations.model import Applied
from trueup.destinations.report import Report, by_state, standing_of
from trueup.destinations.rounds import write_nothing
from trueup.errors import CannotRun
from trueup.planning.steps import Step
from trueup.suites.connections import Connection
from trueup.suites.encoding import decode_wanted
from trueup.workspace.database import Workspace


def would_accept(
    workspace: Workspace, job: Job, steps: Iterable[Step], connections: Iterable[Connection]
) -> Report:
    """It writes nowhere, and tells only of the objects of those steps that change something."""
    job = replace(job, dry_run=True)
    system, ledger = system_for(job.settings.server.type), Ledger(workspace, job)
    adapter = system.adapter(job.client, ledger.links, ledger.checkpoint.notes)
    job.client.before_write = write_nothing
    report = Report(destination=job.settings.name, dry_run=True)
    applier, by_id = Applier(job, adapter, ledger, report, {}), {each.id: each for each in connections}
    planned = (step for step in steps if step.declaration.kind == system.kind)
    try:
        with closing(job.client):
            for step in planned:
                for wanted in (it for each in _applied(step, job, by_id) for it in adapter.wants(each)):
                    applier.goals[wanted.key] = goal = Goal(wanted, may_delete=not step.outcome.unmanaged)
                    about = {"name": wanted.name, "path": step.declaration.path, "wanted": goal.digest}
                    link = structs.replace(
                        ledger.links.get(wanted.key, StoredLink(wanted.key)), is_leaving=False, **about
                    )
                    ledger.save([link])
                    with applier.working_on(link.key):
                        applier.carry_out(proposal := applier.observe(link))
                        if any(each.risk.hold for each in proposal.risks(system.kind)):
                            applier.leave(link.key, "held", "it would wait for approval")
    except CannotRun as error:
        report.error = str(error)
    links = [ledger.links[key] for key in applier.goals]
    report.resources = by_state(links)
    report.unsettled = [standing_of(link) for link in links if link.state != "synced"]
    return report


def _applied(step: Step, job: Job, connections: Mapping[str, Connection]) -> Iterator[Applied]:
    """The resource as it will be, if the step changes it."""
    declaration, change = step.declaration, step.outcome.change
    if change is None:
        return
    id_ = step.id or declaration.identity
    if declaration.kind == "suite":
        suite = decode_wanted(declaration.body)
        checks = [each.check for each in suite.checks]
        yield Applied(id_, declaration.name, applied_suite(suite.header, checks, suite.stated(), connections))
    elif (applied := decode_record(change.state).applied) and has_reached(
        applied.contract, job.settings.min_stage
    ):
        yield Applied(id_, declaration.name, without_versions(applied.contract, step.outcome.unmanaged))
