"""Turn one rule into a function of a record, once for each schema that it meets."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from trueup.contracts.rules.cel import Evaluate, compile_guarded
from trueup.contracts.rules.cel_values import from_cel
from trueup.contracts.rules.encryption import decrypting, encrypting
from trueup.contracts.rules.errors import TIME_LIMIT, TOO_SLOW, BadExpression, CannotEvaluate
from trueup.contracts.rules.fields import each_field
from trueup.contracts.rules.isolation import clock
from trueup.contracts.rules.jsonata import compile_jsonata
from trueup.contracts.rules.keys import Keyring
from trueup.contracts.rules.model import TARGET_FIELD, Rule
from trueup.contracts.rules.places import Place
from trueup.contracts.rules.protection import chosen_tags, protects
from trueup.contracts.rules.sizes import check_growth, size_of

Record = dict[str, Any]
Apply = Callable[[Record], Record]

_TYPE_NAMES = {str: "STRING", bytes: "BYTES", bool: "BOOLEAN", int: "LONG", float: "DOUBLE"}


class NotMet(Exception):
    """A condition is false."""


class Step(NamedTuple):
    rule: Rule
    apply: Apply  # gives the record that the next rule sees; raises `NotMet` or `CannotEvaluate`
    protects: bool  # it may hide a tagged value, so no record passes without it


class _Growth:
    """What a rule adds to a record, field by field. The record is measured only past `_LITTLE`."""

    _LITTLE = 4096

    def __init__(self, record: Record) -> None:
        self._record, self._size, self._added = record, 0, 0

    def replacing(self, old: Any, new: Any) -> Any:
        self._added += len(new) - len(old) if type(new) is type(old) is str else size_of(new) - size_of(old)
        if self._added > self._LITTLE:
            self._size = self._size or size_of(self._record)
            check_growth(self._size, self._size + self._added)
        return new


def compile_step(
    rule: Rule, mode: str, source: Place, target: Place, keys: Keyring, exact: Place | None = None
) -> Step:
    """`source` describes the record that comes in, and `target` the one that a transform gives.

    `exact` is `source` without its loosely written tags.
    """
    try:
        match rule.type:
            case "CEL":
                apply = _cel(rule)
            case "CEL_FIELD" if TARGET_FIELD in rule.params:
                apply = _cel_target_field(rule)
            case "CEL_FIELD":
                apply = _cel_field(rule, source)
            case "JSONATA":
                apply = _jsonata(rule, target)
            case "ENCRYPT" if mode == "READ":
                apply = decrypting(rule, source, exact or source, keys)
            case "ENCRYPT":
                apply = encrypting(rule, source, keys)
            case _:
                apply = _failing(f"this release of trueup has no rule type {rule.type}")
    except BadExpression as error:
        apply = _failing(f"it does not compile: {error}")
    return Step(rule, apply, protects(rule, source))


def _failing(reason: str) -> Apply:
    def fail(record: Record) -> Record:
        raise CannotEvaluate(reason)

    return fail


def _is_true(result: Any) -> bool:
    if result is True or result is False:
        return result
    raise CannotEvaluate("it gave something other than true or false")


def _as_record(result: Any) -> Record:
    if type(result) is not dict:
        raise CannotEvaluate("it gave something other than a record")
    return result


def _guarded(rule: Rule) -> tuple[Evaluate | None, Evaluate]:
    return compile_guarded(rule.expr or "", exact=rule.kind == "TRANSFORM")


def _cel(rule: Rule) -> Apply:
    guard, evaluate = _guarded(rule)
    no_scope: Record = {}

    def check(record: Record) -> Record:
        if guard and not _is_true(guard(record, no_scope)):
            return record
        if not _is_true(evaluate(record, no_scope)):
            raise NotMet
        return record

    def transform(record: Record) -> Record:
        if guard and not _is_true(guard(record, no_scope)):
            return record
        return _as_record(from_cel(evaluate(record, no_scope), record))

    return check if rule.kind == "CONDITION" else transform


def _cel_target_field(rule: Rule) -> Apply:
    guard, evaluate = _guarded(rule)
    name = rule.params[TARGET_FIELD]

    def assign(record: Record) -> Record:
        scope = {"value": record.get(name)}
        if guard and not _is_true(guard(record, scope)):
            return record
        result = from_cel(evaluate(record, scope), record.get(name))
        return {**record, name: _Growth(record).replacing(record.get(name), result)}

    return assign


def _cel_field(rule: Rule, root: Place) -> Apply:
    guard, evaluate = _guarded(rule)
    tags = chosen_tags(rule, root.tags_within) or frozenset(rule.tags)
    is_transform = rule.kind == "TRANSFORM"
    # A mask may be there for an enum too. Where the encoder's choice in a union is in doubt, it covers both.
    narrow = Place.possibly_holding if is_transform else Place.holding

    def apply(record: Record) -> Record:
        deadline, growth = clock() + TIME_LIMIT, _Growth(record)

        def visit(value: Any, place: Place, holder: Mapping[str, Any], holder_place: Place, name: str) -> Any:
            if value is None or (place.kinds == {"enum"} and not (is_transform and tags)):
                return value
            if clock() > deadline:
                raise CannotEvaluate(TOO_SLOW)
            field = holder_place.fields.get(name)
            scope = {
                "value": value,
                "name": name,
                "fullName": field.full_name if field and field.full_name else name,
                "typeName": _type_name(value, place),
                "tags": sorted(place.tags),
            }
            if guard and not _is_true(guard(holder, scope)):
                return value
            if is_transform:
                return growth.replacing(value, from_cel(evaluate(holder, scope), value))
            if not _is_true(evaluate(holder, scope)):
                raise NotMet(f" (field `{name}`)" if field else "")
            return value

        changed = each_field(root, tags, visit, narrow)(record)
        return changed if is_transform else record

    return apply


def _type_name(value: Any, place: Place) -> str:
    if len(place.kinds) == 1 and (kind := place.nodes[0].kind) != "any":
        return "BYTES" if kind == "fixed" else kind.upper()
    return _TYPE_NAMES.get(type(value), "UNKNOWN")


def _jsonata(rule: Rule, target: Place) -> Apply:
    evaluate = compile_jsonata(rule.expr or "")

    def check(record: Record) -> Record:
        if not _is_true(evaluate(record, target)):
            raise NotMet
        return record

    return check if rule.kind == "CONDITION" else lambda record: _as_record(evaluate(record, target))
