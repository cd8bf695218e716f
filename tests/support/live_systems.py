"""A JSON server on loopback that stands in for a live system, and that a test can make misbehave."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote

# What `meddle` may answer, besides a status, a body and headers.
LOSE_REPLY, LOSE_REQUEST, CUT_REPLY = "lose the reply", "lose the request", "cut the reply"


class Answer(Exception):
    def __init__(self, status, body):
        self.status, self.body = status, body


class StandIn:
    """A subclass has `answer(method, segments, query, body)`, which returns data or raises `Answer`."""

    def __init__(self):
        self.calls, self.headers = [], {}
        self.meddle = lambda method, path: None
        self.lock = threading.Lock()

    def is_write(self, method, path):
        return method != "GET"

    @property
    def writes(self):
        return [call for call in self.calls if self.is_write(*call)]

    def respond(self, method, target, content):
        path, _, query = target.partition("?")
        segments = [unquote(each) for each in path.split("/")[1:]]
        try:
            with self.lock:
                body = self.answer(method, segments, dict(parse_qsl(query)), json.loads(content or "null"))
            return 200, body
        except Answer as answer:
            return answer.status, answer.body


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        it, method = self.server.stand_in, self.command
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        it.calls.append((method, self.path))
        it.headers, it.content = self.headers, content
        meddled = it.meddle(method, self.path)
        self.close_connection = isinstance(meddled, str)
        if meddled == LOSE_REQUEST:
            return
        status, body, *headers = (
            meddled if isinstance(meddled, tuple) else it.respond(method, self.path, content)
        )
        if meddled == LOSE_REPLY:
            return
        body = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers[0] if headers else {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if meddled == CUT_REPLY else body)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    def handle_error(self, request, client_address):
        """A client that was killed is no news; a fault of the stand-in is."""
        import sys

        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


@contextmanager
def serving(stand_in, tls=None):
    with _Server(("127.0.0.1", 0), _Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.stand_in, stand_in.url = stand_in, f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield stand_in
        finally:
            server.shutdown()
