"""A Python module with the `pyarrow.Schema` of each record and projection."""

from trueup.contracts.platform.codegen import text
from trueup.contracts.platform.model import Field, Platform

# pyarrow has no type information of its own, and stubs for it may or may not be installed.
IMPORT = "import pyarrow as pa  # type: ignore[import-untyped, import-not-found, unused-ignore]"


def generate(platform: Platform) -> str:
    head = [f"# {text.origin(platform)}", f'"""The Arrow schemas of {platform.name}."""']
    body = schema_statements(platform, "SCHEMAS")
    return text.file_of(text.separated([head, [IMPORT], ["SCHEMAS: dict[str, pa.Schema] = {}"], body]))


def schema_statements(platform: Platform, variable: str) -> list[str]:
    """Statements that fill a dictionary. A record that is held is looked up, not spelled out again."""
    return text.separated(
        [
            f"{variable}[{literal(name)}] = pa.schema(",
            "    [",
            *text.indented((f"{_field(field, variable)}," for field in record.fields), 2),
            "    ]",
            ")",
        ]
        for name, record in platform.rows().items()
    )


def literal(words: str) -> str:
    return text.quoted(words, text.short_or_long_escape)


def _field(field: Field, variable: str) -> str:
    spelled = field.type.spelled("arrow", lambda record: f"pa.struct({variable}[{literal(record)}])")
    arguments = [literal(field.name), spelled, f"nullable={field.nullable}"]
    if field.semantic_type:
        arguments.append(f'metadata={{"semanticType": {literal(field.semantic_type)}}}')
    return f"pa.field({', '.join(arguments)})"
