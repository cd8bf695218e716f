"""New ids."""

import itertools
import secrets
import time
from collections.abc import Iterator


def new_ids() -> Iterator[str]:
    """Version 7 UUIDs in rising order, so that indexes grow at their end, which is much the cheapest."""
    milliseconds, nanoseconds = divmod(time.time_ns(), 1_000_000)
    start = f"{milliseconds:012x}7{nanoseconds * 4096 // 1_000_000:03x}{0x8000 | secrets.randbits(14):04x}"
    prefix = "-".join((start[:8], start[8:12], start[12:16], start[16:]))
    return (f"{prefix}-{count:012x}" for count in itertools.count(secrets.randbits(47)))
