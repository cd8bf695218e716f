"""What each subschema demands of a value, in one spelling for all drafts and without its annotations."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property
from typing import Any
from urllib.parse import unquote

import jsonschema_rs

from trueup.contracts.schemas.json_text import canonical
from trueup.contracts.schemas.jsonschema import drafts
from trueup.contracts.schemas.jsonschema.graph import matches
from trueup.contracts.schemas.jsonschema.parsing import Compiled, for_validator
from trueup.contracts.schemas.jsonschema.references import pointer
from trueup.documents.problems import Location

# Numbers are three types here. "whole" is 1.0, which is an integer in every draft but 4.
NUMBERS = frozenset({"integer", "whole", "fraction"})
TYPES = NUMBERS | {"null", "boolean", "string", "array", "object"}

_URI = "urn:trueup:schema"
_BOUNDS = (("lower", "minimum", "exclusiveMinimum"), ("upper", "maximum", "exclusiveMaximum"))
_BOUND_KEYS = {key for _, *keys in _BOUNDS for key in keys}
_ONE_SCHEMA = {
    *("not", "if", "then", "else", "contains", "propertyNames"),
    *("additionalProperties", "unevaluatedProperties", "unevaluatedItems"),
}


class Constraint:
    """One subschema. `says` holds its keywords, with constraints in place of the subschemas inside it."""

    accepts: Callable[[Any], bool] | None = None  # None for a constraint that the prover made up
    owner: "Constraints | None" = None  # likewise

    def is_copy_of(self, other: "Constraint") -> bool:
        """The quick way to see that two say the same: most of a new version is the old one's text."""
        return self is other

    def __init__(self, says: dict[str, Any]) -> None:
        self.says = says

    def at_name(self, name: str) -> list["Constraint"]:
        """What it demands of the property `name`."""
        found = [item for key, item in self.says.get("patternProperties", {}).items() if matches(key, name)]
        if name in self.says.get("properties", ()):
            found.append(self.says["properties"][name])
        return found or [self.says.get("additionalProperties", ANYTHING)]

    def at_index(self, index: int) -> "Constraint":
        prefix = self.says.get("prefixItems", ())
        found: Constraint = prefix[index] if index < len(prefix) else self.says.get("items", ANYTHING)
        return found

    def conjuncts(self) -> list["Constraint"]:
        """Itself, and all that it includes through `allOf` and `$ref`."""
        found, seen = [self], {self}
        for constraint in found:
            for member in constraint.says.get("allOf", ()):
                if member not in seen:
                    seen.add(member)
                    found.append(member)
        return found


ANYTHING = Constraint({})
NOTHING = Constraint({"type": frozenset()})
ANYTHING.accepts, NOTHING.accepts = (lambda _: True), (lambda _: False)


class Constraints:
    """The constraints of one schema. Each is worked out when first asked, so references may form cycles."""

    def __init__(self, compiled: Compiled) -> None:
        self.compiled = compiled
        self._made: dict[int, Constraint] = {}
        self.root = self.of(compiled.document, "", ())

    def of(self, schema: Any, base: str, steps: Location) -> Constraint:
        """`schema` lies at `steps` below the JSON pointer `base`."""
        if isinstance(schema, bool):
            return ANYTHING if schema else NOTHING
        if id(schema) not in self._made:
            self._made[id(schema)] = _Written(self, schema, base, steps)
        return self._made[id(schema)]

    @cached_property
    def registry(self) -> jsonschema_rs.Registry:
        return jsonschema_rs.Registry([(_URI, for_validator(self.compiled.document, self.compiled.draft))])


