"""Each page of the dashboard at 10,000 suites, beside the same page at 100.

Two daemons run side by side and are asked in turn, over loopback, so both meet the same noise. The first
sync of 10,000 suites leaves 210,000 audit events. Each suite has results; 5% fail and 1% have an error. Each
page is timed as it is asked for again and again, and as the first after a pass that changed a suite. Then
the suites' files are deleted, which is held.
"""

import http.client
import re
import statistics
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.table import Row, print_table
from benchmarks.workload import commit_file, commit_one_file, make_repository, suite_text
from tests.support import contracts
from tests.support.daemon import eventually, running_daemon
from tests.support.postgres import running_postgres
from trueup.batches import batched
from trueup.services import results, sources, suites, tokens
from trueup.services.session import Caller, Session
from trueup.suites.results import CheckResult
from trueup.workspace.database import open_workspace
from trueup.workspace.suites import load_live

# Suites and contracts. The small workspace is large enough to fill a page.
SMALL, LARGE = (100, 100), (10_000, 1000)
RUNS = 41
PASSES = 7
EDITED = "suites/edited.yaml"


class Site:
    def __init__(self, stack, postgres, suite_count, contract_count):
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="trueup-benchmark-")))
        database = (
            stack.enter_context(postgres.database()) if postgres else f"sqlite:///{folder}/workspace.db"
        )
        self.repo = make_repository(folder / "repo", suite_count)
        self.session = Session(open_workspace(database), Caller("benchmark", "admin"))
        stack.callback(self.session.workspace.close)
        self.token = tokens.create(
            self.session, user="reader", role="viewer"
        ).token  # an admin's pages cost less
        source = {"name": "default", "url": self.repo.url, "prune": True, "interval": "1h"}
        teams = [{"name": "shop", "paths": ["suites/"]}]
        self.daemon = stack.enter_context(
            running_daemon(config={"database": database, "sources": [source], "teams": teams})
        )
        self.url, self.edits = self.daemon.url, 0
        self.daemon.http.post("/sign-in", data={"token": self.token})
        self.cookie = "; ".join(f"{name}={value}" for name, value in self.daemon.http.cookies.items())
        self.wait_for(self.repo.git("rev-parse", "HEAD"))
        self.wait_for(self.repo.commit(_contracts(contract_count)))
        for revision in (1, 2):
            self.wait_for(commit_one_file(self.repo, 7, revision))
        self.make_a_pass()
        _record_results(self.session)

    def make_a_pass(self):
        """One that changes a suite. No page is asked for meanwhile."""
        applied = partial(self.daemon.metric, "trueup_reconcile_total", result="applied")
        before, self.edits = applied(), self.edits + 1
        commit_file(self.repo, EDITED, suite_text(1_000_000, self.edits))
        eventually(lambda: applied() > before, 600)
        time.sleep(0.2)  # it collects its garbage
        self.connection = None

    def wait_for(self, revision):
        self.connection = None
        eventually(lambda: [each for each in sources.status(self.session) if each.revision == revision], 600)

    def get(self, path):
        self.connection = self.connection or http.client.HTTPConnection(self.url.removeprefix("http://"))
        self.connection.request("GET", path, headers={"Cookie": self.cookie})
        response = self.connection.getresponse()
        page = response.read()
        assert response.status == 200, (path, response.status)
        return page

    def link(self, path, pattern):
        self.connection = None  # an idle one is closed by the server
        return re.findall(f'href="({pattern})"', self.get(path).decode())[-1]

    def usual_pages(self):
        suite = self.link("/suites?q=suite-7.yaml", '/suites/[^"]+')
        return {
            "overview": "/",
            "overview of a team": "/?team=shop",
            "source": "/sources/default",
            "the first pass": self.link("/sources/default", r"/sources/default/passes/\d+"),
            "suites": "/suites",
            "suites, last page": f"/suites?page={len(list(self.repo.path.glob('suites/*/*'))) // 50}",
            "suites, many matches": "/suites?q=suite",
            "suites, one match": "/suites?q=suite-7.yaml",
            "suites, failing": "/suites?health=fail",
            "suites, by health": "/suites?sort=health",
            "suite": suite,
            "check": self.link(suite, f'{suite}/checks/[^"]+'),
            "contracts": "/contracts",
            "fields tagged PII": "/fields?tag=pii",
            "contract": "/contracts/shop/orders-7",
            "audit": "/audit",
            "audit, oldest events": "/audit?before=60",
            "audit of one suite": "/audit?resource=Suite+7",
            "audit, four filters": "/audit?source=default&actor=trueup&cause=commit&since=2000-01-01",
        }

    def pages_with_all_held(self):
        self.repo.git("rm", "-rq", "suites/team-*")
        self.wait_for(self.repo.commit())
        hold = self.link("/", '/sources/default/holds/[^"]+')
        pages = {"overview": "/", "source": "/sources/default", "hold": hold, "suites": "/suites"}
        return {f"{name}, all suites held": path for name, path in pages.items()}


def measure(databases=("SQLite", "PostgreSQL")) -> list[Row]:
    rows = []
    for database in databases:
        with ExitStack() as stack:
            postgres = stack.enter_context(running_postgres()) if database == "PostgreSQL" else None
            sites = [Site(stack, postgres, *size) for size in (SMALL, LARGE)]
            for pages_of in (Site.usual_pages, Site.pages_with_all_held):
                small, large = map(pages_of, sites)
                for name in small:
                    paths = small[name], large[name]
                    for what, runs in ((name, RUNS), (f"{name}, first after a pass", PASSES)):
                        baseline, ours = _milliseconds(sites, paths, runs, after_a_pass=what != name)
                        rows.append(
                            Row(f"Page: {what} ({database})", ours, "ms", baseline, "100 suites", at_most=2)
                        )
    return rows


def _milliseconds(sites, paths, runs, *, after_a_pass):
    times = [[], []]
    for site in sites:
        site.connection = None
    for _ in range(runs):
        for site, path, its_times in zip(sites, paths, times, strict=True):
            if after_a_pass:
                site.make_a_pass()
            start = time.perf_counter()
            site.get(path)
            its_times.append(1000 * (time.perf_counter() - start))
    return map(statistics.median, times)


def _record_results(session):
    for chunk in batched(enumerate(suites.list_suites(session))):
        with session.workspace.writing() as db:
            writer, live = session.writer(db, "default"), load_live(db, [each.id for _, each in chunk])
            for number, each in chunk:
                first, *rest = live[each.id].checks
                status = "error" if number % 100 == 1 else "fail" if number % 20 == 0 else "pass"
                found = [CheckResult(first.name, status), *(CheckResult(it.name, "pass") for it in rest)]
                results.record(writer, each.id, live[each.id], found, each.revision)
            writer.finish()


def _contracts(count):
    files = contracts.files()
    del files[contracts.PATH]
    for number in range(count):
        contract = contracts.contract("1", "2", artifactId=f"orders-{number}", tags={"note": ["PII"]})
        files[f"contracts/orders-{number}.yaml"] = contract
    return files


if __name__ == "__main__":
    print_table(measure(sys.argv[1:] or ("SQLite", "PostgreSQL")))
