"""A repository, a workspace and a destination, with a pass and a round between them."""

from dataclasses import replace

from trueup.config.destinations import DestinationSettings, Server
from trueup.destinations.client import Client
from trueup.destinations.job import Job
from trueup.destinations.rounds import publish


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
        assert report.problems == []
        return self.round(**options)

    def events(self):
        """Those of destinations: each one's type, and its data."""
        found = (event for event in self.gitops.events() if "destination" in event["data"])
        return [(event["type"].removeprefix("trueup."), event["data"]) for event in found]

    def event_types(self):
        return [type_.removeprefix("destination.") for type_, _ in self.events()]


def steps(report):
    """Of a round that has left nothing unsettled."""
    assert (report.error, [(it.name, it.state, it.message) for it in report.unsettled]) == (None, [])
    return [step for change in report.changes for step in change.steps]


def states(report):
    return {each.name: each.state for each in report.unsettled}


def unsupported(report):
    return [what for each in report.unsupported for what in each.what]
