"""The systems that trueup publishes to. Each has a package, which is imported when first needed."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from trueup.destinations.client import Client
from trueup.destinations.model import Adapter, Link, Notes, Pulled


class System(NamedTuple):
    kind: str  # of the resources that go there
    adapter: Callable[[Client, Mapping[str, Link], Notes], Adapter]
    pull: Callable[[Client], Pulled]


def _confluent() -> System:
    from trueup.destinations.confluent.adapter import Confluent
    from trueup.destinations.confluent.pull import pull

    return System("contract", Confluent, pull)


def _apicurio() -> System:
    from trueup.destinations.apicurio.adapter import Apicurio
    from trueup.destinations.apicurio.pull import pull

    return System("contract", Apicurio, pull)


def _dataq() -> System:
    from trueup.destinations.dataq.adapter import DataQ
    from trueup.destinations.dataq.pull import pull

    return System("suite", DataQ, pull)


_SYSTEMS = {"confluent": _confluent, "apicurio": _apicurio, "dataq": _dataq}


def system_for(type_: str) -> System:
    return _SYSTEMS[type_]()
