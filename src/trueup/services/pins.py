"""What a consumer's pin is checked against."""

from trueup.contracts.platform.document import ARTIFACT_TYPE, platform_of
from trueup.contracts.platform.model import GROUP, Platform
from trueup.services.contracts import get_definition
from trueup.services.errors import NotFound
from trueup.services.session import Session, command


@command
def published(session: Session, *, name: str) -> Platform | None:
    """The newest version of a platform contract, or None if the workspace has no such contract."""
    try:
        contract = get_definition(session, group_id=GROUP, artifact_id=name)
    except NotFound:
        return None
    return (
        platform_of(contract.latest) if contract.latest and contract.artifact_type == ARTIFACT_TYPE else None
    )
