"""From the configuration file, and the flags that beat it, to settings."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from msgspec import structs

from trueup.config.datasources import Datasources
from trueup.config.destinations import destination_from
from trueup.config.freeze_windows import window
from trueup.config.github_apps import github_app_from
from trueup.config.identities import oidc_from, workloads_from
from trueup.config.parts import Part, parts_of, read_config, spellings
from trueup.config.policies import governance_from, policy_from
from trueup.config.secret import Secret
from trueup.config.settings import Settings, SourceSettings, Team, teams_in
from trueup.config.shape import ConfigShape, SourceShape
from trueup.config.sinks import sink_from
from trueup.config.teams import team_from
from trueup.contracts.governance import Governance
from trueup.documents.problems import Refused, did_you_mean
from trueup.documents.reading import Document
from trueup.documents.shapes import parse_shape
from trueup.errors import CannotRun
from trueup.runs.datasources import Datasource
from trueup.sources.address import DEFAULT_USERNAME, SourceAddress

_GIT_FILES = ("ssh_key_file", "known_hosts_file", "ca_file", "trusted_ssh_keys_file", "trusted_gpg_keys_file")


def load_settings(file: Path | None, flags: Mapping[str, Any]) -> Settings:
    """`flags`: those that were given, by the names of their keys. An empty `database` means the default."""
    with refusals_as_errors():
        return settings_from(read_config(file), flags)


def load_source(file: Path, flags: Mapping[str, Any]) -> Settings:
    """For one pass: the settings with only the source that `flags` name. No other secret need be at hand."""
    with refusals_as_errors():
        return _one_source(read_config(file), flags)


def load_worker(file: Path | None, flags: Mapping[str, Any], *, needs_database: bool) -> Settings:
    """Without sources, sinks and tokens, so that a worker needs none of their secrets."""
    with refusals_as_errors():
        top = top_of(read_config(file), flags)
        return Settings(
            database_url(top) if needs_database else "",
            state_dir(top),
            run_lease=top.shape.run_lease,
            datasources=_datasources(top),
            log_level=top.shape.log_level,
        )


def load_listed_datasources(file: Path) -> Datasources:
    with refusals_as_errors():
        return _datasources(top_of(read_config(file), {}))


@contextmanager
def refusals_as_errors() -> Iterator[None]:
    """A file that is refused stops the command, with every problem on one line."""
    try:
        yield
    except Refused as refusal:
        raise CannotRun(str(refusal)) from None


def top_of(document: Document, flags: Mapping[str, Any]) -> Part[ConfigShape]:
    """The file's top level, with the flags laid over it."""
    return Part(parse_shape(ConfigShape, document), document).overridden(flags)


def database_url(top: Part[ConfigShape]) -> str:
    """Empty for the default."""
    return database.read() if (database := top.secret("database")) else ""


def state_dir(top: Part[ConfigShape]) -> Path:
    return Path(top.shape.state_dir).expanduser()


def settings_from(document: Document, flags: Mapping[str, Any]) -> Settings:
    top = top_of(document, flags)
    config = top.shape
    governance = governance_from({**dict(config.governance), **flags})
    sources = _with_flags(parts_of(document, "sources", config.sources), flags)
    names = [source.shape.name for source in sources]
    teams = _teams(top, names)
    database, admin_token = database_url(top), top.secret("admin_token")
    oidc = oidc_from(Part(config.oidc, document, ("oidc",))) if config.oidc else None
    loaded = tuple(_source(source, governance, teams) for source in sources)
    return Settings(
        database=database,
        state_dir=state_dir(top),
        listen=config.listen,
        governance=governance,
        sources=loaded,
        teams=teams,
        sinks=tuple(sink_from(sink, config, loaded) for sink in parts_of(document, "sinks", config.sinks)),
        destinations=tuple(
            destination_from(each, names) for each in parts_of(document, "destinations", config.destinations)
        ),
        lease=config.lease,
        run_lease=config.run_lease,
        datasources=_datasources(top),
        log_level=config.log_level,
        admin_token=admin_token.read() if admin_token else None,
        oidc=oidc,
        workload_identities=workloads_from(document, config.workload_identities, oidc),
    )


