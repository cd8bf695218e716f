"""A form from before somebody else's suspension or rollback does not end it unasked."""

import pytest

from tests.support.pages import Page, opened
from tests.support.repos import many
from tests.support.showcase import configured
from trueup.services import rollbacks, sources

SOURCE = "/sources/default"


@pytest.mark.parametrize("action", ["resume", "rollback"])
@pytest.mark.parametrize("theirs", ["suspension", "rollback"])
def test_it_asks_again(api, action, theirs):
    gitops = api.gitops
    first, second = (gitops.sync(many(count)).revision for count in (1, 2))
    api.configure(sources=configured(gitops))
    api.admin.post(f"{SOURCE}/suspend", data={"reason": "Mine"})
    form = opened(api.admin, SOURCE if action == "resume" else f"{SOURCE}/rollback?revision={first}")
    if theirs == "rollback":
        rollbacks.rollback(gitops.session, name=None, revision=second)
    else:
        sources.suspend(gitops.session, name=None, reason="An incident")
    before = sources.status(gitops.session)

    def send(page):
        return api.admin.post(f"{SOURCE}/{action}", data={"revision": first, "seen": page.field("seen")})

    asked = Page(send(form))
    assert asked.response.status_code == 409 and "tester" in asked.text().lower()
    assert sources.status(gitops.session) == before
    assert send(asked).status_code == 303
    [after] = sources.status(gitops.session)
    assert (after.suspension, after.pinned_revision) == (None, first if action == "rollback" else None)
