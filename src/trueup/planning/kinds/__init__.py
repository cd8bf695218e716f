"""The kinds of document and of resource. Each is a module here, imported when first met.

Importing late keeps `validate` of one suite from loading protoc and the rule engines.
"""

import importlib
from functools import cache
from typing import cast

from trueup.planning.model import DocumentKind, ResourceKind

# By the document's top-level `kind`. The module's name is what `trueup schema` takes.
DOCUMENT_KINDS: dict[str | None, str] = {
    None: "suite",
    "Contract": "contract",
    "PlatformContract": "platform",
    "ConsumerPin": "pin",
    "DataContract": "odcs",
}
# Each resource kind, and the word for it in `--kinds`.
RESOURCE_KINDS = {"suite": "suites", "contract": "contracts", "pin": "contracts"}


@cache
def document_kind(module: str) -> DocumentKind:
    return cast(DocumentKind, importlib.import_module(f"{__name__}.{module}"))


@cache
def resource_kind(module: str) -> ResourceKind:
    return cast(ResourceKind, importlib.import_module(f"{__name__}.{module}"))
