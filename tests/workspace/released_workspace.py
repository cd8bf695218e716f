"""Have the released program write a workspace, with one source in each state that an upgrade can meet."""

import json

import sqlalchemy as sa

from tests.support import contracts, odcs
from tests.support.daemon import eventually
from tests.support.platform import ORDERS, PIN
from tests.support.repos import Repo, check, suite, write_files

WAREHOUSE = [{"name": "warehouse", "env": "dev", "type": "postgres"}]
MANUAL = ("manual", "manual-large", "manual-approved")
_NOT_NULL = {"type": check("a")["expectation_type"], "kwargs": {"column": "id"}}
_VALIDATION = {
    "results": [
        {
            "success": False,
            "expectation_config": _NOT_NULL | {"meta": {"trueup_check": "a"}},
            "result": {"unexpected_percent": 2},
        }
    ]
}


class Installation:
    """A database and its sources. `program` runs a command line, of one version or another."""

    def __init__(self, folder, database_url, program):
        self.folder, self.database_url, self.program = folder, database_url, program
        self.repos = {}
        self.commits = {}  # the first of each source

    def run(self, *arguments):
        ran = self.program(*arguments, "--db", self.database_url, "--state-dir", self.folder, "--json")
        assert ran.code in (0, 2, 3) and ran.out, ran.err
        return ran.json

    def sync(self, name, files=None, *options):
        if name not in self.repos:
            self.repos[name] = Repo(self.folder / name)
        if files:
            self.commits.setdefault(name, self.repos[name].commit(files))
        return self.run("sync", self.repos[name].url, "--name", name, *(options or ["--prune"]))

    def status(self, name):
        return self.run("status", "--name", name)[0]

    def file(self, name, data):
        write_files(self.folder, {name: data})
        return self.folder / name

    def manual_config(self):
        sources = [{"name": n, "url": self.repos[n].url, "mode": "manual", "prune": True} for n in MANUAL]
        return {"database": self.database_url, "sources": sources}


def suites(source, count):
    return {f"suites/{n}.yaml": suite(f"{source}-{n}", "a", "b") for n in range(count)}


def contract(source, *versions, **fields):
    return contracts.files(*versions, groupId=source, **fields)


def bound(**binding):
    bindings = [{"path": "suites/**", "connection": "warehouse", **binding}]
    return {"trueup.yaml": {"connections": WAREHOUSE, "suites": bindings}}


def write_workspace(old, released):
    _write_holds(old)
    _write_manual_plans(old, released)
    _write_steered_sources(old)
    _write_the_rest(old)


def _write_holds(old):
    def held(name, before, after):
        old.sync(name, suites(name, 2) | before)
        [hold] = old.sync(name, after)["held"]
        return hold

    held("too-much", suites("too-much", 8), dict.fromkeys(suites("", 7)))
    many = {"suites/many.yaml": suite("many", *map(str, range(60)))}
    held("too-many-checks", many, {"suites/many.yaml": suite("many", "0")})
    held("move", {}, bound())
    held("in-use", contract("in-use", status="STABLE"), {contracts.PATH: None})
    held("version", contract("version", "1", "2", status="STABLE"), contract("version", "2", status="STABLE"))
    held("lifecycle", contract("lifecycle", status="STABLE"), contract("lifecycle", status="DRAFT"))
    old.run("import", old.file("own.yaml", suite("own", "a", "mine")), "--connection", "default")
    held("inherited", {}, {"suites/own.yaml": suite("own", "a")})
    old.run("approve", held("approved", {}, dict.fromkeys(suites("", 2)))["id"])

    old.sync("relocated", suites("relocated", 3))
    old.repos["relocated"] = Repo(old.folder / "elsewhere")
    old.sync("relocated", suites("relocated", 2))


