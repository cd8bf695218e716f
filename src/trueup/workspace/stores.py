"""Each kind of resource has a module that keeps its rows. It is imported when first needed."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from msgspec import structs

from trueup.planning.identity import Resource
from trueup.planning.model import Change, Credit, Declaration, Stored
from trueup.workspace.database import Db

if TYPE_CHECKING:
    from trueup.workspace.writer import Writer


class Store(Protocol):
    def facts(self, db: Db, declarations: Sequence[Declaration]) -> Any:
        """What the kind's `survey` needs to know of other resources."""

    def load(self, db: Db, ids: Sequence[str]) -> dict[str, Stored]:
        """These resources by id, deleted ones too, each with any edit that was made to it in SQL."""

    def lock(self, db: Db, ids: Sequence[str]) -> None:
        """Keep edits in SQL away from these resources' live rows."""

    def write(self, writer: "Writer", changes: Sequence[Change]) -> None:
        """Write the live rows, and their versions."""

    def record(self, writer: "Writer", found: Sequence[Change]) -> None:
        """Write only the versions, for edits made in SQL: the live rows already say this."""

    def erase(self, db: Db, ids: Sequence[str]) -> None:
        """Delete whatever the kind still keeps of these pruned resources."""

    def mend(self, writer: "Writer", source: str) -> None:
        """Put right what the store derives from the source's resources, and from those that none owns."""


def _suites() -> Store:
    from trueup.workspace import suites

    return suites


def _contracts() -> Store:
    from trueup.workspace.contracts import store

    return store


def _pins() -> Store:
    from trueup.workspace import pins

    return pins


_STORES: dict[str, Callable[[], Store]] = {"suite": _suites, "contract": _contracts, "pin": _pins}


def store_for(kind: str) -> Store:
    return _STORES[kind]()


def load_stored(db: Db, resources: Sequence[Resource]) -> dict[str, Stored]:
    stored: dict[str, Stored] = {}
    for kind in {resource.kind for resource in resources}:
        stored |= store_for(kind).load(db, [resource.id for resource in resources if resource.kind == kind])
    for resource in resources:
        if edit := stored[resource.id].sql_edit:
            edit = structs.replace(edit, id=resource.id, path=resource.path, credit=Credit("drift"))
            stored[resource.id] = structs.replace(stored[resource.id], sql_edit=edit)
    return stored
