"""Every page, for the daemon's application to include."""

from fastapi import APIRouter

from trueup.web import (
    assets,
    audit,
    contracts,
    destinations,
    holds,
    overview,
    signing_in,
    source_actions,
    sources,
    suites,
)

router = APIRouter(include_in_schema=False)
for module in (assets, signing_in, overview, sources, source_actions, destinations, suites, contracts, audit):
    router.include_router(module.router)
router.include_router(holds.router)
