"""What surrounds one contract: its past, its consumers and its suites. Every role may read."""

from typing import Literal

from msgspec import DecodeError, Struct

from trueup.contracts.claims import subjects_of
from trueup.contracts.lifecycle import steps_passed
from trueup.contracts.merging import KEEP_EVERY_VERSION
from trueup.contracts.model import DRAFT, STAGES, Contract, Metadata
from trueup.contracts.platform import document as platform
from trueup.contracts.platform.model import Platform
from trueup.contracts.platform.pins import StoredPin, misfits
from trueup.documents.problems import Refused
from trueup.services.contracts import View
from trueup.services.session import Session
from trueup.services.suites import visible_suites
from trueup.suites.health import Health
from trueup.workspace import resources
from trueup.workspace.contracts import surroundings
from trueup.workspace.pins import live_pins
from trueup.workspace.runs import health, queue
from trueup.workspace.suite_listing import Listed


class Consumer(Struct):
    consumer: str
    major: int
    projections: list[str]
    state: Literal["fits", "misfit", "unknown"]  # unknown: an edit in SQL has damaged it or the contract
    reasons: list[str]


class DerivedSuite(Struct):
    suite: Listed
    health: Health


def team_of(session: Session, *, contract: View) -> str:
    with session.workspace.reading() as db:
        return surroundings.team_of(db, contract.id)


def subjects(contract: Contract) -> tuple[str, ...]:
    """The names by which Confluent's clients find it. They cannot read an ODCS or platform contract."""
    return () if contract.artifact_type in KEEP_EVERY_VERSION else subjects_of(contract)


def passed(session: Session, *, contract: View) -> set[str]:
    """The statuses and stages that it is known to have been through."""
    now, first = contract.metadata, Metadata()
    wants_status, wants_stage = now.status not in (None, DRAFT), now.stage in STAGES[1:]
    with session.workspace.reading() as db:
        for each in surroundings.recorded_metadata(db, contract.id) if wants_status or wants_stage else ():
            first = Metadata(status=first.status or each.status, stage=first.stage or each.stage)
            if (first.status or not wants_status) and (first.stage or not wants_stage):
                break
    return steps_passed(first, now)


def consumers(session: Session, *, contract: Contract) -> list[Consumer]:
    """By name, each judged as `trueup pin check` would. Only a platform contract can have any."""
    if contract.artifact_type != platform.ARTIFACT_TYPE:
        return []
    with session.workspace.reading() as db:
        pins = sorted(live_pins(db, contract.identity), key=lambda pin: pin.consumer)
    try:
        published = platform.platform_of(contract.latest) if contract.latest else None
    except (Refused, DecodeError):
        published = None
    return [_judged(pin, published) for pin in pins]


def derived_suites(session: Session, *, contract: View) -> list[DerivedSuite]:
    """The suites that the contract's file also declares, by name."""
    if not (contract.source and contract.path):
        return []
    with session.workspace.reading() as db:
        ids = [each.id for each in resources.owned_by(db, contract.source, [contract.path])]
        suites = [suite for suite in visible_suites(session, db, ids) if suite.derived]
        healths = health.of_suites(db, [suite.id for suite in suites], queue.late_by(db))
    return [DerivedSuite(suite, healths[suite.id]) for suite in suites]


def _judged(stored: StoredPin, published: Platform | None) -> Consumer:
    try:
        pin = stored.decoded()
    except DecodeError:
        return Consumer(stored.consumer, stored.major, [], "unknown", [])
    reasons = [message for _, _, message in misfits(pin, published)] if published else []
    return Consumer(
        pin.consumer,
        pin.major,
        pin.used,
        "misfit" if reasons else "fits" if published else "unknown",
        reasons,
    )
