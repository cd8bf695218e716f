"""Bring the links up to date with the workspace: one for each remote object that git asks for.

This makes no call. Afterwards the links alone say what is left to do, so a round may be killed at any point.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from msgspec import structs

from trueup.contracts.model import fingerprint
from trueup.destinations.applied import Candidate, Feed, Loaded
from trueup.destinations.links import StoredLink
from trueup.destinations.model import Adapter, Wanted

_ORPHANED = "git no longer declares it, and its source has not pruned it"


@dataclass(frozen=True)
class Goal:
    wanted: Wanted
    may_delete: bool  # False while the workspace keeps parts that git has dropped: those may be held there
    waits_for: str = ""  # why it may not, if a step in the source will settle that

    @property
    def digest(self) -> str:
        return fingerprint(self.wanted.body)[:32]


@dataclass
class Linked:
    changed: dict[str, StoredLink] = field(default_factory=dict)
    forgotten: list[str] = field(default_factory=list)
    forerunners: dict[str, StoredLink] = field(default_factory=dict)  # forgotten ones, by their heir's key
    passed_over: dict[str, str] = field(default_factory=dict)
    goals: dict[str, Goal] = field(default_factory=dict)  # of the resources that had to be loaded


def catch_up(
    feed: Feed, adapter: Adapter, links: Mapping[str, StoredLink], passed_over: Mapping[str, str], basis: str
) -> Linked:
    """`basis` stands for the release and the settings: when it changes, every resource is looked at again."""
    by_resource: dict[str, list[StoredLink]] = defaultdict(list)
    for link in links.values():
        by_resource[link.resource_id].append(link)
    stamps = {id_: f"{basis}|{candidate.stamp}" for id_, candidate in feed.candidates.items()}
    linked = Linked(
        passed_over={id_: stamp for id_, stamp in passed_over.items() if stamps.get(id_) == stamp}
    )

    def is_current(id_: str) -> bool:
        own = by_resource.get(id_)
        return all(link.stamp == stamps[id_] for link in own) if own else id_ in linked.passed_over

    unwanted: list[StoredLink] = []  # any of these may yet be wanted by another resource
    for candidate, loaded in feed.load([id_ for id_ in stamps if not is_current(id_)]):
        id_ = candidate.resource.id
        goals = dict(goals_of(candidate, loaded, adapter))
        for key, goal in goals.items():
            link = _for_goal(links.get(key, StoredLink(key)), goal, candidate, loaded.doubt)
            linked.changed[key], linked.goals[key] = structs.replace(link, stamp=stamps[id_]), goal
        for link in (each for each in by_resource.get(id_, ()) if each.key not in goals):
            if candidate.is_orphan or loaded.doubt:
                link = _orphaned(link) if candidate.is_orphan else _waiting(link, loaded.doubt)
            elif loaded.applied:
                link = _leaving(link)
            else:
                link = StoredLink(link.key)
            doubt = loaded.doubt if link.is_leaving else ""
            unwanted.append(structs.replace(link, stamp=stamps[id_], doubt=doubt))
        if not goals:
            linked.passed_over[id_] = stamps[id_]

    gone = by_resource.keys() - stamps.keys()
    pruned = feed.were_pruned(gone)
    for link in (link for id_ in gone for link in by_resource[id_]):
        is_deleted = link.resource_id in pruned and link.source in feed.sources
        if not link.is_leaving and (doubt := feed.doubt_about_gone(link.resource_id, link.source, link.path)):
            unwanted.append(structs.replace(_waiting(link, doubt), stamp=""))
        elif is_deleted:
            doubt = feed.doubt_about_deletion(link.resource_id, link.source, link.path)
            unwanted.append(structs.replace(_leaving(link), doubt=doubt))
        else:
            unwanted.append(StoredLink(link.key))

    # A resource that returns after its record was erased has a new id, and adopts what it left behind.
    newcomers = {link.identity: link.key for link in linked.changed.values() if not link.is_ours}
    for link in (each for each in unwanted if each.key not in linked.goals):
        is_back = link.resource_id in gone and link.identity in newcomers and link.key == link.resource_id
        if is_back:
            linked.forerunners[newcomers[link.identity]] = link
        if is_back or not link.is_ours:  # the latter was never made, or was let go above
            linked.forgotten.append(link.key)
        elif link != links[link.key]:
            linked.changed[link.key] = link
    return linked


def goals_of(candidate: Candidate, loaded: Loaded, adapter: Adapter) -> Iterator[tuple[str, Goal]]:
    if loaded.applied and not candidate.is_orphan:
        may_delete = not (candidate.unmanaged or loaded.doubt)
        for wanted in adapter.wants(loaded.applied):
            yield wanted.key, Goal(wanted, may_delete, loaded.doubt or candidate.held)


def _for_goal(link: StoredLink, goal: Goal, candidate: Candidate, doubt: str) -> StoredLink:
    """The link, set to this goal. Under a `doubt` it takes no new one, and is `waiting` at best."""
    it, digest = candidate.resource, goal.digest
    link = link.for_resource(it.id, it.identity)
    about = {"resource_id": it.id, "identity": it.identity, "source": candidate.source, "path": it.path or ""}
    link = structs.replace(link, is_leaving=False, **about)
    if doubt and (digest != link.wanted or candidate.is_another_copy):
        return _waiting(structs.replace(link, name=link.name or goal.wanted.name), doubt)
    link = structs.replace(link, name=goal.wanted.name, doubt=doubt)
    if digest != link.wanted:
        return structs.replace(link, wanted=digest, is_due=True, dropped={}, state="pending", message="")
    if link.is_due or link.unmanaged or link.state == "orphaned":
        return structs.replace(link, is_due=True, state="pending", message="")
    return link.settled()


def _waiting(link: StoredLink, doubt: str) -> StoredLink:
    return link if link.is_leaving else structs.replace(link, state="waiting", message=doubt, doubt="")


def _orphaned(link: StoredLink) -> StoredLink:
    return link if link.is_leaving else structs.replace(link, state="orphaned", message=_ORPHANED)


def _leaving(link: StoredLink) -> StoredLink:
    if link.is_leaving:
        return link
    return structs.replace(link, is_leaving=True, is_due=True, state="pending", message="")
