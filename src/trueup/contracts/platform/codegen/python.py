"""A Python module: a pydantic model for each record and projection, and a client for the provider.

An attribute keeps the contract's spelling wherever Python allows it, so that JSON, Arrow and code agree.
"""

import keyword
import re
import unicodedata
from collections.abc import Sequence

from trueup.contracts.platform.codegen import arrow, python_support, text
from trueup.contracts.platform.model import Field, Platform, Projection, Record

_STANDARD_MODULES = ("base64", "datetime", "decimal", "functools", "json", "re", "typing", "uuid")
# What annotations are made of: a class or an attribute of the same name would take its place.
_IN_ANNOTATIONS = {*keyword.kwlist, "typing", "pydantic", "str", "float", "bool", "list", "dict"}
# `self` and `pa` too, because a parameter becomes an argument of the client's methods.
_NOT_FOR_ATTRIBUTES = _IN_ANNOTATIONS | {
    *(
        "self",
        "pa",
        "to_arrow",
        "Config",
        "mro",
        "register",
        "construct",
        "copy",
        "json",
        "schema",
        "validate",
    ),
    *("from_orm", "parse_file", "parse_obj", "parse_raw", "schema_json", "update_forward_refs"),
    *("model_computed_fields", "model_config", "model_construct", "model_copy", "model_dump"),
    *("model_dump_json", "model_extra", "model_fields", "model_fields_set", "model_json_schema"),
    *("model_parametrized_name", "model_post_init", "model_rebuild", "model_validate"),
    *("model_validate_json", "model_validate_strings"),
}
_NOT_FOR_CLASSES = _IN_ANNOTATIONS | {
    *_STANDARD_MODULES,
    *("annotations", "close", "httpx", "pa", "self", "to_arrow", "ValueError"),
    *("bytes", "format", "getattr", "int", "isinstance", "object", "type"),
}


def generate(platform: Platform) -> str:
    return text.file_of(_Module(platform).lines())


