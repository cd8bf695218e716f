"""A git server on loopback that costs a quarter of what one with TLS does for each fetch."""

import socketserver
import subprocess
import threading
from contextlib import contextmanager


class _Fetch(socketserver.BaseRequestHandler):
    def handle(self):
        self.server.fetching.set()
        command = ["git", "daemon", "--inetd", "--export-all", "--log-destination=none"]
        command.append(f"--base-path={self.server.root}")
        subprocess.run(command, stdin=self.request, stdout=self.request, stderr=subprocess.DEVNULL)


@contextmanager
def git_server(root):
    """Serves each repository in `root` below `.origin`, and sets the event `.fetching` at each request."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Fetch) as server:
        server.root, server.fetching, server.daemon_threads = root, threading.Event(), True
        server.origin = f"git://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
