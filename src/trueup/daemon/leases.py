"""Which sources, sinks and destinations this process may act for."""

import fcntl
import math
import os
import secrets
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Set
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import groupby
from pathlib import Path

import structlog

from trueup.errors import CannotRun
from trueup.workspace import leases, migrating
from trueup.workspace.database import Db, Workspace

Fence = Callable[[Db], AbstractContextManager[object]]

log = structlog.get_logger()


class LeaseLost(CannotRun):
    """Another replica has taken over. Nothing was written, and nothing has failed."""


class Alone:
    """On SQLite there are no replicas, so there is never a lease to wait for."""

    def fence(self, lease: str) -> Fence | None:
        """What each write must pass through; None if the lease was not ours when we last looked."""
        return nullcontext

    def leads(self, lease: str) -> bool:
        """Whether the lease is ours for certain."""
        return True

    def keep_up(self) -> Collection[str]:
        """To be called often. Returns the leases that were won or lost."""
        return ()

    def resign(self) -> None:
        """Let the others take over now."""

    def offer(self, offers: list[str]) -> None:
        """The leases that we would take. Any other that we hold is given up."""

    def last_for(self, seconds: float) -> None:
        """Set how long a lease lasts, from the next renewal on."""

    def offered_by_others(self, db: Db) -> set[str]:
        return set()


class Replica:
    """One of several daemons on PostgreSQL. It has the methods of `Alone`, and goes by the lease rows."""

    def __init__(self, workspace: Workspace, offers: list[str], seconds: float, state_dir: Path) -> None:
        self.id = secrets.token_hex(8)
        self._workspace, self._offers, self._seconds = workspace, offers, seconds
        self._predecessor = _take_over_state_folder(state_dir / "replica", self.id)
        self._epochs: dict[str, int] = {}
        self._renewed_at = self._good_until = -math.inf
        self._is_outdated = False
        log.info("joining", replica=self.id)

    def fence(self, lease: str) -> Fence | None:
        if (epoch := self._epochs.get(lease)) is None:
            return None

        @contextmanager
        def fence(db: Db) -> Iterator[None]:
            if not leases.pin(db, lease, epoch):
                raise LeaseLost(f"another replica has taken over the {lease}")
            yield

        return fence

    def leads(self, lease: str) -> bool:
        return lease in self._epochs and time.monotonic() < self._good_until

    def keep_up(self) -> Collection[str]:
        started = time.monotonic()
        if started < self._renewed_at + min(1, self._seconds / 5):
            return ()
        before, offers, seconds = self._epochs, self._offers, self._seconds
        self._epochs = self._take_share() if self._renew(offers, seconds) else {}
        self._renewed_at, self._good_until = started, started + seconds
        moved = {lease for lease, _ in before.items() ^ self._epochs.items()}
        for lease in sorted(moved):
            log.info("leading" if lease in self._epochs else "no longer leading", lease=lease)
        return moved

    def resign(self) -> None:
        self._epochs = {}
        with leases.briefly(self._workspace) as db:
            leases.expire(db, self.id)

    def offer(self, offers: list[str]) -> None:
        self._offers = offers

    def last_for(self, seconds: float) -> None:
        self._seconds = seconds

    def offered_by_others(self, db: Db) -> set[str]:
        return {name for id_, offered in leases.living(db).items() if id_ != self.id for name in offered}

    def _renew(self, offers: list[str], seconds: float) -> bool:
        # A transaction of its own: nobody can evict a replica whose row they cannot see yet.
        with leases.briefly(self._workspace) as db:
            try:
                migrating.stored_revision(db)
            except CannotRun as outdated:
                if not self._is_outdated:
                    log.error("no longer reconciling", error=str(outdated))
                    leases.withdraw(db, self.id)
                    self._is_outdated = True
                return False
            leases.renew(db, self.id, seconds, offers)
        return True

    def _take_share(self) -> dict[str, int]:
        with leases.briefly(self._workspace) as db:
            if ended := leases.evict_expired(db):
                log.warning("ended the transactions of a replica that has expired", transactions=ended)
            if predecessor := self._predecessor:
                self._predecessor = None  # if this fails, its leases still run out
                leases.expire(db, predecessor)
            offers, held = leases.living(db), leases.all_leases(db)
            wanted = spread(offers, {name: lease.holder for name, lease in held.items()})
            ours = {name for name, lease in held.items() if lease.holder == self.id}
            for name in sorted(ours | offers.get(self.id, set())):
                seen, is_for_us = held.get(name), wanted.get(name) == self.id
                holder = seen.holder if seen else None
                if is_for_us and holder not in offers:
                    moved = leases.hand(db, name, seen, self.id)
                elif not is_for_us and holder == self.id:
                    moved = leases.hand(db, name, seen, None)
                else:
                    continue
                if moved:
                    held[name] = moved
        return {name: lease.epoch for name, lease in held.items() if lease.holder == self.id}


Leader = Alone | Replica


def spread(offers: Mapping[str, Set[str]], holders: Mapping[str, str | None]) -> dict[str, str]:
    """A living replica for each lease that one offers to take: evenly, and moving as few as that allows.

    Every replica works out the same answer from the same rows.
    Replicas offer different leases while a new configuration rolls out. Each kind of lease, which is the
    first word of its name, is spread by itself: a sink is little work beside a source.
    """
    names = sorted({name for offered in offers.values() for name in offered})
    chosen: dict[str, str] = {}
    for _, of_kind in groupby(names, lambda name: name.partition(" ")[0]):
        chosen |= _evenly(list(of_kind), offers, holders)
    return chosen


def _evenly(
    names: list[str], offers: Mapping[str, Set[str]], holders: Mapping[str, str | None]
) -> dict[str, str]:
    chosen = {
        name: holder for name in names if (holder := holders.get(name)) and name in offers.get(holder, ())
    }
    load = Counter(chosen.values())

    def idlest(name: str) -> str:
        return min((id_ for id_ in offers if name in offers[id_]), key=lambda id_: (load[id_], id_))

    for name in names:
        if name not in chosen:
            chosen[name] = idlest(name)
            load[chosen[name]] += 1
    for name in names:
        holder, other = chosen[name], idlest(name)
        if load[holder] > load[other] + 1:
            chosen[name] = other
            load.update({holder: -1, other: 1})
    return chosen


def _take_over_state_folder(file: Path, replica: str) -> str | None:
    """Returns the replica that last used the folder, if it has ended: it held this lock while it lived."""
    file.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(file, os.O_RDWR | os.O_CREAT, 0o600)  # open for the life of the process
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        return None
    predecessor = os.read(descriptor, len(replica)).decode(errors="replace")
    os.pwrite(descriptor, replica.encode(), 0)
    return predecessor if predecessor.isalnum() else None
