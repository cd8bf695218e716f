"""Pure: another trueup moves a contract's status and stage only forward, and by legal steps."""

from collections.abc import Mapping
from typing import Any

from trueup.contracts.labels import LABELS
from trueup.contracts.model import DEPRECATED, DEV, PROD, STABLE, STAGE, STAGES, STATUSES, Contract

_STATUS, _STAGE = LABELS["status"], LABELS["stage"]


def why_too_far(contract: Contract, labels: Mapping[str, str]) -> str:
    """Empty unless the artifact with these labels would have to go back."""
    status, stage = contract.metadata.status, contract.metadata.stage
    if labels.get(_STATUS) == DEPRECATED != status:
        return (
            "it is DEPRECATED there, as pruning leaves it, and a trueup server does not undo that: "
            "give it another `artifactId`, or deprecate it in git"
        )
    for order, wanted, there in (
        (STATUSES, status, labels.get(_STATUS)),
        (STAGES, stage, labels.get(_STAGE)),
    ):
        if wanted in order and there in order and order.index(wanted) < order.index(there):
            return f"it is {there} there, and a trueup server does not go back to {wanted}"
    return ""


def halfway(there: Mapping[str, str], body: Mapping[str, Any]) -> dict[str, Any] | None:
    """An edit to make before this one, if it skips a stage, or deprecates: that has to come last."""
    labels = dict(body.get("labels", {}))
    skips = (there.get(_STAGE), labels.get(_STAGE)) == (DEV, PROD)
    deprecates = labels.get(_STATUS) == DEPRECATED != there.get(_STATUS)
    if deprecates and labels.get(_STAGE) == PROD != there.get(_STAGE):
        labels[_STATUS] = STABLE  # no other may enter PROD
    elif deprecates:
        del labels[_STATUS]
    if skips:
        labels[_STAGE] = STAGE
    return {**body, "labels": labels} if skips or deprecates else None
