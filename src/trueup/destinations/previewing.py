"""Whether a destination would accept what a plan changes, before any pass has applied it."""

from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import closing
from dataclasses import replace

from msgspec import structs

from trueup.contracts.records import decode_record
from trueup.destinations.adapters import system_for
from trueup.destinations.applied import applied_contract, applied_suite, has_reached
from trueup.destinations.applying import Applier
from trueup.destinations.holding import Holding, owned_at, risks_of
from trueup.destinations.job import Job
from trueup.destinations.ledger import Ledger
from trueup.destinations.linking import Goal
from trueup.destinations.links import StoredLink
from trueup.destinations.model import Adapter, Applied
from trueup.destinations.report import Report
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
    workspace: Workspace,
    job: Job,
    source: str,
    steps: Iterable[Step],
    connections: Iterable[Connection],
    pruned: Set[str],
) -> Report:
    """A dry run over just the resources that these steps change, and the `pruned` ones. It writes nowhere."""
    job = replace(job, dry_run=True)
    system, ledger = system_for(job.settings.server.type), Ledger(workspace, job)
    adapter = system.adapter(job.client, ledger.links, ledger.checkpoint.notes)
    job.client.before_write = write_nothing
    report = Report(destination=job.settings.name, dry_run=True)
    applier = Applier(job, adapter, ledger, report, {})
    owned = owned_at(ledger.links.values(), ledger.team_of)
    planned = (step for step in steps if step.declaration.kind == system.kind)
    asked, applier.goals = _links_to_ask(job, adapter, ledger.links, planned, connections, pruned)
    asked = ledger.with_givers((structs.replace(link, source=source) for link in asked), {})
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

    holding, policy = Holding([]), Policy(limits=job.settings.limits)
    given = GateInput(ledger.holder, policy, owned, [], recent=ledger.recent)
    holding.judge(risks, lambda _: False, ledger.team_at, given)
    held = {risk.id for risk in risks if holding.holds_back(risk)}
    waits = {"state": "held", "message": "it would wait for approval"}
    ledger.save([structs.replace(link, **waits) for link in asked if link.key in held])
    applier.sum_up([ledger.links[link.key] for link in asked if link.key in ledger.links])
    return report


def _links_to_ask(
    job: Job,
    adapter: Adapter,
    links: Mapping[str, StoredLink],
    steps: Iterable[Step],
    connections: Iterable[Connection],
    pruned: Set[str],
) -> tuple[list[StoredLink], dict[str, Goal]]:
    """The links as they would be after the pass, and the goals of those that are not leaving."""
    by_id, asked, goals = {each.id: each for each in connections}, [], {}
    is_in_use = dict.fromkeys(pruned, False)  # by the id of each resource that changes
    for step, applied in ((each, it) for each in steps for it in _applied(each, job, by_id)):
        is_in_use[applied.id] = applied.is_in_use
        for wanted in adapter.wants(applied):
            goals[wanted.key] = goal = Goal(wanted, may_delete=not step.outcome.unmanaged)
            link = links.get(wanted.key, StoredLink(wanted.key))
            link = link.for_resource(applied.id, step.declaration.identity)
            about = {"name": wanted.name, "path": step.declaration.path, "wanted": goal.digest}
            asked.append(structs.replace(link, is_leaving=False, doubt="", **about))
    for link in links.values() if job.settings.prune else ():
        if link.remote_id and link.resource_id in is_in_use and link.key not in goals:
            asked.append(structs.replace(link, is_leaving=True, is_in_use=is_in_use[link.resource_id]))
    return asked, goals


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
        yield Applied(id_, declaration.name, applied_contract(applied, step.outcome.unmanaged))
