"""schemathesis, from PATH, against every route that needs a token."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.api.suite_calls import check, checks_of, connection, from_git, imported
from tests.support.tools import program

EXAMPLES = Path(__file__).parents[2] / "examples/repository"


@pytest.mark.opt_in
@pytest.mark.timeout(1200)
def test_no_request_gets_a_5xx(api, tmp_path):
    shutil.copytree(EXAMPLES / "contracts", api.gitops.repo.path / "contracts")
    from_git(api, check("a"))
    suite = imported(api, check("a"), name="Fuzzed")
    [(group, artifact), *_] = api.gitops.sql(
        "SELECT group_id, artifact_id FROM contracts ORDER BY artifact_type"
    )
    # Random ids would stop at a 404, so the paths name things that exist.
    known = {
        "suite_id": suite[-36:],
        "check_id": checks_of(api, suite)[0]["id"],
        "connection_id": connection(api),
        "name": "default",
        "group_id": group,
        "artifact_id": artifact,
        "subject": f"{group}:{artifact}",
    }
    lines = [f'"path.{name}" = {json.dumps(value)}' for name, value in known.items()]
    (tmp_path / "schemathesis.toml").write_text("\n".join(["[parameters]", *lines]))
    command = [
        program("schemathesis", "from PyPI"),
        "run",
        f"{api.url}/openapi.json",
        "--checks=not_a_server_error",
    ]
    command += [f"--header=Authorization: Bearer {api.admin.token}", "--seed=1", "--phases=coverage,fuzzing"]
    command += [f"--max-examples={os.environ.get('TRUEUP_TEST_EXAMPLES', 25)}", "--suppress-health-check=all"]
    with api.reconciling():
        for methods in ("--exclude-method=DELETE", "--include-method=DELETE"):
            done = subprocess.run([*command, methods], cwd=tmp_path, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-2000:]
