"""Pages, lists, the API and the metrics give the same states and counts, for a source and for each team."""

from collections import Counter

from tests.support import contracts, templates
from tests.support.daemon import eventually
from tests.support.live_systems import serving
from tests.support.pages import opened, sqlite_only
from tests.support.publishing import Publishing
from tests.support.registries import ConfluentRegistry
from tests.support.running import manifest
from tests.support.teams import TEAMS, enrol, gone, suites
from tests.web.test_states import lose_the_remote
from trueup.destinations.links import StoredLink
from trueup.planning.teams import TeamPaths
from trueup.services import overview, sources, standings
from trueup.workspace import resources
from trueup.workspace.destinations import store


def start(api):
    files = suites("pay", 3) | suites("ads", 2) | manifest(path="**/suites/")
    api.gitops.sync(files, teams=TEAMS)
    return api.gitops


def told(api, team):
    """The headline, state and counts, which must be the same on the page and in the API."""
    [source] = api.viewer.get("/api/v1/sources", params={"team": team} if team else {}).json()
    [shown] = overview.overview(api.gitops.session, team=team).sources
    assert (shown.state, shown.resources) == (source["state"], source["resources"])
    heading = opened(api.viewer, f"/?team={team}").text("heading")
    assert ("Everything is in sync" in heading) == (
        source["state"] == "synced" and set(+Counter(source["resources"])) == {"synced"}
    )
    return source["state"], +Counter(source["resources"])


def listed(gitops):
    with gitops.workspace.reading() as db:
        owned = resources.owned_by(db, gitops.name)
    return {it.name: standings.of_resources(gitops.session, resources=owned)[it.id].state for it in owned}


def test_orphans_and_a_source_without_documents_are_not_everything_in_sync(api):
    gitops = start(api)
    gitops.sync(gone("pay", 1), teams=TEAMS)
    assert told(api, "pay") == ("synced", {"synced": 2, "orphaned": 1})
    assert "but for 1 resource that git no longer" in opened(api.viewer, "/").text("heading")
    assert told(api, "ads") == ("synced", {"synced": 2})
    gitops.sync(gone("pay", 3, start=1) | gone("ads", 2), teams=TEAMS)
    assert told(api, "pay")[0] == "refused"


def test_a_suite_that_is_broken_in_another_teams_folder_is_still_its_own_teams_trouble(api):
    gitops = start(api)
    gitops.sync(gone("pay", 1) | {"ads/suites/pay0.yaml": "name: ["}, teams=TEAMS)
    assert told(api, "pay") == ("refused", {"synced": 2, "refused": 1})
    assert told(api, "ads") == ("refused", {"synced": 2})
    assert told(api, "")[1] == Counter(listed(gitops).values())
    assert "ads/suites/pay0.yaml" in opened(api.viewer, "/?team=pay").text("concerns")


@sqlite_only
def test_one_teams_refusal_is_not_anothers_and_follows_new_teams_without_a_pass(api):
    gitops = start(api)
    gitops.sync({"ads/suites/new.yaml": "name: ["}, teams=TEAMS)
    assert told(api, "pay") == ("synced", {"synced": 3})
    assert told(api, "ads") == ("refused", {"synced": 2, "refused": 1})
    lose_the_remote(gitops)
    enrol(gitops, (TeamPaths("new", ("/ads/",)),))
    assert told(api, "new") == ("failing", {"unverified": 2, "refused": 1})


@sqlite_only
def test_a_move_that_a_suspension_holds_back_has_drifted(api):
    gitops = start(api)
    sources.suspend(gitops.session, name=None, reason="Wait")
    gitops.sync(gone("pay", 1) | suites("ads", 1, of="pay"), teams=TEAMS)
    assert listed(gitops)["pay0"] == "drifted"
    assert told(api, "pay") == ("suspended", {"synced": 2, "drifted": 1})
    assert "pay0 (path)" in opened(api.viewer, "/sources/default").text("pending")
    sources.resume(gitops.session, name=None)
    gitops.sync(teams=TEAMS)
    assert told(api, "ads") == ("synced", {"synced": 3})


