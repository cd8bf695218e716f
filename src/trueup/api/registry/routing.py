"""Every route of the registry, under its prefix."""

from fastapi import APIRouter

from trueup.api.registry import content, contracts, groups, rulesets, versions
from trueup.api.registry.errors import PREFIX

router = APIRouter(prefix=PREFIX, tags=["registry"])

for part in (groups, versions, content, contracts, rulesets):
    router.include_router(part.router)