def _write_manual_plans(old, released):
    """Only a daemon has a mode."""
    old.sync("manual", suites("manual", 3) | contract("manual") | bound(target={"table": "t"}))
    old.run("import", old.file("same.yaml", suite("same", "a")), "--connection", "default")
    edits = {"suites/0.yaml": None, "suites/1.yaml": suite("manual-1", check("a", "other"), "c")}
    new = {"suites/new.yaml": suite("manual-new", "a"), "same.suite.yaml": suite("same", "a")}
    old.repos["manual"].commit(edits | new | contract("manual", "1", "2"))
    old.sync("manual-large", suites("manual-large", 8))
    old.repos["manual-large"].commit(dict.fromkeys(suites("", 7)))
    old.sync("manual-approved", suites("manual-approved", 1))
    old.repos["manual-approved"].commit(suites("manual-approved", 2))

    # It ends by being killed: asked to stop, it would record a pass that it breaks off as a failure.
    with released.daemon(old.manual_config()):
        eventually(lambda: all(old.status(name)["state"] == "held" for name in MANUAL))
    old.run("approve", old.status("manual-approved")["held"][0]["id"])


def _write_steered_sources(old):
    old.sync("suspended", suites("suspended", 1))
    old.run("suspend", "suspended", "--reason", "an incident")
    old.sync("suspended", suites("suspended", 2))

    old.sync("one-suspended", suites("one-suspended", 2))
    old.run("suspend", "--suite", "one-suspended-0", "--reason", "an incident")
    old.sync("one-suspended", {"suites/0.yaml": suite("one-suspended-0", "a", "b", "c")})

    old.sync("rolled-back", suites("rolled-back", 2))
    old.sync("rolled-back", suites("rolled-back", 3))
    old.run("rollback", old.commits["rolled-back"], "--name", "rolled-back")
    old.sync("rolled-back")


def _set_schedules(old, name, schedules):
    """As the released API stores them."""
    [found] = [each for each in old.run("suites") if each["name"] == name]
    url = old.database_url.replace("postgresql:", "postgresql+psycopg:")
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as db:
        row = {"id": found["id"], "settings": json.dumps({"schedules": schedules})}
        db.execute(sa.text("INSERT INTO suite_settings (suite_id, settings) VALUES (:id, :settings)"), row)


def _write_the_rest(old):
    old.sync("pruned", suites("pruned", 4) | contract("pruned", "1", "2"))
    for name in ("pruned-0", "pruned-1"):
        old.run("report", old.file("result.json", json.dumps(_VALIDATION)), "--suite", name)
    old.sync("pruned", {"suites/0.yaml": None, "suites/1.yaml": suite("pruned-1", "b"), contracts.PATH: None})

    old.sync("reported", suites("reported", 2))
    old.run("report", old.file("result.json", json.dumps(_VALIDATION)), "--suite", "reported-0")
    _set_schedules(old, "reported-1", [{"cron": "0 6 1 1 *", "timezone": "Asia/Tokyo"}, {"any": "thing"}])

    for table, version in (("old", "1.0.0"), ("new", "2.0.0")):
        shop = odcs.contract("name: id, required: true", table={"physicalName": table}, version=version)
        old.sync("stale", suites("stale", 1) | bound(target={"table": table}) | {"shop.odcs.yaml": shop})

    platform = {"contracts/platform.yaml": ORDERS, "contracts/pin.yaml": PIN.partition("projections")[0]}
    doubtful = {"doubt.odcs.yaml": odcs.contract("name: id, required: true, uniqe: true", id="doubt")}
    binding = bound(target={"table": "t"}, editors=["on-call"])
    old.sync("settled", suites("settled", 2) | contract("settled", "1", "2") | platform | doubtful | binding)

    old.sync("troubled", suites("troubled", 3))
    trouble = {"suites/0.yaml": "name: [", "suites/1.yaml": None, "suites/2.yaml": suite("troubled-2", "a")}
    old.sync("troubled", trouble)
    old.sync("failing", suites("failing", 1))
    old.sync("failing", {"trueup.yaml": "suites: ["})
