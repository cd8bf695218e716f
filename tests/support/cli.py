"""The command line, run in this process."""

import json
from dataclasses import dataclass

from click.testing import CliRunner

from trueup.cli.main import run_command


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def run_cli(*arguments, env=None):
    with CliRunner().isolation(env=env) as (out, err, _):
        code = run_command([str(argument) for argument in arguments])
        return Ran(code, out.getvalue().decode(), err.getvalue().decode())
