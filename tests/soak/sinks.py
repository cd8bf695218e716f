"""Sinks in the soak: each team's gets exactly that team's events, in order, and another gets all."""

from tests.soak.teams import TEAMS

_ALL = "all"


class Sinks:
    def __init__(self, soak, receiver):
        self.soak, self.receiver = soak, receiver
        self.routine = {}
        self.mishaps = [self.break_sink]
        self.checks = [self.check_sinks]
        # Delivery is at least once: a daemon that cannot store its cursor sends the batch again.
        self.may_repeat = False
        self._checked_through = self._through = 0
        soak.config["sinks"] = [self.webhook(team) | {"teams": [team]} for team in TEAMS] + [
            self.webhook(_ALL)
        ]

    def webhook(self, name):
        url = f"{self.receiver.url}/{name}"
        return {"name": name, "type": "webhook", "url": url, "secret": "a secret", "batch_size": 20}

    def break_sink(self):
        """The others are not kept waiting."""
        team, status = self.soak.chance.choice(TEAMS), self.soak.chance.choice([400, 429, 503])
        self.receiver.rejected.clear()
        self.receiver.answer = lambda delivery: (status if delivery.path == f"/{team}" else 200, b"")
        self.soak.until(lambda: self.receiver.rejected or self.soak.teams.trade_folders())
        self._drain(but=team)
        self.receiver.answer_with(200)

    def settle(self):
        self._through = self._drain()

    def check_sinks(self):
        events = [it for it in self.soak.gitops.events(self._checked_through) if it["seq"] <= self._through]
        deliveries = list(self.receiver.accepted)
        for sink in (*TEAMS, _ALL):
            got = [event for each in deliveries if each.path == f"/{sink}" for event in each.json]
            if self.may_repeat:
                got = list({event["id"]: event for event in got}.values())
            got = [event for event in got if self._checked_through < event["seq"] <= self._through]
            its = [event for event in events if sink in (_ALL, event["data"].get("team"))]
            seqs = [[event["seq"] for event in each] for each in (got, its)]
            assert got == its, f"the sink {sink} got {seqs[0]} for {seqs[1]}"
        later = [each for each in deliveries if each.json[-1]["seq"] > self._through]
        self.receiver.accepted[: len(deliveries)] = later
        self._checked_through, self.may_repeat = self._through, False

    def _drain(self, but=None):
        [(last,)] = self.soak.gitops.sql("SELECT seq FROM audit_head")
        sinks = {*TEAMS, _ALL} - {but}
        behind = "SELECT sink FROM sink_cursors WHERE seq < :last"
        self.soak.until(lambda: sinks.isdisjoint(sink for (sink,) in self.soak.gitops.sql(behind, last=last)))
        return last
