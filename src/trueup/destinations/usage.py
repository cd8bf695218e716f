"""Which contracts are in use, so that deleting a subject or a version of theirs is held, as in a source."""

from collections.abc import Mapping, Set

from trueup.contracts.model import STABLE, Contract
from trueup.workspace import resources
from trueup.workspace.database import Db
from trueup.workspace.stores import load_stored


def contracts_in_use(db: Db, ids: Set[str], planned: Mapping[str, Contract]) -> set[str]:
    """Those that are STABLE. `planned` has, by id, the states that no pass has applied yet.

    A pruned contract counts as it last was. One whose record has been erased may have been STABLE.
    """
    states = {id_: [planned[id_]] for id_ in ids & planned.keys()}
    for id_, stored in load_stored(db, list(resources.by_ids(db, ids - planned.keys()))).items():
        record = stored.state
        states[id_] = [record.current, *([record.applied.contract] if record.applied else [])]
    others = {id_ for id_, its in states.items() if all(it.metadata.status != STABLE for it in its)}
    return set(ids) - others
