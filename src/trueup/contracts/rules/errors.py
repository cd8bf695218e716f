"""The two ways in which a rule cannot run."""


class BadExpression(Exception):
    """An expression does not compile. The message says why, and where in it."""


class CannotEvaluate(Exception):
    """A rule gave no answer for a record. The message is ours, and holds nothing from the record."""
