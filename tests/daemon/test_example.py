"""The README's walk: `make run` checks the example's data, and a failure shows everywhere."""

import re
import shutil
import sys

import pytest

from tests.support.daemon import eventually, running_daemon
from tests.support.tools import missing


@pytest.fixture(params=["checkout", "wheel with the lowest dependencies"])
def python(request, pytestconfig):
    if request.param == "checkout":
        return sys.executable
    lowest = pytestconfig.rootpath / ".tools/lowest/bin/python"
    return lowest if lowest.exists() else missing("the wheel (tests/deploy/install-lowest)")


def test_the_example_passes_until_a_row_is_spoilt(pytestconfig, tmp_path, cli, python):
    root = pytestconfig.rootpath
    shutil.copytree(root / "examples", tmp_path / "examples")
    arguments = re.search(r"\(BIN\)/trueup run (.*)", (root / "Makefile").read_text())[1].split()
    row, file = re.search(r"echo '(.*)' >> (\S+)", (root / "README.md").read_text()).groups()

    with running_daemon(
        *arguments, env={"TRUEUP_STATE_DIR": ".trueup"}, program=(python, "-m", "trueup")
    ) as daemon:
        eventually(lambda: daemon.metric("trueup_checks", status="pass") == 26, seconds=90)
        assert daemon.metric("trueup_checks") == 26
        with open(file, "a") as data:
            data.write(f"{row}\n")
        # An edit runs the suite at once, where the README waits for the schedule.
        suite = tmp_path / "examples/repository/suites/stations.yaml"
        suite.write_text(suite.read_text().replace("max_rows: 40", "max_rows: 41"))
        eventually(lambda: daemon.metric("trueup_checks", status="fail") == 1, seconds=90)

    assert re.search(
        r"Stations .* country is one that we serve .* 1 of 11 rows", cli("results", "--status", "fail").out
    )
    assert "suite.fail" in cli("audit").out
