"""A Rust module: a serde struct for each record and projection, and a read-only trait for each projection."""

import re

from trueup.contracts.platform.codegen import text
from trueup.contracts.platform.model import Field, Platform, Projection, Record
from trueup.contracts.platform.types import Type

_KEYWORDS = {
    *("abstract", "as", "async", "await", "become", "box", "break", "const", "continue", "do", "dyn", "else"),
    *("enum", "extern", "false", "final", "fn", "for", "gen", "if", "impl", "in", "let", "loop", "macro"),
    *("match", "mod", "move", "mut", "override", "priv", "pub", "ref", "return", "static", "struct", "trait"),
    *("true", "try", "type", "typeof", "unsafe", "unsized", "use", "virtual", "where", "while", "yield"),
}
_NEVER_RAW = {"crate", "self", "super"}
_NOT_FOR_TYPES = {"BTreeMap", "Self", "String", "Vec"}
# Records do get these names, so they keep them, and the standard type is given its whole path.
_PRELUDE = {"Option": "std::option::Option", "Result": "std::result::Result"}
_DERIVE = "#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]"


def generate(platform: Platform) -> str:
    return text.file_of(_Module(platform).lines())


class _Module:
    def __init__(self, platform: Platform) -> None:
        self.platform, self.rows = platform, platform.rows()
        self.scope = text.Scope(_NOT_FOR_TYPES)
        self.names = self.scope.claim_all(self.rows, text.type_case)
        taken = set(self.names.values())
        self.option, self.result = (path if name in taken else name for name, path in _PRELUDE.items())

    def lines(self) -> list[str]:
        platform = self.platform
        blocks = [self._struct(self.names[record.name], record) for record in platform.records]
        types = [field.type for record in platform.records for field in record.fields]
        for projection in platform.projections:
            name = self.names[projection.name]
            parameters = self.scope.claim(text.type_case(f"{name}Parameters"))
            body = Record(
                parameters, projection.parameters, description=f"The body of POST {projection.path}."
            )
            blocks += [self._struct(name, self.rows[projection.name]), self._struct(parameters, body)]
            blocks.append(
                self._trait(self.scope.claim(text.type_case(f"Read{name}")), projection, parameters)
            )
            types += [parameter.type for parameter in projection.parameters]
        about = [text.origin(platform), "Needs serde, with its `derive` feature, and serde_json."]
        head = [f"// {text.visible(line, _escape)}".rstrip() for line in about + text.notes(platform)]
        uses = (
            ["use std::collections::BTreeMap;"] if any("map" in type_.containers for type_ in types) else []
        )
        return text.separated([head, uses, *blocks, _wire_module(types)])

    def _struct(self, name: str, record: Record) -> list[str]:
        names = text.Scope(_NEVER_RAW).claim_all((field.name for field in record.fields), text.snake)
        fields = [line for field in record.fields for line in self._field(field, names[field.name])]
        body = (
            [f"pub struct {name} {{", *text.indented(fields), "}"] if fields else [f"pub struct {name} {{}}"]
        )
        return [*_doc(text.notes(record)), _DERIVE, *body]

    def _field(self, field: Field, name: str) -> list[str]:
        spelled = field.type.spelled("rust", self.names.__getitem__)
        renamed = [] if name == field.name else [f"#[serde(rename = {text.quoted(field.name, _escape)})]"]
        identifier = f"r#{name}" if name in _KEYWORDS else name
        declared = f"{self.option}<{spelled}>" if field.nullable else spelled
        return [*_doc(text.notes(field)), *renamed, f"pub {identifier}: {declared},"]

    def _trait(self, name: str, projection: Projection, parameters: str) -> list[str]:
        reply = projection.reply.spelled("rust", self.names.__getitem__)
        return [
            *_doc(text.notes(projection) or [f"A read-only view of `{projection.source}`."]),
            f"pub trait {name} {{",
            f"    const PATH: &'static str = {text.quoted(projection.path, _escape)};",
            "    type Error;",
            "",
            "    fn read(",
            "        &self,",
            f"        parameters: &{parameters},",
            f"    ) -> {self.result}<{reply}, Self::Error>;",
            "}",
        ]


def _wire_module(types: list[Type]) -> list[str]:
    cells = {type_.leaf_cell("rust") for type_ in types if not type_.record}
    names = sorted(cell.removeprefix("wire::") for cell in cells if cell.startswith("wire::"))
    derive = _DERIVE.replace("PartialEq", "PartialEq, Eq, Hash")
    structs = [[derive, "#[serde(transparent)]", f"pub struct {name}(pub String);"] for name in names]
    about = "/// Values that travel as text, and are kept as it: parse them with the crate of your choice."
    return [about, "pub mod wire {", *text.members(structs), "}"] if structs else []


def _doc(lines: list[str]) -> list[str]:
    """`cargo test` runs what Markdown takes for a block of code, so no indent or fence gets through."""
    prose = (re.sub(r"```+|~~~+", lambda fence: f"\\{fence[0][0]}" * len(fence[0]), line) for line in lines)
    return [f"/// {text.visible(' '.join(line.split()), _escape)}".rstrip() for line in prose]


def _escape(code_point: int) -> str:
    return f"\\u{{{code_point:x}}}"
