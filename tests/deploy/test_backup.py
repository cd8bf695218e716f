"""Runs the commands of docs/backup.md."""

import os
import re
import sys
from contextlib import ExitStack
from pathlib import Path

from tests.deploy.deploying import ROOT, run
from tests.support.daemon import eventually, running_daemon
from tests.support.postgres import find_binaries
from tests.support.repos import suite
from tests.support.tools import program


def documented_commands(heading):
    section = (ROOT / "docs/backup.md").read_text().partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(r"```sh\n(.*?)```", section, re.DOTALL)


def test_a_backup_of_a_running_daemon_restores_whole_and_catches_up(
    database_url, repo, tmp_path, cli, request
):
    with ExitStack() as stack:
        path = [Path(sys.executable).parent, os.environ["PATH"]]
        if database_url.startswith("sqlite"):
            program("sqlite3", "sqlite3")
            restored, (back_up, restore) = database_url, documented_commands("SQLite")
        else:
            restored = stack.enter_context(request.getfixturevalue("postgres").database())
            back_up, restore = documented_commands("PostgreSQL")
            path.insert(0, find_binaries())
        env = {"PATH": os.pathsep.join(map(str, path)), "TRUEUP_DB": database_url, "RESTORED_DB": restored}

        def suite_ids(url):
            return {each["name"]: each["id"] for each in cli("suites", "--db", url, "--json").json}

        repo.commit({"suites/orders.yaml": suite("Orders", "id is set")})
        with running_daemon(repo.url, "--db", database_url, "--interval", "1s") as daemon:
            eventually(lambda: daemon.metric("trueup_resources", state="synced") == 1)
            ids, events = suite_ids(database_url), cli("audit", "--db", database_url, "--json").out
            run("sh", "-ec", back_up, cwd=tmp_path, env=env)
            repo.commit({"suites/users.yaml": suite("Users", "id is set")})
            eventually(lambda: daemon.metric("trueup_resources", state="synced") == 2)

        assert "The log is whole" in run("sh", "-ec", restore, cwd=tmp_path, env=env)
        assert suite_ids(restored) == ids
        assert cli("audit", "--db", restored, "--json").out == events
        assert cli("sync", repo.url, "--db", restored, "--json").json["summary"]["create"] == 1
        assert suite_ids(restored)["Orders"] == ids["Orders"]
