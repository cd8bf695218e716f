"""The one error that is nobody's document's fault."""


class CannotRun(Exception):
    """Usage, git, the database or the network stood in the way.

    The message is one line that names the cause and holds no secret: it is shown, logged and stored as is.
    """
