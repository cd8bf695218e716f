"""A real API server judges the chart. It has no nodes, so no pod runs."""

import ssl
from contextlib import ExitStack

import httpx
import pytest

from tests.deploy.deploying import CHART, VARIANTS, background, run, tool, values_file
from tests.support.daemon import eventually
from tests.support.postgres import free_port
from tests.support.repos import write_files
from tests.support.tools import program

pytestmark = [pytest.mark.opt_in, pytest.mark.timeout(900)]


class Cluster:
    def __init__(self, http, kubeconfig):
        self.http, self.kubeconfig = http, kubeconfig

    def get(self, path):
        return self.http.get(path).raise_for_status().json()

    def create(self, path, name, metadata=None, **manifest):
        return self.http.post(path, json={"metadata": {"name": name, **(metadata or {})}, **manifest})

    def restricted_namespace(self, name):
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        self.create("/api/v1/namespaces", name, {"labels": labels}).raise_for_status()
        self.create(f"/api/v1/namespaces/{name}/serviceaccounts", "default").raise_for_status()

    def workloads(self, namespace):
        kinds = ("deployments", "statefulsets")
        return [
            w for kind in kinds for w in self.get(f"/apis/apps/v1/namespaces/{namespace}/{kind}")["items"]
        ]

    def helm(self, namespace, *arguments):
        return run(tool("helm"), "--kubeconfig", self.kubeconfig, "-n", namespace, *arguments)


def add_operator_kinds(cluster):
    """Stand-ins that take any content: the Prometheus Operator's own definitions are not at hand."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    for kind in ("ServiceMonitor", "PrometheusRule"):
        group, plural = "monitoring.coreos.com", f"{kind.lower()}s"
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        }
        path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
        cluster.create(path, f"{plural}.{group}", spec=spec).raise_for_status()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("cluster"), free_port()
    url, etcd, peers = (
        f"{s}://127.0.0.1:{p}" for s, p in (("https", port), ("http", free_port()), ("http", free_port()))
    )
    certificate, key = folder / "apiserver.crt", folder / "accounts.key"
    run(program("openssl", "openssl"), "genrsa", "-out", key)
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": {"server": url, "certificate-authority": str(certificate)}}],
        "users": [{"name": "test", "user": {"token": "token"}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    write_files(folder, {"kubeconfig": kubeconfig, "tokens.csv": "token,admin,1,system:masters\n"})
    etcd_flags = f"""--data-dir={folder}/etcd --listen-client-urls={etcd} --advertise-client-urls={etcd}
        --listen-peer-urls={peers} --initial-advertise-peer-urls={peers} --initial-cluster=default={peers}"""
    server_flags = f"""--etcd-servers={etcd} --cert-dir={folder} --token-auth-file={folder}/tokens.csv
        --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port}
        --endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/24 --authorization-mode=RBAC
        --service-account-issuer={url} --service-account-key-file={key}
        --service-account-signing-key-file={key}"""

    with ExitStack() as stack:
        log = folder / "server.log"
        stack.enter_context(
            background(folder / "etcd.log", program("etcd", "etcd-server"), *etcd_flags.split())
        )
        server = stack.enter_context(background(log, tool("kube-apiserver"), *server_flags.split()))
        eventually(lambda: "Serving securely" in log.read_text() or server.poll() is not None, 600)
        assert server.poll() is None, log.read_text()
        client = httpx.Client(
            base_url=url,
            headers={"Authorization": "Bearer token"},
            verify=ssl.create_default_context(cafile=certificate),
            trust_env=False,
            timeout=120,
        )
        cluster = Cluster(stack.enter_context(client), folder / "kubeconfig")
        eventually(lambda: client.get("/readyz").is_success, 300)
        add_operator_kinds(cluster)
        yield cluster


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_installs_and_its_pods_are_admitted_as_restricted(cluster, variant):
    namespace = f"{variant}-values"
    cluster.restricted_namespace(namespace)
    cluster.helm(namespace, "install", "trueup", CHART, "-f", values_file(variant))

    # Pod Security only warns about a workload, so make the pod that its controller would make.
    workloads, pods = cluster.workloads(namespace), f"/api/v1/namespaces/{namespace}/pods"
    assert len(workloads) == (2 if variant == "workers" else 1)
    for workload in workloads:
        pod = workload["spec"]["template"]["spec"]
        admitted = cluster.create(pods, workload["metadata"]["name"], spec=pod)
        assert admitted.status_code == 201, admitted.text
        refused = cluster.create(pods, "loosened", spec=pod | {"securityContext": {}})
        assert "violates PodSecurity" in refused.text


def test_the_volume_outlives_uninstalling_and_a_move_to_postgresql(cluster):
    def claim():
        metadata = cluster.get("/api/v1/namespaces/kept/persistentvolumeclaims/trueup")["metadata"]
        return metadata["uid"], metadata.get("deletionTimestamp")

    cluster.restricted_namespace("kept")
    cluster.helm("kept", "install", "trueup", CHART)
    first = claim()
    cluster.helm("kept", "uninstall", "trueup")
    assert (cluster.workloads("kept"), claim()) == ([], first)
    cluster.helm("kept", "install", "trueup", CHART)
    cluster.helm("kept", "upgrade", "trueup", CHART, "-f", values_file("postgresql"))
    assert ([w["spec"]["replicas"] for w in cluster.workloads("kept")], claim()) == ([3], first)
