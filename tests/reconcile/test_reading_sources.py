"""Which files a pass reads, and that a failure to read is never a deletion."""

import os
import subprocess
import sys

import pytest
from msgspec import structs

from tests.support.harness import codes
from tests.support.repos import suite, write_files
from trueup.errors import CannotRun
from trueup.reconcile import reading
from trueup.services import sources
from trueup.sources.opening import SourceAddress

THREE = {f"team/suites/{name}.yaml": suite(name, name) for name in "abc"}

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def test_only_documents_are_parsed(gitops):
    documents = [
        "suites/a.YML",
        "x/suites/deep/b.json",
        "c.suite.yaml",
        "quality/d.yaml",
        "données/suites/注文.yaml",
    ]
    others = [
        "values.yaml",
        ".github/suites/x.yaml",
        "suites/drafts/x.yaml",
        "suites/x.txt",
        "suites/.#a.yaml",
    ]
    manifest = {"include": ["quality/*.yaml"], "exclude": ["suites/drafts/"]}

    report = gitops.sync(
        {path: suite(path) for path in documents} | dict.fromkeys(others, "{{") | {"trueup.yaml": manifest}
    )

    assert not report.problems and gitops.suite_ids().keys() == set(documents)
    assert not gitops.sync(full=True, prune=True).changed


def test_the_root_counts_by_its_own_name(gitops):
    gitops.address = structs.replace(gitops.address, path="team/suites")

    assert gitops.sync(THREE).summary.create == 3


def test_a_pass_reads_only_what_changed(gitops):
    gitops.sync(THREE)

    for files, read in (({}, 0), ({"README.md": "x"}, 0), ({"team/suites/a.yaml": suite("a")}, 1)):
        gitops.sync(files)
        assert gitops.last.documents_read == read
    gitops.sync({"trueup.yaml": {"exclude": ["x"]}})
    assert gitops.last.documents_read == 3


def test_a_restart_with_a_lost_cache_parses_nothing(gitops, tmp_path):
    gitops.sync(THREE | {"suites/broken.yaml": "name: ["})
    gitops.folder = tmp_path / "elsewhere"

    assert len(gitops.sync().problems) == 1 and gitops.last.documents_read == 0


def test_workers_read_what_this_process_would(gitops, monkeypatch):
    here = gitops.plan(THREE | {"suites/broken.yaml": "name: ["})
    monkeypatch.setattr(reading, "_WORKERS_PAY_FROM", 1)
    monkeypatch.setattr(reading, "_CROWDED_FROM", 1)

    assert gitops.plan() == here
    assert gitops.sync().summary.create == len(gitops.checks()) == 3


def test_a_pass_ends_with_an_error_if_its_workers_die_as_they_start(tmp_path, database_url):
    # Their names alone are more than a pipe holds.
    write_files(tmp_path / "source", {f"suites/{number:0100d}.yaml": "" for number in range(1000)})
    script = tmp_path / "script.py"
    script.write_text(
        "if __name__ != '__main__':\n    raise SystemExit(1)\nfrom trueup.cli.main import main\nmain()\n"
    )
    command = [sys.executable, script, "sync", tmp_path / "source", "--db", database_url]

    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120, check=False)

    assert ran.returncode == 4 and "a process that was reading documents died" in ran.stderr
    assert "Traceback" not in ran.stderr


def test_a_source_without_documents_says_where_it_looked(gitops):
    [problem] = gitops.sync({"quality/a.yml": suite("A")}).problems

    assert problem.code == "no_documents" and 'include: ["quality/*.yml"]' in problem.message
    assert gitops.sync().problems == [problem]


def test_a_stray_among_the_contracts_is_a_warning_unless_it_held_a_document(gitops):
    report = gitops.sync(
        {"contracts/notes.yaml": "a: 1", "contracts/list.json": "[]", "contracts/a.yaml": suite("A")}
    )
    assert (codes(report.warnings), report.problems) == (["not_a_document"] * 2, [])

    report = gitops.sync({"contracts/a.yaml": "name: A\nchekcs: []"}, prune=True)
    assert codes(report.problems) == ["not_a_document"] and list(gitops.suite_ids()) == ["A"]


@pytest.mark.parametrize(
    ("manifest", "line", "words"),
    [
        ("suites:\n  - {path: x, conection: w}\n", 2, "did you mean `connection`"),
        ("connections:\n  - {name: w, env: dev, type: postgress}\n", 2, "did you mean `postgres`"),
        ("exclude:\n  - ./suites/drafts\n", 2, "without `./`"),
        ("suites:\n  - path: x\n    target: {tabel: t}\n", 3, "table"),
        ("include: [\n", 2, "not valid YAML"),
    ],
)
def test_a_broken_manifest_stops_the_pass(gitops, manifest, line, words):
    gitops.sync(THREE)

    [problem] = gitops.sync({"trueup.yaml": manifest, "team/suites/a.yaml": None}, prune=True).problems

    assert (problem.path, problem.line) == ("trueup.yaml", line) and words in problem.message
    assert len(gitops.suite_ids()) == 3 and sources.status(gitops.session)[0].state == "failing"
    assert gitops.sync({"trueup.yaml": None}, prune=True).summary.delete == 1


