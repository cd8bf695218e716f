"""Each limit lets through what is just below it, and refuses what is far past it without reading it all."""

import json
import random
import resource
import string
import subprocess
import sys

import pytest

from tests.support import contracts
from tests.support.cli import Ran
from tests.support.harness import codes
from tests.support.repos import check, suite, write_files

SUITE = "suites/a.yaml"
SCHEMA = "contracts/v1.avsc"
GOOD = {"suites/good.yaml": suite("Good", "x")}
HUGE = 2**30
MEMORY = 400 * 2**20


def capped(folder, *arguments, seconds=30):
    """Run a command in a process that could not hold a huge file, and may compute for only so long."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))

    command = [sys.executable, "-m", "trueup", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, preexec_fn=cap, capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return Ran(done.returncode, done.stdout, done.stderr)


def write_huge(folder, path, size=HUGE):
    """It takes no room on the disk."""
    write_files(folder, {path: ""})
    with (folder / path).open("wb") as file:
        file.truncate(size)


def padded(text, length, filler):
    return text + filler * (length - len(text))


def nested(levels):
    """A suite that has this many, its own mapping counted."""
    value = json.loads("[" * (levels - 4) + "]" * (levels - 4))
    return suite("A", check("x", config={"column": "id", "meta": value}))


def letters(count):
    """PostgreSQL compresses a key before it minds its length."""
    return "".join(random.Random(0).choices(string.ascii_letters, k=count))


def refusals(ran):
    return [(problem["path"], problem["code"]) for problem in ran.json["problems"]]


@pytest.mark.parametrize("filler", ["x", "🙂"])
def test_a_document_is_limited_in_characters_not_bytes(cli, tmp_path, filler):
    write_files(tmp_path, {SUITE: padded("name: A\n#", 1_000_000, filler)})
    assert cli("validate", SUITE).code == 0

    write_files(tmp_path, {SUITE: padded("name: A\n#", 1_000_001, filler)})
    assert "limit of 1,000,000 characters" in cli("validate", SUITE, "--json").json["problems"][0]["message"]


@pytest.mark.parametrize("path", [SUITE, "suites/a.json"])
def test_a_document_may_have_32_levels(cli, tmp_path, path):
    def messages(content):
        write_files(tmp_path, {path: content})
        return " ".join(problem["message"] for problem in cli("validate", path, "--json").json["problems"])

    assert "levels" not in messages(nested(32))
    assert "32 levels" in messages(nested(33))
    assert "32 levels" in messages('{"name": ' + "[" * 900_000)


def test_a_schema_file_may_have_5_mb(cli, tmp_path):
    schema = json.dumps(contracts.avro())
    write_files(tmp_path, {contracts.PATH: contracts.contract(), SCHEMA: padded(schema, 5_000_000, " ")})
    assert cli("validate", "contracts").code == 0

    write_files(tmp_path, {SCHEMA: padded(schema, 5_000_001, " ")})
    assert "5,000,000 bytes" in cli("validate", "contracts", "--json").json["problems"][0]["message"]


@pytest.mark.parametrize("command", ["validate", "sync"])
def test_a_huge_document_or_schema_is_refused_unread(tmp_path, command):
    write_files(tmp_path, GOOD | {contracts.PATH: contracts.contract()})
    write_huge(tmp_path, SUITE)
    write_huge(tmp_path, SCHEMA)

    ran = capped(tmp_path, command, ".", "--json")

    assert refusals(ran) == [(SCHEMA, "limit_exceeded"), (SUITE, "limit_exceeded")]


def test_a_huge_manifest_is_refused_unread(tmp_path):
    write_files(tmp_path, GOOD)
    write_huge(tmp_path, "trueup.yaml")

    [problem] = capped(tmp_path, "sync", ".", "--json").json["problems"]

    assert problem["path"] == "trueup.yaml" and "1,000,000 characters" in problem["message"]


@pytest.mark.parametrize(
    "arguments",
    [
        "validate huge.json",
        "validate huge.json --connection default",
        "import huge.json --connection default",
        "apply huge.json --suite Good",
        "export Good -o huge.yaml",
        "convert huge.json",
        "convert gx.json -o huge.yaml",
        "report huge.json --suite Good",
        "codegen huge.json --target python",
        "pin check huge.json",
        "run --config huge.yaml",
    ],
)
def test_a_command_refuses_a_huge_file_unread(cli, tmp_path, arguments):
    write_files(tmp_path, GOOD | {"gx.json": {"name": "A", "expectations": []}})
    cli("sync", ".")
    write_huge(tmp_path, "huge.json")
    write_huge(tmp_path, "huge.yaml")

    ran = capped(tmp_path, *arguments.split())

    assert ran.code in (2, 3, 4) and "limit" in ran.out + ran.err


def test_every_one_of_3000_wrong_checks_is_reported_on_its_line(tmp_path):
    lines = (f"- {{name: c{n}, expectation_type: expect_column_values_to_be_nul{n}}}" for n in range(3000))
    write_files(tmp_path, {SUITE: "\n".join(["name: A", "checks:", *lines])})

    problems = capped(tmp_path, "sync", ".", "--json").json["problems"]

    assert [problem["line"] for problem in problems] == list(range(3, 3003))


def test_a_document_of_nothing_but_mistakes_is_one_problem(tmp_path):
    write_files(tmp_path, {SUITE: f"name: A\nchecks: [{'1,' * 490_000}]"})

    [problem] = capped(tmp_path, "validate", SUITE, "--json").json["problems"]

    assert "490,000 things" in problem["message"]


def test_a_long_manifest_is_not_gone_through_for_each_suite(tmp_path):
    manifest = {
        "connections": [{"name": "w", "env": "dev", "type": "postgres"}],
        "suites": [{"path": f"suites/team{n}/*.yaml", "connection": "w"} for n in range(5000)],
        "renames": [{"from": f"Old {n}", "to": f"S{n}"} for n in range(5000)],
    }
    suites = {f"suites/team{n}/a.yaml": suite(f"S{n}") for n in range(4100, 5000)}
    write_files(tmp_path, suites | {"trueup.yaml": json.dumps(manifest)})

    assert capped(tmp_path, "validate", ".", "--json", seconds=6).json["document_count"] == 900


def test_one_document_too_many_stops_the_pass_and_deletes_nothing(gitops):
    three = {f"suites/{name}.yaml": suite(name) for name in "abc"}
    assert gitops.sync(three, max_documents=3).summary.create == 3

    report = gitops.sync({"suites/a.yaml": None, "suites/d.yaml": "", "suites/e.yaml": ""}, max_documents=3)

    assert codes(report.problems) == ["limit_exceeded"] and len(gitops.suite_ids()) == 3


def test_the_longest_paths_can_be_stored(gitops):
    def path(length, end):
        folders = "/".join(letters(2000)[start : start + 200] for start in range(0, 2000, 200))
        return f"contracts/{folders}"[: length - len(end)] + end

    files = {path(1024, "/c.yaml"): contracts.contract(), path(1025, "/v1.avsc"): contracts.avro()}
    assert len(gitops.sync(files).problems) == 1

    shorter = contracts.contract({"version": "1", "content": "v.avsc"})
    files = {path(1024, "/c.yaml"): shorter, path(1024, "/v.avsc"): contracts.avro()}
    assert gitops.sync(files).summary.create == 1

    [problem] = gitops.sync({path(1025, ".yaml"): suite("A")}).problems
    assert "1,024 bytes" in problem.message


def test_a_reference_to_an_endless_path_blocks_no_other_document(gitops):
    schema = {SCHEMA: {"$ref": f"{letters(3000)}.json"}}
    report = gitops.sync(GOOD | contracts.files(artifactType="JSON") | schema)

    assert codes(report.problems) == ["schema_invalid"] and "Good" in gitops.suite_ids()
