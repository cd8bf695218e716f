"""How a first sync of contracts grows, and what one edit and one search cost among many."""

import itertools
import json
import statistics
import tempfile
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

from benchmarks.peers import peer_program
from benchmarks.processes import run_trueup
from benchmarks.table import Row, median_seconds, print_table
from tests.support.repos import Repo, write_files
from trueup.contracts.schemas import loading
from trueup.reconcile.job import Job
from trueup.reconcile.passes import reconcile
from trueup.services.contracts import list_contracts
from trueup.services.session import Caller, Session
from trueup.sources.opening import SourceAddress, open_source
from trueup.workspace.contracts.search import Filters
from trueup.workspace.database import open_workspace

SMALL, LARGE = 1_000, 10_000  # both are read in worker processes
RUNS = 11
PER_COMMIT = 20
SHARED, USERS = "contracts/common/money.proto", 3

CONTRACT = """\
kind: Contract
groupId: team-{team}
artifactId: event-{number}
artifactType: {type}
description: Event {number}
subjects: [event-{number}-value]
metadata: {{status: {status}, stage: DEV, ownerTeam: Team {team}, classification: INTERNAL}}
tags: {{field_1: [PII]}}
ruleset:
  domainRules:
    - {{name: is-set, kind: CONDITION, type: CEL, mode: WRITE, expr: "message.field_0 != 'x{number}'"}}
versions:
  - {{version: "1", content: v1.{suffix}}}
  - {{version: "2", content: v2.{suffix}}}
"""


def avro(number, names):
    fields = [{"name": name, "type": "string", "default": ""} for name in names]
    return json.dumps({"type": "record", "name": f"Event{number}", "fields": fields}, indent=2)


def json_schema(number, names):
    properties = {name: {"type": "string", "maxLength": number + 1} for name in names}
    return json.dumps({"type": "object", "properties": properties, "additionalProperties": False}, indent=2)


def protobuf(number, names):
    fields = [f"  string {name} = {index};" for index, name in enumerate(names, 2)]
    head = ['syntax = "proto3";', f"message Event{number} {{"]
    if number < 3 * USERS:
        head[1:] = ['import "common/money.proto";', head[1], "  Money total = 1;"]
    return "\n".join([*head, *fields, "}\n"])


def money(revision):
    return f'syntax = "proto3";\nmessage Money {{ int64 cents = 1; string added = {revision + 2}; }}\n'


FORMATS = [("AVRO", "avsc", avro), ("JSON", "schema", json_schema), ("PROTOBUF", "proto", protobuf)]


def make_repository(folder, count):
    """A third in each format, each with a rule and two versions of 20 and 21 fields."""
    repo = Repo(folder)
    repo.git("config", "gc.auto", "0")
    for number in range(count):
        type_, suffix, schema = FORMATS[number % 3]
        team, status = number // 100, "DRAFT" if number < 100 else "STABLE"
        text = CONTRACT.format(team=team, number=number, type=type_, suffix=suffix, status=status)
        versions = {f"v{v}.{suffix}": schema(number, [f"field_{i}" for i in range(19 + v)]) for v in (1, 2)}
        write_files(repo.path / f"contracts/team-{team}/event-{number}", {"contract.yaml": text} | versions)
    repo.commit({SHARED: money(0)})
    repo.git("repack", "-adq", "--window=0")
    return repo


def measure():
    with tempfile.TemporaryDirectory() as name:
        small, large = (_figures(Path(name, str(count)), count) for count in (SMALL, LARGE))
        against_release = list(_against_release(Path(name, str(LARGE)), large["sync"]))
        rebuilds = [
            _rebuild_seconds(Path(name, f"history-{count}"), count) for count in (SMALL // 5, 2 * SMALL)
        ]
    few = f"{SMALL:,} contracts"
    return [
        Row(f"First sync of {LARGE:,} contracts", large["sync"], "s", small["sync"], few, at_most=12),
        *against_release,
        Row("Its peak memory, workers and git included", large["memory"], "MB", at_most=300),
        Row("Schemas parsed for an edit to one's metadata", large["parsed"], "schemas", at_most=0),
        Row(
            f"Rebuild of {2 * SMALL:,} contracts with `schema`, from {6 * SMALL // PER_COMMIT} commits",
            rebuilds[1],
            "s",
            rebuilds[0],
            "a tenth of both",
            at_most=12,
        ),
        Row(
            f"A commit to a schema that {USERS} of them import",
            large["edit"],
            "ms",
            small["edit"],
            few,
            at_most=2,
        ),
        Row("Documents read for it", large["read"], "documents", at_most=USERS),
        Row(
            "A page of a search by status, tag and text",
            large["search"],
            "ms",
            small["search"],
            few,
            at_most=12,
        ),
    ]


def _against_release(folder, seconds):
    if python := peer_program("RELEASE"):
        url = (folder / "repo").as_uri()
        released, _ = run_trueup("sync", url, "--state-dir", folder / "released", python=python)
        yield Row("The same", seconds, "s", released, "release 0.1.0", at_most=0.5)


def _rebuild_seconds(folder, count):
    """Each contract has had three versions."""
    repo = Repo(folder / "repo")
    repo.git("config", "gc.auto", "0")
    for fields, start in itertools.product((20, 21, 22), range(0, count, PER_COMMIT)):
        files = {}
        for number in range(start, start + PER_COMMIT):
            place = f"contracts/team-{number // 100}/event-{number}"
            stated = {"kind": "Contract", "artifactId": f"event-{number}", "artifactType": "AVRO"}
            files[f"{place}.yaml"] = stated | {"schema": f"event-{number}.avsc"}
            files[f"{place}.avsc"] = avro(number, [f"field_{i}" for i in range(fields)])
        repo.commit(files)
    return run_trueup("sync", repo.url, "--state-dir", folder / "state")[0]


def _figures(folder, count):
    repo, state = make_repository(folder / "repo", count), folder / "state"
    seconds, megabytes = run_trueup("sync", repo.url, "--state-dir", state)
    job = Job("default", open_source(SourceAddress(repo.url), state / "git" / "default"))
    revisions = itertools.count(1)
    with closing(open_workspace(f"sqlite:///{state}/workspace.db")) as workspace:

        def edit():
            write_files(repo.path, {SHARED: money(next(revisions))})
            repo.git("commit", "-qm", "Change a schema", "--", SHARED)
            result = reconcile(workspace, job)
            assert result.report.summary.update == USERS
            return result

        def search():
            filters = Filters(status="STABLE", tag="PII", text="event 1")
            assert list_contracts(
                Session(workspace, Caller("benchmark", "viewer")), filters=filters, limit=20
            ).items

        def parsed_for_metadata():
            path = repo.path / "contracts/team-0/event-2/contract.yaml"
            path.write_text(path.read_text().replace("Team 0", "Another team"))
            repo.git("commit", "-qm", "Hand a contract over", "--", path)
            with patch.object(loading, "Files", wraps=loading.Files) as parsings:
                assert reconcile(workspace, job).report.summary.update == 1
            return parsings.call_count

        edits = [edit() for _ in range(RUNS)]
        return {
            "sync": seconds,
            "parsed": parsed_for_metadata(),
            "memory": megabytes,
            "edit": statistics.median(result.seconds for result in edits) * 1000,
            "read": max(result.documents_read for result in edits),
            "search": median_seconds(search, RUNS) * 1000,
        }


if __name__ == "__main__":
    print_table(measure())
