"""An entry of `dbt` in the manifest."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field
from pydantic.json_schema import SkipJsonSchema

from trueup.documents.shapes import Shape, matching
from trueup.suites.connections import DEFAULT_NAME

Name = Annotated[
    str,
    Field(min_length=1, max_length=255),
    matching(r"(?s)(?!.*\{[{%#]).*", "cannot take Jinja; write the name, or a variable such as ${schema}"),
]
Path = Annotated[str, Field(min_length=1, max_length=512)]
InsideTheProject = Annotated[
    Path, matching(r"(?!/|(.*/)?\.\./)[^\\]+", "must be a path inside the project, from the project's folder")
]


def _refuse_setting(_value: Any) -> None:
    example = '{path: "FOLDER/**", schedule: "0 6 * * *"}'
    raise ValueError(f"belongs in a binding of the project's files, such as `suites: [{example}]`")


OfABinding = SkipJsonSchema[Annotated[Any, AfterValidator(_refuse_setting)]]


class DbtShape(Shape):
    project: Path = Field(description="The folder of dbt_project.yml")
    connection: Name = DEFAULT_NAME
    catalog: Name | None = Field(None, description="The `database` of the dbt profile")
    default_schema: Name | None = Field(None, alias="schema", description="The `schema` of the dbt profile")
    vars: dict[str, Any] | None = Field(None, description="As dbt's --vars")
    sources: dict[str, Name] | None = Field(None, description="SCHEMA or DATABASE.SCHEMA, by a source's name")
    manifest: InsideTheProject | None = Field(None, description="A committed manifest.json")
    schedule: OfABinding = None
    tags: OfABinding = None
    editors: OfABinding = None
    target: OfABinding = None
