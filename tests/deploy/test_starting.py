"""What the chart, Compose and systemd hand to trueup does start it. Folders stand in for their mounts."""

import configparser
import re
from contextlib import ExitStack

import pytest
import yaml

from tests.deploy.deploying import DEPLOY, ROOT, VARIANTS, attempt, find, render, run, tool, workload
from tests.support.daemon import eventually, running_daemon
from tests.support.git_servers import https_server, ssh_key
from tests.support.postgres import free_port
from tests.support.repos import suite, write_files
from tests.support.tools import program

ADMIN_TOKEN = "a-token-long-enough-for-an-admin-0123456789"
COMPOSE_SECRETS = ("POSTGRES_PASSWORD", "TRUEUP_ADMIN_TOKEN", "GRAFANA_PASSWORD")


def start_pod(manifests, folder, secrets, remote):
    """Does a kubelet's work for the first container. Returns its arguments and variables."""
    pod = workload(manifests)["spec"]["template"]["spec"]
    container, volumes = pod["containers"][0], {volume["name"]: volume for volume in pod["volumes"]}
    mounted = "|".join(re.escape(mount["mountPath"]) for mount in container["volumeMounts"])

    def moved(text):
        text = re.sub(rf"(?<!\S)({mounted})", rf"{folder}\1", text)
        text = text.replace("https://sr.example.com", f"http://127.0.0.1:{free_port()}")
        return re.sub(r"\S*git\.example\.com\S*", remote, text)

    for mount in container["volumeMounts"]:
        volume, files = volumes[mount["name"]], {}
        if "secret" in volume:
            files = secrets[volume["secret"]["secretName"]]
        elif "configMap" in volume:
            [config_map] = find(manifests, "ConfigMap", name=volume["configMap"]["name"])
            files = {name: moved(text) for name, text in config_map["data"].items()}
        write_files(moved(mount["mountPath"]), files)

    def value(variable):
        if reference := variable.get("valueFrom", {}).get("secretKeyRef"):
            return secrets[reference["name"]][reference["key"]]
        return moved(variable["value"])

    env = {variable["name"]: value(variable) for variable in container["env"]}
    assert env.pop("TRUEUP_LISTEN") == f"0.0.0.0:{container['ports'][0]['containerPort']}"
    return [moved(argument) for argument in container["args"]], env


@pytest.fixture
def secrets(tmp_path):
    key = ssh_key(tmp_path / "key").read_text()
    return {
        "trueup-admin": {"token": ADMIN_TOKEN},
        "trueup-database": {"url": ""},
        "payments-git": {"token": "git-token", "hook": "hook-secret", "key": key, "known_hosts": "# none"},
        "registry": {"token": "registry-token"},
        "siem": {"url": f"http://127.0.0.1:{free_port()}/in", "secret": "whsec_" + "A" * 44},
    }


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_pod_of_a_variant_syncs_and_passes_its_probes(variant, secrets, repo, tmp_path, request):
    repo.commit({"suites/orders.yaml": suite("Orders", "id is set")})
    manifests, remote, trust = render(variant), repo.url, {}
    with ExitStack() as stack:
        if variant == "postgresql":
            url = stack.enter_context(request.getfixturevalue("postgres").database())
            secrets["trueup-database"]["url"] = url
            server = stack.enter_context(https_server(tmp_path, token="git-token"))
            remote, trust = server.url("repo"), {"GIT_SSL_CAINFO": server.ca_file}
        (command, *arguments), env = start_pod(manifests, tmp_path / "pod", secrets, remote)
        assert command == "run"
        daemon = stack.enter_context(running_daemon(*arguments, env=env | trust))

        container = workload(manifests)["spec"]["template"]["spec"]["containers"][0]
        for probe in ("startupProbe", "readinessProbe"):
            assert daemon.http.get(container[probe]["httpGet"]["path"]).status_code == 200
        if variant != "default":
            eventually(lambda: daemon.metric("trueup_resources", state="synced") == 1)
        assert (tmp_path / "pod/var/lib/trueup/workspace.db").exists() == (variant != "postgresql")
        if variant == "postgresql":
            assert daemon.http.get("/api/v1/suites", auth=("admin", ADMIN_TOKEN)).status_code == 200


def test_an_empty_database_secret_stops_the_pod_rather_than_giving_it_sqlite(secrets, repo, tmp_path, cli):
    arguments, env = start_pod(render("postgresql"), tmp_path / "pod", secrets, repo.url)
    ran = cli(*arguments, env=env | {"TRUEUP_LISTEN": "127.0.0.1:0"})
    assert ran.code == 4
    assert "database_env" in ran.err


def compose_services():
    return yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]


def test_compose_syncs_its_example(tmp_path, postgres):
    config = (DEPLOY / "config.yaml").read_text().replace("/example", str(ROOT / "examples/repository"))
    write_files(tmp_path, {"config.yaml": config})
    with (
        postgres.database() as url,
        running_daemon("--config", tmp_path / "config.yaml", env={"TRUEUP_DB": url}) as daemon,
    ):
        eventually(lambda: daemon.metric("trueup_reconcile_total", result="applied"))
        assert daemon.metric("trueup_resources") == daemon.metric("trueup_resources", state="synced") > 0


def test_compose_mounts_what_exists_and_publishes_on_loopback_only():
    for service in compose_services().values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))
        for volume in service["volumes"]:
            assert not volume.startswith(".") or (DEPLOY / volume.partition(":")[0]).exists()


@pytest.mark.opt_in
def test_compose_accepts_the_file_only_with_every_secret(tmp_path):
    def check(names):
        write_files(tmp_path, {"env": "".join(f"{name}=x\n" for name in names)})
        options = ["--file", DEPLOY / "compose.yaml", "--env-file", tmp_path / "env"]
        return attempt(tool("docker-compose"), *options, "config")

    assert check(COMPOSE_SECRETS).returncode == 0
    for left_out in COMPOSE_SECRETS:
        assert left_out in check(set(COMPOSE_SECRETS) - {left_out}).stderr


def test_systemd_accepts_the_unit_and_finds_it_well_confined(tmp_path):
    analyze, unit = program("systemd-analyze", "systemd"), tmp_path / "trueup.service"
    unit.write_text((DEPLOY / "trueup.service").read_text().replace("/opt/trueup/bin/trueup", "/bin/true"))
    verified = attempt(analyze, "verify", unit)
    assert (verified.returncode, "trueup.service" in verified.stderr) == (0, False), verified.stderr
    run(analyze, "security", "--offline=true", "--threshold=20", unit)  # an exposure of 2.0 out of 10


def test_the_units_command_syncs_and_stops_cleanly(tmp_path, repo):
    unit = configparser.ConfigParser()
    unit.read(DEPLOY / "trueup.service")
    repo.commit({"suites/orders.yaml": suite("Orders", "id is set")})
    write_files(tmp_path, {"etc/trueup/config.yaml": {"sources": [{"url": repo.url}]}})
    _, command, *arguments = unit["Service"]["ExecStart"].replace(" /", f" {tmp_path}/").split()
    name, _, state_dir = unit["Service"]["Environment"].partition("=")
    assert (command, state_dir) == ("run", f"/var/lib/{unit['Service']['StateDirectory']}")
    with running_daemon(*arguments, env={name: f"{tmp_path}{state_dir}"}) as daemon:
        eventually(lambda: daemon.metric("trueup_resources", state="synced") == 1)
        assert daemon.stop() == 0
