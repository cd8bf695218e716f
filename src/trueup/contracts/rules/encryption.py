"""The ENCRYPT rule: encrypt or decrypt each value under its tags."""

from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping
from typing import Any

from trueup.contracts.rules.errors import CannotEvaluate
from trueup.contracts.rules.fields import Visit, each_field
from trueup.contracts.rules.keys import NOT_CIPHERTEXT, Keyring, is_ciphertext
from trueup.contracts.rules.model import KEY_NAME, Rule
from trueup.contracts.rules.places import Place, Tags
from trueup.contracts.rules.protection import chosen_tags


def encrypting(rule: Rule, root: Place, keys: Keyring) -> Callable[[Any], Any]:
    key = rule.params.get(KEY_NAME, "")

    def encrypt(value: Any, place: Place, holder: Mapping[str, Any], holder_place: Place, name: str) -> Any:
        if value is None:
            return None
        # A reader would fail to parse ciphertext as the UUID or the decimal that the schema promises.
        if not isinstance(value, str | bytes | bytearray) or any(node.logical for node in place.nodes):
            where = f"the field `{name}`" if name in holder_place.fields else "a field that it covers"
            raise CannotEvaluate(f"only plain text and bytes can be encrypted, and {where} is neither")
        if isinstance(value, str):
            return b64encode(keys.encrypt(key, value.encode())).decode()
        return keys.encrypt(key, bytes(value))

    return _each_covered(root, _tags(rule, root), encrypt)


def decrypting(rule: Rule, root: Place, exact: Place, keys: Keyring) -> Callable[[Any], Any]:
    """A field in clear fails, unless its tag is loosely written: older messages may have it in clear."""
    key, tags = rule.params.get(KEY_NAME, ""), _tags(rule, root)
    is_exact = exact is root and tags <= set(rule.tags)

    def insist(value: Any, *_: Any) -> Any:
        if value is not None and _ciphertext(value) is None:
            raise CannotEvaluate(NOT_CIPHERTEXT)
        return value

    def decrypt(value: Any, *_: Any) -> Any:
        if (sealed := _ciphertext(value)) is None:
            return insist(value) if is_exact else value
        plain = keys.decrypt(key, sealed)
        return plain.decode() if isinstance(value, str) else plain

    decrypted = _each_covered(root, tags, decrypt)
    if is_exact:
        return decrypted
    check = _each_covered(exact, Tags(rule.tags), insist)

    def checked_and_decrypted(record: Any) -> Any:
        check(record)
        return decrypted(record)

    return checked_and_decrypted


def _tags(rule: Rule, root: Place) -> Tags:
    return chosen_tags(rule, root.tags_within) or Tags(rule.tags)


def _each_covered(root: Place, tags: Tags, visit: Visit) -> Callable[[Any], Any]:
    # The encoder may choose any record of a union, so a field that one of them tags is covered.
    return each_field(root, tags, visit, Place.of_type)


def _ciphertext(value: Any) -> bytes | None:
    try:
        sealed = b64decode(value, validate=True) if isinstance(value, str) else value
    except ValueError:
        return None
    return bytes(sealed) if isinstance(sealed, bytes | bytearray) and is_ciphertext(sealed) else None
