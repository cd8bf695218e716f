"""Keep other people's text from steering the terminal that shows it.

JSON and YAML spell such characters in their own way, so a program that reads them gets the same data.
"""

import re

# DEL, the C1 controls, Unicode's line ends, and what overrides the direction of text. With C0, that is all.
_BEYOND_C0 = "\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069"
_CONTROL = re.compile(f"[\x00-\x1f{_BEYOND_C0}]")
_LEFT_BY_ENCODERS = re.compile(f"[{_BEYOND_C0}]")


def plain(text: str) -> str:
    """One line that cannot move the cursor."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def plain_lines(text: str) -> str:
    return "\n".join(map(plain, text.split("\n")))


def escaped_json(encoded: bytes) -> bytes:
    if encoded.isascii() and b"\x7f" not in encoded:
        return encoded
    return _with_unicode_escapes(encoded.decode()).encode()


def escaped_yaml(text: str) -> str:
    """Escape the controls that YAML writers leave as they are. Any comment would be lost."""
    if not _LEFT_BY_ENCODERS.search(text):
        return text
    import yaml

    events = list(yaml.parse(text, yaml.CSafeLoader))
    for event in events:
        if isinstance(event, yaml.ScalarEvent) and _LEFT_BY_ENCODERS.search(event.value):
            event.style, event.implicit = '"', (True, True)
    return _with_unicode_escapes(yaml.emit(events, allow_unicode=True, width=2**30))


def _with_unicode_escapes(text: str) -> str:
    return _LEFT_BY_ENCODERS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
