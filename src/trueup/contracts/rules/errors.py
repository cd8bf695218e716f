"""The ways in which a rule cannot run."""

TIME_LIMIT = 1  # seconds, for one rule on one record
TOO_SLOW = f"it ran past the time limit of {TIME_LIMIT} s"


class BadExpression(Exception):
    """An expression does not compile. The message says why, and where in it."""


class CannotEvaluate(Exception):
    """A rule gave no answer for a record. The message is ours, and holds nothing from the record."""


class Misfit(Exception):
    """A record or a message does not fit its schema. The message names fields, never values."""
