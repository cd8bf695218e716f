"""A workspace in which every state occurs, made from the example repository."""

from pathlib import Path

from tests.support.live_systems import serving
from tests.support.publishing import Publishing
from tests.support.registries import ConfluentRegistry
from tests.support.repos import check, suite
from tests.support.running import ScriptedWorker
from trueup import clock
from trueup.config.guards import encode_guards
from trueup.config.settings import SourceSettings, Team, teams_in
from trueup.planning.policy import Policy
from trueup.runs.model import Outcome
from trueup.services import checks, results, runs, sources
from trueup.services.runners import Room
from trueup.services.session import Caller, Session
from trueup.suites.connections import connection_named
from trueup.suites.results import CheckResult
from trueup.workspace import suite_index
from trueup.workspace.runs.queue import Offer
from trueup.workspace.sources import update_source
from trueup.workspace.teams import assign_teams

EXAMPLES = Path(__file__).parents[2] / "examples" / "repository"
MISSPELT = """name: Refunds
checks:
  - name: refund id is set
    expectation_type: expect_column_values_to_not_be_nul
    config: {column: refund_id}
"""
TABLES = ["Invoices", "Ledger", "Payouts", "Disputes", "Fees", "Settlements", "Mandates", "Refunds"]

TEAMS = (
    Team("payments", sources=("payments",), approvers=frozenset({"group:payments-leads"})),
    Team("rentals", paths=("suites/rentals.yaml", "suites/stations.yaml", "contracts/order-created/")),
    Team("logistics", sources=("depot", "warehouse"), approvers=frozenset({"group:logistics"})),
)


def example_files():
    return {str(path.relative_to(EXAMPLES)): path.read_text() for path in EXAMPLES.rglob("*.*")}


def suite_files(names):
    return {f"suites/{name.lower()}.yaml": suite(name, "id is set") for name in names}


def configured(*harnesses, **policy):
    """The daemon's settings for these sources."""
    return tuple(SourceSettings(each.name, each.address, Policy(**policy)) for each in harnesses)


def fill(gitops):
    """Returns three sources: in sync; with a hold and a refusal; suspended, with drift and an orphan."""
    shop, payments, depot = map(gitops.other_source, ("shop", "payments", "depot"))
    admin = Session(gitops.workspace, Caller("on-call", "admin"))

    files = example_files()
    _apply(shop, files, "Describe rentals, stations and orders")
    rentals = files["suites/rentals.yaml"].replace("annual]", "annual, student]")
    platform = (
        files["contracts/order-platform.yaml"].replace("1.2.0", "1.2.1").replace("in one go", "at once")
    )
    changed = {"suites/rentals.yaml": rentals, "contracts/order-platform.yaml": platform}
    _apply(shop, changed, "Allow the student plan")
    plan = checks.list_checks(admin, suite="Rentals")[2]
    checks.update_check(admin, suite="Rentals", check_id=plan.id, fields={"fail_threshold": 5})
    shop.sync()
    results.report(
        admin,
        suite="Rentals",
        validation={
            "results": [*map(_result, checks.list_checks(admin, suite="Rentals")[:4], (0, 0, 31, 900))]
        },
    )

    _apply(payments, suite_files(TABLES), "Check the ledger's tables")
    gone = dict.fromkeys(suite_files(TABLES[:6]))
    _apply(payments, gone | {"suites/refunds.yaml": MISSPELT}, "Retire the old ledger", prune=True)

    _apply(depot, suite_files(["Parcels", "Routes", "Vans", "Lockers"]), "Check parcels and routes")
    _apply(depot, {"suites/vans.yaml": None}, "Stop checking vans")
    sources.suspend(admin, name="depot", reason="The warehouse is being moved", seconds=8 * 3600)
    _apply(
        depot,
        {"suites/routes.yaml": suite("Routes", "id is set", "stop is set")},
        "Require a stop on each route",
    )
    return shop, payments, depot


def fill_in_full(api):
    """`fill`, and also teams, runs, a plan that waits in manual mode, and a destination with drift.

    `api` then serves it. Returns the sources.
    """
    shop, payments, depot = fill(api.gitops)
    warehouse = api.gitops.other_source("warehouse")
    policies = {shop: {}, payments: {"prune": True}, depot: {}, warehouse: {"env": "prod", "mode": "manual"}}
    settings = []
    for source, policy in policies.items():
        policy["teams"] = teams_in(source.name, TEAMS)
        settings.append(SourceSettings(source.name, source.address, Policy(**policy), interval=3600))
    _run_checks(warehouse, policies[warehouse])
    for (source, policy), its in zip(policies.items(), settings, strict=True):
        with source.workspace.writing() as db:  # as a daemon does when it starts
            update_source(db, source.name, guards=encode_guards(its))
            assign_teams(db, source.name, policy["teams"])
        source.sync(**policy)
    _publish(shop)
    api.configure(sources=tuple(settings), teams=TEAMS)
    return shop, payments, depot, warehouse


def _run_checks(source, policy):
    def orders(threshold):
        checks = (
            check("id is set"),
            check("total is set", "total", warn_threshold=1, fail_threshold=threshold),
        )
        return {"suites/orders.yaml": suite("Orders", *checks)}

    connection = {"name": "stockroom", "env": "prod", "type": "duckdb"}
    binding = {"path": "suites/", "connection": "stockroom", "target": {"table": "orders"}}
    manifest = {"connections": [connection], "suites": [binding | {"schedule": {"cron": "0 6 * * *"}}]}
    files = {"trueup.yaml": manifest} | orders(5) | suite_files(["Stock", "Returns"])
    _apply(source, files, "Check orders, stock and returns", **policy | {"mode": "auto"})

    assert not source.last.report.problems, source.last.report.problems
    worker = ScriptedWorker(source)
    worker.rooms = [Room([Offer(connection_named("stockroom", "prod").id)], 4)]
    for claim in worker.claim():  # a new suite is due at once
        worker.finish(claim)
    for status, percent in (("pass", 0.2), ("pass", 0.4), ("warn", 1.5), ("warn", 3.1), ("fail", 6.4)):
        measured = CheckResult("total is set", status, None, percent, 12000, int(percent * 120))
        worker.send(worker.take(), Outcome([CheckResult("id is set", "pass"), measured], seconds=0.4))
    runs.request(source.session, suite="Stock")
    [claim] = worker.claim()
    worker.finish(claim, **{"id is set": "error"})
    late = {"at": clock.now(plus_seconds=-7200), "id": source.suite_ids()["Returns"]}
    source.sql("UPDATE run_queue SET due_at = :at WHERE reason = 'schedule' AND suite_id = :id", **late)
    with source.workspace.writing() as db:
        suite_index.refresh(db, [late["id"]])
    source.commit(orders(10), "Allow more orders without a total")


def _publish(source):
    """Somebody then changes a setting by hand, and the destination only observes."""
    with serving(ConfluentRegistry()) as registry:
        publishing = Publishing(source, "confluent", registry.url)
        publishing.configure(name="registry")
        publishing.round()
        subject = next(name for name in sorted(registry.versions) if "order" in name)
        registry.configs[subject] = {"compatibilityLevel": "NONE"}
        publishing.configure(mode="observe")
        publishing.round()


def _apply(source, files, message, **policy):
    source.commit(files, message)
    source.sync(**policy)


def _result(check, unexpected):
    return {
        "success": not unexpected,
        "expectation_config": {"type": check.expectation_type, "kwargs": check.config},
        "result": {
            "element_count": 12000,
            "unexpected_count": unexpected,
            "unexpected_percent": unexpected / 120,
        },
    }
