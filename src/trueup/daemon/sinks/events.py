"""The sinks that get events whole: a webhook, and stdout."""

import sys
import time
from functools import partial
from hashlib import sha256

from msgspec import json

from trueup.config.settings import SinkSettings
from trueup.daemon.sinks.model import Event, Parcel
from trueup.daemon.sinks.posting import Poster
from trueup.documents.escaping import escaped_json
from trueup.errors import CannotRun
from trueup.signing import signature
from trueup.workspace import routes
from trueup.workspace.database import Db


class _Batches:
    wants_history = True

    def __init__(self, settings: SinkSettings) -> None:
        self.settings = settings
        self.poster = Poster(settings.ca_file)

    def pack(self, db: Db, cursor: int) -> Parcel | None:
        events = routes.read(db, self.settings.route, after=cursor, limit=self.settings.batch_size)
        return Parcel(events[-1]["seq"], partial(self.send, events)) if events else None

    def send(self, events: list[Event]) -> None:
        raise NotImplementedError


class Webhook(_Batches):
    def send(self, events: list[Event]) -> None:
        # The same events get the same id, whoever sends them. The last hash stands for the workspace too.
        message_id = f"msg_{events[0]['seq']}_{events[-1]['seq']}_{events[-1]['hash'][:16]}"
        if events[-1]["seq"] - events[0]["seq"] >= len(events):  # another sink may get others between them
            message_id += "_" + sha256(json.encode([event["seq"] for event in events])).hexdigest()[:16]
        body, timestamp = escaped_json(json.encode(events)), str(int(time.time()))
        headers = {
            "content-type": "application/cloudevents-batch+json",
            "webhook-id": message_id,
            "webhook-timestamp": timestamp,
            "webhook-signature": signature(self.settings.secret.read(), message_id, timestamp, body),
        }
        self.poster.post(self.settings.url.read(), body, headers)


class Log(_Batches):
    def send(self, events: list[Event]) -> None:
        try:
            # A line at a time: stderr may share the pipe, and a log entry must not land inside an event.
            for event in events:
                sys.stdout.buffer.write(escaped_json(json.encode(event)) + b"\n")
                sys.stdout.buffer.flush()
        except OSError as error:
            raise CannotRun(f"cannot write to stdout: {error.strerror}") from None
