"""What every child process of ours does, whatever its work."""

import multiprocessing
import os
import threading
from collections.abc import Callable


def end_with_parent(tidy_up: Callable[[], object] = lambda: None) -> None:
    """A parent that is killed cannot end its children, so a thread in each child waits for that."""

    def wait_and_end() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            tidy_up()
            os._exit(1)

    threading.Thread(target=wait_and_end, daemon=True).start()
