import os
import subprocess
import sys
from pathlib import Path

from tests.serdes.shop import TOKEN
from tests.support.daemon import running_daemon

EXAMPLE = Path(__file__).parents[2] / "examples/kafka"


def test_the_example_does_what_its_readme_says(keys):
    with (
        running_daemon(EXAMPLE, env={"TRUEUP_ADMIN_TOKEN": TOKEN}) as daemon,
        subprocess.Popen(
            [sys.executable, EXAMPLE / "broker.py"], stdout=subprocess.PIPE, text=True
        ) as broker,
    ):
        env = os.environ | {"TRUEUP_URL": daemon.url, "TRUEUP_TOKEN": TOKEN, "TRUEUP_KEYS_DIR": str(keys)}

        def run(script, given=""):
            command = [sys.executable, EXAMPLE / script, address]
            return subprocess.check_output(command, input=given, env=env, text=True, timeout=60)

        try:
            address = broker.stdout.readline().strip()
            daemon.wait_for_pass()
            produced = run("produce.py", (EXAMPLE / "signups.jsonl").read_text())
            consumed = run("consume.py")
        finally:
            broker.kill()
    assert f"```text\n{produced}```" in (EXAMPLE / "README.md").read_text()
    assert sorted(consumed.splitlines()) == [
        "{'displayName': 'Sample One', 'age': 36, 'email': 'one@example.com'}",
        "{'displayName': 'Sample Three', 'age': 58, 'email': 'three@example.com'}",
    ]
