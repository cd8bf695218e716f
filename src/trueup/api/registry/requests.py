"""The parameters and bodies that several routes share. What a contract may hold is the services' to say."""

import base64
from typing import Annotated, Any, Literal

from fastapi import Body, Depends, Path, Query
from pydantic import BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from trueup.api.bodies import MOST_REFERENCES, bounded_schema
from trueup.api.errors import invalid_request
from trueup.api.requests import Closed, Items, Labels
from trueup.contracts.model import DEFAULT_GROUP
from trueup.contracts.rules.shapes import RuleSetShape
from trueup.documents.problems import Problem
from trueup.services.registry.catalog import Paging
from trueup.services.registry.registering import NewVersion
from trueup.services.registry.schemas import IMPORT, Reference

ARTIFACT = "/groups/{group_id}/artifacts/{artifact_id}"
VERSION = f"{ARTIFACT}/versions/{{version}}"

VersionExpression = Annotated[
    str,
    Path(
        pattern=rf"^((branch=)?[a-zA-Z0-9._+-]{{1,256}}|{IMPORT})$",
        description="A version, `latest` or `branch=latest`.",
    ),
]
Count = Annotated[int, Query(ge=0, le=2**31 - 1)]
Direction = Literal["asc", "desc"]
DryRun = Annotated[bool, Query(alias="dryRun")]


async def _paging(offset: Count = 0, limit: Count = 20, order: Direction = "asc") -> Paging:
    return Paging(offset, limit, order == "desc")


Paged = Annotated[Paging, Depends(_paging)]


def described_as(shape: Any) -> BeforeValidator:
    """For JSON that a service checks as `shape`, in the words that it uses for a file."""
    return BeforeValidator(lambda value: value, json_schema_input_type=shape)


RuleSetJson = Annotated[dict[str, Any], described_as(RuleSetShape)]
RuleSetBody = Annotated[RuleSetJson, Body()]


class Payload(Closed):
    model_config = ConfigDict(strict=True, alias_generator=to_camel)


class ArtifactReference(Payload):
    group_id: str | None = None
    artifact_id: str
    version: str | None = Field(None, description="Left out: the latest.")
    name: str = Field(min_length=1, description="What the schema calls it: an import, a `$ref` or a type.")

    def reference(self) -> Reference:
        return Reference(
            self.group_id or DEFAULT_GROUP, self.artifact_id, self.version or "latest", self.name
        )


class VersionContent(Payload):
    content: str
    content_type: str | None = Field(None, description="Ignored: the artifact's type decides.")
    references: Annotated[list[ArtifactReference], Field(max_length=MOST_REFERENCES)] | None = None
    encoding: Literal["base64"] | None = None

    def text(self) -> str:
        try:
            text = base64.b64decode(self.content, validate=True).decode() if self.encoding else self.content
        except ValueError:
            raise invalid_request(
                [("value_error", ["body", "content"], "is not base64 of UTF-8 text")]
            ) from None
        return bounded_schema(text)


class CreateVersion(Payload):
    version: str | None = None
    content: VersionContent
    compatibility_group: str | None = Field(None, description="Left out: the contract's.")
    ruleset: RuleSetJson | None = None
    is_draft: Literal[False] | None = Field(None, description="A contract has a status, and a version none.")
    name: str | None = Field(None, description="Not kept.")
    description: str | None = Field(None, description="Not kept.")
    labels: Labels | None = Field(None, description="Not kept.")
    branches: Items[str] | None = Field(None, description="Not kept.")

    def new_version(self, compatibility_group: str | None = None) -> NewVersion:
        body = {
            "version": self.version or None,
            "content": self.content.text(),
            "compatibilityGroup": self.compatibility_group or compatibility_group,
            "ruleset": self.ruleset,
        }
        return NewVersion(body, [each.reference() for each in self.content.references or ()])

    def warnings(self) -> list[Problem]:
        return not_kept(self, "a version", "name", "description", "labels", "branches")


def not_kept(payload: Payload, holder: str, *fields: str) -> list[Problem]:
    """Apicurio's clients send these as a matter of course, so they are no reason to refuse."""
    sent = (field for field in fields if getattr(payload, field))
    return [Problem(code="not_kept", message=f"the `{field}` of {holder} is not kept") for field in sent]
