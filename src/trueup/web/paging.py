"""Lists, one page at a time. Each list on a page has its own parameter in the URL."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Annotated, Generic, TypeVar

from fastapi import Query, Request
from msgspec import Struct, structs

from trueup.batches import batched
from trueup.documents.json_values import LARGEST
from trueup.web.links import varied

Item = TypeVar("Item")
Row = TypeVar("Row", bound=Struct)

SIZE = 50
SHORT = 20
Cursor = Annotated[int | None, Query(ge=1, le=LARGEST)]

_LINES_IN_A_ROW = 25


@dataclass
class Paged(Generic[Item]):
    items: Sequence[Item]
    total: int
    first: int  # the place of the first item, from 1
    previous_url: str | None
    next_url: str | None


def fetched(
    request: Request,
    fetch: Callable[[int, int], tuple[Sequence[Item], int]],
    name: str = "page",
    size: int = SIZE,
) -> Paged[Item]:
    """`fetch(offset, limit)` gives those items, and how many there are in all."""
    asked = request.query_params.get(name, "")
    number = max(1, int(asked)) if asked.isdecimal() and len(asked) < 8 else 1
    items, total = fetch((number - 1) * size, size)
    last = max(1, -(-total // size))
    if number > last:  # the list has shrunk since the link was made
        number = last
        items, total = fetch((number - 1) * size, size)

    def link(to: int) -> str | None:
        return varied(request, **{name: to if to > 1 else None}) if 1 <= to <= last else None

    return Paged(items, total, (number - 1) * size + 1, link(number - 1), link(number + 1))


def paged(request: Request, items: Sequence[Item], name: str = "page", size: int = SIZE) -> Paged[Item]:
    return fetched(request, lambda offset, limit: (items[offset : offset + limit], len(items)), name, size)


def in_pieces(rows: Sequence[Row], field: str, is_listed: Callable[[Row], bool] = bool) -> Sequence[Row]:
    """A row with a long list in `field` becomes several, so that paging bounds it and leaves nothing out."""
    lines_of = attrgetter(field)
    if max(map(len, map(lines_of, rows)), default=0) <= _LINES_IN_A_ROW:
        return rows
    pieces: list[Row] = []
    for row in rows:
        if is_listed(row) and len(lines_of(row)) > _LINES_IN_A_ROW:
            pieces += (
                structs.replace(row, **{field: lines}) for lines in batched(lines_of(row), _LINES_IN_A_ROW)
            )
        else:
            pieces.append(row)
    return pieces
