"""The `PlatformContract` document: it declares a contract with one version, which `contract_plan` plans."""

from typing import Any

from trueup.contracts.platform.document import read_contract
from trueup.contracts.platform.model import GROUP
from trueup.contracts.platform.shapes import PlatformShape, is_slug
from trueup.documents.problems import Refused
from trueup.documents.reading import Document
from trueup.documents.shapes import editor_schema
from trueup.planning.kinds.contract import declare, declare_refused
from trueup.planning.model import Context, Reading


def read(document: Document, context: Context) -> Reading:
    try:
        contract, warnings = read_contract(document)
    except Refused as refusal:
        name = document.data.get("name")
        return Reading([declare_refused(GROUP, name, document)] if is_slug(name) else [], refusal.problems)
    return Reading([declare(contract, document, places={"version": ("schemaVersion",)})], warnings=warnings)


def json_schema() -> dict[str, Any]:
    return editor_schema(PlatformShape, "trueup platform contract")
