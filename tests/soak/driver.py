"""A seeded soak of a real daemon: commits, edits and mishaps, and what must stay true through them."""

import json
import random
import resource
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress

import psutil

from tests.daemon.receiver import receiving
from tests.soak.author import CONNECTION, FACTS, Author
from tests.soak.growth import Growth
from tests.soak.publishing import Publishing, Registry
from tests.soak.reloads import Reloads
from tests.soak.remote import git_server
from tests.soak.runs import Runs
from tests.soak.sinks import Sinks
from tests.soak.teams import Teams
from tests.support.daemon import eventually, running_daemon
from tests.support.harness import GitOps
from tests.support.live_systems import serving
from trueup.services import audit
from trueup.sources.opening import SourceAddress

TOKEN = "the-admin-token-of-this-soak-0123456789"
_PATIENCE = 90


@contextmanager
def soaking(folder, database_url, seed, postgres=None):
    """`postgres`: the server behind `database_url`, which will be restarted."""
    gitops = GitOps(folder, database_url)
    with (
        closing(gitops.workspace),
        git_server(folder) as remote,
        serving(Registry()) as registry,
        receiving() as receiver,
        ExitStack() as daemon,
    ):
        yield Soak(gitops, remote, registry, receiver, daemon, random.Random(seed), postgres)


