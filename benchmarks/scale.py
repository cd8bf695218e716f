"""Whole commands on inputs far from the usual: 100,000 suites, one huge suite, and a monorepo."""

import itertools
import statistics
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.processes import run_trueup
from benchmarks.table import Row, print_table
from benchmarks.workload import make_repository, suite_path, suite_text
from tests.support.git_servers import https_server
from tests.support.repos import Repo, write_files
from trueup.reconcile.job import Job
from trueup.reconcile.passes import reconcile
from trueup.sources.opening import SourceAddress, open_source
from trueup.workspace.database import open_workspace


def measure():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        return [*_many_suites(folder), *_one_huge_suite(folder), *_monorepo(folder)]


def _many_suites(folder):
    def commands(count):
        repo, state = make_repository(folder / f"repo-{count}", count), folder / f"state-{count}"
        lines = {
            "sync, the first": ["sync", repo.url],
            "sync --full": ["sync", repo.url, "--full"],
            "sync, idle": ["sync", repo.url],
            "validate": ["validate", repo.path],
            "suites": ["suites"],
            "status": ["status"],
            "export S": ["export", "Suite 7"],
            "audit": ["audit"],
            "audit verify (21 events a suite)": ["audit", "verify"],
        }
        return {what: run_trueup(*line, "--state-dir", state) for what, line in lines.items()}

    small, large = commands(10_000), commands(100_000)
    for what, (seconds, _) in large.items():
        yield Row(f"100,000 suites: {what}", seconds, "s", small[what][0], "10,000", at_most=12)
    yield Row(
        "100,000 suites: peak memory of any of these", max(mb for _, mb in large.values()), "MB", at_most=1000
    )


def _one_huge_suite(folder):
    def commands(checks):
        source, state = folder / f"huge-{checks}", folder / f"huge-state-{checks}"
        file = source / suite_path(0)
        write_files(source, {suite_path(0): suite_text(0, checks=checks)})
        lines = {
            "validate": ["validate", file],
            "sync": ["sync", source],
            "drift": ["drift", file, "--suite", "Suite 0"],
            "export onto its file": ["export", "Suite 0", "-o", file],
        }
        return {what: run_trueup(*line, "--state-dir", state)[0] for what, line in lines.items()}

    small, large = commands(300), commands(3000)
    for what, seconds in large.items():
        yield Row(f"One suite of 3,000 checks: {what}", seconds, "s", small[what], "300", at_most=12)


def _monorepo(folder):
    """Over HTTPS, so that the cache copies objects as it does from a real remote."""

    def passes(name, files, commits):
        repo = Repo(folder / "served" / name)
        others = (f"src/{n // 2000}/{n // 50}/{n}.py" for n in range(files))
        _import(repo, [{suite_path(n): suite_text(n) for n in range(100)} | dict.fromkeys(others, "pass\n")])
        _import(repo, ({"log/latest": str(n)} for n in range(commits)))
        with (
            https_server(folder / "served") as server,
            closing(open_workspace(f"sqlite:///{folder}/{name}.db")) as workspace,
        ):
            job = Job(
                name,
                open_source(
                    SourceAddress(server.url(name), ca_file=server.ca_file), folder / f"cache-{name}"
                ),
            )
            first = reconcile(workspace, job).seconds
            idle = statistics.median(reconcile(workspace, job).seconds for _ in range(11))
            changes = []
            for revision in range(1, 12):
                _import(repo, [{suite_path(7): suite_text(7, revision)}])
                result = reconcile(workspace, job)
                assert result.report.summary.update == 1
                changes.append(result.seconds)
        return {"first sync": first, "idle pass": idle, "one-file commit": statistics.median(changes)}

    small, large = passes("small", 0, 1), passes("mono", 200_000, 50_000)
    for what, seconds in large.items():
        label = f"100 suites among 200,000 files and 50,000 commits, over HTTPS: {what}"
        yield Row(label, seconds * 1000, "ms", small[what] * 1000, "alone")


def _import(repo, commits):
    parent = "from refs/heads/main^0\n" if repo.git("for-each-ref") else ""
    stream = []
    for files, start in zip(commits, itertools.chain([parent], itertools.repeat("")), strict=False):
        stream.append(f"commit refs/heads/main\ncommitter A <a@example.com> now\ndata 0\n{start}")
        stream += (f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items())
    command = ["git", "-C", repo.path, "fast-import", "--quiet", "--date-format=now"]
    subprocess.run(command, input="".join(stream), text=True, check=True)


if __name__ == "__main__":
    print_table(measure())
