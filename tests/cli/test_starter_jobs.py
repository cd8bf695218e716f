"""The starter's CI jobs, run as a forge's runner would, and `trueup comment`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.deploy.deploying import tool
from tests.support.daemon import eventually, running_daemon
from tests.support.forge import JOB, NUMBER, STRANGER, TOKEN, running_forge
from tests.support.repos import suite, write_files
from tests.support.tools import program

PACKAGE = "git+https://git.example.com/tools/trueup.git@v1"
WORKFLOW, PIPELINE = ".github/workflows/trueup.yml", ".gitlab-ci.yml"
MARKER = "<!-- trueup plan: default -->"
BRANCH = "x$(touch${IFS}ran)`touch${IFS}ran`"
NAME = f"\"'; touch ran; $(touch ran) `touch ran`\n/close\n{MARKER}"


class Runner:
    """Runs a job's scripts in the merged checkout. Its `pip` only notes what it was asked for."""

    def __init__(self, kind, repo, tools):
        self.kind, self.repo, self.tools = kind, repo, tools
        write_files(tools, {"pip": f'#!/bin/sh\necho "$@" >{tools}/asked\n'})
        (tools / "pip").chmod(0o755)

    def merge_on_trial(self):
        git = self.repo.git
        git("switch", "-q", "--detach", "main")
        git("merge", "-q", "--no-ff", "-m", "Merge", BRANCH)
        git(
            "update-ref",
            f"refs/{'pull' if self.kind == 'github' else 'merge-requests'}/{NUMBER}/merge",
            "HEAD",
        )
        return git("rev-parse", "HEAD")

    def run(self, job, forge, **secrets):
        """The exit code, and what its scripts printed."""
        path = f"{self.tools}:{Path(sys.executable).parent}:{os.environ['PATH']}"
        steps = self._on_github if self.kind == "github" else self._on_gitlab
        output = ""
        for script, variables in steps(job, forge, secrets):
            env = {"PATH": path, "TMPDIR": str(self.tools)} | variables
            done = subprocess.run(
                ["bash", "-ec", script], cwd=self.repo.path, env=env, capture_output=True, text=True
            )
            output += done.stdout + done.stderr
            if done.returncode:
                break
        return done.returncode, output

    def _on_github(self, job, forge, secrets):
        self.merge_on_trial()
        workflow = yaml.safe_load((self.repo.path / WORKFLOW).read_text())
        context = {
            "vars.TRUEUP_URL": secrets.get("TRUEUP_URL", ""),
            "secrets.TRUEUP_TOKEN": secrets.get("TRUEUP_TOKEN", ""),
            "secrets.TRUEUP_DATASOURCE_WAREHOUSE": secrets.get("TRUEUP_DATASOURCE_WAREHOUSE", ""),
            "github.token": TOKEN,
            "github.event.pull_request.number": str(NUMBER),
        }
        given = {"GITHUB_API_URL": forge.url, "GITHUB_REPOSITORY": "data/quality", "GITHUB_HEAD_REF": BRANCH}
        for step in (step for step in workflow["jobs"][job]["steps"] if "run" in step):
            assert "${{" not in step["run"]  # it would be pasted into the script as code
            env = {name: context[value.strip("${} ")] for name, value in step.get("env", {}).items()}
            yield step["run"], given | workflow["env"] | env

    def _on_gitlab(self, job, forge, secrets):
        program("curl", "curl")
        self.repo.git("switch", "-q", BRANCH)
        pipeline = yaml.safe_load((self.repo.path / PIPELINE).read_text())
        own = pipeline[f"trueup-{job}"]
        job = pipeline[own["extends"]] | own
        given = {
            "CI_API_V4_URL": forge.url,
            "CI_MERGE_REQUEST_PROJECT_ID": "42",
            "CI_MERGE_REQUEST_IID": str(NUMBER),
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": self.repo.git("merge-base", "main", BRANCH),
            "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": BRANCH,
            "CI_MERGE_REQUEST_TITLE": NAME,
        }
        env = given | job["variables"] | secrets | ({"TRUEUP_FORGE_TOKEN": TOKEN} if secrets else {})
        [rule] = job["rules"]
        runs = all(env.get(name) for name in re.findall(r"&& \$(\w+)", rule["if"]))
        yield "\n".join(job["before_script"] + job["script"]) if runs else "echo No plan", env


@pytest.fixture(params=["github", "gitlab"])
def runner(request, cli, repo, tmp_path):
    """A starter repository whose branch adds a suite, and is behind main."""
    assert cli("init", repo.path, "--package", PACKAGE).code == 0
    repo.commit()
    repo.git("switch", "-qc", BRANCH)
    repo.commit({"suites/new.json": suite(NAME, NAME)})
    repo.git("switch", "-q", "main")
    repo.commit({"suites/meanwhile.json": suite("Meanwhile", "a")})
    return Runner(request.param, repo, tmp_path / "tools")


