"""What somebody who is not yet known is told when the workspace is away."""

from collections.abc import Iterator
from contextlib import contextmanager

import structlog

from trueup.errors import CannotRun


@contextmanager
def hiding_the_workspace() -> Iterator[None]:
    try:
        yield
    except CannotRun as error:
        structlog.get_logger().error("cannot check a token", error=str(error))
        raise CannotRun("the workspace cannot be read") from None
