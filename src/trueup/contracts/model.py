"""The one stored form of a contract, whichever kind of document declared it.

Plain data only: validating a file of any kind loads this module, and must not load a schema library with it.
"""

import hashlib
import re
from typing import Any

import msgspec
from msgspec import Struct

from trueup.contracts.rules.model import NO_RULES, RuleSet
from trueup.documents.problems import Location

DEFAULT_GROUP = "default"
STATUSES = DRAFT, STABLE, DEPRECATED = "DRAFT", "STABLE", "DEPRECATED"
STAGES = DEV, STAGE, PROD = "DEV", "STAGE", "PROD"
CLASSIFICATIONS = "PUBLIC", "INTERNAL", "CONFIDENTIAL", "RESTRICTED"
MAX_SCHEMA_ID = 2**31 - 1
LATEST = "latest", "branch=latest"  # stand for the newest version, wherever a version is asked for
IMMUTABLE = "version_immutable"
BUMP_REQUIRED = "version_bump_required"
INCOMPATIBLE = "schema_incompatible"
TAG_INVALID = "tag_invalid"

Tags = dict[str, list[str]]  # by field path; each list sorted
Proven = frozenset[tuple[str, str]]  # fingerprints of an older and a newer schema that are known to fit


class Metadata(Struct, frozen=True, omit_defaults=True, rename="camel"):
    status: str | None = None
    stage: str | None = None
    owner_team: str | None = None
    owner_domain: str | None = None
    support_contact: str | None = None
    classification: str | None = None
    deprecation_reason: str | None = None
    stable_date: str | None = None
    deprecated_date: str | None = None
    sunset_date: str | None = None


class Version(Struct, frozen=True, omit_defaults=True, rename="camel"):
    version: str
    content: str  # as written
    fingerprint: str  # a digest of what the content means: equal fingerprints are the same schema
    global_id: int
    # For a schema that needs other files: its own path, their texts, and the `imports` of its `Bundle`.
    path: str = ""
    files: dict[str, str] = {}
    imports: tuple[str, ...] = ()
    compatibility_group: str | None = None
    tags: Tags = {}  # those written in the schema
    ruleset: RuleSet = NO_RULES


class Contract(Struct, frozen=True, omit_defaults=True, rename="camel"):
    group_id: str
    artifact_id: str
    artifact_type: str
    name: str | None = None
    description: str | None = None
    labels: dict[str, str] = {}
    subjects: tuple[str, ...] = ()
    compatibility: str = "BACKWARD"
    compatibility_policy: str = "STRICT"
    metadata: Metadata = Metadata()
    tags: Tags = {}  # external: they add to each version's own
    ruleset: RuleSet = NO_RULES
    versions: tuple[Version, ...] = ()  # oldest first
    next_compatibility_group: str | None = None  # for the next version that is added through the API

    @property
    def identity(self) -> str:
        return f"{self.group_id}/{self.artifact_id}"

    @property
    def latest(self) -> Version | None:
        return self.versions[-1] if self.versions else None

    @property
    def compatibility_group(self) -> str | None:
        """The one that a version added now would join."""
        return self.next_compatibility_group or (self.latest.compatibility_group if self.latest else None)

    def version(self, name: str) -> Version | None:
        return next((version for version in self.versions if version.version == name), None)

    def version_meant(self, name: str | None) -> Version | None:
        """No name means the latest, and so does `latest` unless a version is called that."""
        return (
            self.latest if name is None else self.version(name) or (self.latest if name in LATEST else None)
        )

    def field_tags(self, version: Version | None) -> Tags:
        """The tags written in a version's schema, merged with the external ones."""
        inline = version.tags if version else {}
        return {
            path: sorted({*inline.get(path, ()), *self.tags.get(path, ())}) for path in inline | self.tags
        }


class Finding(Struct, frozen=True):
    """What is wrong with a contract. The planner turns it into a problem with a file and a line."""

    code: str
    message: str
    at: Location = ()  # in the document; inside the version's entry if `version` is given
    version: str | None = None
    refuses: bool = True  # False: a warning


def group_named(name: str) -> str:
    return DEFAULT_GROUP if name.lower() == DEFAULT_GROUP else name


def fingerprint(meaning: Any) -> str:
    """A digest of JSON data, whatever the order of its keys. Stored, and part of schema ids."""
    return hashlib.sha256(msgspec.json.encode(meaning, order="sorted")).hexdigest()


def schema_id(group_id: str, artifact_id: str, version: str, fingerprint: str) -> int:
    """The id that messages carry. Every workspace must agree on it, so this hash can never change."""
    digest = hashlib.sha256("\0".join((group_id, artifact_id, version, fingerprint)).encode()).digest()
    return (int.from_bytes(digest[:4], "big") & MAX_SCHEMA_ID) or 1


def major_of(version: str) -> int | None:
    found = re.match(r"[vV]?([0-9]{1,18})(?![0-9])", version)
    return int(found[1]) if found else None
