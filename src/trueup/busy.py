"""Ask a busy trueup server again. With a 429 it has done nothing, so a write is safe to repeat."""

import random
from collections.abc import Callable
from time import monotonic, sleep

import httpx

from trueup.outbound.waits import retry_after

_SHORTEST_PAUSE = 0.5


def when_not_busy(ask: Callable[[], httpx.Response], seconds: float) -> httpx.Response:
    """The first answer that is not a 429, or the last one that `seconds` leave time for."""
    deadline = monotonic() + seconds
    while (response := ask()).status_code == 429:
        # Clients that were turned away together should not come back together.
        pause = max(retry_after(response.headers.get("retry-after", "")), _SHORTEST_PAUSE) + random.random()
        if monotonic() + pause > deadline:
            break
        sleep(pause)
    return response
