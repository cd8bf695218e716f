"""A private PostgreSQL server on loopback."""

import contextlib
import glob
import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def find_binaries():
    """The folder with `initdb`, on PATH or where Debian puts it."""
    on_path = shutil.which("initdb")
    found = [on_path] if on_path else sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"))
    return Path(found[-1]).resolve().parent if found else None


class Postgres:
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None

    def __init__(self, folder, durable):
        self.folder = folder
        self.port = free_port()
        self.options = f"-p {self.port} -h 127.0.0.1 -k {folder}" + ("" if durable else " -c fsync=off")

    def run(self, program, *arguments):
        command = [find_binaries() / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        self.run("pg_ctl", "-w", "-l", self.folder / "log", "-o", self.options, "start")

    def stop(self):
        self.run("pg_ctl", "-w", "-m", "fast", "stop")

    def url(self, database):
        return f"postgresql://trueup@127.0.0.1:{self.port}/{database}"

    @contextlib.contextmanager
    def database(self):
        name = f"test_{uuid.uuid4().hex}"
        self._execute(f"CREATE DATABASE {name}")
        try:
            yield self.url(name)
        finally:
            self._execute(f"DROP DATABASE {name} WITH (FORCE)")

    def _execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)


@contextlib.contextmanager
def running_postgres(durable=False):
    with tempfile.TemporaryDirectory(prefix="trueup-pg-") as folder:
        server = Postgres(Path(folder), durable)
        if server.user:
            shutil.chown(folder, server.user)
        server.run("initdb", "-U", "trueup", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
        server.start()
        try:
            yield server
        finally:
            server.stop()
