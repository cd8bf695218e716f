"""Where dbt puts a table, as far as the repository tells. What only dbt can know is never guessed."""

from typing import Any

from msgspec import Struct, structs

from trueup.planning.kinds.dbt.compiled import Compiled, Node
from trueup.planning.kinds.dbt.jinja import UNKNOWN, rendered_or_unknown
from trueup.planning.kinds.dbt.settings import Settings
from trueup.planning.kinds.dbt.tables import Table, has_external_location, is_name, place_config
from trueup.planning.kinds.dbt.variables import Variables
from trueup.planning.manifest import ProjectEntry
from trueup.planning.projects import Ask
from trueup.planning.variables import Budget
from trueup.suites.dbt_results import ONLY_DBT_CAN_TEST

_BIND_IT = "a binding can give it a `target`"
_WORDS = {"catalog": "database", "schema": "schema", "table": "name"}  # dbt's, for the keys of a target


class Code(Struct, frozen=True):
    """The file that makes a model, a seed or a snapshot."""

    path: str
    section: str
    folders: list[str]  # as dbt_project.yml names them
    config: dict[str, Any]


class Place(Struct, frozen=True):
    target: dict[str, str] | None = None
    why_not: str = ""
    table: str | None = None  # it may be known though the rest is not
    is_off: bool = False
    has_no_code: bool = False
    is_enforced: bool | None = False  # its contract; None if only dbt knows
    quotes_names: bool = False


EPHEMERAL = Place(why_not=f"it is {ONLY_DBT_CAN_TEST}")


