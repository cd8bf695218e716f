"""Every page, for the daemon's application to include."""

from fastapi import APIRouter

from trueup.web import (
    assets,
    audit,
    checks,
    contract,
    contracts,
    destinations,
    holds,
    overview,
    runs,
    signing_in,
    source_actions,
    sources,
    suites,
)

router = APIRouter(include_in_schema=False)
_PAGES = (
    overview,
    sources,
    source_actions,
    holds,
    destinations,
    suites,
    checks,
    runs,
    contracts,
    contract,
    audit,
)
for module in (assets, signing_in, *_PAGES):
    router.include_router(module.router)
