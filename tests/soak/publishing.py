"""A destination in the soak: it ends equal to git, and is sent no version that it has."""

import json
import threading

from tests.support.contracts import avro, optional
from tests.support.live_systems import CUT_REPLY, LOSE_REPLY, LOSE_REQUEST
from tests.support.registries import ConfluentRegistry
from trueup.services import destinations

_ERRORS = ((500, {}), (401, {}), (429, {}, {"Retry-After": "1"}), LOSE_REQUEST, LOSE_REPLY, CUT_REPLY)


class Registry(ConfluentRegistry):
    """It notes each write that changed nothing, which a real one would hide."""

    def __init__(self):
        super().__init__()
        self.repeated = []

    def answer(self, method, segments, query, body):
        if (method, segments[::2]) != ("POST", ["subjects", "versions"]):
            return super().answer(method, segments, query, body)
        before = len(self.live(segments[1]))
        reply = super().answer(method, segments, query, body)
        self.repeated += [body] * (len(self.live(segments[1])) == before)
        return reply

    def contents(self):
        """By subject: its level, and the number of fields in each version."""
        with self.lock:
            return {
                subject: (
                    self.configs.get(subject, {}).get("compatibilityLevel", self.level),
                    [len(json.loads(each["schema"])["fields"]) for each in live],
                )
                for subject in self.versions
                if (live := self.live(subject))
            }


class Publishing:
    def __init__(self, soak, registry):
        self.soak, self.registry = soak, registry
        self.routine = {self.publish: 4, self.edit_destination: 2}
        self.mishaps = [self.break_destination, self.hang_destination, self.squat_at_destination]
        self.checks = [self.check_destination]
        destination = {"name": "live", "type": "confluent", "url": registry.url, "sources": ["default"]}
        pace = {"interval": "1s", "rate": 1000}
        soak.config["destinations"] = [destination | pace | {"min_stage": "DEV", "prune": True}]

    def publish(self):
        self.soak.author.rewrite("published")
        self.soak.push()
        self.soak.settle()

    def edit_destination(self):
        with self.registry.lock:
            for subject in [each for each in self.registry.versions if self.registry.live(each)][-1:]:
                live, roll = self.registry.live(subject), self.soak.chance.random()
                if roll < 0.3:
                    self.registry.configs[subject] = {"compatibilityLevel": "NONE"}
                for version in [] if roll < 0.3 else live[-1:] if roll < 0.7 else live:
                    version["deleted"] = True

    def break_destination(self):
        """Reads or writes fail, some of them after they have had their effect."""
        error, only_writes, failed = self.soak.chance.choice(_ERRORS), self.soak.chance.random() < 0.7, []

        def meddle(method, path):
            if self.registry.is_write(method, path) or not only_writes:
                failed.append(path)
                return error
            return None

        self._while(meddle, lambda: failed)

    def hang_destination(self):
        """Passes and reloads go on meanwhile."""
        hung, over = threading.Event(), threading.Event()

        def meddle(_method, _path):
            hung.set()
            over.wait()
            return LOSE_REQUEST

        try:
            self._while(meddle, hung.is_set)
            self.soak.commit()
            self.soak.config["destinations"][0]["rate"] ^= 1
            self.soak.reloads.reload()
        finally:
            over.set()

    def squat_at_destination(self):
        """Somebody else's version is reported and left alone, until they delete it."""
        self.soak.restore()
        self.settle()
        with self.registry.lock:
            theirs = self.registry.add("live:published0", avro(optional("theirs")))
        self.soak.until(lambda: self._status().state == "conflict")
        assert not theirs.get("deleted")
        theirs["deleted"] = True

    def settle(self):
        def is_settled():
            self.soak.teams.approve()
            return (
                self.registry.contents() == self.soak.author.subjects() and self._status().state == "synced"
            )

        self.soak.until(
            is_settled, lambda: (self.registry.contents(), self.soak.author.subjects(), self._status())
        )
        self.registry.calls.clear()

    def check_destination(self):
        assert self.registry.contents() == self.soak.author.subjects(), "the destination differs from git"
        assert not self.registry.repeated, f"versions were registered twice: {self.registry.repeated}"

    def _while(self, meddle, has_struck):
        self.soak.restore()
        self.registry.meddle = meddle
        self.soak.until(lambda: self.publish() or self.soak.teams.approve() or has_struck())
        self.registry.meddle = lambda _method, _path: None

    def _status(self):
        return destinations.status(self.soak.gitops.session, name="live")[0]
