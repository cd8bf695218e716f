"""Talking to a remote repository, with credentials that reach git only through its environment."""

import os
import re
import shlex
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote, unquote

from trueup.errors import CannotRun
from trueup.outbound import HOW_TO_ESCAPE, check_proxies, may_split_a_password
from trueup.sources.address import DEFAULT_USERNAME, SourceAddress
from trueup.sources.git.process import Git, GitFailed, cause
from trueup.sources.repositories import git_folder, is_partial_clone

PROTOCOLS = ("https", "http", "ssh", "git", "file")

_URL = re.compile(r"(?P<scheme>[\w+.-]+)://(?:(?P<user>[^/]*)@)?(?P<host>[^/]*)(?P<path>.*)")
_HOST = re.compile(r"(\[[\w:.%]+\]|\w[\w.-]*)(:\d+)?")
# Not `me:pass/word@host:repo`, in which git would take the password for a path.
_SCP_STYLE = re.compile(r"(\w[\w.+-]*@(?!.*@[^/]*:)|(?!.*@))(\[[\w:.%]+\]|\w[\w.-]*):(?!:)[^@/]*(/.*)?")
# `printf` is built into the shell, so the secret is never an argument of a process.
_CREDENTIAL_HELPER = (
    '!f() { test "$1" != get || '
    'printf "username=%s\\npassword=%s\\n" "$TRUEUP_GIT_USERNAME" "$TRUEUP_GIT_PASSWORD"; }; f'
)


class RemoteFailed(CannotRun):
    def __init__(self, message: str, stderr: str = "") -> None:
        super().__init__(message)
        self.stderr = stderr


class Remote:
    def __init__(self, address: SourceAddress) -> None:
        self._address = address
        self._http_origin: str | None = None
        self._url_username = self._url_password = ""
        self.local_path: Path | None = None
        self.url = self._without_credentials(address.url.strip())

    def run(
        self, git: Git, command: Sequence[str], refs: Sequence[str], timeout: float | None = None
    ) -> bytes:
        """Run `fetch` or `ls-remote`. Credential files are read each time, so they can be rotated."""
        if self._address.github_app is None:
            return self._run(git, command, refs, timeout)
        from trueup.sources.github_apps import TO_FETCH, installation_token

        token = installation_token(self._address.github_app, TO_FETCH)
        try:
            return self._run(git, command, refs, timeout, token.read())
        except RemoteFailed as failure:
            if "Authentication failed" not in failure.stderr:  # how git reports a 401
                raise
        token.drop()
        return self._run(git, command, refs, timeout, token.read())

    def _run(
        self, git: Git, command: Sequence[str], refs: Sequence[str], timeout: float | None, token: str = ""
    ) -> bytes:
        secrets = [token, self._url_password, self._url_username]  # some hosts take the token as the name
        env = {"GIT_ALLOW_PROTOCOL": ":".join(PROTOCOLS)}
        with ExitStack() as stack:
            options = self._http_options(git, env, secrets, token)
            if self._address.ssh_key_file or self._address.known_hosts_file:
                env |= {"GIT_SSH_COMMAND": self._ssh_command(stack), "GIT_SSH_VARIANT": "ssh"}
            arguments = [*options, *command, *self._local_options(), "--", self.url, *refs]
            try:
                return git.run(*arguments, env=env, timeout=timeout)
            except GitFailed as failure:
                stderr = _redact(failure.stderr, secrets)
            except CannotRun as error:
                raise CannotRun(f"cannot fetch {self.url}: {error}") from None
        if self.local_path and "pack-objects died" in stderr and is_partial_clone(self.local_path):
            raise CannotRun(f"cannot fetch {self.url}: a partial clone lacks history; give its remote's URL")
        if "unable to access" in stderr:
            check_proxies()  # only now, because git may have no use for a proxy
        raise RemoteFailed(f"cannot fetch {self.url}: {_explain(stderr)}", stderr)

    def _without_credentials(self, url: str) -> str:
        if url.startswith("/"):
            self.local_path = Path(url)
            return url
        parts = _URL.fullmatch(url) if url.isprintable() else None
        if parts is None and url.isprintable() and _SCP_STYLE.fullmatch(url):
            return url
        # No error here repeats the URL: in one that is malformed, any part may be the secret.
        if parts is None or (scheme := parts["scheme"].lower()) not in PROTOCOLS:
            raise CannotRun("the source's URL must start with https://, ssh://, git@host: or file://")
        if scheme == "file":
            if parts["host"] not in ("", "localhost"):
                raise CannotRun("a file:// URL needs an absolute path, as in file:///srv/repo")
            self.local_path = Path(unquote(parts["path"]))
            return f"file://{parts['path'].rstrip('/')}"
        if not _HOST.fullmatch(parts["host"]) or re.search("[?#]", parts["path"]):
            raise CannotRun(
                "the source's URL has a malformed host, a `?` or a `#`; "
                "percent-encode a token in it, or put the token in a file"
            )
        if may_split_a_password(url):
            raise CannotRun(f"the source's URL has an `@` after what seems to be its host; {HOW_TO_ESCAPE}")
        username, _, password = (parts["user"] or "").partition(":")
        path = parts["path"].rstrip("/")
        if not scheme.startswith("http"):
            return f"{scheme}://{username}{'@' if username else ''}{parts['host']}{path}"
        self._url_username, self._url_password = unquote(username), unquote(password)
        self._http_origin = f"{scheme}://{parts['host']}"
        return self._http_origin + path

    def _http_options(self, git: Git, env: dict[str, str], secrets: list[str], token: str) -> list[str]:
        address = self._address
        if address.ca_file:
            read_setting_file(address.ca_file, "CA bundle")
            env["GIT_SSL_CAINFO"] = os.path.abspath(address.ca_file)
            # Any folder without certificates: or curl loads, and trusts, the system's as well.
            env["GIT_SSL_CAPATH"] = os.path.abspath(git.git_dir / "refs")
        if self._http_origin is None:
            return []
        username, password = address.username or self._url_username, token or self._url_password
        if address.token_file:
            password = read_setting_file(address.token_file, "token").decode("utf-8-sig", "replace").strip()
            secrets.append(password)
        if not (username or password):
            return []
        if not (username + password).isprintable():
            raise CannotRun(f"the token and username for {self.url} must each be one line of text")
        env |= {"TRUEUP_GIT_USERNAME": username or DEFAULT_USERNAME, "TRUEUP_GIT_PASSWORD": password}
        # Bound to the origin, so that a redirect to another host gets nothing.
        helper = ["-c", f"credential.{self._http_origin}.helper={_CREDENTIAL_HELPER}"]
        if password:
            return ["-c", "credential.helper=", *helper]  # the user's helpers would store it
        # A lone name may be an account for the user's own helper, or may itself be the token.
        return [f"--config-env=credential.{self._http_origin}.username=TRUEUP_GIT_USERNAME", *helper]

    def _ssh_command(self, stack: ExitStack) -> str:
        # A shared connection would skip both the key and the check of the host.
        options = ["BatchMode=yes", "StrictHostKeyChecking=yes", "UpdateHostKeys=no", "ControlPath=none"]
        if known_hosts := self._address.known_hosts_file:
            read_setting_file(known_hosts, "known hosts")
            options += [f"UserKnownHostsFile={_ssh_path(known_hosts)}", "GlobalKnownHostsFile=/dev/null"]
        if key_file := self._address.ssh_key_file:
            options += [f"IdentityFile={_ssh_path(_usable_key(key_file, stack))}", "IdentitiesOnly=yes"]
        return shlex.join(["ssh", *(f"-o{option}" for option in options)])

    def _local_options(self) -> list[str]:
        """A mounted repository often belongs to another user. Trust the one that was named, and no other."""
        if self.local_path is None:
            return []
        places = {str(self.local_path), os.path.realpath(self.local_path)}
        places |= {f"{place}/.git" for place in places} | {os.path.realpath(git_folder(self.local_path))}
        trust = [word for place in sorted(places) for word in ("-c", f"safe.directory={place}")]
        return [f"--upload-pack=exec {shlex.join(['git', *trust, 'upload-pack'])}"]


