"""JSON that a pass holds thousands of at once, compressed where memory counts for more than time."""

import zlib


def packed(encoded: bytes, compactly: bool) -> bytes:
    return zlib.compress(encoded, level=1) if compactly else encoded


def unpacked(content: bytes) -> bytes:
    return zlib.decompress(content) if is_compact(content) else content


def is_compact(content: bytes) -> bool:
    return content.startswith(b"x")  # as zlib's header does, and no JSON