def test_an_edit_is_unverified_until_a_pass_has_seen_it(api):
    gitops = start(api)
    assert told(api, "pay") == ("synced", {"synced": 3})
    suite_id = gitops.suite_ids()["pay0"]
    assert api.admin.patch(f"/api/v1/suites/{suite_id}", json={"name": "Renamed"}).status_code == 200
    assert told(api, "pay") == ("unverified", {"synced": 2, "unverified": 1})
    assert told(api, "ads") == ("synced", {"synced": 2})
    assert "since this was edited" in opened(api.viewer, f"/suites/{suite_id}").text("doubt")
    gitops.sync(teams=TEAMS)
    assert told(api, "pay") == ("synced", {"synced": 3})


@sqlite_only
def test_the_metrics_count_nothing_as_synced_while_the_remote_is_down(api):
    gitops = start(api)
    with api.reconciling() as daemon:

        def counts():
            [family] = daemon.metrics.resources.collect()
            return +sum((Counter({it.labels["state"]: it.value}) for it in family.samples), Counter())

        eventually(lambda: counts() == {"synced": 5})
        gitops.repo.path.rename(gitops.folder / "away")
        daemon.request_pass("default")
        eventually(lambda: counts() == {"unverified": 5})


@sqlite_only
def test_a_remote_object_is_unverified_in_the_api_as_on_its_page(api):
    gitops = api.gitops
    gitops.sync(contracts.files())
    with serving(ConfluentRegistry()) as registry:
        Publishing(gitops, "confluent", registry.url).round()
    lose_the_remote(gitops)
    [(contract_id,)] = gitops.sql("SELECT id FROM resources WHERE kind = 'contract'")
    [[copy]] = api.viewer.get(f"/api/v1/published/{contract_id}").json().values()
    assert copy["state"] == "unverified"


@sqlite_only
def test_a_broken_template_counts_as_the_suites_that_it_refuses(api):
    gitops = api.gitops
    second = templates.PAYMENTS.replace("ayments", "arcels")
    gitops.sync(templates.FILES | {"suites/parcels.yaml": second})
    gitops.sync({templates.TEMPLATE: "checks: ["})
    assert told(api, "")[1] == Counter(listed(gitops).values()) == {"refused": 4}


@sqlite_only
def test_a_hold_on_a_takeover_shows_to_the_team_that_approves_and_the_one_that_waits(api):
    gitops = start(api)
    gitops.sync(gone("pay", 1), teams=TEAMS)
    other = gitops.other_source("b")
    other.sync(suites("ads", 1, of="pay") | manifest(path="**/suites/"), teams=TEAMS)
    for team in ("pay", "ads"):
        assert "Review the hold" in opened(api.viewer, f"/?team={team}").text("concerns")
    assert sources.status(gitops.session, name="b", team="pay")[0].resources["held"] == 1


@sqlite_only
def test_a_destination_is_narrowed_to_a_team_and_an_env(api):
    dev = start(api)
    dev.other_source("prod").sync({"README.md": "Nothing yet"}, env="prod", teams=TEAMS)
    ids = dev.suite_ids()
    states = {("default", "ads0"): "drifted", ("default", "pay0"): "synced", ("prod", "ads0"): "synced"}
    with dev.workspace.writing() as db:
        store.begin_round(db, "live", "dataq", "http://127.0.0.1:1")
        store.update_destination(db, "live", revisions='{"default": null, "prod": null}')
        links = (
            StoredLink(key="/".join(key), name=key[1], resource_id=ids[key[1]], source=key[0], state=state)
            for key, state in states.items()
        )
        store.put_links(db, "live", [link.as_row() for link in links])
    for team, env, state in (("", "", "drifted"), ("pay", "", "synced"), ("ads", "prod", "synced")):
        assert [it.state for it in overview.overview(dev.session, team=team, env=env).destinations] == [state]
    assert not overview.overview(dev.session, env="prod").troubled_destinations
    assert api.viewer.get("/api/v1/destinations/live?team=pay").json()["state"] == "synced"
