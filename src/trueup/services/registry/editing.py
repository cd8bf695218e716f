"""Change contracts outside git. Each change is planned and written as a pass's would be.

A `body` is a request's JSON, in the spelling of a `Contract` document.
"""

from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from msgspec import Struct, structs

from trueup.contracts import definition
from trueup.contracts.document import (
    ArtifactShape,
    EditableMetadataShape,
    ExternalTags,
    MetadataShape,
    NewVersionShape,
    SettingsShape,
)
from trueup.contracts.lifecycle import STAGE_INVALID, STATUS_INVALID
from trueup.contracts.merging import KEEP_EVERY_VERSION, differences, overlaid
from trueup.contracts.model import Contract, Version
from trueup.contracts.records import THE_FILES_ALONE, Record, decode_record
from trueup.contracts.rules.checking import RULE_INVALID, ruleset_problems
from trueup.contracts.rules.model import RuleSet
from trueup.contracts.rules.shapes import RuleSetShape
from trueup.documents.problems import Problem, Refused, spell
from trueup.documents.reading import document_from
from trueup.documents.shapes import parse_shape
from trueup.planning.identity import Resource
from trueup.planning.kinds.contract import declare
from trueup.services import contracts
from trueup.services.editing import Edit, Edited, editing
from trueup.services.errors import Conflict, Forbidden, Invalid, refusal
from trueup.services.session import Session
from trueup.workspace import resources
from trueup.workspace.contracts import global_rules as stored_rules
from trueup.workspace.database import Stale

S = TypeVar("S")
Body = dict[str, Any]


class Saved(Struct):
    contract: Contract  # as it now is, or would be after a dry run
    warnings: list[Problem] = []


def create_contract(
    session: Session, *, body: Body, first_version: Body | None = None, dry_run: bool = False
) -> Saved:
    session.require("member")
    with _as_request():
        contract = definition.artifact_from(_parse(ArtifactShape, body))
        if first_version is not None:
            contract = _with_version(contract, _parse(NewVersionShape, first_version))
        definition.check(contract)
    exists = Conflict("contract_exists", f"the contract {contract.identity} exists")
    try:
        with editing(session, "contract", dry_run=dry_run) as edit:
            found = resources.by_keys(edit.db, [("contract", contract.identity)])
            named = [each for each in found if each.kind == "contract"]
            # One that was deleted in SQL is still its source's, which will put it back.
            if any(not each.is_pruned for each in named):
                raise exists
            for pruned in named:  # its consumers would take the new one for it, and git may yet bring it back
                _require_its_team(session, pruned)
            return _saved(contract, edit.save(declare(contract)))
    except Stale:
        raise exists from None


def add_version(
    session: Session, *, group_id: str, artifact_id: str, body: Body, dry_run: bool = False
) -> Saved:
    def change(contract: Contract) -> Contract:
        return _with_version(contract, _parse(NewVersionShape, body))

    return _edit(session, group_id, artifact_id, change, writes="versions", dry_run=dry_run)


def find_or_add_version(
    session: Session, *, group_id: str, artifact_id: str, body: Body, dry_run: bool = False
) -> tuple[Saved, Version]:
    """The newest version with this schema, its layout aside, or else a new one."""
    session.require("member")
    stored = contracts.get_definition(session, group_id=group_id, artifact_id=artifact_id)
    if stored.artifact_type in KEEP_EVERY_VERSION:
        raise _only_from_a_file(stored)
    with _as_request():
        shape = _parse(NewVersionShape, body)
        wanted = definition.posted_version(stored, shape).fingerprint

    def find(contract: Contract) -> Version | None:
        return next((each for each in reversed(contract.versions) if each.fingerprint == wanted), None)

    def change(contract: Contract) -> Contract:
        # Producers that start together all miss it at first, and must still agree on one version.
        return contract if find(contract) else _with_version(contract, shape)

    saved = Saved(stored)
    if not find(stored):
        saved = _edit(session, group_id, artifact_id, change, writes="versions", dry_run=dry_run)
    return saved, find(saved.contract) or saved.contract.versions[-1]


