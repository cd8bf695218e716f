import json
import shutil

import kubernetes_validate
import pytest
import yaml

from tests.deploy.deploying import (
    CHART,
    VARIANTS,
    alert_rules,
    attempt,
    dashboard,
    find,
    render,
    run,
    tool,
    values_file,
    workload,
)
from tests.support.tools import program


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_passes_lint_and_the_strict_schemas(variant):
    run(tool("helm"), "lint", "--strict", CHART, "-f", values_file(variant))
    built_in = [m for m in render(variant) if not m["apiVersion"].startswith("monitoring.coreos.com")]
    assert workload(built_in)
    for manifest in built_in:
        kubernetes_validate.validate(manifest, kubernetes_validate.utils.latest_version(), strict=True)


def test_sqlite_gets_one_pod_at_a_time_and_a_volume_that_is_kept():
    manifests = render("default")
    [claim] = find(manifests, "PersistentVolumeClaim")
    assert claim["metadata"]["annotations"]["helm.sh/resource-policy"] == "keep"
    assert (workload(manifests)["kind"], workload(manifests)["spec"]["replicas"]) == ("StatefulSet", 1)
    volumes = workload(manifests)["spec"]["template"]["spec"]["volumes"]
    assert {"name": "state", "persistentVolumeClaim": {"claimName": claim["metadata"]["name"]}} in volumes
    assert not find(manifests, "PodDisruptionBudget")


def test_postgresql_gets_any_number_of_pods_and_no_volume():
    manifests = render("postgresql")
    assert (workload(manifests)["kind"], workload(manifests)["spec"]["replicas"]) == ("Deployment", 3)
    assert find(manifests, "PodDisruptionBudget")
    assert not find(manifests, "PersistentVolumeClaim", "Secret")


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_pod_keeps_the_images_init_and_gets_no_stray_variables(variant):
    pod = workload(render(variant))["spec"]["template"]["spec"]
    assert pod["enableServiceLinks"] is False
    assert "command" not in pod["containers"][0]
    assert pod["containers"][0]["securityContext"]["readOnlyRootFilesystem"]


def test_a_changed_configuration_reaches_the_running_pods():
    before = render("workers")
    after = render("workers", "--set", "config.log_level=debug,workers.config.log_level=debug")
    changed = [new for old, new in zip(before, after, strict=True) if old != new]
    assert [each["kind"] for each in changed] == ["ConfigMap", "ConfigMap"]
    assert "subPath" not in json.dumps(after)


def test_teams_sign_in_and_a_github_app_arrive_as_they_were_written():
    config = source(github_app={"id": 1234567, "installation_id": 98765432, "key_file": "/secrets/app/key"})
    config["config"] |= {
        "teams": [{"name": "pay", "paths": ["pay/"], "approvers": ["group:leads"]}],
        "oidc": {"issuer": "https://login.example.com", "client_secret_file": "/secrets/app/oidc"},
        "workload_identities": [{"issuer": "https://ci.example.com", "claims": {"token": "a"}}],
        "sinks": [
            {"name": "a", "type": "log", "teams": ["pay"], "sources": ["a"], "events": ["hold.create"]}
        ],
    }
    rendered = run(
        tool("helm"), "template", CHART, "-f", "-", input=json.dumps(config | {"secrets": ["app"]})
    )
    [config_map] = find(filter(None, yaml.safe_load_all(rendered)), "ConfigMap")
    assert yaml.safe_load(config_map["data"]["config.yaml"]) == config["config"]
    assert "installation_id: 98765432\n" in rendered


def test_a_network_policy_that_names_nobody_lets_nobody_in():
    [policy] = find(render("customized"), "NetworkPolicy")
    assert policy["spec"]["policyTypes"] == ["Ingress"]
    assert "ingress" not in policy["spec"]


def test_workers_have_their_own_secrets_and_are_not_behind_the_service(cli, tmp_path):
    manifests = render("workers")
    [workers], [service] = find(manifests, "Deployment", name="trueup-worker"), find(manifests, "Service")
    pod, daemon = workers["spec"]["template"], workload(manifests)["spec"]["template"]
    assert "warehouse" in json.dumps(pod) and "warehouse" not in json.dumps(daemon)
    assert "TRUEUP_DB" not in json.dumps(pod) and pod["spec"]["serviceAccountName"] == "trueup-worker"
    assert {"name": "TRUEUP_URL", "value": "http://trueup:8080"} in pod["spec"]["containers"][0]["env"]
    assert not service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
    [policy] = find(manifests, "NetworkPolicy")
    assert {"podSelector": workers["spec"]["selector"]} in policy["spec"]["ingress"][0]["from"]

    [config] = find(manifests, "ConfigMap", name="trueup-worker")
    (tmp_path / "config.yaml").write_text(config["data"]["config.yaml"])
    assert "the file that `url_file` names" in cli("worker", "--config", "config.yaml").err


def datasource(**keys):
    return {"workers": {"config": {"datasources": [{"connection": "a", **keys}]}}}


