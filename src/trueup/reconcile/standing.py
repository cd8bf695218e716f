"""What a source's last pass left standing. It lets the next pass report on files without reading them."""

from msgspec import Struct, json

from trueup.documents.problems import Problem
from trueup.planning.holds import Hold
from trueup.reconcile.report import Entry, Named, Report, Summary
from trueup.sources.snapshot import Commit

STATES = ("synced", "drifted", "refused", "orphaned", "held")


class Notes(Struct, omit_defaults=True):
    """All that there is to say about one path. Most paths have none."""

    problems: list[Problem] = []
    warnings: list[Problem] = []
    unmanaged: list[Entry] = []
    pending: list[Entry] = []
    orphans: list[Named] = []
    # Since which pass something here has been refused, held, orphaned or left to drift. What becomes of
    # such a path can hang on anything, so it is judged again whenever anything at all has changed.
    unsettled_since: int = 0
    from_commit: bool = False  # what waits here came from git, not from an edit in the workspace
    fingerprint: str = ""  # of a refused file
    broken_since: int = 0  # the pass at which a file that is too broken to declare anything last changed


class Standing(Struct):
    revision: str | None = None
    commit: Commit | None = None
    settings: str = ""  # digests: of the policy and this release,
    manifest: str = ""  # of the manifest,
    conditions: str = ""  # and of what is suspended or frozen
    seen_seq: int = 0  # the last audit event whose change this reflects
    relocated: bool = False  # the URL or path has changed, and something from before is left
    # Resources and checks owned when too much was first held, so that newer ones cannot make it look small.
    owned_when_held: tuple[int, int] | None = None
    documents: int = 0
    unchanged: int = 0
    states: dict[str, dict[str, int]] = {}  # by kind
    notes: dict[str, Notes] = {}
    held: list[Hold] = []
    problems: list[Problem] = []  # of the source as a whole
    paused: str | None = None

    def unsettled_paths(self) -> set[str]:
        return {path for path, notes in self.notes.items() if notes.unsettled_since}

    def report(self, source: str, *, dry_run: bool = False) -> Report:
        """The report of a pass that has nothing to do."""
        notes = [self.notes[path] for path in sorted(self.notes)]
        return Report(
            source=source,
            revision=self.revision,
            dry_run=dry_run,
            summary=Summary(unchanged=self.unchanged),
            resources=[entry for note in notes for entry in note.unmanaged],
            orphans=[orphan for note in notes for orphan in note.orphans],
            held=self.held,
            problems=self.problems + [problem for note in notes for problem in note.problems],
            warnings=[warning for note in notes for warning in note.warnings],
            pending=[entry for note in notes for entry in note.pending],
            paused=self.paused,
        )


decode_standing = json.Decoder(Standing).decode
