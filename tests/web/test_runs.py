"""Run now, and what the pages say of a run until it is over."""

from tests.support.health import bound
from tests.support.pages import opened, signed_in, sqlite_only
from tests.support.repos import suite
from tests.support.running import ScriptedWorker, make_due, orders, synced
from trueup.runs.model import Outcome
from trueup.services import runs, sources
from trueup.suites.results import CheckResult


def form_of(page):
    [action] = [each for each in page.posts_to() if each.endswith("/run")]
    return action, {name: page.field(name) for name in ("form_key", "since")}


def notice(client, path="/suites/Orders"):
    page = opened(client, path)
    return " ".join(page.text(its["id"]) for _, its in page.elements if its.get("id", "").startswith("open-"))


def test_a_double_click_queues_one_run_and_the_banner_follows_it(api):
    gitops, worker, admin = api.gitops, ScriptedWorker(api.gitops), signed_in(api, "admin")
    synced(gitops, bound("Orders"))
    action, form = form_of(opened(admin, "/suites/Orders"))

    def click():
        response = admin.post(action, data=form)
        assert response.status_code == 303
        return response.headers["location"]

    assert worker.claim() == []
    back = click()
    click()
    assert "queued just now. A worker for shop-db was last heard from just now" in notice(admin, back)
    assert opened(admin, back).text("actions") == ""
    [claim] = worker.claim()
    click()
    assert notice(admin, back) == "Running It began just now. See the run"
    worker.finish(claim, two="fail")
    click()

    page = opened(admin, back)
    assert notice(admin, back) == "" and len(gitops.sql("SELECT id FROM runs")) == 1
    assert "Fail 1 fail 1 pass Asked for by admin" in page.text("runs")
    run = opened(admin, f"{back}/runs/{claim.run_id}")
    assert "UTC Fail" in run.text("heading") and "two Fail" in run.text("results")
    assert opened(admin, page.link("two")).link("See the run") == run.response.url.path

    action, form = form_of(page)
    click()
    assert len(gitops.sql("SELECT id FROM runs")) == 2


@sqlite_only
def test_run_now_is_offered_to_and_done_for_only_those_who_may_edit(api):
    synced(api.gitops, bound("Orders", editors=["editor"]))
    editor = signed_in(api, "member", "editor")
    action, form = form_of(opened(editor, "/suites/Orders"))
    for role in ("viewer", "planner", "member"):
        client = signed_in(api, role)
        page = opened(client, "/suites/Orders")
        assert page.posts_to() == ["/sign-out"] and "needs edit access" in page.text("runs")
        assert client.post(action, data={"form_key": page.field("form_key")}).status_code == 403
    assert editor.post(action).status_code == 403
    assert editor.post(action, data=form, headers={"Origin": "http://127.0.0.1:1"}).status_code == 403
    assert api.gitops.sql("SELECT id FROM runs") == []
    assert editor.post(action, data=form | {"since": "whenever"}).status_code == 303
    assert api.gitops.sql("SELECT triggered_by FROM runs") == [("editor",)]


@sqlite_only
def test_a_suite_with_no_target_says_why_it_cannot_run(api):
    synced(api.gitops, {"suites/a.yaml": suite("A", "one")})
    page = opened(api.admin, "/suites/A")
    assert page.text("actions") == "" and "it has no target" in page.text("runs")
    refusal = api.admin.post("/suites/A/run")
    assert refusal.status_code == 422 and "no target" in refusal.text


@sqlite_only
def test_a_run_that_nobody_is_making_says_why(api):
    gitops, worker = api.gitops, ScriptedWorker(api.gitops)
    synced(gitops, bound("Orders"))
    runs.request(gitops.session, suite="Orders")
    assert ScriptedWorker(gitops, "other").claim() == []
    assert "No worker with a datasource for shop-db" in notice(api.viewer)

    [claim] = worker.claim()
    second = runs.request(gitops.session, suite="Orders")
    assert "It waits for the run before it" in notice(api.viewer)
    runs.cancel(gitops.session, run_id=second.id)
    make_due(gitops, "lease")
    assert notice(api.viewer).startswith("Interrupted")
    assert notice(api.viewer, f"/suites/Orders/runs/{claim.run_id}").startswith("Interrupted")
    assert "Cancelled" in opened(api.viewer, "/suites/Orders").text("runs")

    sources.release(gitops.session, name="default")
    assert "says unowned: true" in notice(api.admin)


@sqlite_only
def test_a_failed_run_gives_its_reason_and_says_what_is_no_longer_kept(api):
    gitops, worker = api.gitops, ScriptedWorker(api.gitops)
    synced(gitops, bound("Orders", "Vans"))
    claim = worker.take()
    errors = [CheckResult(name, "error", "there is no table `orders`") for name in ("one", "two")]
    worker.send(claim, Outcome(errors, {}, seconds=1, failure="there is no table `orders`"))
    synced(gitops, orders("one"), prune=True)

    page = opened(api.viewer, f"/suites/Orders/runs/{claim.run_id}")
    assert "Error There is no table orders" in page.text()
    assert "Not shown: 1 result" in page.text("results")
    for path in (f"/suites/Vans/runs/{claim.run_id}", "/suites/Orders/runs/none"):
        assert api.viewer.get(path).status_code == 404


@sqlite_only
def test_a_run_that_judged_nothing_is_told_as_its_suite_is(api):
    worker = ScriptedWorker(api.gitops)
    synced(api.gitops, bound("Orders"))
    runs.request(api.gitops.session, suite="Orders")
    [claim] = worker.claim()
    worker.finish(claim, one="not_run", two="not_run")
    assert "Not run 2 not run" in opened(api.viewer, "/suites/Orders").text("runs")
