"""A PgBouncer that pools by transaction, in front of a test's PostgreSQL."""

import contextlib
import socket
import subprocess

from tests.support.daemon import eventually
from tests.support.postgres import free_port
from tests.support.tools import program


@contextlib.contextmanager
def pooled(server, database):
    """The database's URL through the pool."""
    port, folder = free_port(), server.folder
    (folder / "users").write_text('"trueup" ""\n')
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={server.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        f"auth_type = trust\nauth_file = {folder}/users\npool_mode = transaction\nserver_login_retry = 1\n"
    )
    command = [program("pgbouncer", "pgbouncer"), "-q", folder / "pgbouncer.ini"]
    with subprocess.Popen(command, user=server.user) as process:
        try:
            eventually(lambda: _is_open(port))
            yield f"postgresql://trueup@127.0.0.1:{port}/{database}"
        finally:
            process.kill()


def _is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
