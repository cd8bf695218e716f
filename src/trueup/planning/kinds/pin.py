"""The pin kind, as a document and as a resource. A pin stands alone: its contract need not be stored."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import json, structs

from trueup.contracts.platform.model import GROUP
from trueup.contracts.platform.pins import StoredPin, read_pin
from trueup.documents.problems import Refused
from trueup.documents.reading import Document
from trueup.planning.model import (
    DELETE,
    Change,
    Context,
    Declaration,
    Fields,
    Outcome,
    PlanOptions,
    Reading,
    Risk,
    Stored,
)

decode_pin = json.Decoder(StoredPin).decode


def read(document: Document, context: Context) -> Reading:
    from trueup.contracts.platform.shapes import is_slug, without_group

    try:
        pin = read_pin(document).stored()
    except Refused as refusal:
        contract, consumer = without_group(document.data.get("contract")), document.data.get("consumer")
        if not (is_slug(contract) and is_slug(consumer)):
            raise
        return Reading([_declare(f"{GROUP}/{contract}/{consumer}", b"", document)], refusal.problems)
    return Reading([_declare(pin.identity, json.encode(pin), document)])


def json_schema() -> dict[str, Any]:
    from trueup.contracts.platform.shapes import PinShape
    from trueup.documents.shapes import editor_schema

    return editor_schema(PinShape, "trueup consumer pin")


def survey(declarations: Sequence[Declaration], facts: None) -> None:
    """One pin never depends on another."""


def plan(declaration: Declaration, stored: Stored | None, options: PlanOptions) -> Outcome:
    identity, body = declaration.identity, declaration.body
    if stored is None or not stored.live:
        return Outcome(Change("pin", identity, identity, "create", state=body))
    fields = decode_pin(body).fields_unlike(stored.state)
    return Outcome(Change("pin", identity, identity, "update", fields, state=body) if fields else None)


def removal_risk(stored: Stored, options: PlanOptions) -> Risk:
    return Risk(DELETE, ("delete",), resources=1)


def as_stored(declaration: Declaration, options: PlanOptions) -> Stored:
    return Stored(decode_pin(declaration.body), declaration.identity)


def fields_of(declaration: Declaration) -> Fields:
    return {("", field): value for field, value in structs.asdict(decode_pin(declaration.body)).items()}


def pins_by_contract(
    declarations: Iterable[Declaration], stored: Iterable[StoredPin]
) -> dict[str, list[StoredPin]]:
    """By the contract's identity. A pin that the pass declares takes the place of the stored one."""
    declared = (decode_pin(each.body) for each in declarations if each.kind == "pin" and each.body)
    grouped = defaultdict(list)
    for pin in {pin.identity: pin for pin in (*stored, *declared)}.values():
        grouped[pin.contract].append(pin)
    return dict(grouped)


def _declare(identity: str, body: bytes, document: Document) -> Declaration:
    return Declaration("pin", identity, identity, GROUP, body, document.path)