def source(**keys):
    return {"config": {"sources": [{"url": "https://git.example.com/a.git", **keys}]}}


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"replicaCount": 2}, "several replicas cannot share SQLite"),
        ({"replicas": 2}, "replicas"),
        (source(prnue=True), "prnue"),
        (source(webhook_secret="hunter2"), "set webhook_secret_file"),
        (source(url="https://hunter2@git.example.com/a.git"), "set url_file"),
        (source(url="https://hunter2@dev.azure.com/acme/data/_git/a"), "set url_file"),
        (source(url="https://acme:hunter2@dev.azure.com/acme/data/_git/a"), "set url_file"),
        (source(url="https://acme@dev.azure.com/acme/data/_git/a?token=hunter2"), "set url_file"),
        (source(token_file="/secrets/git/token"), "add git to `secrets`"),
        (source(github_app={"key_file": "/secrets/app/key"}), "github_app.key_file: add app to `secrets`"),
        (source(github_app={"key": "hunter2"}), "key_file"),
        (source(github_app={"api_url": "https://a:hunter2@a.example"}), "out of the URL"),
        ({"config": {"oidc": {"client_secret": "hunter2"}}}, "config.oidc.client_secret would put a secret"),
        ({"config": {"oidc": {"client_secret_file": "/secrets/sso/a"}}}, "add sso to `secrets`"),
        (
            {"config": {"sinks": [{"name": "a", "type": "slack", "url": "https://a.example/hunter2"}]}},
            "url_file",
        ),
        ({"config": {"destinations": [{"token": "hunter2"}]}}, "set token_file"),
        ({"config": {"destinations": [{"client_secret": "hunter2"}]}}, "set client_secret_file"),
        ({"config": {"destinations": [{"url": "https://a:hunter2@a.example"}]}}, "out of the URL"),
        ({"config": {"destinations": [{"oauth_url": "https://a.example?secret=hunter2"}]}}, "out of the URL"),
        ({"config": {"destinations": [{"key_file": "/secrets/tls/key"}]}}, "add tls to `secrets`"),
        ({"config": {"database": "postgresql://a:hunter2@db/a"}}, "set database.existingSecret"),
        ({"workers": {"enabled": True}}, "workers.token.existingSecret"),
        (datasource(url="postgresql://a:hunter2@db/a"), "under `workers.secrets`, and set url_file"),
        (datasource(url="trino://db/a?access_token=hunter2"), "set url_file"),
        (datasource(url_file="/secrets/db/url") | {"secrets": ["db"]}, "add db to `workers.secrets`"),
        ({"prometheusRule": {"enabled": True}}, "needs serviceMonitor.enabled"),
    ],
)
def test_bad_values_are_refused_with_the_cause(values, cause):
    done = attempt(tool("helm"), "template", CHART, "-f", "-", input=json.dumps(values))
    assert done.returncode != 0
    assert cause in done.stderr
    assert "hunter2" not in done.stderr


@pytest.mark.parametrize(
    "url", ["https://Acme-1@dev.azure.com/acme-1/data/_git/a", "ssh://git@example.com/a"]
)
def test_a_user_name_that_is_no_secret_may_stand_in_a_url(url):
    assert url in run(tool("helm"), "template", CHART, "-f", "-", input=json.dumps(source(url=url)))


@pytest.mark.parametrize("enabled", [True, False])
def test_the_chart_can_be_a_dependency_with_a_condition(tmp_path, enabled):
    shutil.copytree(CHART, tmp_path / "charts/trueup")
    dependency = {"name": "trueup", "version": "*", "condition": "trueup.enabled"}
    parent = {"apiVersion": "v2", "name": "platform", "version": "1.0.0", "dependencies": [dependency]}
    (tmp_path / "Chart.yaml").write_text(json.dumps(parent))
    rendered = run(tool("helm"), "template", tmp_path, "--set", f"trueup.enabled={json.dumps(enabled)}")
    assert ("kind: StatefulSet" in rendered) == enabled


def test_the_values_schema_knows_the_keys_that_the_daemon_knows(cli):
    daemon = cli("schema", "config").json
    schema = json.loads((CHART / "values.schema.json").read_text())
    config = schema["properties"]["config"]
    parts = config["properties"]
    for listed, shape in [
        (config, daemon),
        (parts["governance"], daemon["$defs"]["GovernanceShape"]),
        (parts["sources"]["items"], daemon["$defs"]["SourceShape"]),
        (parts["sources"]["items"]["properties"]["github_app"], daemon["$defs"]["GitHubAppShape"]),
        (parts["teams"]["items"], daemon["$defs"]["TeamShape"]),
        (parts["oidc"], daemon["$defs"]["OidcShape"]),
        (parts["workload_identities"]["items"], daemon["$defs"]["WorkloadShape"]),
        (parts["destinations"]["items"], daemon["$defs"]["DestinationShape"]),
        (parts["sinks"]["items"], daemon["$defs"]["SinkShape"]),
        (schema["definitions"]["datasources"]["items"], daemon["$defs"]["DatasourceShape"]),
    ]:
        assert set(listed["propertyNames"]["enum"]) == set(shape["properties"])


def test_the_packaged_chart_ships_the_dashboard_and_alerts_for_its_own_pods(tmp_path):
    run(tool("helm"), "package", CHART, "--destination", tmp_path)
    [package] = tmp_path.glob("*.tgz")
    manifests = render("postgresql", chart=package)

    [config_map] = find(manifests, "ConfigMap", name="trueup-dashboard")
    assert json.loads(config_map["data"]["trueup.json"]) == dashboard()

    [shipped] = find(manifests, "PrometheusRule")
    assert shipped["spec"]["groups"][0]["rules"] == [
        rule
        | {
            "expr": rule["expr"].replace('job="trueup"', 'job="trueup", namespace="data"'),
            "labels": rule["labels"] | {"job": "trueup", "namespace": "data", "team": "data"},
        }
        for rule in alert_rules()
        if rule["alert"] != "TrueupDrifted"
    ]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(shipped["spec"]))
    run(program("promtool", "prometheus"), "check", "rules", tmp_path / "rules.yaml")

    [monitor], [service] = find(manifests, "ServiceMonitor"), find(manifests, "Service", name="trueup")
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert monitor["spec"]["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]
