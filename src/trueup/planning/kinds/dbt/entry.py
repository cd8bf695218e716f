"""An entry of `dbt` in the manifest."""

from typing import Annotated, Any

from pydantic import Field

from trueup.documents.shapes import Shape, matching
from trueup.suites.connections import DEFAULT_NAME

Name = Annotated[str, Field(min_length=1, max_length=255)]
Path = Annotated[str, Field(min_length=1, max_length=512)]
InsideTheProject = Annotated[
    Path, matching(r"(?!/|(.*/)?\.\./)[^\\]+", "must be a path inside the project, from the project's folder")
]


class DbtShape(Shape):
    project: Path = Field(description="The folder of dbt_project.yml")
    connection: Name = DEFAULT_NAME
    catalog: Name | None = Field(None, description="The `database` of the dbt profile")
    default_schema: Name | None = Field(None, alias="schema", description="The `schema` of the dbt profile")
    vars: dict[str, Any] | None = Field(None, description="As dbt's --vars")
    sources: dict[str, Name] | None = Field(None, description="SCHEMA or DATABASE.SCHEMA, by a source's name")
    manifest: InsideTheProject | None = Field(None, description="A committed manifest.json")
