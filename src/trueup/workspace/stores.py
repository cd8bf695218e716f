"""Each kind of resource has a module that keeps its rows. It is imported when first needed."""

import importlib
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, Protocol, cast

from trueup.planning.identity import Resource
from trueup.planning.model import Change, Declaration, Stored
from trueup.workspace.database import Db

if TYPE_CHECKING:
    from trueup.workspace.writer import Writer

STORES = {"suite": "suites", "contract": "contracts.store", "pin": "pins"}


class Store(Protocol):
    def facts(self, db: Db, declarations: Sequence[Declaration]) -> Any:
        """For the kind's `survey`."""

    def load(self, db: Db, ids: Sequence[str]) -> dict[str, Stored]:
        """Deleted ones too."""

    def lock(self, db: Db, ids: Sequence[str]) -> None:
        """Keep edits in SQL away from these resources' live rows."""

    def write(self, writer: "Writer", changes: Sequence[Change]) -> None:
        """Live rows and versions."""

    def record(self, writer: "Writer", found: Sequence[Change]) -> None:
        """Versions only: the live rows already say this."""

    def erase(self, db: Db, ids: Sequence[str]) -> None:
        """Whatever the kind still keeps of these pruned resources."""


@cache
def store_for(kind: str) -> Store:
    return cast(Store, importlib.import_module(f"trueup.workspace.{STORES[kind]}"))


def load_stored(db: Db, resources: Sequence[Resource]) -> dict[str, Stored]:
    stored: dict[str, Stored] = {}
    for kind in {resource.kind for resource in resources}:
        stored |= store_for(kind).load(db, [resource.id for resource in resources if resource.kind == kind])
    for resource in resources:
        if found := stored[resource.id].found:
            found.id, found.path, found.cause = resource.id, resource.path, "drift"
    return stored
