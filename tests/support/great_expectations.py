"""Real Great Expectations 1.x, from the environment whose Python TRUEUP_TEST_GX_PYTHON names."""

import json
import os
import subprocess
import sys
from pathlib import Path

_SCRIPT = Path(__file__).parents[1] / "suites/gx/real_gx.py"


def call_gx(folder, verb, given):
    (folder / "in.json").write_text(json.dumps(given))
    command = [os.environ.get("TRUEUP_TEST_GX_PYTHON", sys.executable), _SCRIPT, verb, "in.json", "out.json"]
    env = os.environ | {"GX_ANALYTICS_ENABLED": "false"}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads((folder / "out.json").read_text())
