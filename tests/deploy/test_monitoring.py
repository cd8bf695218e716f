import re
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime

import httpx
import pytest
import yaml

from tests.deploy.deploying import DEPLOY, ROOT, alert_rules, background, dashboard, interpolated, run
from tests.support.daemon import eventually, running_daemon
from tests.support.live_systems import serving
from tests.support.postgres import free_port
from tests.support.registries import ConfluentRegistry
from tests.support.repos import Repo, suite, write_files
from tests.support.tools import program
from trueup.services import runners, runs
from trueup.services.outcomes import failure_of
from trueup.services.session import Caller, Session
from trueup.workspace.database import open_workspace

ALERT_TESTS = DEPLOY / "prometheus/alerts.test.yaml"


def test_the_alerts_pass_their_promtool_tests():
    run(program("promtool", "prometheus"), "test", "rules", ALERT_TESTS)


@pytest.mark.parametrize("rule", alert_rules(), ids=lambda rule: rule["alert"])
def test_an_alert_is_seen_to_fire_then_clear_and_has_a_runbook_entry(rule):
    stories = [
        [
            bool(step.get("exp_alerts"))
            for step in test["alert_rule_test"]
            if step["alertname"] == rule["alert"]
        ]
        for test in yaml.safe_load(ALERT_TESTS.read_text())["tests"]
    ]
    assert any(story[-2:] == [True, False] for story in stories)
    assert rule["annotations"]["runbook"] == f"docs/runbook.md#{rule['alert'].lower()}"
    assert f"\n## {rule['alert']}\n" in (ROOT / "docs/runbook.md").read_text()


def table_query(column):
    [table] = [panel for panel in dashboard()["panels"] if panel["type"] == "table"]
    names = table["transformations"][-1]["options"]["renameByName"]
    return next(each["expr"] for each in table["targets"] if names.get(f"Value #{each['refId']}") == column)


def state_numbers():
    [timeline] = [panel for panel in dashboard()["panels"] if panel["type"] == "state-timeline"]
    [mapping] = timeline["fieldConfig"]["defaults"]["mappings"]
    return {shown["text"]: int(number) for number, shown in mapping["options"].items()}


def test_the_dashboard_tells_each_state_and_since_when(tmp_path):
    """Each source is named after the state that it falls into after 20 minutes."""
    turning = "0x20 1x100"
    faults = {
        "In sync": {'resources{state="orphaned",': turning},
        "Drifted": {'resources{state="drifted",': turning},
        "Held": {'resources{state="held",': turning},
        "Refused": {'resources{state="refused",': turning},
        "Suspended": {"suspended{": turning, 'resources{state="drifted",': turning},
        "Stale": {"last_success_timestamp_seconds{": "0+60x20 1200x100"},
        "Failing": {
            "last_success_timestamp_seconds{": "0+60x20 1200x100",
            'reconcile_total{result="failed",': "0x20 2+2x100",
        },
        "No leader": {"leader{": "1x20 0x100"},
    }
    healthy = {"leader{": "1x121", "last_success_timestamp_seconds{": "0+60x121"}
    series = [
        {"series": f'trueup_{start}job="trueup",source="{source}",instance="{instance}"}}', "values": values}
        for source, fault in faults.items()
        for start, on_leader in (healthy | fault).items()
        for instance, values in (("leader", on_leader), ("follower", "0x121"))
    ]
    last_in_sync = dict.fromkeys(faults, 20) | {"In sync": 120, "Failing": 22, "Stale": 95}
    checks = [
        {
            "expr": interpolated(table_query(column), "24h", "1m"),
            "eval_time": "2h",
            "exp_samples": [{"labels": f'{{source="{s}"}}', "value": v} for s, v in expected.items()],
        }
        for column, expected in {
            "State": state_numbers(),
            "Last in sync": {source: minute * 60_000 for source, minute in last_in_sync.items()},
        }.items()
    ]
    write_files(
        tmp_path,
        {"test.yaml": {"tests": [{"interval": "1m", "input_series": series, "promql_expr_test": checks}]}},
    )
    run(program("promtool", "prometheus"), "test", "rules", tmp_path / "test.yaml")


