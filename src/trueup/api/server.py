"""Run the daemon and its HTTP server until a signal comes."""

import os
import resource
import signal
import sys
import threading

import structlog
import uvicorn
from fastapi import FastAPI

from trueup import garbage
from trueup.api.app import create_app
from trueup.api.sockets import MOST_CONNECTIONS, Impatient
from trueup.config.settings import Settings
from trueup.daemon.config_file import ConfigFile
from trueup.daemon.daemon import Daemon
from trueup.daemon.listening import listen, url_of
from trueup.errors import CannotRun

# Together they stay inside the 10 s in which SIGTERM is to end the process.
_SECONDS_FOR_PASSES = 7
_SECONDS_FOR_REQUESTS = 1
# A request gives the interpreter up at each query, and waits this long for each busy thread to get it back.
_SECONDS_BETWEEN_THREADS = 0.001


def http_server(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(app, http=Impatient, log_config=None, access_log=False, server_header=False)
    return uvicorn.Server(config)


def serve(settings: Settings, file: ConfigFile | None) -> None:
    garbage.keep_little_free_memory()
    log = structlog.get_logger()
    listener = listen(settings.listen)
    daemon = Daemon(settings, file)
    server = http_server(create_app(daemon))
    _allow_open_files(2 * MOST_CONNECTIONS)
    sys.setswitchinterval(_SECONDS_BETWEEN_THREADS)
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


def _allow_open_files(wanted: int) -> None:
    """With the usual 1,024, clients' connections could leave none for git or the database."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(wanted, hard) if hard >= 0 else wanted, hard))
