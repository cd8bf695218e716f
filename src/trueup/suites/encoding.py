"""Wanted suites and edits as bytes, which is how a pass holds thousands of them at once.

JSON and not MessagePack: a target or a schedule may hold a whole number of any size.
"""

from typing import Any

from msgspec import json

from trueup.packing import packed, unpacked
from trueup.suites.model import SuiteEdit, WantedSuite

_encode = json.Encoder().encode
_decode_wanted = json.Decoder(WantedSuite).decode
_decode_edit = json.Decoder(SuiteEdit).decode


def encode(value: Any, *, compactly: bool = False) -> bytes:
    """`compactly` takes a sixth of the memory, and makes a pass a tenth slower."""
    return packed(_encode(value), compactly)


def decode_wanted(encoded: bytes) -> WantedSuite:
    return _decode_wanted(unpacked(encoded))


def decode_edit(encoded: bytes) -> SuiteEdit:
    return _decode_edit(unpacked(encoded))
