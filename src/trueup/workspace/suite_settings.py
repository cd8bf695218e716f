"""Read the stored settings of suites, whatever an edit in SQL has left there."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from msgspec import DecodeError, ValidationError, convert, json

from trueup.suites.model import Settings
from trueup.workspace.bulk import select_in
from trueup.workspace.database import Db
from trueup.workspace.tables import suite_settings

SETTINGS_TEXT = sa.cast(suite_settings.c.settings, sa.Text)  # SQLite lets an edit put any type there

_SETTINGS = sa.select(suite_settings.c.suite_id, SETTINGS_TEXT)
_decode = json.Decoder(Settings).decode


def load_settings(db: Db, ids: Iterable[str]) -> dict[str, Settings]:
    rows = select_in(db, _SETTINGS, suite_settings.c.suite_id, ids)
    return {id_: decode_settings(text) for id_, text in rows}


def decode_settings(text: str) -> Settings:
    """A field that cannot be read counts as unset, so that a pass can put git's back and keep the others."""
    with suppress(DecodeError):
        return _decode(text)
    readable: dict[str, Any] = {}
    with suppress(DecodeError):
        for name, value in json.decode(text, type=dict[str, Any]).items():
            with suppress(ValidationError):
                convert({name: value}, Settings)
                readable[name] = value
    return convert(readable, Settings)
