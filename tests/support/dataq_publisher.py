"""A repository and a workspace that publish to a `DataQServer`, through the command line."""

import contextlib
import json

from tests.support import repos
from tests.support.cli import run_cli
from tests.support.harness import GitOps


def check(name, **fields):
    return repos.check(name, column=name) | fields


def between(name, **config):
    return check(
        name, expectation_type="expect_column_values_to_be_between", config={"column": name, **config}
    )


def suite(name, *checks, **fields):
    return {"kind": "Suite", "name": name, "checks": checks, **fields}


class Publisher:
    def __init__(self, gitops, dataq):
        self.gitops, self.dataq = gitops, dataq
        self.connections = []  # for the manifest, besides the server's
        self.settings = {"name": "dq", "type": "dataq", "url": dataq.front.url, "token": dataq.token}
        self.settings |= {"sources": [gitops.name], "rate": 10_000, "hold_share": 1}

    def commit(self, *suites, **manifest):
        """These are all the suites from now on. A pass applies them, with whatever it holds."""
        types = self.dataq.connection_types
        connections = [{"name": name, "env": env, "type": type_} for (name, env), type_ in types.items()]
        manifest["connections"] = connections + self.connections
        root = self.gitops.repo.path
        files = dict.fromkeys(path.relative_to(root).as_posix() for path in root.glob("suites/*"))
        files |= {
            f"suites/{each['name']}.yaml": {"connection": self.dataq.warehouse} | each for each in suites
        }
        report = self.gitops.sync(files | {"trueup.yaml": manifest}, prune=True)
        for hold in report.held:
            assert self.run("approve", hold.id).code == 0
        report = self.gitops.sync(prune=True) if report.held else report
        assert not (report.problems or report.held), report

    def push(self, *suites, code=0, renames=None, **settings):
        self.commit(*suites, renames=renames)
        ran = self.publish(**settings)
        assert ran.code == code, ran.out + ran.err
        return ran

    def arguments(self, **settings):
        """Of `trueup publish`. The server's list of calls starts afresh."""
        config = self.gitops.folder / "config.json"
        config.write_text(json.dumps({"destinations": [self.settings | settings]}))
        self.dataq.front.received.clear()
        return "publish", "--config", config, "--db", self.gitops.database_url

    def publish(self, *flags, **settings):
        return run_cli(*self.arguments(**settings), *flags)

    def run(self, *arguments):
        return run_cli(*arguments, "--db", self.gitops.database_url)

    def approve(self, **settings):
        """The destination's one hold."""
        [report] = self.publish("--json", **settings).json
        [hold] = report["held"]
        assert self.run("approve", hold["id"]).code == 0
        ran = self.publish(**settings)
        assert ran.code == 0, ran.out + ran.err

    def pull(self):
        flags = "--type", "dataq", "--rate", 10_000, "-o", self.gitops.repo.path
        return run_cli("pull", self.dataq.front.url, *flags, env={"TRUEUP_PULL_TOKEN": self.dataq.token})

    def assert_idle(self, **settings):
        ran = self.publish("--full", **settings)
        assert (ran.code, self.dataq.writes()) == (0, []), ran.out + ran.err

    def assert_changes_nothing(self, **settings):
        """To sync what was pulled, and publish it."""
        self.gitops.commit()
        report = self.gitops.sync()
        assert not report.problems, report.problems
        self.assert_idle(**settings)


@contextlib.contextmanager
def publishing(folder, dataq):
    gitops = GitOps(folder, f"sqlite:///{folder}/workspace.db")
    with contextlib.closing(gitops.workspace):
        yield Publisher(gitops, dataq)
