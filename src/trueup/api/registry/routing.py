"""Every route of the registry, under its prefix."""

from fastapi import APIRouter

from trueup.api.registry import artifacts, content, contracts, groups, rulesets, search, versions
from trueup.api.registry.errors import PREFIX

router = APIRouter(prefix=PREFIX, tags=["registry"])

for part in (groups, artifacts, versions, content, contracts, rulesets, search):
    router.include_router(part.router)
