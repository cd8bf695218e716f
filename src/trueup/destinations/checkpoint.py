"""What a round leaves for the next, besides its links."""

from msgspec import Struct

from trueup.destinations.model import Notes


class Progress(Struct):
    """The small part of a checkpoint, which tells whether the links are still true."""

    generations: dict[str, int] = {}  # by source: the pass that the links stand for
    due_by: str = ""  # if no round has ended by then, nobody is making them


class Checkpoint(Progress):
    notes: Notes = {}  # the adapter's
    passed_over: dict[str, str] = {}  # the stamps of the resources that ask for nothing here, by id
