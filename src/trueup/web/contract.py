"""One contract, and its schema as a file."""

from typing import Any

from fastapi import Request, Response
from msgspec import structs

from trueup.contracts import outlines
from trueup.contracts.model import STAGES, STATUSES, Contract, Version
from trueup.contracts.outlines.changes import difference
from trueup.contracts.outlines.rules import rules_of
from trueup.services import contract_details, contracts, destinations, schema_files, standings
from trueup.web.auth import Looking
from trueup.web.comparing import line_changes
from trueup.web.downloads import download
from trueup.web.pages import page_router, render
from trueup.web.paging import SHORT, paged

_LINES_SHOWN = 300
_CHARACTERS_SHOWN = 200_000

router = page_router()


@router.get("/schemas/{name:path}")
def schema_file(visit: Looking, name: str, version: str = "latest", file: str = "") -> Response:
    definition = contracts.show_contract(visit.session, name=name).definition
    found = schema_files.file_of(definition, contracts.version_in(definition, version), file)
    # With a type for text, some browsers add `.txt` to the name.
    return download(found.text, found.name, "application/octet-stream")


@router.get("/contracts/{name:path}")
def contract(visit: Looking, name: str, version: str = "", against: str = "", file: str = "") -> Response:
    session, request = visit.session, visit.request
    view = contracts.show_contract(session, name=name)
    definition = view.definition
    shown = contracts.version_in(definition, version) if version else definition.latest
    return render(
        request,
        "contract.html",
        contract=view,
        standing=standings.of_resources(session, resources=[view])[view.id],
        team=contract_details.team_of(session, contract=view),
        steps={"status": STATUSES, "stage": STAGES},
        passed=contract_details.passed(session, contract=view),
        subjects=paged(request, contract_details.subjects(definition), "subjects", SHORT),
        shown=shown,
        versions=paged(request, definition.versions[::-1], "versions", 10),
        rules=paged(request, rules_of(contracts.global_rules(session), definition, shown), "rules", SHORT),
        pins=paged(request, contract_details.consumers(session, contract=definition), "pins", SHORT),
        suites=paged(request, contract_details.derived_suites(session, contract=view), "suites", SHORT),
        published=paged(request, destinations.copies_of(session, resource_id=view.id), "published", SHORT),
        **(_of_version(request, definition, shown, against, file) if shown else {}),
    )


def _of_version(
    request: Request, contract: Contract, shown: Version, against: str, file: str
) -> dict[str, Any]:
    found, terms = schema_files.file_of(contract, shown, file), outlines.terms_of(contract, shown)
    text = schema_files.laid_out(found.text)
    return {
        "fields": paged(request, outlines.fields_of(contract, shown), "fields"),
        "schema": {"file": found, "text": text[:_CHARACTERS_SHOWN], "length": len(text)},
        "imports": paged(request, sorted(shown.files), "imports", SHORT),
        "terms": terms
        and {name: paged(request, rows, name, SHORT) for name, rows in structs.asdict(terms).items()},
        "difference": _difference(request, contract, shown, against),
    }


def _difference(request: Request, contract: Contract, shown: Version, against: str) -> dict[str, Any] | None:
    """With `against`, or else with the version before."""
    earlier = contract.versions[: contract.versions.index(shown)]
    other = contracts.version_in(contract, against) if against else earlier[-1] if earlier else None
    if other is None:
        return None
    found = difference(contract, other, shown)
    lines = line_changes(found.older, found.newer)
    return structs.asdict(found) | {
        "changes": paged(request, found.changes, "changes", SHORT),
        "lines": None if lines is None else paged(request, lines, "lines", _LINES_SHOWN),
    }
