"""The half of `trueup check` that runs files, and stores nothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec import structs

from trueup.config.datasources import Datasources
from trueup.runs import engines
from trueup.runs.datasources import Datasource
from trueup.runs.model import Outcome, Task
from trueup.runs.pool import Pool
from trueup.runs.preparing import all_failed
from trueup.runs.side_by_side import most_at_once, side_by_side


@contextmanager
def running(
    tasks: Sequence[Task], datasources: Datasources, samples: int
) -> Iterator[Iterator[tuple[int, Outcome]]]:
    """Yields each task's position and outcome, as it ends. Enter it before this process has threads."""
    served = datasources.for_connections(
        c for task in tasks for c in (task.connection, *task.sources.values())
    )
    for url in {each.url for each in served}:
        engines.check_url(url)
        engines.load(url)
    import trueup.runs.executing  # noqa: F401 - before the fork, so that no child imports it again

    jobs: dict[Datasource, list[int]] = {}
    for position, task in enumerate(tasks):
        settings = datasources.settings_for(task.connection) or Datasource("", "", concurrency=1)
        jobs.setdefault(settings, []).append(position)
    unreachable: dict[str, str] = {}

    def run(position: int) -> Outcome:
        task = tasks[position]
        if not task.checks:
            return Outcome([])
        # Each try at a server that is down can take many seconds.
        if failure := unreachable.get(task.connection.id):
            return Outcome(all_failed(task, failure), failure=failure, is_unreachable=True)
        outcome = pool.run(structs.replace(task, samples=samples), served)
        if outcome.failure and outcome.is_unreachable:
            unreachable[task.connection.id] = outcome.failure
        return outcome

    with Pool(forked=most_at_once(jobs)) as pool:
        yield side_by_side(jobs, run)
