"""Carry commits to a destination with a real `trueup run`, at the default rate."""

import time

from tests.support.daemon import eventually, running_daemon
from trueup import clock
from trueup.config.destinations import RATES
from trueup.workspace import audit


def through_a_daemon(gitops, destination, edits):
    """For each edit: its calls, and the seconds from the pass's write to the end of the read-back."""
    config = {
        "database": gitops.database_url,
        "log_level": "debug",
        "sources": [{"name": gitops.name, "url": gitops.repo.url, "interval": "1h", "prune": True}],
        "destinations": [destination | {"sources": [gitops.name], "interval": "1h"}],
    }
    with running_daemon(config=config) as daemon:
        daemon.wait_for_pass()
        eventually(lambda: daemon.logged("published"), 120)
        for files in edits:
            time.sleep(10 / RATES[destination["type"]])  # until the rate allows a burst again
            with gitops.workspace.reading() as db:
                seq = audit.last_seq(db)
            calls = daemon.metric("trueup_destination_requests_total")
            gitops.commit(files)
            events = eventually(lambda seq=seq: _once_published(gitops, seq), 120)
            applied, published = (clock.epoch_seconds(each["time"]) for each in (events[0], events[-1]))
            yield daemon.metric("trueup_destination_requests_total") - calls, published - applied


def _once_published(gitops, seq):
    with gitops.workspace.reading() as db:
        events = audit.read(db, after=seq, limit=100)
    return events if events and events[-1]["type"] == "trueup.destination.update" else None
