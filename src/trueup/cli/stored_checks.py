"""The half of `trueup check` that runs stored suites, and records their results in the workspace."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from trueup.cli.options import Call, suite_in_env
from trueup.cli.output import count, note, warn
from trueup.config.datasources import Datasources
from trueup.config.settings import RUN_LEASE_SECONDS
from trueup.daemon.held_runs import HeldRuns
from trueup.errors import CannotRun
from trueup.runs.datasources import Datasource, variable_for
from trueup.runs.model import Outcome, Task
from trueup.runs.pool import Pool
from trueup.runs.side_by_side import side_by_side
from trueup.services import runs
from trueup.services.leasing import Claim
from trueup.services.outcomes import failure_of
from trueup.services.runs import Selected
from trueup.services.suites import listing
from trueup.suites.dbt_results import ONLY_DBT_CAN_TEST

_SECONDS_BETWEEN_TRIES = 0.5


@dataclass(frozen=True)
class StoredSuites:
    """`select_suites` makes one."""

    call: Call
    datasources: Datasources
    suites: list[Selected]
    named: set[str]  # ids
    served: dict[str, Datasource]  # by connection id

    def __len__(self) -> int:
        return len(self.suites)

    def tasks(self) -> Iterator[Task]:
        """Nothing is run or recorded."""
        return (self.call(runs.get_task, suite=suite.id) for suite in self.suites)

    def run(self, samples: int = 0) -> Iterator[tuple[Task, Outcome]]:
        """Side by side, and each as it ends. A suite that a worker is running waits for that."""
        jobs: dict[Datasource, list[Selected]] = {}
        for suite in self.suites:
            jobs.setdefault(self.served[suite.connection_id], []).append(suite)
        with Pool() as pool:
            held = HeldRuns(self.call, pool, RUN_LEASE_SECONDS)
            try:
                for _, ended in side_by_side(jobs, lambda suite: self._run_one(held, suite, samples)):
                    yield ended
            finally:
                held.abandon()

    def _run_one(self, held: HeldRuns, suite: Selected, samples: int) -> tuple[Task, Outcome]:
        claim, asked_at = self._begin(held, suite)
        # A mistyped URL on somebody's laptop says nothing about the data, and must page nobody.
        outcome, is_recorded = held.run(claim, self.datasources, asked_at, samples, tells_of_outages=False)
        if outcome and not (is_recorded or outcome.is_unreachable):
            warn(f"`{suite.name}` was changed or cancelled meanwhile; this is not recorded")
        if claim.unowned:
            left_out = count(len(claim.unowned), "check")
            note(f"`{suite.name}` has {left_out} from outside git, which only --suite runs")
        return claim.task, outcome or failure_of(
            claim.task.checks, "the run was cancelled, or lost its lease"
        )

    def _begin(self, held: HeldRuns, suite: Selected) -> tuple[Claim, float]:
        is_named = suite.id in self.named
        open_to_all = None if is_named else tuple(id_ for id_, each in self.served.items() if each.unowned)
        has_waited = False
        while True:
            asked_at = time.monotonic()
            if claim := self.call(
                runs.begin, suite=suite.id, seconds=RUN_LEASE_SECONDS, open_to_all=open_to_all
            ):
                return claim, asked_at
            if not has_waited:
                note(f"waiting for another run of `{suite.name}` to end")
            has_waited = True
            if held.abandoning.wait(_SECONDS_BETWEEN_TRIES):
                raise CannotRun("interrupted")


def select_suites(
    call: Call,
    datasources: Datasources,
    *,
    suites: Sequence[str] = (),
    tags: Sequence[str] = (),
    team: str | None = None,
    env: str | None = None,
    to_run: bool = True,
) -> StoredSuites:
    """Those that are named, and those of `team` that have all of `tags`; with nothing given, all.

    Unless they are only to be listed, a named one that cannot run here is an error. Of the others, those are
    left out, with a note, that have no checks or datasource, that the caller may not edit, that no source
    owns, or that only dbt can test.
    """
    references = tuple(suite_in_env(call, suite, env) for suite in suites)
    selection = call(runs.select, suites=references, tags=tuple(tags), env=env, team=team)
    if not selection.suites:
        tagged = f" with the {'tag' if len(tags) == 1 else 'tags'} {listing(list(tags))}" if tags else ""
        tagged += f" of the team `{team}`" if team else ""
        note(f"the workspace has no suite{tagged}{f' in env `{env}`' if env else ''}")
    named = {
        each.id
        for each in selection.suites
        if each.name in references or each.id in map(str.lower, references)
    }
    connections = {each.id: each for each in selection.connections}
    served = {id_: found for id_, each in connections.items() if (found := datasources.settings_for(each))}

    def obstacle(suite: Selected) -> str | None:
        if not suite.has_checks:
            return "no checks"
        if suite.is_ephemeral:
            return ONLY_DBT_CAN_TEST
        if not (datasource := served.get(suite.connection_id)):
            name = connections[suite.connection_id].name if suite.connection_id in connections else "NAME"
            return f"no datasource; give --datasource {name}=URL, or {variable_for(name)}"
        if not suite.may_record:
            return "recording results needs edit access"
        if not (suite.is_owned or datasource.unowned or suite.id in named):
            return "not from a source; give --suite, or `unowned: true` to the datasource"
        return None

    left_out: dict[str, list[str]] = {}
    chosen = []
    for suite in selection.suites:
        if not to_run or not (why := obstacle(suite)):
            chosen.append(suite)
        elif suite.id in named:
            raise CannotRun(f"cannot run `{suite.name}`: {why}")
        else:
            left_out.setdefault(why, []).append(suite.name)
    for why, names in left_out.items():
        note(f"{count(len(names), 'suite')} left out ({why}): {listing(names)}")
    return StoredSuites(call, datasources, chosen, named, served)
