"""Signed commits. Only the keys that the source names count, never the user's own keyring."""

import re
import tempfile
from pathlib import Path

from trueup.errors import CannotRun
from trueup.sources.address import SourceAddress
from trueup.sources.git.objects import Objects
from trueup.sources.git.process import Git, GitFailed, start_program
from trueup.sources.git.remote import read_setting_file

# A line of a `.pub` file. One of an allowed-signers file starts with a principal instead.
_BARE_PUBLIC_KEY = re.compile(rb"^[ \t]*(?=(?:ssh|ecdsa|sk)-\S+[ \t]+AAAA)", re.MULTILINE)


class Verifier:
    def __init__(self, address: SourceAddress) -> None:
        self._ssh_file = address.trusted_ssh_keys_file
        self._gpg_file = address.trusted_gpg_keys_file
        self._last_trusted: tuple[str, bytes, bytes] | None = None

    def verify(self, objects: Objects, commit_id: str) -> None:
        """The key files are read each time, so taking a key out of one takes effect at once."""
        ssh_keys = read_setting_file(self._ssh_file, "trusted SSH keys") if self._ssh_file else b""
        gpg_keys = read_setting_file(self._gpg_file, "trusted GPG keys") if self._gpg_file else b""
        if self._last_trusted == (commit_id, ssh_keys, gpg_keys):
            return
        if b"\ngpgsig" not in objects.content(commit_id).partition(b"\n\n")[0]:
            raise CannotRun(
                f"commit {commit_id[:12]} is not signed, and this source takes only signed commits"
            )
        with tempfile.TemporaryDirectory(prefix="trueup-") as home:
            signers = Path(home, "allowed_signers")
            lines = ssh_keys.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
            signers.write_bytes(_BARE_PUBLIC_KEY.sub(b"trusted ", lines) + b"\n")
            Path(home, "gpg.conf").write_text("no-autostart\n")
            env = {"GNUPGHOME": home, "GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_SYSTEM": "/dev/null"}
            if gpg_keys:
                self._import(objects.git, gpg_keys, env)
            try:
                objects.git.run(
                    "-c", f"gpg.ssh.allowedSignersFile={signers}", "verify-commit", commit_id, env=env
                )
            except GitFailed as failure:
                if ssh_keys and "cannot run ssh-keygen" in failure.stderr:
                    raise CannotRun("ssh-keygen, which checks signatures, is not installed") from None
                raise CannotRun(f"commit {commit_id[:12]} is not signed by a trusted key") from None
        self._last_trusted = (commit_id, ssh_keys, gpg_keys)

    def _import(self, git: Git, keys: bytes, env: dict[str, str]) -> None:
        try:
            git.finish(start_program(["gpg", "--batch", "--import"], env), keys)
        except GitFailed:
            raise CannotRun(f"gpg cannot read {self._gpg_file} as public keys") from None
