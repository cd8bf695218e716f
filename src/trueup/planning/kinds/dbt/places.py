"""Where dbt puts a table, as far as the repository tells. What only dbt can know is never guessed."""

from typing import Any

from msgspec import Struct

from trueup.planning.kinds.dbt.compiled import Compiled, Node
from trueup.planning.kinds.dbt.jinja import UNKNOWN, rendered_or_unknown
from trueup.planning.kinds.dbt.settings import Settings
from trueup.planning.kinds.dbt.tables import Table, is_name, place_config
from trueup.planning.manifest import ProjectEntry
from trueup.planning.projects import Ask
from trueup.planning.variables import Budget

_COMMIT_A_MANIFEST = "give the project's entry a `manifest`"
_EPHEMERAL = "it is ephemeral"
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


class Places:
    """For the reading of one file."""

    def __init__(self, entry: ProjectEntry, settings: Settings, compiled: Compiled, ask: Ask) -> None:
        self.entry, self.settings, self.compiled, self.ask = entry, settings, compiled, ask
        self.budget = Budget()
        self._given: dict[str, Any] = entry.settings.get("vars", {})
        self.variables = settings.variables | self._given

    def handed_down(self, section: str, steps: list[str], keys: tuple[str, ...]) -> dict[str, Any]:
        """By dbt_project.yml, in which `var` sees only what the command line gives."""
        config = self.settings.config(section, steps)
        return {
            key: rendered_or_unknown(config[key], self._given, self.budget) for key in keys if key in config
        }

    def value(self, written: Any) -> Any:
        return rendered_or_unknown(written, self.variables, self.budget)

    def folders_of(self, path: str) -> list[str]:
        """Of a YAML file, as dbt_project.yml names them."""
        return path.removeprefix(self.entry.folder).split("/")[1:-1]

    def of(self, table: Table) -> Place:
        node = self.compiled.tables.get((table.source, table.name, table.version))
        if table.source is not None:
            return self._of_source(table, node)
        return _of_node(node) if node else self._of_model(table)

    def of_reference(self, source: str | None, name: str, version: str | None, package: str | None) -> Place:
        node = self.compiled.tables.get((source, name, version))
        if source is None and node and package in (None, node.package_name):
            return _of_node(node)
        if package not in (None, self.settings.name):
            return Place(why_not=f"it is another project's; {_COMMIT_A_MANIFEST}")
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
            return self._of_model(Table("", name))
        return _of_node(node) if node else Place(why_not="no file of the project describes it")

    def _of_source(self, table: Table, node: Node | None) -> Place:
        source = table.source or ""
        steps = [*self.folders_of(table.path), source, table.name]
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
        way_out = _COMMIT_A_MANIFEST if name == UNKNOWN else f"give `{source}` a schema under `sources`"
        quotes_names = table.quotes_names or self.settings.quotes_names
        return _place(database, schema, name, enabled, way_out, quotes_names=quotes_names)

    def _of_model(self, table: Table) -> Place:
        files = self._code_of(table)
        if len(files) > 1:
            return Place(why_not=f"several files make it; {_COMMIT_A_MANIFEST}", is_enforced=None)
        if not files and not table.needs_no_code and (not table.path or self.ask("has code")):
            return Place(why_not="no file of the project makes it", has_no_code=True)
        # In a repository that has the YAML alone, that stands in for the code.
        code = files[0] if files else Code("", table.section, self.folders_of(table.path), {})
        steps = [*code.folders, table.name, *([f"v{table.version}"] if table.version else [])]
        handed_down = place_config(self.settings.config(code.section, steps))
        config = {key: rendered_or_unknown(it, self._given, self.budget) for key, it in handed_down.items()}
        config |= {key: self.value(value) for key, value in (table.config | code.config).items()}

        overrides, profile = self.ask("overrides"), self.entry.settings
        database = config.get("database") or config.get("catalog") or profile.get("catalog")
        schema, custom = profile.get("schema", UNKNOWN), config.get("schema")
        if custom is not None:
            schema = UNKNOWN if UNKNOWN in (schema, custom) else f"{schema}_{str(custom).strip()}"
        name = config.get("alias") or (table.label.replace(".", "_") if table.version else table.name)
        database, schema, name = (
            UNKNOWN if f"generate_{part}_name" in overrides else value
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
            return Place(why_not=_EPHEMERAL)
        way_out = _COMMIT_A_MANIFEST if "schema" in profile else "give the project's entry a `schema`"
        return _place(
            database,
            schema,
            name,
            _enabled(config),
            way_out,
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
        return Place(why_not=_EPHEMERAL)
    name, way_out = node.alias or node.identifier, "compile the manifest again"
    return _place(
        node.database,
        node.schema,
        name,
        node.config.enabled,
        way_out,
        is_enforced=node.config.contract.enforced,
    )


def _place(database: Any, schema: Any, name: Any, enabled: bool | None, way_out: str, **rest: Any) -> Place:
    if enabled is False:
        return Place(why_not="it is not enabled", is_off=True)
    parts = {"catalog": database, "schema": schema, "table": name}
    if not database:
        del parts["catalog"]
    unknown = [_WORDS[key] for key, value in parts.items() if value == UNKNOWN or not is_name(value)]
    table = None if _WORDS["table"] in unknown else name.strip()
    if enabled is None:
        return Place(None, f"only dbt knows whether it is enabled; {_COMMIT_A_MANIFEST}", table, **rest)
    if unknown:
        return Place(None, f"only dbt knows its {' and '.join(unknown)}; {way_out}", table, **rest)
    return Place({key: value.strip() for key, value in parts.items()}, "", table, **rest)
