"""Where a source is, and how to reach it."""

import re

from msgspec import Struct

DEFAULT_USERNAME = "x-access-token"  # GitHub's apps need this one; most hosts take any


class GitHubApp(Struct, frozen=True):
    id: str
    installation_id: str
    key_file: str
    api_url: str  # holds no secret
    ca_file: str | None = None


class SourceAddress(Struct, frozen=True):
    url: str  # a URL or a local path
    ref: str | None = None
    semver: str | None = None
    path: str = ""
    token_file: str | None = None
    username: str | None = None
    ssh_key_file: str | None = None
    known_hosts_file: str | None = None
    ca_file: str | None = None
    trusted_ssh_keys_file: str | None = None
    trusted_gpg_keys_file: str | None = None
    timeout: float = 60
    first_fetch_timeout: float = 600
    github_app: GitHubApp | None = None

    @property
    def needs_signature(self) -> bool:
        return bool(self.trusted_ssh_keys_file or self.trusted_gpg_keys_file)

    def __repr__(self) -> str:
        # The URL may hold a token, and a repr ends up in tracebacks.
        return f"SourceAddress(ref={self.ref!r}, path={self.path!r})"


def spell_location(place: str, path: str) -> str:
    return f"{place}//{path}" if path else place


def split_location(location: str) -> tuple[str, str]:
    place, path, *_ = [*re.split(r"(?<![:/])//", location, maxsplit=1), ""]
    return place, path
