"""Wanted suites and edits as bytes, which is how a pass holds thousands of them at once.

JSON and not MessagePack: a target or a schedule may hold a whole number of any size.
"""

import zlib
from typing import Any

from msgspec import json

from trueup.suites.model import SuiteEdit, WantedSuite

_encode = json.Encoder().encode
_decode_wanted = json.Decoder(WantedSuite).decode
_decode_edit = json.Decoder(SuiteEdit).decode


def encode(value: Any, *, compactly: bool = False) -> bytes:
    """`compactly` takes a sixth of the memory, and makes a pass a tenth slower."""
    return zlib.compress(_encode(value), level=1) if compactly else _encode(value)


def is_compact(encoded: bytes) -> bool:
    return not encoded.startswith(b"[")


def decode_wanted(encoded: bytes) -> WantedSuite:
    return _decode_wanted(_plain(encoded))


def decode_edit(encoded: bytes) -> SuiteEdit:
    return _decode_edit(_plain(encoded))


def _plain(encoded: bytes) -> bytes:
    return zlib.decompress(encoded) if is_compact(encoded) else encoded