class _Module:
    def __init__(self, platform: Platform) -> None:
        self.platform, self.rows = platform, platform.rows()
        scope = text.Scope(_NOT_FOR_CLASSES)
        self.classes = scope.claim_all(self.rows, str)
        self.parameters = {p.name: scope.claim(f"{p.name}Parameters") for p in platform.projections}
        self.client = scope.claim(text.pascal(platform.name, "contract") + "Client")
        self.class_names = {*self.classes.values(), *self.parameters.values()}

    def lines(self) -> list[str]:
        projections = self.platform.projections
        support = self._support()
        models = [self._model(self.classes[name], row, title=name) for name, row in self.rows.items()]
        models += [self._parameters_model(projection) for projection in projections]
        client = [self._replies(), python_support.PROXY.splitlines(), self._client()] if projections else []
        return text.separated([self._head(support), *support, *models, *client, *self._arrow()], 2)

    def _head(self, support: list[list[str]]) -> list[str]:
        platform = self.platform
        used = "\n".join(line for block in support for line in block) + " functools. typing."
        calls = ["httpx"] if platform.projections else []
        needs = f"Needs {' and '.join([*calls, 'pydantic 2.11 or later'])}; Arrow tables need pyarrow."
        about = text.separated([[f"The data of {platform.name}."], text.notes(platform), [needs]])
        return text.separated(
            [
                [f"# {text.origin(platform)}", *_docstring(about)],
                ["from __future__ import annotations"],
                [f"import {module}" for module in _STANDARD_MODULES if re.search(rf"\b{module}\.", used)],
                [f"import {module}" for module in (*calls, "pydantic")],
                ["if typing.TYPE_CHECKING:", f"    {arrow.IMPORT}"],
            ]
        )

    def _support(self) -> list[list[str]]:
        """The base class, and what the contract's types need."""
        fields = [field for row in self.rows.values() for field in row.fields]
        fields += [field for projection in self.platform.projections for field in projection.parameters]
        leaves = {field.type.leaf_cell("python"): field.type for field in fields if not field.type.record}
        aliases = [line for name in sorted(leaves) for line in python_support.alias(leaves[name])]
        needed = [
            code for name, code in python_support.HELPERS.items() if any(name in line for line in aliases)
        ]
        return [*(code.splitlines() for code in needed), aliases, python_support.MODEL.splitlines()]

    def _model(self, name: str, record: Record, title: str) -> list[str]:
        attributes = self._attributes(record.fields)
        fields = [self._field(field, attributes[field.name]) for field in record.fields]
        body = text.separated([text.indented(_docstring(text.notes(record))), text.members(fields)])
        renamed = "" if name == title else f", title={arrow.literal(title)}"
        return [f"class {name}(_Model{renamed}):", *body]

    def _parameters_model(self, projection: Projection) -> list[str]:
        name = self.parameters[projection.name]
        record = Record(name, projection.parameters, description=f"The body of POST {projection.path}.")
        return self._model(name, record, title=name)

    def _field(self, field: Field, attribute: str) -> list[str]:
        annotation = self._annotation(field)
        if attribute != field.name:
            annotation = f"typing.Annotated[{annotation}, pydantic.Field(alias={arrow.literal(field.name)})]"
        return [f"{attribute}: {annotation}{_default(field)}", *_docstring(text.notes(field))]

    def _annotation(self, field: Field) -> str:
        return field.type.spelled("python", self.classes.__getitem__) + (" | None" if field.nullable else "")

    def _attributes(self, fields: Sequence[Field]) -> dict[str, str]:
        scope = text.Scope(_NOT_FOR_ATTRIBUTES, self.class_names)
        return scope.claim_all((field.name for field in fields), _attribute_name)

    def _replies(self) -> list[str]:
        return [
            '_Reply = typing.TypeVar("_Reply")',
            *(f"_{p.name}_reply = pydantic.TypeAdapter({self._reply(p)})" for p in self.platform.projections),
        ]

    def _reply(self, projection: Projection) -> str:
        return projection.reply.spelled("python", self.classes.__getitem__)

    def _client(self) -> list[str]:
        projections = self.platform.projections
        scope = text.Scope(_IN_ANNOTATIONS | {"close", "pa"}, self.class_names)
        names = scope.claim_all((projection.name for projection in projections), text.snake)
        about = [
            f"Calls a provider of {self.platform.name}.",
            "",
            "Parameters or a reply that break the contract raise `pydantic.ValidationError`;",
            "a call that fails raises `httpx.HTTPError`.",
        ]
        blocks = [_docstring(about), python_support.CLIENT.splitlines()]
        for projection in projections:
            name = names[projection.name]
            blocks += self._methods(projection, name, scope.claim(f"{name}_arrow"))
        blocks.append(python_support.CALL.splitlines())
        return [f"class {self.client}:", *text.indented(text.separated(blocks))]

    def _methods(self, projection: Projection, name: str, arrow_name: str) -> list[list[str]]:
        attributes = self._attributes(projection.parameters)
        declared = [
            f"{attributes[p.name]}: {self._annotation(p)}{_default(p)}" for p in projection.parameters
        ]
        signature = ["self", "*", *declared] if declared else ["self"]
        passed = [f"{attributes[p.name]}={attributes[p.name]}" for p in projection.parameters]
        rows = "_found" if projection.cardinality == "many" else "[_found]"
        call = [arrow.literal(projection.path), "_parameters", f"_{projection.name}_reply"]
        returning_models = [
            *_docstring(text.notes(projection)),
            *_call(f"_parameters = {self.parameters[projection.name]}", passed),
            *_call("return self._call", call),
        ]
        returning_a_table = [
            *_docstring([f"The reply of `{name}`, as an Arrow table."]),
            *_call(f"_found = self.{name}", passed),
            f"return to_arrow({rows}, {self.classes[projection.name]})",
        ]
        return [
            [
                *_call(f"def {name}", signature, f" -> {self._reply(projection)}:"),
                *text.indented(returning_models),
            ],
            [*_call(f"def {arrow_name}", signature, " -> pa.Table:"), *text.indented(returning_a_table)],
        ]

    def _arrow(self) -> list[list[str]]:
        body = [
            [arrow.IMPORT],
            ["schemas: dict[str, pa.Schema] = {}"],
            arrow.schema_statements(self.platform, "schemas"),
            ["return schemas"],
        ]
        return [
            ['_Row = typing.TypeVar("_Row", bound=_Model)'],
            python_support.TO_ARROW.format(import_=arrow.IMPORT).splitlines(),
            [
                "@functools.cache",
                "def _arrow_schemas() -> dict[str, pa.Schema]:",
                *text.indented(text.separated(body)),
            ],
        ]


def _attribute_name(name: str) -> str:
    # Python folds identifiers to NFKC, and pydantic takes a leading `_` to mean private.
    usable = name.isidentifier() and unicodedata.is_normalized("NFKC", name) and not name.startswith("_")
    return name if usable else text.snake(name)


def _default(field: Field) -> str:
    return " = None" if field.nullable else ""


def _call(start: str, arguments: list[str], end: str = "") -> list[str]:
    line = f"{start}({', '.join(arguments)}){end}"
    return [line] if len(line) <= 96 else [f"{start}(", *(f"    {item}," for item in arguments), f"){end}"]


def _docstring(lines: list[str]) -> list[str]:
    if not lines:
        return []
    # A quote is escaped only where it could help to end the docstring.
    escaped = [re.sub(r'"(?="|$)', r"\"", line.replace("\\", "\\\\")) for line in lines]
    first, *rest = [text.visible(line, text.short_or_long_escape) for line in escaped]
    return [f'"""{first}', *rest, '"""'] if rest else [f'"""{first}"""']
