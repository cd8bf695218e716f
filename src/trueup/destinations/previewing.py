"""Whether a destination would accept what a plan changes, before any pass has applied it."""

from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import closing
from dataclasses import replace

from msgspec import structs

from trueup.contracts.model import STABLE, Contract
from trueup.contracts.records import decode_record
from trueup.destinations.adapters import system_for
from trueup.destinations.applied import applied_suite, has_reached, without_versions
from trueup.destinations.applying import Applier
from trueup.destinations.holding import Holding, owned_at, risks_of
from trueup.destinations.job import Job
from trueup.destinations.ledger import Ledger
from trueup.destinations.linking import Goal
from trueup.destinations.links import StoredLink
from trueup.destinations.model import Applied
from trueup.destinations.report import Report, by_state, standing_of
from trueup.destinations.rounds import write_nothing
from trueup.errors import CannotRun
from trueup.planning.gates import GateInput
from trueup.planning.holds import ResourceRisk
from trueup.planning.policy import Policy
from trueup.planning.steps import Step
from trueup.suites.connections import Connection
from trueup.suites.encoding import decode_wanted
from trueup.workspace.database import Workspace


def would_accept(
    workspace: Workspace, job: Job, steps: Iterable[Step], connections: Iterable[Connection], pruned: Set[str]
) -> Report:
    """It writes nowhere, and tells only of the objects of what those steps change, or of what is pruned."""
    job = replace(job, dry_run=True)
    system, ledger = system_for(job.settings.server.type), Ledger(workspace, job)
    adapter = system.adapter(job.client, ledger.links, ledger.checkpoint.notes)
    job.client.before_write = write_nothing
    report = Report(destination=job.settings.name, dry_run=True)
    applier, by_id = Applier(job, adapter, ledger, report, {}), {each.id: each for each in connections}
    owned, changed, asked = owned_at(ledger.links.values()), set(pruned), []
    in_use: set[str] = set()
    for step in (step for step in steps if step.declaration.kind == system.kind):
        for applied in _applied(step, job, by_id):
            changed.add(applied.id)
            if isinstance(applied.value, Contract) and applied.value.metadata.status == STABLE:
                in_use.add(applied.id)
            for wanted in adapter.wants(applied):
                applier.goals[wanted.key] = goal = Goal(wanted, may_delete=not step.outcome.unmanaged)
                about = {"name": wanted.name, "path": step.declaration.path, "wanted": goal.digest}
                link = ledger.links.get(wanted.key, StoredLink(wanted.key))
                if link.resource_id != applied.id and link.identity != step.declaration.identity:
                    link = StoredLink(wanted.key)  # another resource's, so it would be adopted
                asked.append(structs.replace(link, is_leaving=False, **about))
    if job.settings.prune:
        left = (
            it for it in ledger.links.values() if it.resource_id in changed and it.key not in applier.goals
        )
        asked += [
            structs.replace(it, is_leaving=True, is_in_use=it.resource_id in in_use)
            for it in left
            if it.remote_id
        ]

    risks: list[ResourceRisk] = []
    try:
        ledger.insist_on_its_server()
        with closing(job.client):
            for link in asked:
                ledger.save([link])
                with applier.working_on(link.key):
                    applier.carry_out(proposal := applier.observe(link))
                    risks += risks_of(proposal, system.kind)
    except CannotRun as error:
        report.error = str(error)
    holding = Holding([])
    holding.judge(
        risks,
        lambda _: False,
        GateInput(ledger.holder, Policy(limits=job.settings.limits), owned, [], recent=ledger.recent),
    )
    held = {risk.id for risk in risks if holding.holds_back(risk)}
    links = [
        structs.replace(ledger.links.get(it.key, it), state="held", message="it would wait for approval")
        if it.key in held
        else ledger.links[it.key]
        for it in asked
        if it.key in held or it.key in ledger.links
    ]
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
