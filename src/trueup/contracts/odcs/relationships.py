"""Checks from `relationships`: each finds the rows whose foreign key is not in the other table."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from trueup.contracts.odcs.derived import NESTED, Derived, not_exact
from trueup.contracts.odcs.elements import Property, SchemaObject
from trueup.contracts.odcs.nodes import Node, Note
from trueup.contracts.odcs.places import Place
from trueup.suites import sql_text
from trueup.suites.catalog.types import CUSTOM_SQL
from trueup.suites.checks import DeclaredCheck
from trueup.suites.sql_text import NoExactCheck

Key = tuple[SchemaObject, list[Property]]


class References:
    """The property that each reference means: by names, as `orders.id`, or by ids, as a path."""

    def __init__(self, objects: list[SchemaObject]) -> None:
        self._objects = objects

    @cached_property
    def _known(self) -> dict[str, tuple[SchemaObject, Property]]:
        """Built only for a contract that has relationships. A later spelling beats an earlier one."""
        known: dict[str, tuple[SchemaObject, Property]] = {}
        for spell in (_by_physical_names, _by_physical_table, _by_names, _by_ids):
            spelled = [
                (spell(table, part), (table, part))
                for table in self._objects
                for part in table.properties.values()
            ]
            times = Counter(spelling for spelling, _ in spelled)
            known |= {spelling: meant for spelling, meant in spelled if times[spelling] == 1}
        return known

    def key(self, relationship: Node, field: str) -> Key:
        written = relationship.get(field)
        references = written if isinstance(written, list) else [written]
        if not references or not all(isinstance(reference, str) for reference in references):
            raise NoExactCheck(f"it needs `{field}`: a property, or a list of them")
        found = []
        for reference in references:
            if reference.find("#") > 0:
                raise NoExactCheck("the other table is in another contract", understood=True)
            if not (meant := self._known.get(reference.strip().lstrip("#/"))):
                raise NoExactCheck(f"`{field}` must name a property of this contract, as `object.property`")
            found.append(meant)
        if any(table is not found[0][0] for table, _ in found):
            raise NoExactCheck(f"`{field}` must name properties of one object")
        return found[0][0], [part for _, part in found]


def _by_physical_names(table: SchemaObject, part: Property) -> str:
    return f"{table.table}.{part.column}"


def _by_physical_table(table: SchemaObject, part: Property) -> str:
    return f"{table.table}.{part.name}"


def _by_names(table: SchemaObject, part: Property) -> str:
    return f"{table.name}.{part.name}"


def _by_ids(table: SchemaObject, part: Property) -> str:
    outer = f"schema/{table.node.text('id')}"
    if part.parent is not None:
        outer = _by_ids(table, table.properties[part.parent])
    return f"{outer}/properties/{part.node.text('id')}"


def relationship_checks(
    table: SchemaObject, references: References, place: Place
) -> Iterator[tuple[str, Derived] | Note]:
    """Each check with the name of the object that holds the foreign key."""
    for column in (None, *table.properties.values()):
        for relationship in (column or table).node.each("relationships"):
            try:
                if (relationship.text("type") or "foreignKey") != "foreignKey":
                    raise NoExactCheck("its `type` is not `foreignKey`")
                implied = column is not None and relationship.get("from") is None
                child = (table, [column]) if column and implied else references.key(relationship, "from")
                parent = references.key(relationship, "to")
                query = _orphans(child, parent, place)
            except NoExactCheck as reason:
                yield not_exact(relationship.at, "a relationship", reason)
                continue
            name = _name(relationship.text("id"), column, child, parent)
            config = {"unexpected_rows_query": query}
            check = DeclaredCheck(name, CUSTOM_SQL, config=config, dimension="integrity")
            yield child[0].name, Derived(check, relationship.at)


def _name(own_name: str, column: Property | None, child: Key, parent: Key) -> str:
    if own_name:
        return f"{column.name}: {own_name}" if column else own_name
    ours, theirs = (", ".join(part.name for part in parts) for _, parts in (child, parent))
    return f"{ours} {'refers' if len(child[1]) == 1 else 'refer'} to {parent[0].name}.{theirs}"


def _orphans(child: Key, parent: Key, place: Place) -> str:
    """As in a database's own foreign key, a row with a null in any part refers to nothing, and passes."""
    if len(child[1]) != len(parent[1]):
        raise NoExactCheck("`from` and `to` must name as many properties as each other")
    if any(part.parent is not None for part in child[1] + parent[1]):
        raise NoExactCheck(NESTED)
    if parent[0] is child[0]:
        place.need_every_row()
        other = "{batch}"
    else:
        place.need_sql()
        other = place.address(parent[0])
    ours = [sql_text.column("child", part.column, place.type) for part in child[1]]
    theirs = [sql_text.column("parent", part.column, place.type) for part in parent[1]]
    same = " AND ".join(map("{} = {}".format, ours, theirs))
    filled = " AND ".join(f"{column} IS NOT NULL" for column in ours)
    return (
        f"SELECT {', '.join(dict.fromkeys(ours))} FROM {{batch}} AS child LEFT JOIN {other} AS parent "
        f"ON {same} WHERE {filled} AND {theirs[0]} IS NULL"
    )
