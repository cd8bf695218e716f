"""The configuration in the soak: each change is taken up once, and a broken file changes nothing."""

import json
import shutil
import signal

from tests.support.cli import run_cli
from tests.support.contracts import files
from tests.support.live_systems import serving
from tests.support.registries import ConfluentRegistry
from tests.support.repos import Repo
from trueup.services import sources

GUEST = "guest"
_BROKEN = ("", "sources: [", "\0", "sorces: []", '{"sinks": [{"name": "x", "type": "log", "teams": ["x"]}]}')
_COUNT = "SELECT count(*) FROM audit_events WHERE type = 'trueup.config.reload'"


class Reloads:
    def __init__(self, soak):
        self.soak, self.gitops = soak, soak.gitops
        self.routine = {self.change_setting: 3, self.host_guest: 0.5, self.break_configuration: 1}
        self.mishaps = []
        self.checks = [self.check_reloads]
        self.file = self.gitops.folder / "config.json"
        self.count = self.logged = 0
        self._guests_repo = Repo(self.gitops.folder / "guests")
        self._guests_repo.commit(files(groupId=GUEST))

    def save(self, text=None):
        draft = self.file.with_suffix(".new")
        draft.write_text(json.dumps(self.soak.config) if text is None else text)
        draft.replace(self.file)

    def reload(self):
        """After a change to `soak.config`."""
        self.count += 1
        self._tell()
        # The line comes after the event, once requests go by the new settings.
        self.soak.until(self._is_logged)

    def change_setting(self):
        """Each replaces a worker, in the middle of whatever it is doing."""
        config, chance = self.soak.config, self.soak.chance
        entry, key, values = chance.choice(
            [
                (config["sources"][0], "interval", ("1h", "2h")),
                (chance.choice(config["sinks"]), "batch_size", (20, 7)),
                (config["destinations"][0], "rate", (1000, 900)),
                (config["datasources"][0], "on_change", (True, False)),
            ]
        )
        entry[key] = values[entry[key] == values[0]]
        self.soak.change()
        self.soak.ask_for_pass()
        self.reload()
        self.soak.settle()

    def host_guest(self):
        """A source, team, sink and destination come and go, under a name that is never used again."""
        name = f"{GUEST}{self.count}"
        with serving(ConfluentRegistry()) as registry:
            theirs = {
                "sources": {"name": name, "url": self._guests_repo.url},
                "teams": {"name": name, "sources": [name]},
                "sinks": self.soak.sinks.webhook(name) | {"teams": [name]},
                "destinations": {"name": name, "type": "confluent", "url": registry.url, "sources": [name]},
            }
            for key, entry in theirs.items():
                self.soak.config[key].append(entry)
            self.reload()
            self.soak.until(lambda: registry.live(f"{GUEST}:orders"))
            self.soak.until(lambda: any(it.path == f"/{name}" for it in self.soak.sinks.receiver.accepted))
            for key, entry in theirs.items():
                self.soak.config[key].remove(entry)
            self.reload()
            self.soak.until(lambda: not self.soak.daemon.samples("trueup_leader", source=name))
            self.soak.until(lambda: self._state(name) == "unconfigured")
        for what in (("--destination", name), (name,)):
            released = run_cli("release", *what, "--db", self.gitops.database_url)
            assert released.code == 0, released.err
        shutil.rmtree(self.gitops.folder / "state" / "git" / name, ignore_errors=True)

    def break_configuration(self):
        self._tell(self.soak.chance.choice(_BROKEN))
        self.soak.until(lambda: self.soak.daemon.metric("trueup_config_problem"))
        self.soak.commit()
        self._tell()
        self.soak.until(lambda: not self.soak.daemon.metric("trueup_config_problem"))

    def settle(self):
        """Each reload was waited for."""

    def check_reloads(self):
        [(recorded,)] = self.gitops.sql(_COUNT)
        assert recorded == self.count, f"{self.count} reloads were recorded as {recorded}"

    def _is_logged(self):
        self.soak.read_log()
        return self.logged >= self.count

    def _state(self, name):
        return sources.status(self.gitops.session, name=name)[0].state

    def _tell(self, text=None):
        self.save(text)
        if self.soak.chance.random() < 0.9:  # else it has to notice, which takes a second
            self.soak.daemon.process.send_signal(signal.SIGHUP)
