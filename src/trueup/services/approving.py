"""What a source's holds and a destination's share: who is turned away, and in which words."""

from trueup.planning.holds import StoredHold
from trueup.services.errors import Forbidden
from trueup.services.session import Session


def require_an_approver(session: Session) -> None:
    """Refuse a caller who approves for no team at all, before any hold is looked up."""
    caller = session.caller
    if not (caller.role == "admin" or session.access.approves_for):
        message = "only an admin, or a member among a team's `approvers`, may approve"
        raise Forbidden(
            "workspace_role_required",
            f"{message}; {caller.name} is a {caller.role} and approves for no team",
            have=caller.role,
            need="admin",
        )


def require_its_approver(session: Session, holder: str, hold: StoredHold) -> None:
    if session.may_approve(holder, hold.team):
        return
    whose = f"the team `{hold.team}`" if hold.team else "no team"
    if not session.access.reaches(holder, hold.team):
        raise session.out_of_reach(f"this hold of `{holder}` belongs to {whose}")
    who = "its approvers or an admin" if hold.team else "an admin"
    message = f"this hold belongs to {whose}, so only {who} may approve it"
    raise Forbidden("hold_forbidden", message, team=hold.team)
