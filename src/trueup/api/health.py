"""Probes and metrics. They need no token, and tell nothing of what the workspace holds."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

router = APIRouter(tags=["health"], default_response_class=PlainTextResponse)


@router.get("/healthz")
async def healthz(request: Request) -> Response:
    """Whether the loop is alive."""
    return _verdict(None if request.app.state.daemon.is_alive() else "a source's thread has died")


@router.get("/readyz")
def readyz(request: Request) -> Response:
    """Whether the workspace can be served."""
    return _verdict(request.app.state.daemon.why_not_ready())


@router.get("/metrics")
def metrics(request: Request) -> Response:
    """Prometheus metrics."""
    return Response(
        generate_latest(request.app.state.daemon.metrics.registry), media_type=CONTENT_TYPE_LATEST
    )


def _verdict(trouble: str | None) -> Response:
    return PlainTextResponse(f"{trouble or 'ok'}\n", 503 if trouble else 200)
