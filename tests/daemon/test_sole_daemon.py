import subprocess
import sys

from tests.support.cli import run_cli
from tests.support.daemon import eventually, running_daemon
from tests.support.engines import DuckDBWarehouse
from tests.support.repos import suite


def test_a_second_daemon_on_a_sqlite_file_is_refused_until_the_first_is_killed(lite, tmp_path):
    lite.commit({"suites/a.yaml": suite("A", "one")})
    (tmp_path / "link.db").symlink_to(tmp_path / "workspace.db")
    database = "--db", lite.database_url
    warehouse = DuckDBWarehouse(f"duckdb:///{tmp_path}/data.duckdb")
    warehouse.create("orders", {"id": "INTEGER"}, [(1,)])
    datasource = "--datasource", f"default={warehouse.url}"
    with running_daemon(lite.repo.url, *database, *datasource) as first:
        command = [sys.executable, "-m", "trueup", "run", "--listen", "127.0.0.1:0"]
        command += ["--db", f"sqlite:///{tmp_path}/link.db", "--state-dir", tmp_path / "other"]
        second = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert second.returncode == 4
        assert f"trueup: another daemon is running on {tmp_path}/link.db; stop it" in second.stderr
        assert run_cli("sync", lite.repo.url, *database, "--state-dir", tmp_path / "other").code == 0
        listen = "--listen", "127.0.0.1:0"
        with running_daemon(*database, *datasource, *listen, command="worker", ready=False) as worker:
            eventually(lambda: worker.http.get("/healthz").is_success)
        first.process.kill()
    with running_daemon(lite.repo.url, *database):
        lite.commit({"suites/a.yaml": suite("A", "two")})
        eventually(lambda: "two" in lite.checks())
