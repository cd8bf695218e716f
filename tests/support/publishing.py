"""A repository, a workspace and a destination, with a pass and a round between them."""

from dataclasses import replace

from tests.support.contracts import PATH, avro, contract, optional, version
from trueup.config.destinations import DestinationSettings, Server
from trueup.destinations.client import Client
from trueup.destinations.job import Job
from trueup.destinations.rounds import publish

MONEY = 'syntax = "proto3";\npackage common;\n// An amount.\nmessage Money { int64 cents = 1; %s }\n'
ORDER = 'syntax = "proto3";\nimport "common/money.proto";\nmessage Order { common.Money total = 1; }\n'
PII = {"contracts/v1.avsc": avro(optional("email", tags=["PII"]))}


def proto(*extras):
    """A version for each, which differ only in the file that they import."""
    entries = [version(str(n), content=f"v{n}/order.proto") for n in range(1, len(extras) + 1)]
    found = {PATH: contract(*entries, artifactType="PROTOBUF")}
    for n, extra in enumerate(extras, 1):
        found |= {f"contracts/v{n}/order.proto": ORDER, f"contracts/v{n}/common/money.proto": MONEY % extra}
    return found


def import_for(name):
    return f"publish the import `common/money.proto` for version {name}"


def in_place(*fields, **more):
    document = {key: it for key, it in contract(schema="s.avsc", **more).items() if key != "versions"}
    return {PATH: document, "contracts/s.avsc": avro(*fields)}


class Publishing:
    def __init__(self, gitops, type_, url, **server):
        self.gitops = gitops
        self.settings = DestinationSettings("live", Server(type_, url, rate=1e6, **server), (gitops.name,))

    def configure(self, **settings):
        self.settings = replace(self.settings, **settings)

    def job(self, **options):
        return Job(self.settings, Client(self.settings.server), **options)

    def round(self, **options):
        return publish(self.gitops.workspace, self.job(**options))

    def ship(self, files, *, env="dev", **options):
        """A commit, a pass that prunes, whatever that holds, and a round."""
        report = self.gitops.sync(files, prune=True, env=env)
        while report.held:
            self.gitops.approve(report)
            report = self.gitops.sync(prune=True, env=env)
        assert not report.problems, report.problems
        return self.round(**options)

    def events(self):
        """Those of destinations: each one's type, and its data."""
        found = (event for event in self.gitops.events() if "destination" in event["data"])
        return [(event["type"].removeprefix("trueup."), event["data"]) for event in found]

    def event_types(self):
        return [type_.removeprefix("destination.") for type_, _ in self.events()]


def steps(report):
    """Of a round that has left nothing unsettled."""
    assert not (report.error or report.unsettled), report.error or report.unsettled
    return [step for change in report.changes for step in change.steps]


def states(report):
    return {each.name: each.state for each in report.unsettled}


def unsupported(report):
    return [what for each in report.unsupported for what in each.what]
