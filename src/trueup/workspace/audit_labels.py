"""What `audit_runs` repeats of an event's data, so that filters need not read the events. A stored format."""

import re
from unicodedata import ucd_3_2_0

from msgspec import DecodeError, Struct, json

LONGEST = 500  # characters; PostgreSQL refuses to index much more, and a commit's author can be any length

_ACCENTS = re.compile("[\u0300-\u036f]")
_STROKES = str.maketrans("øłđħ", "oldh")  # accents that Unicode does not take apart


class Labels(Struct, frozen=True, gc=False):
    """Four fields of an event's data. All the events of one row in `audit_runs` have the same."""

    team: str | None = None
    token: str | None = None
    author: str | None = None
    name: str | None = None

    def as_stored(self) -> tuple[str | None, ...]:
        """The values for `COLUMNS`."""
        return _cut(self.team), _cut(self.token), _cut(self.author), folded(self.name) if self.name else None


COLUMNS = ("team", "token", "author", "folded_name")
NO_LABELS = Labels()

_decode = json.Decoder(Labels).decode


def labels_in(data: str) -> Labels:
    try:
        return _decode(data)
    except DecodeError:  # the event was altered, which its hash shows
        return NO_LABELS


def folded(text: str) -> str:
    """Without case and accents. By one fixed edition of Unicode, so that a later Python verifies the same."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", ucd_3_2_0.normalize("NFKD", text))
    lowered = "".join(each if ucd_3_2_0.category(each) == "Cn" else each.casefold() for each in bare)
    return lowered.translate(_STROKES)


def _cut(label: str | None) -> str | None:
    return label[:LONGEST] if label else None
