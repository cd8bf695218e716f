"""Contracts by the tags on their fields."""

from collections.abc import Sequence

import sqlalchemy as sa

from trueup.workspace.contracts_index import TAG
from trueup.workspace.database import Db
from trueup.workspace.tables import contract_terms, contracts


def with_any_tag(db: Db, tags: Sequence[str], offset: int, limit: int) -> tuple[list[str], int]:
    """A page of ids, by name, and how many there are in all."""
    terms = contract_terms.c
    tagged = contracts.c.id.in_(sa.select(terms.contract_id).where(terms.kind == TAG, terms.term.in_(tags)))
    page = sa.select(contracts.c.id).where(tagged).order_by(contracts.c.group_id, contracts.c.artifact_id)
    total = db.execute(sa.select(sa.func.count()).where(tagged)).scalar_one()
    return list(db.scalars(page.offset(offset).limit(limit))), total
