"""The daemon's one HTTP application."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from trueup.api import (
    audit,
    ccompat,
    checks,
    commands,
    connections,
    describing,
    destinations,
    device_flow,
    health,
    hooks,
    rule_runs,
    runs,
    sources,
    suite_documents,
    suites,
)
from trueup.api.errors import handle_error
from trueup.api.guard import Guard, handle_http_error
from trueup.api.registry import routing as registry
from trueup.daemon.daemon import Daemon
from trueup.web import routes as dashboard

ROUTERS = [
    suite_documents.router,
    suites.router,
    checks.router,
    runs.router,
    connections.router,
    sources.router,
    destinations.router,
    audit.router,
    commands.router,
    describing.router,
    device_flow.router,
    health.router,
    hooks.router,
    registry.router,
    rule_runs.router,
    ccompat.router,
    dashboard.router,
]


def create_app(daemon: Daemon) -> FastAPI:
    app = FastAPI(title="trueup", version=version("trueup"), docs_url=None, redoc_url=None)
    app.state.daemon = daemon
    app.openapi = lambda: describing.describe(app)  # type: ignore[method-assign]
    app.add_middleware(Guard)
    # The guard renders every other error; FastAPI would answer these two itself.
    app.add_exception_handler(RequestValidationError, handle_error)
    app.add_exception_handler(HTTPException, handle_http_error)
    for router in ROUTERS:
        app.include_router(router)
    return app