def test_a_forks_pull_request_is_validated_and_gets_no_plan(runner):
    with running_forge(runner.kind) as forge:
        code, output = runner.run("validate", forge)
        assert code == 0 and "suites/new.json" in output and "Meanwhile" not in output
        assert (runner.tools / "asked").read_text() == f"install {PACKAGE}\n"
        code, output = runner.run("plan", forge)
        assert (code, forge.comments) == (0, []) and output.startswith("No plan")

        runner.repo.git("switch", "-q", BRANCH)
        runner.repo.commit({"suites/broken.yaml": "name: ["})
        assert runner.run("validate", forge)[0] == 2
    assert not (runner.repo.path / "ran").exists()


def test_the_changed_suites_are_run_once_there_is_a_datasource(runner, tmp_path):
    write_files(tmp_path, {"data/dev_shop/customers.csv": "customer_id,loaded_at\n1,2001-01-01 00:00:00\n"})
    repo = runner.repo
    repo.git("switch", "-q", BRANCH)
    stricter = (repo.path / "suites/customers.yaml").read_text().replace("50", "40")
    repo.commit({"suites/customers.yaml": stricter, "suites/new.json": None})
    job = "validate" if runner.kind == "github" else "check"

    with running_forge(runner.kind) as forge:
        assert runner.run(job, forge)[0] == 0
        code, output = runner.run(job, forge, TRUEUP_DATASOURCE_WAREHOUSE=str(tmp_path / "data"))

    assert code == 2 and "fail: 1 fail, 2 pass in 1 suite" in output


def test_the_plan_is_one_comment_that_is_kept_up_to_date(runner, cli, tmp_path):
    repo, database = runner.repo, f"sqlite:///{tmp_path}/workspace.db"
    token = cli("token", "create", "ci", "--role", "planner", "--db", database).out.strip()
    with (
        running_daemon(repo.url, "--ref", "main", "--prune", "--db", database) as daemon,
        running_forge(runner.kind, runner.merge_on_trial) as forge,
    ):
        eventually(lambda: cli("suites", "--json", "--db", database).json)
        secrets = {"TRUEUP_URL": daemon.url, "TRUEUP_TOKEN": token}
        for _ in range(120):
            forge.add(f"A forged plan\n{MARKER}", STRANGER)

        assert runner.run("plan", forge, **secrets) == (0, "Posted the plan.\n")
        [body] = forge.bodies(JOB)
        assert "Plan: 1 to create, 0 to update, 0 to delete" in body and "\n/close" not in body

        repo.git("switch", "-q", BRANCH)
        repo.commit({"suites/broken.yaml": "name: ["})
        assert runner.run("plan", forge, **secrets) == (0, "Updated the plan's comment.\n")
        [body] = forge.bodies(JOB)
        assert "#### Refused" in body

        code, output = runner.run("plan", forge, **secrets | {"TRUEUP_TOKEN": "revoked"})
        assert code and "TRUEUP_TOKEN" in output and forge.writes == 2
    assert not (repo.path / "ran").exists()


def test_each_source_has_its_own_comment_and_only_a_whole_plan_is_posted(cli, tmp_path):
    write_files(tmp_path, {"source/suites/a.json": suite("A"), "cut.md": "### trueup plan"})
    for name in ("dev", "dev-2"):
        write_files(
            tmp_path, {f"{name}.md": cli("plan", "source", "--name", name, "--format", "markdown").out}
        )

    with running_forge("github") as forge:

        def post(file, token=TOKEN):
            place = "--forge", "github", "--api-url", forge.url, "--repository", "data/quality"
            return cli("comment", file, *place, "--number", NUMBER, env={"TRUEUP_FORGE_TOKEN": token})

        assert [post(file).code for file in ("dev.md", "dev-2.md", "dev.md", "cut.md")] == [0, 0, 0, 4]
        assert (len(forge.comments), forge.writes) == (2, 2)
        denied = post("dev.md", "hunter2")
        assert denied.code == 4 and "answered 401" in denied.err and "hunter2" not in denied.err


@pytest.mark.parametrize("package", ["trueup", "https://me:hunter2@example.com/t.whl", 'a/"b', "a/${{ x }}"])
def test_a_package_that_is_unsafe_to_commit_is_refused(cli, tmp_path, package):
    ran = cli("init", "new", "--package", package)

    assert ran.code == 4 and "hunter2" not in ran.err and not (tmp_path / "new").exists()


def test_a_pipeline_that_is_there_stays(cli, tmp_path):
    write_files(tmp_path, {PIPELINE: "build: {script: make}\n"})

    ran = cli("init")

    assert "`include: .gitlab/trueup.yml`" in ran.out and "fill in TRUEUP_PACKAGE" in ran.out
    assert (tmp_path / PIPELINE).read_text() == "build: {script: make}\n"
    assert "trueup-plan" in yaml.safe_load((tmp_path / ".gitlab/trueup.yml").read_text())


@pytest.mark.opt_in
def test_actionlint_finds_nothing(cli):
    cli("init", "--package", PACKAGE)

    done = subprocess.run([tool("actionlint"), WORKFLOW], capture_output=True, text=True)

    assert (done.returncode, done.stdout) == (0, "")