def test_a_manifest_under_the_wrong_name_is_not_passed_over(gitops):
    assert codes(gitops.sync(THREE | {"trueup.yml": "{}"}).problems) == ["manifest_invalid"]
    assert codes(gitops.sync({"trueup.yml": None, "trueup.yaml.txt": "{}"}).problems) == ["manifest_invalid"]


def test_an_outage_changes_nothing_and_is_one_line_of_history(gitops):
    gitops.sync(THREE, prune=True)
    away = gitops.repo.path.rename(gitops.folder / "away")

    for _ in range(3):
        with pytest.raises(CannotRun):
            gitops.sync(prune=True)

    assert len(gitops.suite_ids()) == 3 and sources.status(gitops.session)[0].state == "failing"
    assert [(past.result, past.repeats) for past in sources.history(gitops.session)] == [
        ("failed", 3),
        ("applied", 1),
    ]
    away.rename(gitops.repo.path)
    assert not gitops.sync(prune=True).changed and sources.status(gitops.session)[0].state == "synced"


def test_a_force_push_is_followed(gitops):
    gitops.sync(THREE)
    write_files(gitops.repo.path, {"team/suites/a.yaml": suite("a", "amended")})
    gitops.repo.git("commit", "-qa", "--amend", "-m", "Again")
    gitops.repo.git("reflog", "expire", "--expire=now", "--all")
    gitops.repo.git("gc", "-q", "--prune=now")

    assert gitops.sync().summary.update == 1


def test_a_moved_tag_is_followed_and_both_commits_are_audited(gitops):
    gitops.address = structs.replace(gitops.address, ref="live")
    commits = []
    for name in ("first", "second"):
        commits.append(gitops.commit({"suites/a.yaml": suite("A", name)}))
        gitops.repo.git("tag", "-fam", name, "live")
        gitops.sync()

    made = [event["data"] for event in gitops.events() if event["type"] == "trueup.check.create"]
    assert [data["revision"] for data in made] == commits
    assert made[1]["author"] == "Test Author <author@example.com>"


def test_an_lfs_pointer_is_a_problem_and_no_deletion(gitops):
    gitops.sync(THREE)
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12\n"

    [problem] = gitops.sync({"team/suites/a.yaml": pointer}, prune=True).problems

    assert "LFS" in problem.message and len(gitops.suite_ids()) == 3


@pytest.mark.parametrize("folder", ["team", "team/suites"])
def test_a_folder_that_becomes_a_submodule_is_a_problem_until_it_is_dropped(gitops, folder):
    head = gitops.commit(THREE | {f"suites/{n}.yaml": suite(str(n), "x") for n in range(9)})
    gitops.sync()
    gitops.repo.git("rm", "-rq", folder)
    gitops.repo.git("update-index", "--add", "--cacheinfo", f"160000,{head},{folder}")
    gitops.repo.git("commit", "-qm", "Use a submodule")

    report = gitops.sync(prune=True)
    assert set(codes(report.problems)) == {"source_unreadable"} and len(gitops.suite_ids()) == 12

    report = gitops.sync({"README.md": "The submodule is gone"}, prune=True)
    assert not report.problems and report.summary.delete == 3


def test_a_link_is_followed_inside_the_source_and_refused_outside_it(gitops, tmp_path):
    write_files(tmp_path, {"outside.yaml": suite("Outside")})
    write_files(gitops.repo.path, {"common/a.yaml": suite("A"), "suites/b.yaml": suite("B")})
    os.symlink("../common/a.yaml", gitops.repo.path / "suites/a.yaml")
    os.symlink(tmp_path / "outside.yaml", gitops.repo.path / "suites/out.yaml")

    assert [problem.path for problem in gitops.sync({"README.md": ""}).problems] == ["suites/out.yaml"]
    assert gitops.sync({"common/a.yaml": suite("A", "x")}).summary.update == 1


def test_a_config_map_is_one_snapshot_before_and_after_its_swap(gitops, tmp_path):
    mount = tmp_path / "suites"
    write_files(mount, {"..v1/a.yaml": suite("A", "x"), "..v2/a.yaml": suite("A", "x", "y")})
    os.symlink("..v1", mount / "..data")
    os.symlink("..data/a.yaml", mount / "a.yaml")
    gitops.address = SourceAddress(str(mount))
    first = gitops.sync()

    os.symlink("..v2", mount / "..tmp")
    os.replace(mount / "..tmp", mount / "..data")
    second = gitops.sync()

    assert (first.summary.create, second.summary.update, second.problems) == (1, 1, [])
    assert first.revision != second.revision == gitops.sync(full=True).revision


def test_limits_are_named(gitops):
    [long] = gitops.sync(THREE | {"suites/long.yaml": "#" * 5_000_000}).problems
    assert long.code == "limit_exceeded" and "1,000,000" in long.message

    [many] = gitops.sync(max_documents=3).problems
    assert many.code == "limit_exceeded" and "--max-documents" in many.message
