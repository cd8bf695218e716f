"""With whom each suite is shared."""

import sqlalchemy as sa
from msgspec import Struct

from trueup.workspace.bulk import delete_each, insert_rows
from trueup.workspace.database import Db
from trueup.workspace.tables import suite_shares


class Share(Struct):
    user: str
    permission: str


def shares_of(db: Db, suite_id: str) -> list[Share]:
    query = sa.select(suite_shares).where(suite_shares.c.suite_id == suite_id)
    return [Share(*row[1:]) for row in db.execute(query.order_by(suite_shares.c.user_name))]


def put(db: Db, suite_id: str, share: Share) -> None:
    remove(db, suite_id, share.user)
    insert_rows(db, suite_shares, [(suite_id, share.user, share.permission)])


def remove(db: Db, suite_id: str, user: str) -> None:
    delete_each(db, (suite_shares.c.suite_id, suite_shares.c.user_name), [(suite_id, user)])
