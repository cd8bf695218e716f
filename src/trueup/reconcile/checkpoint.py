"""What a source's last pass left for the next, which can then report on files without reading them."""

from collections.abc import Iterable, Sequence

from msgspec import Struct, json

from trueup.documents.problems import Problem
from trueup.planning.doubts import tolerating
from trueup.planning.holds import Hold, StoredHold, shown
from trueup.planning.model import Leftovers
from trueup.planning.policy import Policy
from trueup.planning.teams import TeamPaths
from trueup.planning.trades import TradeOffer
from trueup.reconcile.report import Entry, Named, Orphan, Report, Summary
from trueup.sources.snapshot import Commit


class PathStatus(Struct, omit_defaults=True):
    """All that there is to say about one path. Most paths have none."""

    problems: list[Problem] = []
    refused_kind: str = ""  # with problems: what the file declares, or else seems to
    warnings: list[Problem] = []
    unmanaged: list[Entry] = []
    leftovers: dict[str, Leftovers] = {}  # by the id of a suite; destinations do not get them
    pending: list[Entry] = []
    moves: list[Entry] = []  # resources that wait to come to this file, and are otherwise as it says
    orphans: list[Named] = []
    refused_in: dict[str, str] = {}  # by the id of a resource that was here: the refused file that it went to
    broken_since: int = 0  # see `planning.orphans`
    tolerated: list[str] = []  # see `planning.doubts`; kept here while the file is refused or gone
    # Since which pass something here has been refused, held, orphaned or left to drift. What becomes of
    # such a path can depend on anything, so it is planned again whenever anything at all has changed.
    unsettled_since: int = 0
    settled_at: str | None = None  # the last commit before that
    refused_until: str | None = None  # every state since, up to this commit, was refused: none is read again
    from_commit: bool = False  # something that waits here came from git
    from_edit: bool = False  # something that waits here came from an edit in the workspace

    def all_tolerated(self) -> list[str]:
        if self.problems or self.tolerated:
            return self.tolerated
        return tolerating(
            self.warnings, ((entry.id, name) for entry in self.unmanaged for name in entry.unmanaged)
        )


_SETTLED = PathStatus()
# Until such a hold is approved, its files have the problems that the approval would waive.
_WAIVERS = ("lifecycle", "undo")


class Behind(Struct, frozen=True):
    """The commits that have changed a hold's files since those were last in sync."""

    newest: Sequence[Commit] = ()
    count: int = 0


class Checkpoint(Struct):
    revision: str | None = None
    commit: Commit | None = None
    policy: Policy | None = None
    envs: tuple[str, ...] = ()  # in its manifest's order
    settings: str = ""  # digests: of the policy and this release,
    manifest: str = ""  # of the manifest,
    conditions: str = ""  # and of what is suspended, frozen or rolled back
    seen_seq: int = 0  # the last audit event whose change this reflects
    relocated: bool = False  # the URL or path has changed, and something from before is left
    connections: dict[str, str] = {}  # the workspace's: each type, by id
    aliases: dict[str, str] = {}  # identities that resources lately had or were about to get, with their ids
    documents: int = 0
    unchanged: int = 0
    paths: dict[str, PathStatus] = {}
    problems: list[Problem] = []  # of the source as a whole
    unused_bindings: list[Problem] = []
    behind: dict[str, Behind] = {}  # by the id of a hold
    paused: str | None = None
    offer: TradeOffer | None = None  # see `planning.trades`
    has_leftovers: bool = False  # whether the release that wrote it noted them

    @property
    def teams(self) -> tuple[TeamPaths, ...]:
        return self.policy.teams if self.policy else ()

    def status_of(self, path: str) -> PathStatus:
        return self.paths.get(path, _SETTLED)

    def refused_elsewhere(self) -> dict[str, str]:
        """By a resource's id, the refused file that it went to or may have. Such a one is no orphan yet."""
        return {id_: path for status in self.paths.values() for id_, path in status.refused_in.items()}

    def unsettled_paths(self) -> set[str]:
        return {path for path, status in self.paths.items() if status.unsettled_since}

    def waivable(self, held: Iterable[Hold]) -> dict[Problem, Hold]:
        """The problems that approving a hold would end."""
        return {
            problem: hold
            for hold in held
            if hold.code in _WAIVERS
            for each in hold.resources
            for problem in self.status_of(each.path or "").problems
        }

    def report(self, source: str, holds: Iterable[StoredHold], *, dry_run: bool = False) -> Report:
        """The report of a pass that has nothing to do."""
        statuses = [self.paths[path] for path in sorted(self.paths)]
        held = shown(holds)
        waivable = self.waivable(held)
        # A broken file that many others need refuses each of them, and is told of once.
        problems = self.problems + list(dict.fromkeys(it for status in statuses for it in status.problems))
        return Report(
            source=source,
            revision=self.revision,
            dry_run=dry_run,
            summary=Summary(unchanged=self.unchanged),
            resources=[entry for status in statuses for entry in status.unmanaged],
            orphans=[
                Orphan(it.kind, it.name, it.id, it.path, status.refused_in.get(it.id or ""))
                for status in statuses
                for it in status.orphans
            ],
            held=held,
            problems=problems,
            warnings=[*dict.fromkeys(it for each in statuses for it in each.warnings), *self.unused_bindings],
            pending=[entry for status in statuses for entry in status.pending],
            paused=self.paused,
            waivable=[it for it in problems if it in waivable] if waivable else [],
        )


decode_checkpoint = json.Decoder(Checkpoint).decode
