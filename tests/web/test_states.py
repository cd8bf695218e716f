"""No page, and no command, calls something in sync that is not known to be."""

import contextlib
import shutil

import pytest

from tests.support import contracts
from tests.support.cli import run_cli
from tests.support.live_systems import serving
from tests.support.pages import crawl, opened, sqlite_only
from tests.support.publishing import Publishing
from tests.support.registries import ConfluentRegistry
from tests.support.showcase import configured, suite_files
from trueup import clock
from trueup.config.guards import encode_guards
from trueup.errors import CannotRun
from trueup.services import rollbacks, sources

pytestmark = sqlite_only


def lose_the_remote(gitops):
    shutil.move(gitops.repo.path, gitops.folder / "away")
    with contextlib.suppress(CannotRun):
        gitops.sync()


def roll_back(gitops):
    first = gitops.last.report.revision
    gitops.sync({"README.md": "Later"})
    rollbacks.rollback(gitops.session, name=None, revision=first)
    gitops.sync()


def stop_the_daemon(gitops, seconds=4 * 3600):
    [settings] = configured(gitops)
    gitops.sql(
        "UPDATE sources SET guards = :guards, last_attempt_at = :at, last_success_at = :at",
        guards=encode_guards(settings),
        at=clock.now(plus_seconds=-seconds),
    )


@pytest.mark.parametrize(
    ("mishap", "state"),
    [(lose_the_remote, "failing"), (roll_back, "rolled_back"), (stop_the_daemon, "stale")],
)
def test_a_source_that_is_not_compared_with_git_is_in_sync_nowhere(api, mishap, state):
    gitops = api.gitops
    gitops.sync(suite_files(["Orders"]) | contracts.files())
    with serving(ConfluentRegistry()) as registry:
        publishing = Publishing(gitops, "confluent", registry.url)
        publishing.round()
        assert "Everything is in sync 2 of 2 resources" in opened(api.viewer, "/").text()
        mishap(gitops)
        publishing.round()

    pages = crawl(api.viewer)
    assert "1 thing needs a person 0 of 2 resources" in pages["/"].text()
    assert state.replace("_", " ").capitalize() in pages["/"].text("concerns")
    for path, page in pages.items():
        green = page.response.text.count('class="state synced')
        assert green == page.response.text.count('class="zero"><dt><span class="state synced'), path
    for path in (f"/suites/{gitops.suite_ids()['Orders']}", "/contracts/shop/orders"):
        assert opened(api.viewer, path).text("doubt").startswith("UnverifiedThe source default")

    [told] = run_cli("status", "--json", "--db", gitops.database_url).json
    assert (told["state"], told["resources"]["synced"], told["resources"]["unverified"]) == (state, 0, 2)
    assert [(each["state"], each["resources"]["synced"]) for each in told["destinations"]] == [
        ("unverified", 0)
    ]


def test_a_pass_is_overdue_only_if_a_daemon_promised_one_and_it_is_well_past(api):
    gitops = api.gitops
    gitops.sync(suite_files(["Orders"]))
    gitops.sql("UPDATE sources SET last_attempt_at = '2001-01-01T00:00:00.000000Z'")
    assert sources.status(gitops.session)[0].state == "synced"
    stop_the_daemon(gitops, seconds=200)
    assert "Everything is in sync" in opened(api.viewer, "/").text()
    stop_the_daemon(gitops)
    assert "long overdue" in opened(api.viewer, "/sources/default").text("stale")
    gitops.sync()
    assert "Everything is in sync" in opened(api.viewer, "/").text()
    assert "last success just now" in opened(api.viewer, "/").text("sources")


@pytest.mark.parametrize("prune", [True, False])
@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("orders.yaml", "a: [\n", "valid YAML"),
        ("v1.avsc", "{", "valid JSON"),
        ("v1.avsc", contracts.avro("more"), "cannot change"),
    ],
)
def test_a_contract_that_is_moved_and_broken_at_once_is_refused(api, name, content, reason, prune):
    gitops, files = api.gitops, contracts.files()
    gitops.sync(files | suite_files(["Orders"]), prune=prune)
    moved = {path.replace("contracts/", "contracts/shop/"): it for path, it in files.items()}
    gitops.sync(dict.fromkeys(files) | moved | {f"contracts/shop/{name}": content}, prune=prune)
    gitops.sync(suite_files(["Parcels"]), prune=prune)

    page = opened(api.viewer, "/contracts/shop/orders")
    assert "shop/orders Refused" in page.text()
    assert reason in page.text("refused")
    assert "Refused" not in opened(api.viewer, f"/suites/{gitops.suite_ids()['Orders']}").text()
    gitops.sync(moved, prune=prune)
    assert "shop/orders Synced" in opened(api.viewer, "/contracts/shop/orders").text()