class Places:
    """Finds where tables are, during the reading of one file."""

    def __init__(self, entry: ProjectEntry, settings: Settings, compiled: Compiled, ask: Ask) -> None:
        self.entry, self.settings, self.compiled, self.ask = entry, settings, compiled, ask
        self.budget = Budget()
        self.variables = Variables(entry.settings.get("vars", {}), settings, self.budget)
        self._given = self.variables.of_entry
        self.ask_for_manifest = (
            "the `manifest` lacks it, and is stale; make it again with `dbt parse`"
            if "manifest" in entry.settings
            else "give the project's entry a `manifest`"
        )

    def handed_down(self, section: str, steps: list[str], keys: tuple[str, ...]) -> dict[str, Any]:
        """The config that dbt_project.yml gives a node. There, `var` sees only the entry's `vars`."""
        config = self.settings.config(section, steps)
        return {
            key: rendered_or_unknown(config[key], self._given, self.budget) for key in keys if key in config
        }

    def value(self, written: Any) -> Any:
        return rendered_or_unknown(written, self.variables.all, self.budget)

    def folders_of(self, path: str) -> list[str]:
        """A YAML file's folders, as dbt_project.yml names them for its tests: all but the first."""
        return path.removeprefix(self.entry.folder).split("/")[1:-1]

    def folders_of_tables(self, path: str) -> list[str]:
        """A YAML file's folders, as named for its tables: those below `model-paths` or the like."""
        within = path.removeprefix(self.entry.folder)
        inside = filter(None, (self.settings.inside(sort, within) for sort in self.settings.folders))
        return next(inside, "").split("/")[:-1]

    def of(self, table: Table) -> Place:
        node = self._node_of(table)
        if table.source is not None:
            return self._of_source(table, node)
        return self._through_ref(_of_node(node) if node else self._of_model(table))

    def is_stale_on(self, table: Table) -> bool:
        return "manifest" in self.entry.settings and self._node_of(table) is None

    def of_reference(self, source: str | None, name: str, version: str | None, package: str | None) -> Place:
        node = self.compiled.tables.get((source, name, version))
        if source is None and node and package in (None, node.package_name):
            return self._through_ref(_of_node(node))
        if package not in (None, self.settings.name):
            return Place(why_not=f"it is another project's; {self.ask_for_manifest}")
        described: list[Table] = self.ask(f"described {name if source is None else f'{source}.{name}'}")
        if not described:
            self.ask("broken")  # such a file may be the one that gives it an alias
        meant = [
            each
            for each in described
            if each.source == source and (each.is_latest if version is None else each.version == version)
        ]
        if meant:
            return self.of(meant[0])
        if source is None and version is None:
            return self._through_ref(self._of_model(Table("", name)))
        if source is not None and node:
            return self._of_source(Table("sources", name, config={"alias": None}, source=source), node)
        return (
            self._through_ref(_of_node(node))
            if node
            else Place(why_not="no file of the project describes it")
        )

    def _node_of(self, table: Table) -> Node | None:
        key = table.source, table.name, table.version
        return self.compiled.own.get(key) or self.compiled.tables.get(key)

    def _through_ref(self, place: Place) -> Place:
        """The place, made unknown if the project has its own `ref`: a manifest.json does not cover that."""
        if place.is_off or place.table is None or "ref" not in self.ask("overrides"):
            return place
        return structs.replace(place, target=None, why_not=f"the project has a `ref` of its own; {_BIND_IT}")

    def _of_source(self, table: Table, node: Node | None) -> Place:
        source = table.source or ""
        steps = [*self.folders_of_tables(table.path), source, table.name]
        config = self.handed_down("sources", steps, ("enabled",)) | table.config
        config = {key: self.value(value) for key, value in config.items()}
        database = config.get("database") or config.get("catalog") or self.entry.settings.get("catalog")
        schema, name, enabled = (
            config.get("schema") or source,
            config["alias"] or table.name,
            _enabled(config),
        )
        if node:
            database, schema, name, enabled = node.database, node.schema, node.identifier, node.config.enabled
        if given := self.entry.settings.get("sources", {}).get(source):
            its_database, _, schema = given.rpartition(".")
            database = its_database or (
                self.entry.settings.get("catalog") if database == UNKNOWN else database
            )
        elif "source" in self.ask("overrides"):
            schema = UNKNOWN
        is_external = table.is_external or has_external_location(self.settings.config("sources", steps))
        if is_external and enabled is not False:
            return Place(why_not="dbt reads it from its `external_location`")
        way_out = self.ask_for_manifest if name == UNKNOWN else f"give `{source}` a schema under `sources`"
        quotes_names = table.quotes_names or self.settings.quotes_names
        return _place(
            database, schema, name, enabled, way_out, self.ask_for_manifest, quotes_names=quotes_names
        )

    def _of_model(self, table: Table) -> Place:
        files = self._code_of(table)
        if len(files) > 1:
            return Place(why_not=f"several files make it; {self.ask_for_manifest}", is_enforced=None)
        if not files and not table.needs_no_code and (not table.path or self.ask("has code")):
            is_enforced = table.config.get("contract") is True or None
            return Place(why_not="no file of the project makes it", has_no_code=True, is_enforced=is_enforced)
        # A snapshot may be made by its YAML alone, and a repository may hold only the YAML of its models.
        code = files[0] if files else Code("", table.section, self.folders_of_tables(table.path), {})
        steps = [*code.folders, table.name, *([f"v{table.version}"] if table.version else [])]
        handed_down = place_config(self.settings.config(code.section, steps))
        config = {key: rendered_or_unknown(it, self._given, self.budget) for key, it in handed_down.items()}
        config |= {key: self.value(value) for key, value in (table.config | code.config).items()}

        overrides, profile = self.ask("overrides"), self.entry.settings
        database = config.get("database") or config.get("catalog") or profile.get("catalog")
        schema, custom = profile.get("schema", UNKNOWN), config.get("schema")
        if custom is not None:
            schema = UNKNOWN if UNKNOWN in (schema, custom) else f"{schema}_{str(custom).strip()}"
        name = config.get("alias") or table.default_name
        database, schema, name = (
            UNKNOWN if f"generate_{part}_name" in overrides or self.settings.dispatches_to_packages else value
            for part, value in (("database", database), ("schema", schema), ("alias", name))
        )
        if code.section == "snapshots":
            database, schema = (
                config.get("target_database") or database,
                config.get("target_schema") or schema,
            )
        contract = config.get("contract") or False
        known: dict[str, Any] = {"is_enforced": contract if isinstance(contract, bool) else None}
        if config.get("materialized") == "ephemeral" and _enabled(config) is not False:
            return EPHEMERAL
        way_out = (
            self.ask_for_manifest
            if profile.keys() & {"schema", "manifest"}
            else "give the project's entry a `schema`"
        )
        return _place(
            database,
            schema,
            name,
            _enabled(config),
            way_out,
            self.ask_for_manifest,
            quotes_names=self.settings.quotes_names,
            **known,
        )

    def _code_of(self, table: Table) -> list[Code]:
        names = [
            table.defined_in or table.label,
            *([table.name] if table.version and table.is_latest else []),
        ]
        return next(filter(None, (self.ask(f"code {name}") for name in names)), [])


def _enabled(config: dict[str, Any]) -> bool | None:
    enabled = config.get("enabled", True)
    return enabled if isinstance(enabled, bool) else None


def _of_node(node: Node) -> Place:
    if node.config.materialized == "ephemeral" and node.config.enabled:
        return EPHEMERAL
    name, way_out = node.alias or node.identifier, "compile the manifest again"
    return _place(
        node.database,
        node.schema,
        name,
        node.config.enabled,
        way_out,
        way_out,
        is_enforced=node.config.contract.enforced,
    )


def _place(
    database: Any,
    schema: Any,
    name: Any,
    enabled: bool | None,
    way_out: str,
    way_to_enabled: str,
    **rest: Any,
) -> Place:
    if enabled is False:
        return Place(why_not="it is not enabled", is_off=True)
    parts = {"catalog": database, "schema": schema, "table": name}
    if not database:
        del parts["catalog"]
    unknown = [_WORDS[key] for key, value in parts.items() if value == UNKNOWN or not is_name(value)]
    table = None if _WORDS["table"] in unknown else name.strip()
    if enabled is None:
        return Place(None, f"only dbt knows whether it is enabled; {way_to_enabled}", table, **rest)
    if unknown:
        return Place(None, f"only dbt knows its {' and '.join(unknown)}; {way_out}", table, **rest)
    return Place({key: value.strip() for key, value in parts.items()}, "", table, **rest)
