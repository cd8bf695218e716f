"""Pure: which steps of a difference trueup would take, and which of those are risks that a hold may stop."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from trueup.destinations.links import StoredLink
from trueup.destinations.model import Conflict, Difference, Remote, Step, Wanted
from trueup.planning.holds import ResourceRisk
from trueup.planning.model import HoldCode, Risk

# The names of risks.
ADOPT, WHOLE, PARTS, INHERITED_PARTS = "adopt", "delete", "parts", "inherited_parts"


class Postponed(Conflict):
    """What would be a conflict, except that the deletion which ends it only waits for the source."""


@dataclass(frozen=True)
class Proposal:
    link: StoredLink
    wanted: Wanted | None  # None: the object is to be deleted
    remote: Remote | None
    steps: Sequence[Step] = ()
    unmanaged: Sequence[Step] = ()  # deletions that are left undone
    unsupported: Sequence[str] = ()
    conflicts: Sequence[str] = ()
    has_held_steps: bool = False

    @property
    def adopts(self) -> bool:
        return bool(self.remote and self.remote.is_foreign)

    @property
    def hands_over(self) -> bool:
        return bool(self.remote and self.link.handover)

    @property
    def action(self) -> str:
        if self.wanted is None:
            return "delete"
        return "adopt" if self.adopts else "update" if self.remote else "create"

    @property
    def cause(self) -> str:
        return "drift" if self.wanted and self.link.published == self.link.wanted else "commit"

    def risks(self, kind: str) -> list[ResourceRisk]:
        link = self.link
        return [ResourceRisk(kind, link.key, link.name, link.key, link.path, risk) for risk in self._risks()]

    def without(self, held: Sequence[ResourceRisk]) -> "Proposal | None":
        """What can be done while these wait, if anything."""
        if any(each.risk.name in (ADOPT, WHOLE) for each in held):
            return None
        words = {item for each in held for item in each.risk.items}
        left = [step for step in self.steps if step.what in words]
        if any(step.if_undone for step in left):
            return None
        steps = [step for step in self.steps if step.what not in words]
        return replace(self, steps=steps, unmanaged=[*self.unmanaged, *left], has_held_steps=bool(held))

    def _overwrites_what_is_not_ours(self, step: Step) -> bool:
        is_unasked = step.unprotects and self.cause == "drift"
        return step.is_adoption or is_unasked or (self.adopts and step.effect != "add")

    def _risks(self) -> list[Risk]:
        remote, inherited = self.remote, self.link.inherited
        if self.hands_over and self.wanted:
            # Its team loses all of it, so it has the name of a deletion: what was held stays held.
            items = self.link.handover, *(step.what for step in self.steps)
            return [Risk(WHOLE, items, "handover", "move")]
        if self.wanted is None and remote:
            size = {"resources": 1, "checks": remote.checks, "versions": remote.versions}
            is_all_ours = not (inherited or remote.has_foreign_parts)
            hold: HoldCode | None = "handover" if self.hands_over else None if is_all_ours else "inherited"
            return [Risk(WHOLE, ("delete",), hold, "delete", **size)]
        if any(map(self._overwrites_what_is_not_ours, self.steps)):
            return [Risk(ADOPT, tuple(step.what for step in self.steps), "inherited", effect="other")]
        losses = [step for step in self.steps if step.effect in ("delete", "recreate")]
        groups = {
            PARTS: [step for step in losses if not (step.is_foreign or step.what in inherited)],
            INHERITED_PARTS: [step for step in losses if step.is_foreign or step.what in inherited],
        }
        return [
            Risk(
                name,
                tuple(sorted(step.what for step in steps)),
                "inherited" if name == INHERITED_PARTS else None,
                checks=sum(step.checks for step in steps),
                versions=sum(step.versions for step in steps),
            )
            for name, steps in groups.items()
            if steps
        ]


def propose(
    link: StoredLink,
    wanted: Wanted,
    remote: Remote | None,
    difference: Difference,
    *,
    prune: bool,
    waits_for: str = "",
) -> Proposal:
    """`waits_for` says why a destination that prunes may not do so just now."""
    kept = [step for step in difference.steps if not (step.droppable and step.what in link.dropped)]
    dropped = [step for step in difference.steps if step.droppable and step.what in link.dropped]
    unmanaged = [step for step in kept if not prune and step.effect == "delete"]
    insist_on(dropped)
    if waits_for and any(step.if_undone for step in unmanaged):
        raise Postponed(f"{waits_for}; to do: {', '.join(step.what for step in kept)}")
    insist_on(unmanaged)
    return Proposal(
        link,
        wanted,
        remote,
        steps=[step for step in kept if prune or step.effect != "delete"],
        unmanaged=unmanaged,
        unsupported=list(dict.fromkeys((*difference.unsupported, *(step.droppable for step in dropped)))),
        conflicts=difference.conflicts,
    )


def insist_on(undone: Sequence[Step]) -> None:
    for step in undone:
        if step.if_undone:
            raise Conflict(step.if_undone)


def deletion(link: StoredLink, remote: Remote | None) -> Proposal:
    return Proposal(link, None, remote, [Step("delete", "delete")] if remote else [])
