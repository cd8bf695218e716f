"""One source that two teams share, with a suite and a contract each, and some that no team has."""

from msgspec import structs

from tests.support.contracts import avro, contract
from tests.support.repos import suite
from tests.support.running import manifest, synced
from trueup.config.settings import SourceSettings, Team, teams_in
from trueup.planning.holds import StoredHold
from trueup.planning.policy import Policy
from trueup.workspace import holds
from trueup.workspace.destinations import store

TEAMS = (
    Team(
        "payments",
        ("payments/",),
        approvers=frozenset({"user:approver", "group:payments-leads"}),
        members=frozenset({"user:teammate", "group:payments"}),
    ),
    Team("rentals", ("rentals/",), ("default",), approvers=frozenset({"user:other-approver"})),
)
PATHS = teams_in("default", TEAMS)
OWNERS = ("payments", "rentals", "shared")  # each names a folder, a suite and a group of contracts
DESTINATION = "registry"


def files_of(owner):
    return {
        f"{owner}/suites/a.yaml": suite(owner, "a"),
        f"{owner}/contracts/orders.yaml": contract(groupId=owner),
        f"{owner}/contracts/v1.avsc": avro(),
    }


def with_two_teams(api):
    """The daemon also has a source `staging`. It makes no passes."""
    gitops, files = api.gitops, manifest(path="**/suites/")
    for owner in OWNERS:
        files |= files_of(owner)
    synced(gitops, files, teams=PATHS)
    policy = Policy(teams=PATHS)
    sources = [SourceSettings(name, gitops.address, policy) for name in ("default", "staging")]
    api.configure(sources=tuple(sources), teams=TEAMS)
    return api


def with_holds(gitops):
    """One for each owner, in the source and at a destination. Their ids are `OWNER` and `OWNER-there`."""
    held = [StoredHold(it, "manual", "a reason", [], team="" if it == "shared" else it) for it in OWNERS]
    with gitops.workspace.writing() as db:
        holds.replace_holds(db, "default", held)
        store.begin_round(db, DESTINATION, "confluent", "http://127.0.0.1:1")
        there = [structs.replace(hold, id=f"{hold.id}-there") for hold in held]
        holds.replace_holds(db, store.holder_of(DESTINATION), there)


def narrowed(api, user, role, **to):
    return api.client(api.token(user, role, **to))
