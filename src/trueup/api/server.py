"""Run the daemon and its HTTP server until a signal comes."""

import os
import signal
import threading

import structlog
import uvicorn

from trueup.api.app import create_app
from trueup.config.settings import Settings
from trueup.daemon.daemon import Daemon
from trueup.daemon.probes import listen, url_of
from trueup.errors import CannotRun

# Together they stay inside the 10 s in which SIGTERM is to end the process.
_SECONDS_FOR_PASSES = 7
_SECONDS_FOR_REQUESTS = 1


def serve(settings: Settings) -> None:
    log = structlog.get_logger()
    listener = listen(settings.listen)
    daemon = Daemon(settings)
    server = uvicorn.Server(
        uvicorn.Config(create_app(daemon), log_config=None, access_log=False, server_header=False)
    )
    http = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda _number, _frame: setattr(server, "should_exit", True))

    url = url_of(listener)
    log.info("listening", url=url, workspace=daemon.workspace.location, sources=len(daemon.runners))
    daemon.start()
    http.start()
    while http.is_alive() and not server.should_exit and not daemon.fatal:
        http.join(0.1)

    failure = None if server.should_exit else daemon.fatal or CannotRun("the HTTP server stopped")
    server.should_exit = True
    log.info("stopping")
    finished = daemon.stop(_SECONDS_FOR_PASSES)
    http.join(_SECONDS_FOR_REQUESTS)
    if failure:
        raise failure
    if not finished or http.is_alive():
        log.warning("work in hand is rolled back")
        os._exit(0)  # a normal exit would wait for it
