"""Pure: a remote object stays its team's until a round has taken it to another team's file.

Otherwise a team could declare what its neighbour has deleted, and approve the loss of the neighbour's data.
"""

from collections.abc import Callable, Set

from msgspec import structs

from trueup.destinations.links import StoredLink

TeamAt = Callable[[str, str], str]  # by source and path


def with_giver(before: StoredLink, after: StoredLink, held: Set[str | None], team_at: TeamAt) -> StoredLink:
    """`after`, with the team that has the object still. `held` has the keys of the links in any hold."""
    if not (before.is_ours or before.giver):
        return after
    giver, taker = before.home, team_at(after.source, after.path)
    is_successor = before.key != after.key  # git deleted the resource, and its record was erased
    # A hold that began after the move is the giver's already, and calls for no second one.
    was_at_stake = before.giver is None and (before.is_leaving or before.key in held)
    needs_approval = bool(before.handover) or is_successor or was_at_stake
    if team_at(*giver) == taker or not (needs_approval or after.is_due or after.state == "waiting"):
        return structs.replace(after, giver=None, handover="") if after.giver else after
    if is_successor:  # it takes the object over now, so that the taker cannot make trueup forget whose it is
        after = structs.replace(after, remote_id=before.remote_id, notes=before.notes, checks=before.checks)
    words = f"hand over to the team {taker}" if taker else "take out of its team"
    return structs.replace(after, giver=giver, handover=words if needs_approval else "")
