"""The daemon's one HTTP application."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from trueup.api import ccompat, health, rule_runs
from trueup.api.errors import handle_error
from trueup.api.guard import Guard
from trueup.daemon.daemon import Daemon

ROUTERS = [
    health.router,
    rule_runs.router,
    ccompat.router,
]


def create_app(daemon: Daemon) -> FastAPI:
    app = FastAPI(title="trueup", version=version("trueup"), docs_url=None, redoc_url=None)
    app.state.daemon = daemon
    app.add_middleware(Guard)
    # The guard renders every other error; FastAPI would answer these two itself.
    app.add_exception_handler(RequestValidationError, handle_error)
    app.add_exception_handler(HTTPException, handle_error)
    for router in ROUTERS:
        app.include_router(router)
    return app
