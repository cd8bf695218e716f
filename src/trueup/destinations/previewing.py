"""Whether a destination would accept what a plan changes, before any pass has applied it."""

from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import closing
from dataclasses import replace
from functools import partial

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
from trueup.destinations.model import Adapter, Applied, AppliedContract
from trueup.destinations.proposals import Proposal
from trueup.destinations.report import Report
from trueup.destinations.rounds import write_nothing
from trueup.destinations.usage import contracts_in_use
from trueup.errors import CannotRun
from trueup.planning.gates import GateInput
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
    held_by_source: Set[str | None],
) -> Report:
    """A dry run over just the resources that these steps change, and the `pruned` ones. It writes nowhere.

    `held_by_source` has the ids of those whose change the source has to have approved first.
    """
    job = replace(job, dry_run=True)
    system, ledger = system_for(job.settings.server.type), Ledger(workspace, job)
    adapter = system.adapter(job.client, ledger.links, ledger.checkpoint.notes)
    job.client.before_write = write_nothing
    report = Report(destination=job.settings.name, dry_run=True)
    applier = Applier(job, adapter, ledger, report, {})
    owned = owned_at(ledger.links.values(), ledger.team_of)
    by_id = {each.id: each for each in connections}
    of_its_kind = (step for step in steps if step.declaration.kind == system.kind)
    planned = [(step, it) for step in of_its_kind for it in _applied(step, job, by_id)]
    asked, applier.goals = _links_to_ask(job, adapter, ledger.links, planned, pruned)
    asked = ledger.with_givers((structs.replace(link, source=source) for link in asked), {})
    proposals: list[Proposal] = []
    try:
        ledger.insist_on_its_server()
        with closing(job.client):
            for link in asked:
                ledger.save([link])
                with applier.working_on(link.key):
                    applier.carry_out(proposal := applier.observe(link))
                    proposals.append(proposal)
    except CannotRun as error:
        report.error = str(error)

    contracts = {it.id: it.value.contract for _, it in planned if isinstance(it.value, AppliedContract)}
    with workspace.reading() as db:
        risks = list(risks_of(proposals, system.kind, partial(contracts_in_use, db, planned=contracts)))
    holding, policy = Holding([]), Policy(limits=job.settings.limits)
    given = GateInput(ledger.holder, policy, owned, [], recent=ledger.recent)
    holding.judge(risks, lambda _: False, ledger.team_at, given)
    held = {risk.id for risk in risks if holding.holds_back(risk)}
    for link in (each for each in asked if each.key in held):
        again = " again, after the source's hold" if link.resource_id in held_by_source else ""
        ledger.save([structs.replace(link, state="held", message=f"it would wait for approval{again}")])
    applier.sum_up([ledger.links[link.key] for link in asked if link.key in ledger.links])
    return report


def _links_to_ask(
    job: Job,
    adapter: Adapter,
    links: Mapping[str, StoredLink],
    planned: Iterable[tuple[Step, Applied]],
    pruned: Set[str],
) -> tuple[list[StoredLink], dict[str, Goal]]:
    """The links as they would be after the pass, and the goals of those that are not leaving."""
    asked, goals, changing = [], {}, set(pruned)
    for step, applied in planned:
        changing.add(applied.id)
        for wanted in adapter.wants(applied):
            goals[wanted.key] = goal = Goal(wanted, may_delete=not step.outcome.unmanaged)
            link = links.get(wanted.key, StoredLink(wanted.key))
            link = link.for_resource(applied.id, step.declaration.identity)
            about = {"name": wanted.name, "path": step.declaration.path, "wanted": goal.digest}
            asked.append(structs.replace(link, is_leaving=False, doubt="", **about))
    for link in links.values() if job.settings.prune else ():
        if link.remote_id and link.resource_id in changing and link.key not in goals:
            asked.append(structs.replace(link, is_leaving=True))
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
