"""An HTTP server on loopback that keeps what sinks send to it."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Delivery(NamedTuple):
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        length = int(self.headers["content-length"])
        if len(body := self.rfile.read(length)) < length:
            return
        delivery = Delivery(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        status, reply, *more = self.server.answer(delivery)
        (self.server.accepted if status < 300 else self.server.rejected).append(delivery)
        with contextlib.suppress(OSError):
            self.send_response(status)
            for name, value in (more[0] if more else {"location": "/elsewhere"}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply)

    def log_message(self, *_arguments):
        pass


class _Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.accepted, self.rejected = [], []
        self.answer_with(200)

    def answer_with(self, status):
        self.answer = lambda _delivery: (status, b"")

    def seqs(self):
        return [event["seq"] for delivery in list(self.accepted) for event in delivery.json]


@contextlib.contextmanager
def receiving():
    with _Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
