"""When cycles are collected, and freed memory is given back.

Our data has few cycles, and a large pass makes millions of objects. So automatic collection is made rare,
and the kinds of work that do leave cycles say when they have.
"""

import gc
import itertools

_PASSES_BETWEEN_COLLECTIONS = 100
_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8  # glibc's
_passes = itertools.count(1)


def collect_rarely() -> None:
    gc.set_threshold(100_000)
    gc.callbacks.append(_spare_the_modules)


def _spare_the_modules(_phase: str, _details: dict[str, int]) -> None:
    """Nearly all that the first collection would look through was made by imports, and stays."""
    gc.callbacks.remove(_spare_the_modules)
    gc.freeze()


def keep_little_free_memory() -> None:
    """Call it before any thread starts.

    Left to itself, glibc keeps the room that large bodies took. It also has up to eight heaps for each core,
    and as threads come and go, each heap grows to the most that any thread has needed.
    """
    import ctypes

    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 1024 * 1024)
        mallopt(_M_ARENA_MAX, 2)


def after_compiling_schemas() -> None:
    """Compiled schemas are few objects but much memory, and the collector only counts objects."""
    gc.collect(0)


def after_a_pass() -> None:
    """A daemon's small passes never reach the threshold for the oldest objects."""
    if next(_passes) % _PASSES_BETWEEN_COLLECTIONS == 0:
        gc.collect()


def after_workers_end() -> None:
    """Those that a reload has replaced are old objects, and each keeps its connections and certificates."""
    gc.collect()


def before_exit() -> None:
    """Spares the interpreter a look through every object on its way out."""
    gc.freeze()
