"""The daemon's one HTTP application."""

from importlib.metadata import version

from fastapi import FastAPI

from trueup.api import health
from trueup.daemon.daemon import Daemon


def create_app(daemon: Daemon) -> FastAPI:
    app = FastAPI(title="trueup", version=version("trueup"), docs_url=None, redoc_url=None)
    app.state.daemon = daemon
    app.include_router(health.router)
    return app
