"""Other sources' offers to trade resources, as their checkpoints hold them."""

from trueup.planning.trades import TradeOffer
from trueup.reconcile.checkpoint import decode_checkpoint
from trueup.workspace import sources
from trueup.workspace.database import Db
from trueup.workspace.sources import SourceRow


def read_offer(db: Db, offering: list[SourceRow], source: str) -> TradeOffer | None:
    """A source that has one is added to `offering`."""
    row = sources.find_source(db, source)
    if row is None or ("source", source) in sources.active_suspensions(db):
        return None
    if offer := decode_checkpoint(row.checkpoint).offer:
        offering.append(row)
    return offer


def take_up(db: Db, offering: list[SourceRow]) -> None:
    """Raises `Stale` if one has had a pass since. A pass that is under way, and may withdraw, plans again."""
    for row in offering:
        sources.claim_source(db, row)
        sources.interrupt_passes(db, row.name)
