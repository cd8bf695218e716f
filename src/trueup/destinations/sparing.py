"""What git has deleted, and what keeps it at the destination all the same."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec import structs

from trueup.config.destinations import DestinationSettings
from trueup.destinations.links import SETTLED, State, StoredLink, decode_link
from trueup.workspace import resources
from trueup.workspace.contracts.index import contracts_by_subject
from trueup.workspace.database import Db
from trueup.workspace.destinations import store

_NOT_PRUNED = "git has deleted it, and the destination does not prune"


@dataclass
class Spared:
    changed: list[StoredLink] = field(default_factory=list)
    handed_over: list[str] = field(default_factory=list)  # keys: another destination has these objects


def spare(db: Db, settings: DestinationSettings, kind: str, links: Collection[StoredLink]) -> Spared:
    """Each leaving link is `orphaned` or `waiting` while it has to stay, and is due again afterwards."""
    spared = Spared()
    if not (leaving := [link for link in links if link.is_leaving]):
        return spared
    heirs = _heirs(db, kind, leaving) if settings.prune else {}
    theirs = _published_by_others(db, settings) if settings.prune else set()
    unpublished = {
        link.resource_id: link for link in links if not link.is_leaving and _has_yet_to_arrive(link)
    }

    def why_it_stays(link: StoredLink) -> tuple[State, str] | None:
        if not settings.prune:
            return "orphaned", _NOT_PRUNED
        if heir := heirs.get(link.key):
            return "orphaned", f"it now belongs to the {kind} `{heir}`, which is not published here"
        if replacement := unpublished.get(link.resource_id):
            return "waiting", f"git has deleted it, and it stays until `{replacement.name}` is published"
        return None

    for link in leaving:
        stays = why_it_stays(link)
        if link.remote_id in theirs:
            spared.handed_over.append(link.key)
        elif stays and stays != (link.state, link.message):
            spared.changed.append(structs.replace(link, state=stays[0], message=stays[1]))
        elif not stays and link.state in ("orphaned", "waiting"):
            spared.changed.append(structs.replace(link, state="pending", message=""))
    return spared


def _has_yet_to_arrive(link: StoredLink) -> bool:
    """One that has been published and is now `pending` or `held` has arrived: only its deletions are left."""
    return link.is_due and not (link.published and link.state in (*SETTLED, "pending", "held"))


def _heirs(db: Db, kind: str, leaving: Sequence[StoredLink]) -> Mapping[str, str]:
    """By key: the name of another resource, of any source, that has the link's subject or identity now."""
    namesakes = resources.by_keys(db, ((kind, link.identity) for link in leaving))
    by_identity = {each.identity: each for each in namesakes if each.kind == kind and not each.is_pruned}
    holders = contracts_by_subject(db, (link.key for link in leaving))
    by_id = {each.id: each for each in resources.by_ids(db, set(holders.values()))}
    found = (
        (link, by_id.get(holders.get(link.key, "")) or by_identity.get(link.identity)) for link in leaving
    )
    return {link.key: heir.name for link, heir in found if heir and heir.id != link.resource_id}


def _published_by_others(db: Db, settings: DestinationSettings) -> set[str]:
    """The ids of the objects that other destinations want on the same server."""
    server = settings.server
    others = store.others_at(db, settings.name, server.type, server.url)
    links = (decode_link(each) for name in others for each in store.load_links(db, name))
    return {link.remote_id for link in links if link.remote_id and not link.is_leaving}
