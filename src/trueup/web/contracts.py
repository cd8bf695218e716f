"""The list of contracts, and the fields that carry a tag."""

from io import StringIO
from typing import Any

from fastapi import Request, Response
from msgspec import structs

from trueup.documents.spreadsheets import as_text, write_csv
from trueup.services import contract_fields, contract_search, standings
from trueup.services.contract_fields import TaggedField
from trueup.services.contract_search import Filter
from trueup.web.auth import Looking, Visit
from trueup.web.downloads import download
from trueup.web.pages import page_router, render
from trueup.web.paging import SHORT, fetched, paged
from trueup.workspace.contracts.search import Summary

_COLUMNS = (
    *(
        "contract",
        "field",
        "tags",
        "version",
        "in_latest_version",
        "contract_classification",
        "status",
        "stage",
    ),
    *("owner_team", "owner_domain", "support_contact", "team", "source", "file"),
    *("field_classification", "type", "description"),
)

router = page_router()


@router.get("/contracts")
def contract_list(visit: Looking) -> Response:
    session, request, only = visit.session, visit.request, _filter(visit.request)

    def fetch(offset: int, limit: int) -> tuple[list[Summary], int]:
        return contract_search.search(session, only=only, offset=offset, limit=limit)

    found, tags = fetched(request, fetch), contract_search.field_tags(session)
    return render(
        request,
        "contracts.html",
        **_form(visit, only),
        tags=tags,
        tag_meant=_spelling(only.q, tags),
        contracts=found,
        standings=standings.of_resources(session, resources=found.items),
        refused=paged(request, contract_search.refused_files(session, only=only), "refused", SHORT),
    )


@router.get("/fields")
def fields_by_tag(visit: Looking, tag: str = "") -> Response:
    session, request, only = visit.session, visit.request, _filter(visit.request)
    tags = contract_search.field_tags(session)
    if not (tag := tag.strip()):
        return render(request, "tags.html", tags=paged(request, tags, size=200), chosen=structs.asdict(only))
    tagged = contract_fields.with_tag(session, tag=tag, only=only)

    def fetch(offset: int, limit: int) -> tuple[list[TaggedField], int]:
        return list(contract_fields.fields(session, tagged, offset, limit)), tagged.fields

    return render(
        request,
        "tagged.html",
        **_form(visit, only),
        tag=_spelling(tag, tags) or tag,
        contracts=len(tagged.contracts),
        found=fetched(request, fetch),
    )


@router.get("/fields.csv")
def fields_as_csv(visit: Looking, tag: str) -> Response:
    tagged = contract_fields.with_tag(visit.session, tag=tag.strip(), only=_filter(visit.request))
    text = StringIO()
    write_csv(text, _COLUMNS, map(_cells, contract_fields.fields(visit.session, tagged, described=True)))
    # Without the byte order mark, Excel reads UTF-8 as the system's code page.
    return download(f"\ufeff{text.getvalue()}", f"fields-tagged-{tag.strip()}.csv", "text/csv")


def _filter(request: Request) -> Filter:
    return Filter(*(request.query_params.get(name, "").strip() for name in Filter.__struct_fields__))


def _form(visit: Visit, only: Filter) -> dict[str, Any]:
    return {"chosen": structs.asdict(only), "choices": contract_search.choices(visit.session)}


def _spelling(tag: str, tags: list[str]) -> str | None:
    return next((each for each in tags if each.casefold() == tag.casefold()), None)


def _cells(field: TaggedField) -> list[str]:
    contract, metadata = field.contract, field.contract.metadata
    is_latest = "yes" if field.version == contract.latest_version else "no"
    cells = (
        *(contract.name, field.path, ", ".join(field.tags), field.version, is_latest),
        *(metadata.classification, metadata.status, metadata.stage),
        *(metadata.owner_team, metadata.owner_domain, metadata.support_contact),
        *(field.team, contract.source, contract.path),
        field.classification,
        *((field.described.type, field.described.about) if field.described else (None, None)),
    )
    return [as_text(cell or "") for cell in cells]