class Soak:
    """Sources and the workspace. Each part adds its settings, its `routine`, `mishaps` and `checks`."""

    def __init__(self, gitops, remote, registry, receiver, daemon_stack, chance, postgres):
        self.gitops, self.chance, self.postgres = gitops, chance, postgres
        self.author, self.done = Author(chance), Counter()
        self.passes = 0
        self.orphans = []  # the children of daemons that were killed
        gitops.address = SourceAddress(f"{remote.origin}/{gitops.repo.path.name}")
        self.config = {
            "database": gitops.database_url,
            "admin_token": TOKEN,
            "log_level": "debug",
            "sources": [{"url": gitops.address.url, "prune": True, "interval": "1h"}],
        }
        self.teams, self.reloads, self.runs = Teams(self), Reloads(self), Runs(self)
        self.publishing, self.sinks = Publishing(self, registry), Sinks(self, receiver)
        self.growth = Growth(self)
        # In the order in which they come to rest: runs and rounds leave events for the sinks.
        self.parts = self.teams, self.reloads, self.runs, self.publishing, self.sinks, self.growth

        self.routine = {self.commit: 40, self.settle: 25, self.edit_in_sql: 15, self.edit_by_api: 12}
        self.routine |= {self.force_push: 2, self.break_manifest: 1, self.verify: 1}
        self.routine |= {action: weight for part in self.parts for action, weight in part.routine.items()}
        self.mishaps = [self.kill_sync, *(mishap for part in self.parts for mishap in part.mishaps)]
        # After these, and after a kill, a sink may get a batch again.
        self.outages = [self.fill_disk] + ([self.cut_connections, self.restart_database] if postgres else [])
        self.kills = [self.kill_daemon, self.runs.kill_daemon_during_a_run]

        self._daemon_stack, self._fetching = daemon_stack, remote.fetching
        self._ids, self._edits, self._anchor = {}, set(), None
        gitops.repo.git("config", "gc.autoDetach", "false")
        self._arguments = [gitops.address.url, "--prune", "--db", gitops.database_url]
        self._arguments += ["--state-dir", str(gitops.folder / "state")]
        self.push()
        self.reloads.save()
        self._start_daemon()
        self.settle()
        [(connection,)] = gitops.sql(f"SELECT id FROM connections WHERE name = '{CONNECTION}'")
        self.api("POST", "suites", json={"name": "made by hand", "connection_id": connection})

    def do(self, action):
        self.done[action.__name__] += 1
        action()

    def step(self):
        self.do(*self.chance.choices(list(self.routine), self.routine.values()))

    def settle(self):
        """Ask for passes until one has seen the last commit and every edit."""
        deadline = time.monotonic() + _PATIENCE
        while True:
            entry = self._pass()
            if entry.get("revision") == self.head and not self.gitops.sql("SELECT 1 FROM marks"):
                return
            assert time.monotonic() < deadline, entry

    def until(self, condition, explain=lambda: ""):
        try:
            return eventually(condition, _PATIENCE)
        except AssertionError as error:
            error.add_note(str(explain()))
            raise

    def restore(self):
        """Every document is in the workspace again."""
        self.author.restore()
        self._apply_everything()

    def verify(self):
        self.come_to_rest()
        self.check_workspace()
        for part in self.parts:
            for check in part.checks:
                check()

    def come_to_rest(self):
        self.author.mend()
        self._apply_everything()
        for part in self.parts:
            part.settle()

    def check_workspace(self):
        """With every file mended and hold approved, the workspace is what git says, and lacks nothing."""
        held = {row for query in FACTS for row in self.gitops.sql(query)}
        assert held == self.author.facts(), held ^ self.author.facts()
        report = self.gitops.plan(prune=True, full=True)
        assert not (report.changed or report.needs_a_person or report.orphans), report

        ids = "SELECT name, '', id FROM resources UNION ALL SELECT suite_id, name, id FROM checks"
        ids = {(owner, name, id_) for owner, name, id_ in self.gitops.sql(ids)}
        assert all(self._ids.setdefault((owner, name), id_) == id_ for owner, name, id_ in ids)
        assert "made by hand" in self.gitops.suite_ids()
        remembered = "SELECT fail_threshold FROM check_versions WHERE fail_threshold > 10"
        assert self._edits <= {threshold for (threshold,) in self.gitops.sql(remembered)}
        verdict = audit.verify(self.gitops.session, anchor=self._anchor)
        assert verdict.ok, verdict
        self._anchor, self.events = verdict.head, verdict.count
        assert self.daemon.http.get("/healthz").is_success

    # What people do.

    def commit(self):
        for _ in range(self.chance.randint(1, 3)):
            self.change()
        self.settle()

    def force_push(self):
        """A new history, of one commit."""
        self.change()
        repo = self.gitops.repo
        self.head = repo.git("commit-tree", "-m", f"Start again {self.passes}", "HEAD^{tree}")
        repo.git("update-ref", "refs/heads/main", self.head)
        self.settle()

    def break_manifest(self):
        before = self.gitops.sql("SELECT id FROM suites ORDER BY id")
        self.head = self.gitops.commit({"trueup.yaml": "exclude: ["})
        self.settle()
        assert self.gitops.sql("SELECT id FROM suites ORDER BY id") == before
        self.head = self.gitops.commit({"trueup.yaml": self.author.committed["trueup.yaml"]})
        self.settle()

    def edit_in_sql(self):
        suite_id, _ = self.some_check()
        contract = f"contract{self.chance.randrange(4)}"
        of_contract = f"contract_id IN (SELECT id FROM contracts WHERE artifact_id = '{contract}')"
        of_suite = f"suite_id = '{suite_id}'"
        statements = [
            f"DELETE FROM checks WHERE {of_suite} AND name <> 'kept'",
            f"DELETE FROM suites WHERE id = '{suite_id}'",
            f"UPDATE suites SET description = 'edited' WHERE id = '{suite_id}'",
            "UPDATE contracts SET owner_team = 'edited'",
            f"DELETE FROM contracts WHERE artifact_id = '{contract}'",
            f"UPDATE contract_versions SET content = 'edited' WHERE {of_contract}",
            "UPDATE pins SET major = 9",
            "DELETE FROM pins WHERE consumer = 'pin0'",
        ]
        if suite_id and self.chance.random() < 0.4:
            threshold = self._new_threshold()
            statements = [
                f"UPDATE checks SET fail_threshold = {threshold} WHERE {of_suite} AND name = 'kept'"
            ]
        self.gitops.sql(self.chance.choice(statements))
        self.settle()

    def edit_by_api(self):
        suite_id, check_id = self.some_check()
        if not suite_id:
            return
        check, roll = f"suites/{suite_id}/checks/{check_id}", self.chance.random()
        if roll < 0.7:
            self.api("PATCH", check, json={"fail_threshold": self._new_threshold()})
        else:
            self.api("DELETE", check if roll < 0.85 else f"suites/{suite_id}")
        self.settle()

    # What goes wrong, each time with a pass under way.

    def kill_daemon(self):
        self._during_a_pass(self.ask_for_pass)
        self.restart_daemon()

    def restart_daemon(self):
        self.orphans += self.children()
        self.read_log()
        self._daemon_stack.close()
        self.sinks.may_repeat = True
        self._start_daemon()
        self.settle()

    def kill_sync(self):
        command = [sys.executable, "-m", "trueup", "sync", *self._arguments, "--full"]
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, **pipes) as sync:
            self._during_a_pass(lambda: None, seconds=0.3)
            self.ask_for_pass()
            time.sleep(self.chance.random() / 10)
            sync.kill()
            assert sync.wait() in (-9, 0, 3), sync.stderr.read()
        self.settle()

    def fill_disk(self):
        """For the git cache, the log and SQLite alike: no file of the daemon's can be written past a size."""
        pid, size = self.daemon.process.pid, self.chance.choice([0, 0, 200, 2000, 100_000])
        limits, self.sinks.may_repeat = resource.prlimit(pid, resource.RLIMIT_FSIZE), True
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, limits[1]))
        for _ in range(2):
            self._during_a_pass(self.ask_for_pass, must_fetch=False)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
        for child in self.children():  # one that began meanwhile has inherited the limit
            with suppress(psutil.NoSuchProcess):
                child.rlimit(resource.RLIMIT_FSIZE, limits)
        self.settle()

    def cut_connections(self):
        self.sinks.may_repeat = True
        self._during_a_pass(self.ask_for_pass)
        others = "datname = current_database() AND pid <> pg_backend_pid()"
        self.gitops.sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
        self.gitops.workspace.close()  # some of them were ours
        self.settle()

    def restart_database(self):
        """As after a crash: it recovers from its log."""
        self.sinks.may_repeat = True
        self._during_a_pass(self.ask_for_pass)
        self.postgres.run("pg_ctl", "-w", "-m", "immediate", "stop")
        self.postgres.start()
        self.gitops.workspace.close()  # our own connections are gone too
        self.settle()

    def _during_a_pass(self, start, seconds=0.1, must_fetch=True):
        """Commit, and return at some moment after a fetch has begun."""
        self.change()
        self._fetching.clear()
        start()
        assert self._fetching.wait(_PATIENCE if must_fetch else 0.5) or not must_fetch
        time.sleep(self.chance.random() * seconds)

    def _apply_everything(self):
        self.push()
        self.settle()
        self.until(lambda: not self.teams.approve())

    def children(self):
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(self.daemon.process.pid).children(recursive=True)
        return []

    def change(self):
        self.author.change()
        self.push()

    def push(self):
        self.head = self.gitops.commit(self.author.uncommitted())

    def some_check(self):
        kept = "SELECT suite_id, c.id FROM checks c JOIN suites s ON s.id = suite_id WHERE c.name = 'kept'"
        return self.chance.choice(self.gitops.sql(f"{kept} ORDER BY s.name") or [("", "")])

    def _new_threshold(self):
        threshold = 11 + len(self._edits) / 1000
        self._edits.add(threshold)
        return threshold

    def _start_daemon(self):
        arguments = "--config", self.reloads.file, "--state-dir", self.gitops.folder / "state"
        self.daemon = self._daemon_stack.enter_context(running_daemon(*arguments))
        self._log = self._daemon_stack.enter_context(self.daemon.log_file.open())
        self._unread = ""

    def api(self, method, path, token=None, expected=None, or_=None, **options):
        """As an admin, and with success, unless told otherwise."""
        headers = {"Authorization": f"Bearer {token or TOKEN}"}
        reply = self.daemon.http.request(method, f"/api/v1/{path}", headers=headers, **options)
        is_expected = reply.status_code == expected if expected else reply.is_success
        assert is_expected or reply.status_code == or_, f"{path} answered {reply.status_code}: {reply.text}"
        return reply

    def ask_for_pass(self):
        self.api("POST", "sources/default/sync")

    def _pass(self):
        """The log's line about a pass that ends from now on."""
        self.read_log()
        self.ask_for_pass()
        deadline = time.monotonic() + _PATIENCE
        while not (entries := self.read_log()):
            assert time.monotonic() < deadline, "the daemon makes no more passes"
            time.sleep(0.01)
        return entries[-1]

    def read_log(self):
        """The passes that have ended since the last call."""
        *lines, self._unread = (self._unread + self._log.read()).split("\n")
        assert not any("Traceback" in line for line in lines), lines
        # A full disk can leave half a line in front of the next.
        entries = [json.loads(line[line.rindex('{"') :]) for line in lines if '"event": "pass ' in line]
        entries = [entry for entry in entries if entry["source"] == "default"]
        self.passes += len(entries)
        self.reloads.logged += sum('"event": "configuration reloaded"' in line for line in lines)
        return entries