def _one_source(document: Document, flags: Mapping[str, Any]) -> Settings:
    top = top_of(document, flags)
    governance = governance_from({**dict(top.shape.governance), **flags})
    parts = parts_of(document, "sources", top.shape.sources)
    name = flags.get("name", parts[0].shape.name if len(parts) == 1 else "default")
    if "url" not in flags and all(part.shape.name != name for part in parts):
        known = f"give SOURCE, or --name with one of: {', '.join(part.shape.name for part in parts)}"
        raise CannotRun(f"the configuration has no source `{name}`; {known if parts else 'give SOURCE'}")
    [source] = (part for part in _with_flags(parts, {**flags, "name": name}) if part.shape.name == name)
    source = source.overridden({"webhook_secret": None})
    given = frozenset({*source.shape.model_fields_set, *top.shape.governance.model_fields_set, *flags})
    teams = _teams(top, [name, *(part.shape.name for part in parts)])
    settings = replace(_source(source, governance, teams), given=given)
    return Settings(database_url(top), state_dir(top), sources=(settings,))


def _with_flags(sources: list[Part[SourceShape]], flags: Mapping[str, Any]) -> list[Part[SourceShape]]:
    """Flags change every source, unless SOURCE or --name singles one out."""
    if "url" not in flags and "name" not in flags:
        return [source.overridden(flags) for source in sources]
    name, names = flags.get("name", "default"), [source.shape.name for source in sources]
    if name not in names and "url" in flags:
        sources = [*sources, Part(SourceShape(name=name), Document("", {}))]
    elif name not in names and sources:
        raise CannotRun(f"--name: the configuration has no source `{name}`{did_you_mean(name, names)}")
    return [source.overridden(flags) if source.shape.name == name else source for source in sources]


def _teams(top: Part[ConfigShape], sources: Sequence[str]) -> tuple[Team, ...]:
    return tuple(team_from(each, sources) for each in parts_of(top.document, "teams", top.shape.teams))


def _source(part: Part[SourceShape], governance: Governance, teams: Sequence[Team]) -> SourceSettings:
    source = part.shape
    policy = structs.replace(policy_from(dict(source), governance), teams=teams_in(source.name, teams))
    windows = tuple(window(each.cron, each.duration, each.time_zone) for each in source.freeze_windows)
    secret = part.secret("webhook_secret")
    return SourceSettings(source.name, _address(part), policy, source.interval, windows, secret)


def _address(part: Part[SourceShape]) -> SourceAddress:
    source = part.shape
    if source.ref and source.semver:
        part.refuse("semver", "give `ref` or `semver`, not both")
    url = part.required_secret("url").read()
    github_app = github_app_from(part, url)
    if (token := part.secret("token")) and token.value:
        # A source takes a token out of its URL before anything else sees it.
        scheme, _, rest = url.partition("://")
        if scheme not in ("http", "https") or "@" in rest.partition("/")[0]:
            part.refuse("token", "a token needs an https `url` with no user in it; set `username` instead")
        user = quote(source.username or DEFAULT_USERNAME, safe="")
        url = f"{scheme}://{user}:{quote(token.value, safe='')}@{rest}"
    files: dict[str, Any] = {key: part.file(key) for key in _GIT_FILES}
    return SourceAddress(
        url,
        ref=source.ref,
        semver=source.semver,
        path=source.path,
        token_file=part.file("token_file"),
        username=source.username,
        timeout=source.git_timeout,
        first_fetch_timeout=source.first_fetch_timeout,
        github_app=github_app,
        **files,
    )


def _datasources(top: Part[ConfigShape]) -> Datasources:
    listed: dict[Datasource, Secret] = {}
    for index, shape in enumerate(top.shape.datasources):
        part = Part(shape, top.document, ("datasources", index))
        if any((each.connection, each.env) == (shape.connection, shape.env) for each in listed):
            part.refuse("connection", f"two datasources serve `{shape.connection}`; give each its own `env`")
        datasource = Datasource(url="", **shape.model_dump(exclude=set(spellings("url"))))
        listed[datasource] = part.required_secret("url")
    return Datasources(listed)
