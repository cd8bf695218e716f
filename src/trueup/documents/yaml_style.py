"""Have ruamel.yaml spell data so that it reads back the same here, under YAML 1.1 and under YAML 1.2."""

import io
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.representer import SafeRepresenter
from ruamel.yaml.resolver import BaseResolver
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, SingleQuotedScalarString

_NEVER_FOLD = 2**30
_QUOTED = {'"': DoubleQuotedScalarString, "'": SingleQuotedScalarString}
_WORDS = frozenset(["", "~", "null", "true", "false", "yes", "no", "y", "n", "on", "off", "=", "<<"])
# Numbers, dates and times of every YAML version. Quoting a little more than that does no harm.
_NUMBER_LIKE = re.compile(r"[-+.0-9_][-+.0-9_:a-fotxz \t]*|[-+]?\.(?:inf|nan)").fullmatch
# What a block cannot hold: control characters, line ends to YAML 1.1 but not to 1.2, and lines of only a tab
# and blank last lines, which it would lose to an editor.
_FRAGILE = re.compile(
    "[\0-\b\v-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]|(?:\\A|\n)\n\\Z|(?m:^ *\t\\s*$)"
).search


def block(data: Any) -> str:
    """Whole lines, with one key or item on each."""
    return _dump(data, flow=False)


def inline(value: Any, quote: str | None = None) -> str:
    """One line that can stand anywhere, inside brackets too."""
    if quote in _QUOTED and isinstance(value, str) and "\n" not in value and not _FRAGILE(value):
        value = _QUOTED[quote](value)
    return _dump([value], flow=True).rstrip("\n")[1:-1]


def _dump(data: Any, *, flow: bool, pure: bool = False) -> str:
    writer, text = YAML(typ="safe", pure=pure), io.StringIO()
    writer.Representer, writer.default_flow_style, writer.width = _Representer, flow, _NEVER_FOLD
    writer.brace_single_entry_mapping_in_flow_sequence = True
    writer.dump(data, text)
    # The C emitter escapes emoji and all else past U+FFFF. The slow one keeps them readable.
    return _dump(data, flow=flow, pure=True) if "\\U" in text.getvalue() and not pure else text.getvalue()


class _Representer(SafeRepresenter):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.sort_base_mapping_type_on_output = False

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def text(self, text: str) -> ScalarNode:
        style = getattr(text, "style", None) or _style(text, self.default_flow_style)
        return ScalarNode(BaseResolver.DEFAULT_SCALAR_TAG, str(text), style=style)

    def fraction(self, number: float) -> ScalarNode:
        text = repr(number)  # YAML 1.1 reads 1e+23 as text
        return self.represent_scalar(
            "tag:yaml.org,2002:float", text if "." in text else text.replace("e", ".0e")
        )


for _type in (str, *_QUOTED.values()):
    _Representer.add_representer(_type, _Representer.text)
_Representer.add_representer(float, _Representer.fraction)


def _style(text: str, flow: bool) -> str | None:
    lowered = text.lower()
    if lowered in _WORDS or _NUMBER_LIKE(lowered) or _FRAGILE(text):
        return '"'
    if "\n" in text:
        return '"' if flow or text[0].isspace() else "|"
    # Inside brackets, YAML 1.2 lets these stand unquoted where 1.1 does not.
    return "'" if flow and ("?" in text or ":" in text) else None
