"""/healthz for a worker, which has no other use for an HTTP server."""

import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import structlog

from trueup.daemon.listening import listen, url_of


def serve_health(address: str, is_alive: Callable[[], bool]) -> None:
    class Probe(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            self.send_response_only(404 if self.path != "/healthz" else 200 if is_alive() else 503)
            self.end_headers()

        def log_message(self, *_arguments: object) -> None:
            """Probes come every few seconds."""

    server = ThreadingHTTPServer(("", 0), Probe, bind_and_activate=False)
    server.socket.close()
    server.socket = listen(address)
    structlog.get_logger().info("listening", url=url_of(server.socket))
    threading.Thread(target=server.serve_forever, args=(60,), name="http", daemon=True).start()
