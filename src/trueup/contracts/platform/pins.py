"""A consumer's pin, and whether the contract that is published still suits it."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct, json

from trueup.contracts.platform import wire
from trueup.contracts.platform.model import GROUP, Platform
from trueup.contracts.platform.types import unknown
from trueup.documents.problems import Location, Problem
from trueup.documents.reading import Document


class Pin(Struct, frozen=True):
    consumer: str
    contract: str  # with its group: `platform/order-platform`
    major: int
    projections: tuple[str, ...] = ()
    examples: dict[str, list[dict[str, Any]]] = {}

    @property
    def used(self) -> list[str]:
        """The projections that it lists or has examples for."""
        return list(dict.fromkeys([*self.projections, *self.examples]))

    def place_of(self, projection: str) -> Location:
        listed = projection in self.projections
        return ("projections", self.projections.index(projection)) if listed else ("examples", projection)

    def stored(self) -> "StoredPin":
        projections, examples = sorted(set(self.projections)), json.encode(self.examples, order="sorted")
        return StoredPin(
            self.contract, self.consumer, self.major, json.encode(projections).decode(), examples.decode()
        )


class StoredPin(Struct, frozen=True):
    """A row of `pins`. JSON stays text, so that whatever an edit in SQL left can be read and healed."""

    contract: str
    consumer: str
    major: int
    projections: str
    examples: str

    @property
    def identity(self) -> str:
        return f"{self.contract}/{self.consumer}"

    def decoded(self) -> Pin:
        """Raises `msgspec.DecodeError`."""
        projections = json.decode(self.projections, type=tuple[str, ...])
        examples = json.decode(self.examples, type=dict[str, list[dict[str, Any]]])
        return Pin(self.consumer, self.contract, self.major, projections, examples)

    def fields_unlike(self, other: "StoredPin") -> tuple[str, ...]:
        return tuple(name for name in self.__struct_fields__ if getattr(self, name) != getattr(other, name))


class Verdict(Struct):
    """What `pin check` and `pin verify` report."""

    consumer: str
    contract: str
    major: int
    published: str | None
    problems: list[Problem] = []
    warnings: list[Problem] = []
    calls: int = 0


def left_behind(pins: Iterable[StoredPin], major: int) -> str | None:
    """The warning for a contract that has reached `major`, if any consumer has not."""
    behind = sorted(f"`{pin.consumer}` (on {pin.major})" for pin in pins if pin.major < major)
    return f"MAJOR {major} leaves these consumers behind: {', '.join(behind)}" if behind else None


def read_pin(document: Document) -> Pin:
    """Raises `Refused`."""
    # Late, because a pass that only looks at stored pins needs no pydantic.
    from trueup.contracts.platform.shapes import PinShape
    from trueup.documents.shapes import parse_shape

    shape = parse_shape(PinShape, document)
    contract = f"{GROUP}/{shape.contract}"
    return Pin(shape.consumer, contract, shape.major, tuple(shape.projections), shape.examples)


def check(pin: Pin, document: Document, published: Platform | None) -> Verdict:
    """Drift is a problem; an example that the contract does not allow is a warning."""
    verdict = Verdict(pin.consumer, pin.contract, pin.major, published.version if published else None)
    if published is None:
        message = f"the workspace has no platform contract `{pin.contract}`"
        verdict.problems = [document.problem(("contract",), "pin_contract_gone", message)]
    else:
        verdict.problems = [document.problem(*misfit) for misfit in misfits(pin, published)]
        verdict.warnings = list(_unfit_examples(pin, document, published))
    return verdict


def misfits(pin: Pin, published: Platform) -> Iterator[tuple[Location, str, str]]:
    """Why the consumer cannot use what is published: where in its file, a code and a message."""
    if pin.major != published.major:
        message = f"`{pin.consumer}` pins MAJOR {pin.major}, and `{published.name}` is at {published.version}"
        yield ("major",), "pin_major_differs", message
    offered = {projection.name: projection for projection in published.projections}
    for name in pin.used:
        if name not in offered:
            message = f"in `{published.name}` {published.version}: {unknown('projection', name, offered)}"
            yield pin.place_of(name), "pin_projection_gone", message


def _unfit_examples(pin: Pin, document: Document, published: Platform) -> Iterator[Problem]:
    """Where an example is not a call that the contract allows."""
    records = published.rows()
    for projection in published.projections:
        parameters = {parameter.name: parameter for parameter in projection.parameters}
        for n, example in enumerate(pin.examples.get(projection.name, ())):
            at = ("examples", projection.name, n)
            for name in example:
                if name not in parameters:
                    yield document.problem(
                        (*at, name), "example_invalid", unknown("parameter", name, parameters)
                    )
            for place, cause in wire.field_misfits(example, projection.parameters, records, at):
                yield document.problem(place, "example_invalid", f"the parameter {cause}")
