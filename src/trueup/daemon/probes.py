"""Listen on an address; and /healthz, for a worker, which has no other use for an HTTP server."""

import os
import socket
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import structlog

from trueup.errors import CannotRun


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


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def listen(address: str) -> socket.socket:
    host, _, port = address.rpartition(":")
    host = host.strip("[]") or "0.0.0.0"
    if not port.isdecimal() or int(port) > 65535:
        raise CannotRun("the address to listen on must be HOST:PORT")
    try:
        listener = socket.create_server(
            (host, int(port)), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise CannotRun(f"cannot listen on {address}: {reason}") from None
    # Connections inherit this; without it a reply's second packet waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
