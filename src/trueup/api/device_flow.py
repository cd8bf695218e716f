"""`trueup login`'s calls, passed on to the provider. The client's secret stays here."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from trueup.api.replies import reply
from trueup.config.sign_in import OidcSettings
from trueup.identities.logins import DEVICE_PATH
from trueup.services.errors import NotFound

router = APIRouter(prefix=DEVICE_PATH, include_in_schema=False)

Field = Annotated[str, Form()]


@router.post("/code")
def code(request: Request) -> Response:
    oidc = _oidc(request)
    from trueup.identities import grants

    return _unstored(grants.begin_device_flow(oidc))


@router.post("/token")
def token(request: Request, device_code: Field) -> Response:
    oidc = _oidc(request)
    from trueup.identities import grants

    return _unstored(grants.redeem_device_code(oidc, device_code))


@router.post("/refresh")
def refresh(request: Request, refresh_token: Field) -> Response:
    oidc = _oidc(request)
    from trueup.identities import grants

    return _unstored(grants.refresh(oidc, refresh_token))


@router.post("/revoke")
def revoke(request: Request, refresh_token: Field) -> Response:
    oidc = _oidc(request)
    from trueup.identities import grants

    grants.revoke(oidc, refresh_token)
    return _unstored(None)


def _oidc(request: Request) -> OidcSettings:
    oidc: OidcSettings | None = request.app.state.daemon.settings.oidc
    if not oidc:
        raise NotFound("no_oidc", "this server has no `oidc` provider; put a token in TRUEUP_TOKEN")
    return oidc


def _unstored(answer: object) -> Response:
    response = reply(answer)
    response.headers["Cache-Control"] = "no-store"
    return response
