"""Code for each target, all from the one type table. The same contract always gives the same bytes."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trueup.contracts.platform.model import Platform

TARGETS = ("python", "arrow", "csharp", "rust", "jsonschema", "openapi")


def generate(platform: "Platform", target: str) -> str:
    code: str = importlib.import_module(f"{__name__}.{target}").generate(platform)
    return code
