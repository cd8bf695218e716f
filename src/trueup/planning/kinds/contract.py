"""The contract kind: what a `Contract` document declares. `contract_plan` has the other half.

Every kind of contract is declared through this module, so it loads pydantic only when it reads a document.
"""

from typing import Any

from msgspec import structs

from trueup import garbage
from trueup.contracts.model import Contract
from trueup.contracts.records import Declared, encode_declared
from trueup.documents.problems import Location, Refused
from trueup.documents.reading import Document
from trueup.planning.model import Context, Declaration, Reading


def read(document: Document, context: Context) -> Reading:
    from trueup.contracts.definition import read_contract
    from trueup.contracts.document import names_in
    from trueup.contracts.in_place.reading import read_in_place

    try:
        if "schema" in document.data:
            contract, unmatched, warnings = read_in_place(document, context.read_file, context.list_folder)
            declared = Declared(contract, in_place=True, unmatched=tuple(unmatched))
        else:
            contract, proven, warnings = read_contract(document, context.read_file, context.list_folder)
            declared = Declared(contract, proven=proven)
    except Refused as refusal:
        names = names_in(document)
        return Reading([declare_refused(*names, document)] if names else [], refusal.problems)
    garbage.after_compiling_schemas()
    declared = structs.replace(declared, states_backward=document.data.get("compatibility") == "BACKWARD")
    return Reading([declaration_of(declared, document)], warnings=warnings)


def json_schema() -> dict[str, Any]:
    from trueup.contracts.document import ContractShape
    from trueup.documents.shapes import editor_schema

    return editor_schema(ContractShape, "trueup contract")


def declare(
    contract: Contract,
    document: Document | None = None,
    places: dict[str, Location] | None = None,
) -> Declaration:
    """`places` locate `version` and the metadata's fields, in a document that spells them its own way."""
    return declaration_of(Declared(contract, places or {}), document)


def declaration_of(declared: Declared, document: Document | None) -> Declaration:
    named = declare_refused(declared.contract.group_id, declared.contract.artifact_id, document)
    body = encode_declared(declared, compactly=document is not None)
    return structs.replace(
        named, body=body, cumulative=declared.in_place, subjects=declared.contract.subjects
    )


def declare_refused(group_id: str, artifact_id: str, document: Document | None) -> Declaration:
    identity = f"{group_id}/{artifact_id}"
    return Declaration("contract", identity, identity, group_id, path=document.path if document else "")
