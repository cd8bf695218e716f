"""A `Contract` document as people write it. The API holds its requests to the same shapes."""

from datetime import date
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field, ValidationError

from trueup.contracts.labels import RESERVED_PREFIX
from trueup.contracts.model import DEFAULT_GROUP, MAX_SCHEMA_ID, Metadata, group_named
from trueup.contracts.rules.shapes import RuleSetShape
from trueup.contracts.schemas.model import Mode, Policy, SchemaType
from trueup.documents.problems import SHAPE_INVALID, Refused
from trueup.documents.reading import Document
from trueup.documents.shapes import Shape, adapter_for, matching, parse_shape


def _real_date(text: str) -> str:
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        raise ValueError("must be a date, as YYYY-MM-DD") from None


def _without_reserved(labels: dict[str, str]) -> dict[str, str]:
    if any(key.startswith(RESERVED_PREFIX) for key in labels):
        raise ValueError(f"cannot start with `{RESERVED_PREFIX}`; those are set under `metadata`")
    return labels


Text = Annotated[str, Field(max_length=512)]
Name = Annotated[str, Field(min_length=1, max_length=512)]
_ID = r"(?!\.\.?$| )[ -$&-.0-~]{1,512}(?<! )"
Id = Annotated[str, matching(_ID, "must be 1 to 512 ASCII characters, without `%`, `/` or outer spaces")]
GroupId = Annotated[Id, AfterValidator(group_named)]
VersionName = Annotated[
    str,
    matching(r"[a-zA-Z0-9._+-]{1,256}", "must be 1 to 256 letters, digits, `.`, `_`, `+` and `-`"),
    matching(r"(?!(latest|\.\.?)$).*", "cannot be `latest`, `.` or `..`, which mean other things in a URL"),
]
Email = Annotated[Text, matching(r"\s*([^@\s]+@[^@\s]+)?\s*", "must be an e-mail address")]
Date = Annotated[str, AfterValidator(_real_date), Field(json_schema_extra={"format": "date"})]
Labels = Annotated[dict[Name, Text], AfterValidator(_without_reserved)]
SchemaId = Annotated[int, Field(ge=1, le=MAX_SCHEMA_ID)]
ExternalTags = dict[str, list[Name]]


class MetadataShape(Shape):
    status: Literal["DRAFT", "STABLE", "DEPRECATED"] | None = Field(None, description="Left out: it stays")
    stage: Literal["DEV", "STAGE", "PROD"] | None = Field(None, description="Left out: it stays")
    owner_team: Text | None = Field(None, alias="ownerTeam")
    owner_domain: Text | None = Field(None, alias="ownerDomain")
    support_contact: Email | None = Field(None, alias="supportContact")
    classification: Literal["PUBLIC", "INTERNAL", "CONFIDENTIAL", "RESTRICTED"] | None = None
    deprecation_reason: Annotated[str, Field(max_length=4096)] | None = Field(None, alias="deprecationReason")
    stable_date: Date | None = Field(None, alias="stableDate")
    deprecated_date: Date | None = Field(None, alias="deprecatedDate")
    sunset_date: Date | None = Field(None, alias="sunsetDate", description="When its support is to end")

    def stored(self) -> Metadata:
        return Metadata(
            *((getattr(self, field) or "").strip() or None for field in Metadata.__struct_fields__)
        )


class EditableMetadataShape(MetadataShape):
    compatibility_group: Name | None = Field(None, alias="compatibilityGroup")


class NewVersionShape(Shape):
    """A version that comes through the API."""

    version: VersionName | None = None
    content: str
    references: dict[Name, str] = Field(default_factory=dict)  # the text of each file that it imports
    compatibility_group: Name | None = Field(None, alias="compatibilityGroup")
    ruleset: RuleSetShape | None = None


class VersionShape(Shape):
    version: VersionName
    content: Name = Field(description="The schema's file, relative to this one")
    imports: list[Name] | None = Field(None, description="Files that the schema needs, relative to this one")
    compatibility_group: Name | None = Field(
        None, alias="compatibilityGroup", description="Left out: the previous version's"
    )
    global_id: SchemaId | None = Field(
        None, alias="globalId", description="To keep the id that messages already carry"
    )
    ruleset: RuleSetShape | None = None


class SettingsShape(Shape):
    name: Text | None = Field(None, description="A title for people")
    description: str | None = None
    labels: Labels | None = None
    compatibility: Mode = "BACKWARD"
    compatibility_policy: Policy = Field(
        "STRICT",
        alias="compatibilityPolicy",
        description="LENIENT assumes that JSON writers send only the properties that they declare",
    )


class ArtifactShape(SettingsShape):
    """All of a contract but its versions."""

    group_id: GroupId = Field(DEFAULT_GROUP, alias="groupId")
    artifact_id: Id = Field(alias="artifactId")
    artifact_type: SchemaType = Field(alias="artifactType")
    subjects: list[Name] | None = Field(None, description="More names for Confluent clients, as TOPIC-value")
    metadata: MetadataShape | None = None
    tags: ExternalTags | None = Field(None, description="By field path; merged with the schema's own")
    ruleset: RuleSetShape | None = None


class ContractShape(ArtifactShape):
    model_config = ConfigDict(
        json_schema_extra={"oneOf": [{"required": ["schema"]}, {"required": ["versions"]}]}
    )

    kind: Literal["Contract"]
    versions: list[VersionShape] = Field(default_factory=list, min_length=1, description="Oldest first")
    schema_file: Name = Field(
        "", alias="schema", description="In place of `versions`: a file, each change to which is a version"
    )
    imports: list[Name] | None = Field(None, description="With `schema`: files that it needs")
    compatibility_group: Name | None = Field(
        None, alias="compatibilityGroup", description="With `schema`: a new name for each breaking change"
    )
    global_id: SchemaId | None = Field(
        None,
        alias="globalId",
        description="With `schema`: the id that messages of this version already carry",
    )


def contract_shape(document: Document) -> ContractShape:
    """Raises `Refused`."""
    stated = document.data.keys()
    if "versions" not in stated:
        missing = "`schema` is required, naming the schema's file; or else `versions`"
        clashes = {} if "schema" in stated else {"schema": missing}
    else:
        moved = "belongs in an entry of `versions`; it stands here only beside `schema`"
        clashes = {
            key: f"`{key}` {moved}" for key in ("imports", "compatibilityGroup", "globalId") if key in stated
        }
        if "schema" in stated:
            clashes = {"schema": "`schema` takes the place of `versions`; keep one of them"}
    problems = [document.problem((key,), SHAPE_INVALID, message) for key, message in clashes.items()]
    try:
        shape = parse_shape(ContractShape, document)
    except Refused as refusal:
        problems += refusal.problems
    if problems:
        raise Refused(*problems)
    return shape


def names_in(document: Document) -> tuple[str, str] | None:
    """The group and artifact id of a document that may be wrong in other ways."""
    names = document.data.get("groupId", DEFAULT_GROUP), document.data.get("artifactId")
    if "groupId" not in document.data and any(key.lower().startswith("group") for key in document.data):
        return None  # a misspelt `groupId` does not ask for the default group
    try:
        found: tuple[str, str] = adapter_for(tuple[GroupId, Id]).validate_python(names)
    except ValidationError:
        return None
    return found
