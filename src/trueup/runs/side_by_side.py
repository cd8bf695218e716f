"""Run many suites at once, as far as each datasource allows."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import TypeVar

from trueup.runs.datasources import Datasource

Job = TypeVar("Job")
Result = TypeVar("Result")


def most_at_once(jobs: Mapping[Datasource, Sequence[object]]) -> int:
    return sum(min(len(its), datasource.concurrency) for datasource, its in jobs.items())


def side_by_side(
    jobs: Mapping[Datasource, Sequence[Job]], run: Callable[[Job], Result]
) -> Iterator[tuple[Job, Result]]:
    """Each as it ends. If the caller stops early, it is for the caller to end those that have begun."""
    waiting = {datasource: deque(its) for datasource, its in jobs.items()}
    running: dict[Future[Result], tuple[Datasource, Job]] = {}
    threads = ThreadPoolExecutor(most_at_once(jobs) or 1)
    try:
        while running or any(waiting.values()):
            busy = Counter(datasource for datasource, _ in running.values())
            for datasource, its in waiting.items():
                for _ in range(min(len(its), datasource.concurrency - busy[datasource])):
                    job = its.popleft()
                    running[threads.submit(run, job)] = datasource, job
            for ended in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(ended)[1], ended.result()
    finally:
        threads.shutdown(wait=False)