def update_contract(
    session: Session, *, group_id: str, artifact_id: str, body: Body, metadata: Body | None = None
) -> Saved:
    """Set those of `name`, `description`, `labels`, `compatibility` and `metadata` that are given."""

    def change(contract: Contract) -> Contract:
        given = _parse(SettingsShape, body).model_dump(exclude_unset=True)
        contract = contract if metadata is None else _with_metadata(contract, metadata)
        return structs.replace(
            contract, **given | ({"labels": given["labels"] or {}} if "labels" in given else {})
        )

    return _edit(session, group_id, artifact_id, change)


def set_metadata(session: Session, *, group_id: str, artifact_id: str, body: Body) -> Saved:
    """Replace it. The status, the stage, their dates and the reason stay when they are left out."""
    return _edit(session, group_id, artifact_id, lambda contract: _with_metadata(contract, body))


def set_status(session: Session, *, group_id: str, artifact_id: str, status: str) -> Saved:
    def change(contract: Contract) -> Contract:
        _parse(MetadataShape, {"status": status or ""})
        return structs.replace(contract, metadata=structs.replace(contract.metadata, status=status))

    return _edit(session, group_id, artifact_id, change, writes="status")


def promote(session: Session, *, group_id: str, artifact_id: str, stage: str) -> Saved:
    def change(contract: Contract) -> Contract:
        _parse(MetadataShape, {"stage": stage or ""})
        if contract.metadata.stage == stage:
            raise Invalid(STAGE_INVALID, f"{contract.identity} is in {stage} already")
        return structs.replace(contract, metadata=structs.replace(contract.metadata, stage=stage))

    return _edit(session, group_id, artifact_id, change, writes="stage")


def set_compatibility_group(session: Session, *, group_id: str, artifact_id: str, group: str) -> Saved:
    """Choose the group of the next version that is added."""

    def change(contract: Contract) -> Contract:
        return _in_group(
            contract, _parse(EditableMetadataShape, {"compatibilityGroup": group}).compatibility_group
        )

    return _edit(session, group_id, artifact_id, change, writes="versions")


def set_tags(session: Session, *, group_id: str, artifact_id: str, tags: dict[str, list[str]]) -> Saved:
    """Replace the external tags."""

    def change(contract: Contract) -> Contract:
        return structs.replace(contract, tags=definition.tags_from(_parse(ExternalTags, tags)))

    return _edit(session, group_id, artifact_id, change, writes="tags")


def set_ruleset(
    session: Session, *, group_id: str, artifact_id: str, version: str | None = None, body: Body
) -> Saved:
    """Replace the contract's rules, or one version's. An empty body removes them."""

    def change(contract: Contract) -> Contract:
        ruleset = _parse(RuleSetShape, body).stored()
        if version is None:
            return structs.replace(contract, ruleset=ruleset)
        chosen = contracts.version_in(contract, version)
        versions = (
            structs.replace(each, ruleset=ruleset) if each is chosen else each for each in contract.versions
        )
        return structs.replace(contract, versions=tuple(versions))

    return _edit(session, group_id, artifact_id, change, writes="ruleset")


def set_global_rules(session: Session, *, body: Body) -> RuleSet:
    """They run on every contract, those that a source owns too, so only an admin sets them."""
    session.require("admin")
    with _as_request():
        ruleset = _parse(RuleSetShape, body).stored()
    if faults := ruleset_problems(ruleset):
        raise refusal([Problem(location=spell(at), code=RULE_INVALID, message=why) for at, why in faults])
    with session.workspace.writing() as db:
        if stored_rules.load_global_rules(db) != ruleset:
            stored_rules.set_global_rules(db, ruleset)
            writer = session.writer(db)
            writer.event("global_rules.update", fields=["ruleset"])
            writer.finish()
    return ruleset


