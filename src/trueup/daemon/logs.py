"""Logs go to stderr: for people on a terminal, and otherwise as JSON."""

import contextlib
import logging
import sys
import threading
from typing import Any

import structlog
from structlog.typing import EventDict, Processor

from trueup.documents.escaping import plain, plain_lines
from trueup.errors import redacted

_LEVELS = logging.getLevelNamesMapping()
_least_level = logging.INFO


class _LossyLogger(structlog.WriteLogger):
    """Drops a line that cannot be written: a full disk or a closed pipe must not end a source's thread."""

    def msg(self, message: str) -> None:
        with contextlib.suppress(OSError):
            super().msg(message)

    debug = info = warning = error = critical = msg


def set_log_level(level: str) -> None:
    """A global, so that it also reaches loggers that are bound already, and keep their class."""
    global _least_level
    _least_level = _LEVELS[level.upper()]


def configure_logs(level: str = "info") -> None:
    set_log_level(level)
    shared: list[Any] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso", utc=True),
    ]
    # Tracebacks are plain text: the richer kinds show local variables, and with them config values.
    render: list[Processor] = [structlog.processors.format_exc_info, _without_passwords]
    if sys.stderr.isatty():
        console = structlog.dev.ConsoleRenderer(
            exception_formatter=structlog.dev.plain_traceback, sort_keys=False
        )
        render += [_without_escapes, console]
    else:
        render += [structlog.processors.JSONRenderer()]  # it writes only printable ASCII
    structlog.configure(
        processors=[_from_the_least_level, *shared, *render],
        wrapper_class=structlog.make_filtering_bound_logger(logging.DEBUG),
        logger_factory=lambda *_names: _LossyLogger(sys.stderr),
    )
    libraries = logging.StreamHandler()
    without_meta = structlog.stdlib.ProcessorFormatter.remove_processors_meta
    libraries.setFormatter(
        structlog.stdlib.ProcessorFormatter(processors=[without_meta, *render], foreign_pre_chain=shared)
    )
    logging.basicConfig(handlers=[libraries], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    threading.excepthook = lambda ended: structlog.get_logger().error(
        "a thread failed", exc_info=ended.exc_value
    )


def _from_the_least_level(_logger: object, level: str, entry: EventDict) -> EventDict:
    if _LEVELS.get(level.upper(), logging.ERROR) < _least_level:
        raise structlog.DropEvent
    return entry


def _without_passwords(_logger: object, _level: str, entry: EventDict) -> EventDict:
    return {key: redacted(value) if isinstance(value, str) else value for key, value in entry.items()}


def _without_escapes(_logger: object, _level: str, entry: EventDict) -> EventDict:
    """What is not text is shown by its `repr`, which escapes."""
    return {
        key: (plain_lines if key == "exception" else plain)(value) if isinstance(value, str) else value
        for key, value in entry.items()
    }
