"""What passes between the planner and the store of contracts."""

from typing import Any

from msgspec import Struct, json

from trueup.contracts.claims import Meaning
from trueup.contracts.model import Contract, Finding, Metadata, Proven
from trueup.documents.problems import Location
from trueup.packing import packed, unpacked

# The API may not change these in a contract that a file owns; nor `status` and `stage`, if it states them.
THE_FILES_ALONE = frozenset({"versions", "ruleset", "tags", "nextCompatibilityGroup"})


class Declared(Struct, frozen=True, omit_defaults=True):
    contract: Contract
    places: dict[str, Location] = {}
    proven: Proven = frozenset()
    in_place: bool = False  # its file has `schema`, so this is only the latest version
    unmatched: tuple[Finding, ...] = ()  # with `in_place`: faults, unless an earlier version has the field
    states_backward: bool = False  # its file spells out the default `compatibility`


def encode_declared(declared: Declared, compactly: bool) -> bytes:
    """A pass holds every declaration at once, and schemas shrink to a fraction."""
    return packed(json.encode(declared), compactly)


def decode_declared(encoded: bytes) -> Declared:
    return _decode_declared(unpacked(encoded))


_decode_declared = json.Decoder(Declared).decode


class Receipt(Struct, frozen=True, omit_defaults=True):
    """What is remembered of the file that was last applied."""

    digest: str = ""  # of the contract that it declared
    states: tuple[str, ...] = ()  # which of `status` and `stage` it spelled out
    states_backward: bool = False  # as in `Declared`


class Applied(Struct, frozen=True):
    """The definition from which a source's next step is judged."""

    contract: Contract
    receipt: Receipt = Receipt()


class Record(Struct, frozen=True):
    """A stored contract. Drift, from SQL or the API, sets `current` apart from `applied`."""

    current: Contract
    applied: Applied | None  # None once it is pruned


class State(Struct, frozen=True, omit_defaults=True):
    """A `Record` as its history keeps it: with one copy of the contract, unless it has drifted."""

    contract: Contract
    receipt: Receipt | None = None
    drifted_from: Contract | None = None


def encode_record(record: Record) -> bytes:
    if record.applied is None:
        return json.encode(State(record.current))
    drifted_from = None if record.applied.contract == record.current else record.applied.contract
    return json.encode(State(record.current, record.applied.receipt, drifted_from))


def decode_record(encoded: str | bytes) -> Record:
    state = _decode_state(encoded)
    applied = None if state.receipt is None else Applied(state.drifted_from or state.contract, state.receipt)
    return Record(state.contract, applied)


_decode_state = json.Decoder(State).decode


class _ReceiptAlone(Struct):
    receipt: Receipt | None = None


def decode_receipt(encoded: str | bytes) -> Receipt | None:
    return json.decode(encoded, type=_ReceiptAlone).receipt


class _VersionOutline(Struct, rename="camel"):
    compatibility_group: str | None = None


class _Outline(Struct, rename="camel"):
    metadata: Metadata = Metadata()
    versions: list[_VersionOutline] = []
    next_compatibility_group: str | None = None


class _StateOutline(Struct):
    contract: _Outline


def decode_metadata(encoded: str | bytes) -> tuple[Metadata, str | None]:
    """A record's metadata and compatibility group. It skips the tags of every version, which are the bulk."""
    contract = json.decode(encoded, type=_StateOutline).contract
    last_group = contract.versions[-1].compatibility_group if contract.versions else None
    return contract.metadata, contract.next_compatibility_group or last_group


class Facts(Struct):
    """What the workspace already holds, of the ids and subjects that a pass asks for."""

    ids: dict[int, Meaning] = {}
    subjects: dict[str, str] = {}
    pins: list[Any] = []