def _edit(
    session: Session,
    group_id: str,
    artifact_id: str,
    change: Callable[[Contract], Contract],
    *,
    writes: str | None = None,
    dry_run: bool = False,
) -> Saved:
    """`writes` is the field that the request is about, whether or not it would differ."""
    session.require("member")
    with session.workspace.reading() as db:
        resource_id = contracts.id_of(db, group_id, artifact_id)
    try:
        with editing(session, "contract", resource_id, dry_run=dry_run) as edit:
            if not (edit.resource and edit.stored and edit.stored.live):
                raise contracts.no_such_contract()
            current: Contract = edit.stored.state.current
            _refuse_what_a_file_sets(edit, {writes})
            _require_its_team(session, edit.resource)
            with _as_request():
                wanted = overlaid(change(current), current)
                fields = differences(current, wanted)
                _refuse_what_a_file_sets(edit, set(fields))
                if THE_FILES_ALONE.intersection(fields):
                    definition.check(wanted)
            return _saved(wanted, edit.save(declare(wanted)), _will_be_put_back(edit, fields))
    except Invalid as error:
        if error.code == STATUS_INVALID:
            raise Conflict(error.code, error.message) from None
        raise


def _require_its_team(session: Session, contract: Resource) -> None:
    source, team = contract.source, contract.team
    if not session.access.may_change_contract(source, team):
        session.require_reach("the contract", source, team)
        who = f"the team `{team}` or an admin" if team else "an admin"
        message = f"the source `{source}` owns this contract, so only {who} may change it outside git"
        raise Forbidden("contract_forbidden", message, source=source, team=team)


def _refuse_what_a_file_sets(edit: Edit, fields: Set[str | None]) -> None:
    assert edit.resource and edit.stored
    resource, record = edit.resource, cast(Record, edit.stored.state)
    stated = record.applied.receipt.states if record.applied else ()
    if resource.source and not resource.orphaned and fields & {*THE_FILES_ALONE, *stated}:
        message = f"this is set by {resource.path} in the source `{resource.source}`; change it there"
        raise Conflict("owned_by_source", message, source=resource.source, path=resource.path)
    if record.current.artifact_type in KEEP_EVERY_VERSION and fields & THE_FILES_ALONE:
        raise _only_from_a_file(record.current)


def _only_from_a_file(contract: Contract) -> Conflict:
    message = f"the versions, rules and tags of a {contract.artifact_type} contract come only from a file"
    return Conflict("only_from_a_file", message)


def _will_be_put_back(edit: Edit, fields: Sequence[str]) -> list[Problem]:
    resource = edit.resource
    if not (resource and resource.source) or resource.orphaned or {*fields} <= {"status", "stage"}:
        return []
    message = f"the next pass of the source `{resource.source}` puts back what this file states"
    return [Problem(path=resource.path or "", code="owned_by_source", message=message)]


def _saved(wanted: Contract, edited: Edited, warnings: Sequence[Problem] = ()) -> Saved:
    change = edited.outcome.change
    return Saved(
        decode_record(change.state).current if change else wanted, [*edited.outcome.notices, *warnings]
    )


def _with_version(contract: Contract, shape: NewVersionShape) -> Contract:
    version = definition.posted_version(contract, shape)
    if contract.version(version.version):
        raise Conflict("version_exists", f"{contract.identity} has a version {version.version} already")
    return structs.replace(contract, versions=(*contract.versions, version), next_compatibility_group=None)


def _with_metadata(contract: Contract, body: Body) -> Contract:
    given = _parse(EditableMetadataShape, body)
    metadata = given.stored()
    if metadata.deprecation_reason is None:
        metadata = structs.replace(metadata, deprecation_reason=contract.metadata.deprecation_reason)
    return _in_group(structs.replace(contract, metadata=metadata), given.compatibility_group)


def _in_group(contract: Contract, group: str | None) -> Contract:
    stays = contract.latest and contract.latest.compatibility_group == group
    return structs.replace(contract, next_compatibility_group=None if stays else group)


def _parse(shape: type[S], body: Any) -> S:
    return parse_shape(shape, document_from(body))


@contextmanager
def _as_request() -> Iterator[None]:
    try:
        yield
    except Refused as refused:
        raise refusal(refused.problems) from None
