"""One check's audit events. The log has no index by check, so they are sought among its suite's."""

from trueup.services import audit
from trueup.services.audit import MAX_PAGE, Event
from trueup.services.session import Session
from trueup.workspace.audit import Filter
from trueup.workspace.audit_labels import folded


def events(
    session: Session,
    *,
    check: str,
    after: int,
    before: int | None,
    limit: int,
    newest_first: bool,
    only: Filter,
) -> list[Event]:
    """As `audit.events`: its changes, and the failures that name it. Case and accents do not count."""
    wanted, found = folded(check), list[Event]()
    while len(found) < limit:
        page = audit.events(session, after=after, before=before, newest_first=newest_first, only=only)
        found += (event for event in page if wanted in map(folded, _checks_in(event)))
        if len(page) < MAX_PAGE:
            break
        after, before = (after, page[-1]["seq"]) if newest_first else (page[-1]["seq"], before)
    return found[:limit]


def _checks_in(event: Event) -> list[str]:
    data = event["data"]
    if event["type"] == "trueup.suite.fail":
        return [each["name"] for each in data.get("checks", ())]
    return [data["check"]] if data.get("check") else []