@contextmanager
def prometheus_scraping(daemon, folder):
    """With the configuration that Compose uses, but for its target and its pace."""
    config = (DEPLOY / "prometheus/prometheus.yaml").read_text().replace("15s", "250ms")
    config = config.replace("trueup:8080", daemon.url.removeprefix("http://"))
    rules = (DEPLOY / "prometheus/alerts.yaml").read_text()
    write_files(folder, {"prometheus.yaml": config, "alerts.yaml": rules})
    address, log = f"127.0.0.1:{free_port()}", folder / "log"
    flags = [
        f"--config.file={folder}/prometheus.yaml",
        f"--storage.tsdb.path={folder}/data",
        f"--web.listen-address={address}",
    ]
    with (
        background(log, program("prometheus", "prometheus"), *flags),
        httpx.Client(base_url=f"http://{address}/api/v1", trust_env=False, timeout=30) as http,
    ):
        eventually(lambda: "ready to receive" in log.read_text())
        yield lambda path, **parameters: http.get(path, params=parameters).raise_for_status().json()["data"]


def test_prometheus_scrapes_a_daemon_and_answers_every_query_of_the_dashboard(tmp_path):
    good, bad = Repo(tmp_path / "good"), Repo(tmp_path / "bad")
    good.commit({"suites/orders.yaml": suite("Orders", "id is set")})
    bad.commit({"suites/users.yaml": suite("Users", "id is set")})
    sources = [{"name": repo.path.name, "url": repo.url, "interval": "1s"} for repo in (good, bad)]
    config = {"sources": sources, "sinks": [{"name": "out", "type": "log"}]}
    database = f"sqlite:///{tmp_path}/workspace.db"

    with ExitStack() as stack:
        url = stack.enter_context(serving(ConfluentRegistry())).url
        config["destinations"] = [{"name": "live", "type": "confluent", "url": url, "sources": ["good"]}]
        write_files(tmp_path, {"config.yaml": config})
        daemon = stack.enter_context(running_daemon("--config", tmp_path / "config.yaml", "--db", database))
        ask = stack.enter_context(prometheus_scraping(daemon, tmp_path / "prometheus"))

        def answer(query):
            samples = ask("/query", query=interpolated(query, "5m", "250ms"))["result"]
            return {
                s["metric"].get("source"): float(s["value"][1]) for s in samples if s["value"][1] != "NaN"
            }

        headline, states = dashboard()["panels"][0]["targets"][0]["expr"], state_numbers()
        eventually(lambda: answer(headline) == {None: 0})
        eventually(lambda: len(answer(table_query("Last in sync"))) == 2)

        good.commit({"suites/orders.yaml": suite("Orders", "id is set", "another")})
        bad.commit({"suites/users.yaml": "checks: ["})
        eventually(lambda: answer(table_query("State")) == {"good": 0, "bad": states["Refused"]})
        assert answer(headline) == {None: 1}
        since = answer(table_query("Last in sync"))["bad"] / 1000
        assert 0 < datetime.now(UTC).timestamp() - since < 60

        with closing(open_workspace(database)) as workspace:
            session = Session(workspace, Caller("tester", "admin"))
            claim = runs.begin(session, suite="Users", seconds=60, open_to_all=None)
            outcome = failure_of(claim.task.checks, "so that there is a run to show")
            runners.finish(session, run_id=claim.run_id, holder=claim.holder, outcome=outcome)
        for panel in dashboard()["panels"]:
            for target in panel["targets"]:
                eventually(lambda query=target["expr"]: answer(query))
        for variable in dashboard()["templating"]["list"][1:]:
            selector, _ = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            assert answer(selector)

        # A misspelt metric or label would make an alert that can never fire.
        for rule in alert_rules():
            for selector in re.findall(r"\w+\{.*?\}", rule["expr"]):
                assert answer(selector), selector
        [pending] = eventually(
            lambda: [
                a for a in ask("/alerts")["alerts"] if a["labels"]["alertname"] == "TrueupDocumentsRefused"
            ]
        )
        assert pending["labels"]["source"] == "bad"
        assert {rule["health"] for rule in ask("/rules")["groups"][0]["rules"]} == {"ok"}
