"""What one round is asked to do."""

from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field

from trueup.config.destinations import DestinationSettings
from trueup.config.freeze_windows import Window
from trueup.destinations.client import Client
from trueup.workspace.database import Db


@dataclass(frozen=True)
class Job:
    settings: DestinationSettings
    client: Client  # it outlives the round, and with it the pace of calls and any `Retry-After`
    dry_run: bool = False
    compares: bool = True  # False: only carry what has changed in the workspace
    full: bool = False  # read every object, whatever the listing says
    # By source. These two apply besides the guards that a source's daemon has stored.
    freeze_windows: Mapping[str, Sequence[Window]] = field(default_factory=dict)
    observed: Set[str] = frozenset()  # the sources in observe mode
    # Entered inside each transaction that writes; it raises if this process may no longer write.
    fence: Callable[[Db], AbstractContextManager[object]] = nullcontext
    is_hurried: Callable[[], bool] = lambda: False  # another round waits, so the sweep can stop
    progress: Callable[[str, int, int], None] = lambda _stage, _done, _total: None
