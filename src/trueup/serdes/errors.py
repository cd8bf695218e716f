"""What the serializers raise. No message holds anything from a record."""

from collections.abc import Sequence

from trueup.contracts.rules.outcomes import Violation


class SerdeError(Exception):
    """A record could not be written, or a message could not be read."""


class RegistryError(SerdeError):
    """The server could not give a contract that is not in the cache. The record may be fine."""


class RuleFailed(SerdeError):
    """A rule rejected the record. `dead_lettered` is true once the broker has it in a dead-letter topic."""

    def __init__(self, message: str, violations: Sequence[Violation] = (), dead_lettered: bool = False):
        super().__init__(message)
        self.violations = list(violations)
        self.dead_lettered = dead_lettered
