"""One pass that a person asks for, outside the daemon's own loop."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from trueup.config.freeze_windows import why_frozen
from trueup.config.guards import decode_guards, guarded
from trueup.config.settings import SourceSettings
from trueup.errors import CannotRun
from trueup.reconcile.job import Job, Result
from trueup.reconcile.passes import reconcile
from trueup.reconcile.preview import Preview, as_preview
from trueup.services.errors import Invalid, NotFound
from trueup.services.session import Session, command
from trueup.services.sources import existing
from trueup.sources.opening import open_source
from trueup.workspace import sources
from trueup.workspace.database import Workspace


@command
def plan(
    session: Session, *, name: str | None = None, ref: str | None = None, show_values: bool = False
) -> Preview:
    """What the daemon's pass over `ref` would do, with its own settings and credentials."""
    from trueup.sources.git.fetching import NoSuchRef

    session.require("planner")
    if ref == "":  # as from a job's variable that is not set, and the source's own ref would show no change
        raise Invalid("ref_invalid", "the ref is empty; give a branch, tag or commit")
    if name is None:
        with session.workspace.reading() as db:
            name = existing(db, None).name
    session.require_in(name, "planner")
    with session.daemons_job(name) as job:
        if job is None:
            raise NotFound("source_not_found", f"this daemon is not configured with a source `{name}`")
        try:
            return preview(session.workspace, replace(job, revision=ref), show_values=show_values)
        except NoSuchRef as error:
            raise NotFound("ref_not_found", str(error)) from None
        except CannotRun as error:
            # An outage has a class of its own, or a driver's error behind it. The rest is about the ref.
            if ref and type(error) is CannotRun and error.__cause__ is None:
                raise Invalid("ref_invalid", str(error)) from None
            raise


def preview(workspace: Workspace, job: Job, *, show_values: bool = False) -> Preview:
    return previewed(workspace, job, show_values=show_values)[0]


def previewed(workspace: Workspace, job: Job, *, show_values: bool) -> tuple[Preview, Result]:
    result = reconcile(workspace, replace(job, dry_run=True, previews=True, show_values=show_values))
    return as_preview(result.report, show_values=show_values), result


def job_for(workspace: Workspace, settings: SourceSettings, cache_dir: Path) -> Job:
    """Under the name of a daemon's source, it is held to that daemon's guards."""
    with workspace.reading() as db:
        row = sources.find_source(db, settings.name)
    if row and row.guards:
        guards = decode_guards(row.guards)
        if not settings.address.needs_signature:
            for file in guards.key_files.values():
                if not Path(file).is_file():
                    raise CannotRun(
                        f"the source `{row.name}` takes only signed commits, and its daemon's trusted keys "
                        f"({file}) are not on this machine; give --config with a file that names them"
                    )
        settings = guarded(settings, guards)
    frozen = why_frozen(settings.freeze_windows, datetime.now(UTC))
    return Job(settings.name, open_source(settings.address, cache_dir), settings.policy, frozen=frozen)
