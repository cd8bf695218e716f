"""Plan files against earlier files, with no git and no database, and tell the result in a few words."""

from msgspec import json

from trueup.planning.files import read_file
from trueup.planning.gates import GateInput, gate
from trueup.planning.holds import shown
from trueup.planning.identity import Resource
from trueup.planning.kinds import KINDS
from trueup.planning.losses import Owned
from trueup.planning.manifest import Manifest
from trueup.planning.model import Context, PlanOptions
from trueup.planning.plan import plan_changes
from trueup.planning.policy import Policy
from trueup.planning.steps import Lookups, PlanInput
from trueup.suites.connections import connection_named

SOURCE = "default"


def read(files):
    def content(path):
        text = files.get(path)
        return None if text is None else text.encode() if isinstance(text, str) else json.encode(text)

    context = Context("dev", Manifest(), {("default", "dev"): connection_named("default", "dev")}, content)
    documents = (path for path in files if path.endswith(".yaml") and files[path] is not None)
    return {
        path: read_file(path, content(path), context, Policy(), may_be_other=path.startswith("contracts/"))
        for path in documents
    }


def planned(before, change, gates=None, **policy):
    """`change` is laid over `before`, and None in it deletes a file. `gates` are fields of `GateInput`."""
    policy, earlier, files = Policy(**policy), read(before), read(before | change)
    declared = {d.name: d for file in earlier.values() for d in file.declarations}
    resources = [
        Resource(id_, d.kind, d.identity, d.name, SOURCE, d.path, d.slot) for id_, d in declared.items()
    ]
    options = PlanOptions(policy.prune)
    stored = {id_: KINDS[d.kind].rules().as_stored(d, options) for id_, d in declared.items()}
    lookups = Lookups(lambda _resources: stored)
    given = PlanInput(
        SOURCE, policy, options, files, resources, earlier.keys() - files.keys(), edited=change.keys()
    )
    owned = Owned(
        len(resources),
        checks=lambda _up_to: sum(d.checks for d in declared.values()),
        versions=lambda: sum(
            len(stored[r.id].state.current.versions) for r in resources if r.kind == "contract"
        ),
        under=lambda folder: sum(resource.path.startswith(folder) for resource in resources),
    )
    return gate(plan_changes(given, lookups), GateInput(SOURCE, policy, owned, **gates or {}), lookups)


def in_words(gated):
    """What is written, and what is refused or left as an orphan."""
    plan = gated.plan
    written = (change for change in plan.changes if not (gated.paused or change.id in gated.suspended))
    return sorted(
        [
            *(f"{change.action} {change.name}" for change in written if change.action != "unchanged"),
            *(f"orphan {orphan.resource.name}" for orphan in plan.orphans),
            *(f"refuse {path}: {problems[0].code}" for path, problems in plan.refused.items()),
        ]
    )


def held(gated):
    return sorted(
        f"{each.name}: {step}"
        for hold in shown(gated.holds)
        for each in hold.resources
        for step in each.changes
    )
