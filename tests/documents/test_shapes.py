from typing import Annotated, Literal

import pytest
from pydantic import Field

from trueup.documents.problems import Refused
from trueup.documents.reading import read_document
from trueup.documents.shapes import Shape, parse_shape


class Stop(Shape):
    city: str
    mode: Literal["road", "rail"] = "road"


class Route(Shape):
    name: Annotated[str, Field(max_length=5)]
    stops: list[Stop] = Field(default_factory=list)
    depot: Stop | str | None = None
    tags: list[str] = Field(default_factory=list)
    by_day: dict[str, Stop] = Field(default_factory=dict)


def problems(text):
    with pytest.raises(Refused) as refused:
        parse_shape(Route, read_document("a.yaml", text))
    assert {problem.code for problem in refused.value.problems} == {"document_shape_invalid"}
    return [(problem.line, problem.location, problem.message) for problem in refused.value.problems]


def test_fitting_data_becomes_the_shape():
    route = parse_shape(Route, read_document("a.yaml", "name: north\nstops: [{city: NO}]"))
    assert (route.name, route.stops[0].city) == ("north", "NO")


def test_every_misfit_is_told_with_its_line_and_a_typo_gets_a_suggestion():
    assert problems(
        "name: a\nstops:\n- city: Oslo\n- citty: Bergen\nby_day:\n  mon: {city: a, Mode: rail}"
    ) == [
        (4, "stops[1].city", "`city` is required"),
        (4, "stops[1].citty", "unknown field `citty`; did you mean `city`?"),
        (6, "by_day.mon.Mode", "unknown field `Mode`; did you mean `mode`?"),
    ]


@pytest.mark.parametrize(
    ("text", "location", "message"),
    [
        ("name: 1.10", "name", "`name` must be text; put it in quotes"),
        ("name:", "name", "`name` must be text, and is empty"),
        ("name: hunter2", "name", "`name` must have at most 5 characters"),
        ("name: a\ntags: hunter2", "tags", "`tags` must be a list"),
        ("name: a\ntags: [[hunter2]]", "tags[0]", "each item of `tags` must be text"),
        ("name: a\nstops: [{city: a, mode: hunter2}]", "stops[0].mode", "`mode` must be 'road' or 'rail'"),
    ],
)
def test_a_message_says_what_is_needed_and_not_what_was_written(text, location, message):
    assert [found[1:] for found in problems(text)] == [(location, message)]


def test_a_mistake_inside_one_branch_of_a_union_is_not_also_blamed_on_the_other():
    assert problems("name: a\ndepot: {city: 1}") == [
        (2, "depot.city", "`city` must be text; put it in quotes")
    ]
