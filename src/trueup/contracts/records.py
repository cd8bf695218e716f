"""What passes between the planner and the store of contracts."""

from typing import Any

from msgspec import Struct, json

from trueup.contracts.claims import Meaning
from trueup.contracts.model import Contract
from trueup.documents.problems import Location


class Declared(Struct, frozen=True, omit_defaults=True):
    contract: Contract
    places: dict[str, Location] = {}


decode_declared = json.Decoder(Declared).decode


class Receipt(Struct, frozen=True, omit_defaults=True):
    """What is remembered of the file that was last applied."""

    digest: str = ""  # of the contract that it declared
    states: tuple[str, ...] = ()  # which of `status` and `stage` it spelled out


class Applied(Struct, frozen=True):
    """A contract as the planner last wrote it."""

    contract: Contract
    receipt: Receipt = Receipt()


class Record(Struct, frozen=True):
    """A stored contract. An edit made in SQL sets `current` apart from `applied`."""

    current: Contract
    applied: Applied | None  # None once it is pruned


class Facts(Struct):
    """What the workspace already holds, of the ids and subjects that a pass asks for."""

    ids: dict[int, Meaning] = {}
    subjects: dict[str, str] = {}
    pins: list[Any] = []
