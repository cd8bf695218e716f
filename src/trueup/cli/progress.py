"""A progress bar that appears once the work has taken half a second."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_PATIENCE_SECONDS = 0.5


@contextmanager
def showing_progress() -> Iterator[Callable[[str, int, int], None]]:
    latest = ("Starting", 0, 0)
    finished = threading.Event()

    def report(stage: str, done: int, total: int) -> None:
        nonlocal latest
        latest = stage, done, total

    def show() -> None:
        if finished.wait(_PATIENCE_SECONDS):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TimeElapsedColumn

        columns = ("{task.description}", BarColumn(), "{task.fields[counted]}", TimeElapsedColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
            task = bar.add_task("", counted="", total=None)
            while not finished.wait(0.1):
                stage, done, total = latest
                bar.tasks[task].total = total or None
                counted = f"{done:,} of {total:,}" if total else ""
                bar.update(
                    task, description=stage, completed=min(done, total - 1), counted=counted, refresh=True
                )

    painter = threading.Thread(target=show, daemon=True)
    painter.start()
    try:
        yield report
    finally:
        finished.set()
        painter.join()
