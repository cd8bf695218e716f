"""Sources that trade resources: each drops what another asks for.

A source lets go of nothing while the file that asks is refused, so they would wait for each other for ever.
Instead, each notes an *offer* of what it has dropped, and the one whose pass closes the circle goes first.
"""

from collections.abc import Callable
from dataclasses import replace

from msgspec import Struct, structs

from trueup.planning.doubts import may_hide_resources
from trueup.planning.gates import ATOMIC, Gated
from trueup.planning.identity import OWNED_BY_OTHER_SOURCE
from trueup.planning.orphans import shelter
from trueup.planning.plan import Plan, plan_changes
from trueup.planning.steps import Lookups


class TradeOffer(Struct, frozen=True):
    gives: frozenset[str]  # the ids of the resources that the source would let go of
    wants: dict[str, str]  # the ids of those that it waits for, each with the source that owns it


def with_trades(plan: Plan, offer_of_source: Callable[[str], TradeOffer | None], lookups: Lookups) -> Plan:
    """The plan with what it waits for, if the offers let every source concerned go ahead. Else as it is."""
    given = plan.draft.given
    if (own := _offer_in(plan)) is None:
        return plan
    offers, unchecked = {given.source: own}, [own]
    while unchecked:
        for id_, owner in unchecked.pop().wants.items():
            if owner not in offers and (offer := offer_of_source(owner)):
                offers[owner] = offer
                unchecked.append(offer)
            if owner not in offers or id_ not in offers[owner].gives:
                return plan
    resources = [structs.replace(it, orphaned=True) if it.id in own.wants else it for it in given.resources]
    return plan_changes(replace(given, resources=resources), lookups)


def offer_after(gated: Gated) -> TradeOffer | None:
    """What a pass leaves for other sources to take up. A paused or manual source offers nothing."""
    may_write = gated.paused in (None, ATOMIC) and gated.plan.draft.given.policy.mode == "auto"
    return _offer_in(gated.plan) if may_write else None


def _offer_in(plan: Plan) -> TradeOffer | None:
    """It gives only what the source keeps for no other reason than that it waits for another."""
    given, identities = plan.draft.given, plan.draft.identities
    waiting = {
        path
        for path, problems in plan.refused.items()
        if all(each.code == OWNED_BY_OTHER_SOURCE for each in problems)
        and not may_hide_resources(given.files[path])
    }
    faulty = plan.refused.keys() - waiting
    if not waiting or (faulty and given.policy.atomic):
        return None
    dropped = [each.resource for each in plan.draft.removals if each.resource.path not in faulty]
    gives = frozenset(it.id for it in dropped) - shelter(given, identities, faulty, dropped).resources
    asked_for = {(each.kind, each.identity) for path in waiting for each in given.files[path].declarations}
    asked_for -= identities.matches.keys()
    wants = {
        it.id: it.source for it in given.resources if it.key in asked_for and it.source and not it.orphaned
    }
    return TradeOffer(gives, wants) if gives else None