def read_setting_file(path: str, what: str) -> bytes:
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise CannotRun(f"cannot read the {what} file {path}: {error.strerror}") from None
    if not content.strip():
        raise CannotRun(f"the {what} file {path} is empty")
    return content


def _usable_key(path: str, stack: ExitStack) -> str:
    """Ssh refuses a key that others can read or that lacks its last line end, as mounted secrets often do."""
    content = read_setting_file(path, "SSH key")
    clean = b"\n".join(content.strip().splitlines()) + b"\n"
    status = os.stat(path)
    if clean == content and not (status.st_uid == os.getuid() and status.st_mode & 0o077):
        return path
    copy = stack.enter_context(tempfile.NamedTemporaryFile(prefix="trueup-", buffering=0))  # noqa: SIM115
    copy.write(clean)
    return copy.name


def _ssh_path(path: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", os.path.abspath(path)).replace("%", "%%") + '"'


def _redact(text: str, secrets: list[str]) -> str:
    for secret in sorted(filter(None, secrets), key=len, reverse=True):  # one may hold another
        for spelling in (secret, quote(secret, safe="")):
            text = re.sub(rf"(?<![a-z]){re.escape(spelling)}(?![a-z])", "***", text)
    text = re.sub(r"(Unsupported proxy[a-z ]*?)( in| for)? '.*", r"\1", text)
    return re.sub(r"(https?://)[^/\s]*@", r"\1", text)  # the user's `insteadOf` may have added a token


def _explain(stderr: str) -> str:
    if "terminal prompts disabled" in stderr:
        return "it asks for credentials, and none are set (or the repository does not exist)"
    if "Host key verification failed" in stderr:
        return "its SSH host key is not among the known hosts, or has changed"
    one_line = re.sub(r"(?m)^(fatal: .*:)\n", r"\1 ", stderr)
    # Without the timing, one outage gives one message.
    return re.sub(r"^unable to access '[^']*': | after \d+ ms", "", cause(one_line))
