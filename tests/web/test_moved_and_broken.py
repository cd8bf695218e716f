"""A contract that is moved and broken at once is refused on every page, and an orphan on none."""

from tests.support import contracts
from tests.support.pages import opened
from trueup.destinations.applied import _LastPass
from trueup.reconcile.checkpoint import decode_checkpoint
from trueup.services import overview
from trueup.workspace import resources, sources


def test_it_is_counted_once_and_is_no_orphan(api):
    gitops, files = api.gitops, contracts.files()
    gitops.sync(files)
    moved = {path.replace("contracts/", "contracts/shop/"): it for path, it in files.items()}
    [document] = (path for path in moved if path.endswith(".yaml"))
    gitops.sync(dict.fromkeys(files) | moved | {document: "kind: [unclosed"})

    assert {state: n for state, n in overview.overview(gitops.session).totals.items() if n} == {"refused": 1}
    assert "no longer" not in opened(api.viewer, "/sources/default").text()
    assert "may have moved into it" in opened(api.viewer, "/contracts").text("refused")
    with gitops.workspace.reading() as db:
        for_destinations = _LastPass(decode_checkpoint(sources.find_source(db, "default").checkpoint))
        [contract] = (it for it in resources.owned_by(db, "default") if it.kind == "contract")
    assert (for_destinations.orphans, for_destinations.doubt_about(contract)) == (
        set(),
        "its file is refused",
    )

    gitops.sync(dict.fromkeys(moved))
    assert "shop/orders" in opened(api.viewer, "/sources/default").text("orphans")


def test_a_file_that_two_sources_refuse_is_listed_once(api):
    first, second = api.gitops, api.gitops.other_source("second")
    second.address = first.address
    first.sync({"contracts/new.yaml": "kind: [unclosed"})
    second.sync()
    page = opened(api.viewer, "/contracts")
    assert "1 refused file" in page.text() and page.text("refused").endswith("default, second")
