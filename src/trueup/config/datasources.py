"""The datasources that a process was given: by flags, by variables and in its configuration file."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from trueup.config.secret import Secret
from trueup.runs.datasources import Datasource, from_flags, serving, variable_for
from trueup.suites.connections import Connection


@dataclass(frozen=True)
class Datasources:
    """A flag beats a variable, and both beat the file's URL. The file's other keys still hold."""

    listed: Mapping[Datasource, Secret] = field(default_factory=dict)  # each without its URL, and that URL
    flags: tuple[Datasource, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    on_change: bool = False  # for all of them

    def __bool__(self) -> bool:
        return bool(self.flags or self.variables or self.listed)

    def with_given(
        self, flags: Sequence[str], environment: Mapping[str, str], on_change: bool
    ) -> "Datasources":
        prefix = variable_for("")
        variables = {name: url.strip() for name, url in environment.items() if name.startswith(prefix)}
        given = {name: url for name, url in variables.items() if url}
        return Datasources(self.listed, tuple(from_flags(flags)), given, on_change)

    def settings_for(self, connection: Connection) -> Datasource | None:
        """The datasource that serves a connection, without its URL, so that a shared one compares equal."""
        found = serving(list(self.listed), connection)
        if not found and self._given_url(connection):
            found = Datasource(connection.name, "")
        return found and replace(found, on_change=found.on_change or self.on_change)

    def for_connections(self, connections: Iterable[Connection]) -> list[Datasource]:
        """One for each that is served, with its URL as of now. Raises `CannotRun` for an unreadable file."""
        found = []
        for connection in dict.fromkeys(connections):
            if settings := self.settings_for(connection):
                listed = serving(list(self.listed), connection)
                url = self._given_url(connection) or (self.listed[listed].read() if listed else "")
                found.append(replace(settings, env=connection.env, url=url))
        return found

    def unused_by(self, connections: Collection[Connection]) -> list[str]:
        """Those of the flags and the file that serve none of these, as a misspelt one would."""
        unused = (it for it in (*self.flags, *self.listed) if not any(serving([it], c) for c in connections))
        return [each.connection + (f" in env {each.env}" if each.env else "") for each in unused]

    def urls(self) -> dict[str, str]:
        """Every URL, by what a message calls it."""
        return (
            {f"the datasource `{each.connection}`": url.read() for each, url in self.listed.items()}
            | dict(self.variables)
            | {f"--datasource {each.connection}": each.url for each in self.flags}
        )

    def _given_url(self, connection: Connection) -> str | None:
        flag = serving(self.flags, connection)
        return flag.url if flag else self.variables.get(variable_for(connection.name))
