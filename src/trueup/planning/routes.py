"""What a sink has asked to be told of."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Route:
    """Which events a sink gets: those that fit each list that is not empty."""

    sources: tuple[str, ...] = ()
    destinations: tuple[str, ...] = ()  # that those sources feed; their holds and outages have no source
    teams: tuple[str, ...] = ()
    events: tuple[str, ...] = ()

    @property
    def takes_all(self) -> bool:
        return not (self.sources or self.teams or self.events)
