"""Private MariaDB, Trino and fakesnow servers on loopback."""

import getpass
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pymysql
import pytest

from tests.support.postgres import free_port
from tests.support.tools import missing, program


@contextmanager
def _running(command, folder, is_up):
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 150
        while server.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.HTTPError, pymysql.Error):
                if is_up():
                    break
            time.sleep(0.1)
        else:
            pytest.fail(f"{command[0]} did not start: {(folder / 'log').read_text()[-3000:]}")
        yield
    finally:
        server.kill()
        server.wait()


@contextmanager
def running_mariadb(*options):
    """Yields its port. Its defaults are ones that would change verdicts, if trueup left them."""
    install = program("mariadb-install-db", "Debian's mariadb-server-core and mariadb-client-core")
    with tempfile.TemporaryDirectory(prefix="trueup-mariadb-") as name:
        folder, port = Path(name), free_port()
        common = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        common += ["--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"]
        root = ["--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run([install, *common, *root], check=True, capture_output=True)
        command = [
            *(program("mariadbd", "Debian's mariadb-server-core"), *common, *options),
            *("--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"),
            *(
                "--default-time-zone=+09:00",
                "--character-set-server=utf8mb4",
                "--default-regex-flags=EXTENDED",
            ),
            "--sql-mode=NO_BACKSLASH_ESCAPES,ANSI_QUOTES,EMPTY_STRING_IS_NULL",
        ]

        def is_up():
            with pymysql.connect(host="127.0.0.1", port=port, user="root", ssl_disabled=True):
                return True

        with _running(command, folder, is_up):
            yield port


@contextmanager
def running_trino():
    """Yields its port. It has one catalog, `memory`."""
    home = Path(os.environ.get("TRUEUP_TEST_TRINO") or missing("TRUEUP_TEST_TRINO, a Trino server's folder"))
    with tempfile.TemporaryDirectory(prefix="trueup-trino-") as name:
        folder, port = Path(name), free_port()
        for each in ("plugin", "etc/catalog"):
            (folder / each).mkdir(parents=True)
        (folder / "plugin/memory").symlink_to(home / "plugin/memory")
        (folder / "etc/catalog/memory.properties").write_text("connector.name=memory\n")
        settings = {
            "node.environment": "test",
            "node.bind-ip": "127.0.0.1",
            "node.internal-address": "127.0.0.1",
            "http-server.http.port": port,
            "http-server.log.enabled": "false",
            "discovery.uri": f"http://127.0.0.1:{port}",
            "task.concurrency": 1,
        }
        (folder / "config").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        java = [program("java", "a Java runtime"), "-Xmx2G", "-XX:TieredStopAtLevel=1", "-Dconfig=config"]
        java += ["-Djdk.attach.allowAttachSelf=true", "-Duser.timezone=Asia/Tokyo"]

        def is_up():
            info = httpx.get(f"http://127.0.0.1:{port}/v1/info").raise_for_status()
            return not info.json()["starting"]

        with _running([*java, "-cp", f"{home}/lib/*", "io.trino.server.TrinoServer"], folder, is_up):
            yield port


@contextmanager
def running_fakesnow():
    """Yields its port. It needs an older sqlglot than trueup's, and so an environment of its own."""
    fakesnow = os.environ.get("TRUEUP_TEST_FAKESNOW") or missing("TRUEUP_TEST_FAKESNOW, the fakesnow program")
    with tempfile.TemporaryDirectory(prefix="trueup-fakesnow-") as name:
        port = free_port()
        command = [fakesnow, "--server", "--port", str(port)]
        with _running(command, Path(name), lambda: httpx.get(f"http://127.0.0.1:{port}/")):
            yield port
