"""Each page of the dashboard at 10,000 suites, beside the same page at 100.

Two daemons run side by side and are asked in turn, over loopback, so both meet the same noise. The first
sync of 10,000 suites leaves 210,000 audit events. Then every suite's file is deleted, which is held.
"""

import http.client
import re
import statistics
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from benchmarks.table import Row, print_table
from benchmarks.workload import commit_one_file, make_repository
from tests.support import contracts
from tests.support.daemon import eventually, running_daemon
from tests.support.postgres import running_postgres
from trueup.services import sources, tokens
from trueup.services.session import Caller, Session
from trueup.workspace.database import open_workspace

# Suites and contracts. The small workspace is large enough to fill a page.
SMALL, LARGE = (100, 100), (10_000, 1000)
RUNS = 41


class Site:
    def __init__(self, stack, postgres, suites, contract_count):
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="trueup-benchmark-")))
        database = (
            stack.enter_context(postgres.database()) if postgres else f"sqlite:///{folder}/workspace.db"
        )
        self.repo = make_repository(folder / "repo", suites)
        self.session = Session(open_workspace(database), Caller("benchmark", "admin"))
        stack.callback(self.session.workspace.close)
        self.token = tokens.create(
            self.session, user="reader", role="viewer"
        ).token  # an admin's pages cost less
        options = "--db", database, "--prune", "--interval", "1h"
        self.url = stack.enter_context(running_daemon(self.repo.url, *options)).url
        signed_in = httpx.post(f"{self.url}/sign-in", data={"token": self.token}, trust_env=False)
        self.cookie = signed_in.headers["set-cookie"].partition(";")[0]
        self.wait_for(self.repo.git("rev-parse", "HEAD"))
        self.wait_for(self.repo.commit(_contracts(contract_count)))
        for revision in (1, 2):
            self.wait_for(commit_one_file(self.repo, 7, revision))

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
            "source": "/sources/default",
            "the first pass": self.link("/sources/default", r"/sources/default/passes/\d+"),
            "suites": "/suites",
            "suites, last page": f"/suites?page={len(list(self.repo.path.glob('suites/*/*'))) // 50}",
            "suites, many matches": "/suites?q=suite",
            "suites, one match": "/suites?q=suite-7.yaml",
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
        self.repo.git("rm", "-rq", "suites")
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
                    baseline, ours = _milliseconds(sites, (small[name], large[name]))
                    rows.append(
                        Row(f"Page: {name} ({database})", ours, "ms", baseline, "100 suites", at_most=2)
                    )
    return rows


def _milliseconds(sites, paths):
    times = [[], []]
    for site in sites:
        site.connection = None
    for _ in range(RUNS):
        for site, path, its_times in zip(sites, paths, times, strict=True):
            start = time.perf_counter()
            site.get(path)
            its_times.append(1000 * (time.perf_counter() - start))
    return map(statistics.median, times)


def _contracts(count):
    files = contracts.files()
    del files[contracts.PATH]
    for number in range(count):
        contract = contracts.contract("1", "2", artifactId=f"orders-{number}", tags={"note": ["PII"]})
        files[f"contracts/orders-{number}.yaml"] = contract
    return files


if __name__ == "__main__":
    print_table(measure(sys.argv[1:] or ("SQLite", "PostgreSQL")))
