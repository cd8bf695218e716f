"""Buildah builds the image, which then runs as a cluster would run it. Both need root."""

import json
import os
import shutil
from types import SimpleNamespace

import psutil
import pytest

from tests.deploy.deploying import ROOT, background, run
from tests.support.daemon import RunningDaemon
from tests.support.git_servers import gpg_signer, ssh_server
from tests.support.repos import write_files
from tests.support.tools import missing, program

pytestmark = [pytest.mark.opt_in, pytest.mark.timeout(1800)]

# Buildah cannot run a container with a read-only root, or with the entry point as process 1.
CONTAIN = """
    root=$1 state=$2 secrets=$3 user=$4; shift 4
    mount --bind -o ro "$root" "$root"
    mount -t proc proc "$root/proc"
    mount -t tmpfs tmpfs "$root/tmp"
    mount --rbind /dev "$root/dev"
    mount --bind "$state" "$root/var/lib/trueup"
    mount --bind -o ro "$secrets" "$root/mnt"
    exec chroot --userspec="$user" "$root" env --ignore-environment "$@"
"""


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    base, store = ROOT / ".tools/base.tar", tmp_path_factory.mktemp("images")
    if not base.exists() or os.geteuid() != 0:
        missing("root, and tests/deploy/install-tools --opt-in")

    def buildah(*arguments):
        storage = ["--storage-driver=vfs", f"--root={store}/root", f"--runroot={store}/run"]
        return run(program("buildah", "buildah"), *storage, *arguments).strip()

    draft = buildah("from", "scratch")
    buildah("add", draft, base, "/")
    buildah("config", "--env", "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", draft)
    if certificates := os.environ.get("PIP_CERT"):  # behind a proxy
        buildah("copy", draft, certificates, "/etc/pip.pem")
        buildah("config", "--env", "PIP_CERT=/etc/pip.pem", draft)
    buildah("commit", "--rm", draft, "base")
    buildah(
        "build", "--isolation=chroot", "--pull-never", "--build-arg=BASE_IMAGE=base", "-t", "trueup", ROOT
    )
    config = json.loads(buildah("inspect", "--type=image", "trueup"))["OCIv1"]["config"]
    yield SimpleNamespace(root=buildah("mount", buildah("from", "--pull-never", "trueup")), config=config)
    shutil.rmtree(store)


@pytest.mark.parametrize("other_user", [None, "1000680000:0"], ids=["its own user", "a user with no name"])
def test_the_image_syncs_a_signed_commit_over_ssh_with_a_read_only_root(image, other_user, repo, tmp_path):
    user, state, secrets = other_user or image.config["User"], tmp_path / "state", tmp_path / "secrets"
    run("cp", "-a", f"{image.root}/var/lib/trueup", state)  # as Docker fills a new volume
    shutil.copytree(ROOT / "examples/repository", repo.path, dirs_exist_ok=True)  # every kind of document
    repo.commit()
    with gpg_signer() as signer:
        signer.commit(repo)

    with ssh_server(tmp_path / "sshd") as sshd:
        source = {
            "url": sshd.url(repo.path),
            "ssh_key_file": "/mnt/key",
            "known_hosts_file": "/mnt/known_hosts",
            "trusted_gpg_keys_file": "/mnt/signers",
        }
        write_files(secrets, {"config.yaml": {"sources": [source]}, "signers": signer.public_key})
        shutil.copyfile(sshd.key_file, secrets / "key")
        shutil.copyfile(sshd.known_hosts_file, secrets / "known_hosts")
        env = [*image.config["Env"], "TRUEUP_LISTEN=127.0.0.1:0", "TRUEUP_CONFIG=/mnt/config.yaml"]
        isolate = ["unshare", "--mount", "--pid", "--kill-child", "sh", "-ec", CONTAIN, "contain"]
        command = [*env, *image.config["Entrypoint"], *image.config["Cmd"]]

        with background(tmp_path / "log", *isolate, image.root, state, secrets, user, *command) as container:
            daemon = RunningDaemon(container, tmp_path / "log")
            daemon.wait_for_pass()
            synced = daemon.metric("trueup_resources", state="synced")
            assert daemon.metric("trueup_resources") == synced > 0, daemon.logs()

            [init] = psutil.Process(container.pid).children()
            assert (init.name(), init.uids().real) == ("tini", int(user.partition(":")[0]))
            assert (state / "workspace.db").stat().st_uid == init.uids().real != 0
            init.terminate()
            assert container.wait(10) == 0