class _Written(Constraint):
    owner: Constraints

    def __init__(self, owner: Constraints, schema: dict[str, Any], base: str, steps: Location) -> None:
        self.owner, self._schema, self._base, self._steps = owner, schema, base, steps
        self._draft = owner.compiled.draft

    def is_copy_of(self, other: Constraint) -> bool:
        if not isinstance(other, _Written) or self._draft != other._draft:
            return False
        text = repr(self._schema)  # `==` takes 1 for true
        return "$ref" not in text and text == repr(other._schema)

    @cached_property
    def accepts(self) -> Callable[[Any], bool]:  # type: ignore[override]
        at = self._base + pointer(self._steps)
        return jsonschema_rs.validator_at(_URI, at, registry=self.owner.registry, offline=True).is_valid

    @cached_property
    def says(self) -> dict[str, Any]:  # type: ignore[override]
        written = drafts.in_force(self._schema, self._draft)
        says: dict[str, Any] = {}
        for key, value in written.items():
            for keyword, meaning in self._translate(key, value):
                says[keyword] = says[keyword] + meaning if keyword in says else meaning
        for side, key, exclusive_key in _BOUNDS:
            if bound := _bound(written, key, exclusive_key):
                says[side] = bound
        _settle_unevaluated(says)
        return says

    def _inner(self, *steps: str | int) -> Constraint:
        schema: Any = self._schema
        for step in steps:
            schema = schema[step]
        return self.owner.of(schema, self._base, self._steps + steps)

    def _translate(self, key: str, value: Any) -> Iterator[tuple[str, Any]]:
        """Keywords that two spellings can both give have tuples, which are joined."""
        if key in _ONE_SCHEMA:
            yield key, self._inner(key)
        elif key == "$ref":
            yield "allOf", (self.owner.of(self.owner.compiled.targets[value], unquote(value[1:]), ()),)
        elif key in ("allOf", "anyOf", "oneOf", "prefixItems", "items") and isinstance(value, list):
            members = tuple(self._inner(key, index) for index in range(len(value)))
            yield ("prefixItems" if key == "items" else key), members
        elif key in ("items", "additionalItems"):
            if key == "items" or isinstance(self._schema.get("items"), list):
                yield "items", self._inner(key)
        elif key in ("properties", "patternProperties"):
            yield key, {name: self._inner(key, name) for name in value}
        elif key in ("dependencies", "dependentRequired", "dependentSchemas"):
            yield "dependencies", tuple((name, self._dependency(key, name)) for name in sorted(value))
        elif key == "type":
            yield key, frozenset().union(*map(self._types, [value] if isinstance(value, str) else value))
        elif key in ("enum", "const"):
            yield "enums", ({canonical(item): item for item in (value if key == "enum" else [value])},)
        elif key in ("format", "contentEncoding", "contentMediaType"):
            # With whether the draft enforces it, or only states it.
            yield key, (value, self._draft <= 7 if key == "format" else self._draft in (6, 7))
        elif key == "required":
            yield key, frozenset(value)
        elif key == "multipleOf":
            yield key, Fraction(str(value))
        elif key not in _BOUND_KEYS:
            yield key, value

    def _dependency(self, key: str, name: str) -> Constraint:
        needs = self._schema[key][name]
        return (
            Constraint({"required": frozenset(needs)}) if isinstance(needs, list) else self._inner(key, name)
        )

    def _types(self, name: str) -> frozenset[str]:
        if name == "integer" and self._draft > 4:
            return frozenset({"integer", "whole"})
        return NUMBERS if name == "number" else frozenset({name})


def _bound(written: dict[str, Any], key: str, exclusive_key: str) -> tuple[float, bool] | None:
    """A limit and whether it is exclusive. An upper one is negated, so that greater is always tighter."""
    sign = 1 if key == "minimum" else -1
    exclusive = written.get(exclusive_key, False)
    bounds = [(sign * written[key], exclusive is True)] if key in written else []
    if not isinstance(exclusive, bool):
        bounds.append((sign * exclusive, True))
    return max(bounds, default=None)


def _settle_unevaluated(says: dict[str, Any]) -> None:
    """Respell `unevaluated...` in plain keywords, where what is evaluated does not depend on the value."""
    if "unevaluatedProperties" not in says and "unevaluatedItems" not in says:
        return
    members = [member.says for member in Constraint(says).conjuncts()]
    if any(key in member for member in members for key in ("anyOf", "oneOf", "if", "dependencies")):
        return
    if "unevaluatedItems" in says and len(members) == 1 and "contains" not in says:
        says.setdefault("items", says.pop("unevaluatedItems"))
    if "unevaluatedProperties" in says:
        rest = says.pop("unevaluatedProperties")
        if len(members) == 1:
            says.setdefault("additionalProperties", rest)
        elif not any("additionalProperties" in member for member in members):
            named = {
                key: {name: ANYTHING for member in members for name in member.get(key, ())}
                for key in ("properties", "patternProperties")
            }
            says["allOf"] += (Constraint({**named, "additionalProperties": rest}),)


class Sameness:
    """Whether two constraints say the same, wherever their references lead."""

    def __init__(self) -> None:
        self._known: dict[tuple[Constraint, Constraint], bool] = {}

    def __call__(self, first: Constraint, second: Constraint) -> bool:
        start = unwrapped(first), unwrapped(second)
        parents: dict[tuple[Constraint, Constraint], Any] = {start: None}
        pending = [start]
        for pair in pending:
            if self._known.get(pair):
                continue
            inner: list[tuple[Constraint, Constraint]] = []
            if pair in self._known or not _alike(pair[0].says, pair[1].says, inner):
                while pair:
                    self._known[pair] = False
                    pair = parents[pair]
                return False
            for found in inner:
                if found not in parents:
                    parents[found] = pair
                    pending.append(found)
        self._known.update(dict.fromkeys(pending, True))
        return True


def type_of(value: Any) -> str:
    if isinstance(value, float):
        return "whole" if value.is_integer() else "fraction"
    names = {bool: "boolean", int: "integer", str: "string", list: "array", dict: "object"}
    return names.get(type(value), "null")


def unwrapped(constraint: Constraint) -> Constraint:
    """What a bare reference stands for."""
    while len(constraint.says) == 1 and len(constraint.says.get("allOf", ())) == 1:
        constraint = constraint.says["allOf"][0]
    return constraint


def _alike(first: Any, second: Any, inner: list[tuple[Constraint, Constraint]]) -> bool:
    """Equal, but for the constraints inside, which are added to `inner` in pairs."""
    if isinstance(first, Constraint) and isinstance(second, Constraint):
        inner.append((unwrapped(first), unwrapped(second)))
        return True
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(_alike(first[key], second[key], inner) for key in first)
    if isinstance(first, tuple) and isinstance(second, tuple):
        return len(first) == len(second) and all(
            _alike(a, b, inner) for a, b in zip(first, second, strict=True)
        )
    return bool(first == second)
