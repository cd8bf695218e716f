"""Wanted suites and edits as bytes, which is how a pass holds thousands of them at once."""

from msgspec import json

from trueup.suites.model import SuiteEdit, WantedSuite

# JSON and not MessagePack: a target or a schedule may hold a whole number of any size.
encode = json.Encoder().encode
decode_wanted = json.Decoder(WantedSuite).decode
decode_edit = json.Decoder(SuiteEdit).decode
