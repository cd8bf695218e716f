"""One entry of `sinks:` in the configuration file, and the settings that it loads to."""

from collections.abc import Sequence
from dataclasses import replace

from trueup.config.parts import Part, spellings
from trueup.config.routes import ROUTE_KEYS, route_from
from trueup.config.secret import Secret
from trueup.config.settings import SinkSettings, SourceSettings
from trueup.config.shape import ConfigShape, SinkShape
from trueup.documents.problems import did_you_mean
from trueup.outbound import checked_url
from trueup.outbound.tls import trusting
from trueup.signing import signing_key

# The keys that each type of sink needs, and those that it may have besides.
_SINK_KEYS = {
    "webhook": (("url", "secret"), ("ca_file", "batch_size")),
    "log": ((), ()),
    "slack": (("url",), ("ca_file",)),
    "github": (("source", "repository"), ("token", "api_url", "ca_file")),
    "gitlab": (("source", "repository", "token"), ("api_url", "ca_file")),
    "gitea": (("source", "repository", "token", "api_url"), ("ca_file",)),
}


def sink_from(part: Part[SinkShape], config: ConfigShape, sources: Sequence[SourceSettings]) -> SinkSettings:
    return _with_its_app(_sink(part, config, [each.name for each in sources]), part, sources)


def _sink(part: Part[SinkShape], config: ConfigShape, sources: list[str]) -> SinkSettings:
    sink = part.shape
    needed, optional = _SINK_KEYS[sink.type]
    allowed = {"name", "type", *ROUTE_KEYS, *(name for key in needed + optional for name in spellings(key))}
    for key in sorted(sink.model_fields_set - allowed):
        part.refuse(key, f"a {sink.type} sink takes no `{key}`")
    for key in needed:
        if not any(getattr(sink, name, None) for name in spellings(key)):
            part.refuse(key, f"a {sink.type} sink needs `{key}`")
    if sink.source and sink.source not in sources:
        part.refuse("source", f"there is no source `{sink.source}`{did_you_mean(sink.source, sources)}")
    if sink.ca_file:
        part.check_files("ca_file", lambda: trusting(sink.ca_file))
    return SinkSettings(
        sink.name,
        sink.type,
        url=part.secret("url", checked_url) or Secret(),
        secret=part.secret("secret", signing_key) or Secret(),
        token=part.secret("token") or Secret(),
        ca_file=sink.ca_file,
        batch_size=sink.batch_size,
        source=sink.source or "",
        repository=sink.repository or "",
        api_url=sink.api_url,
        route=route_from(part, config, sources),
    )


def _with_its_app(
    sink: SinkSettings, part: Part[SinkShape], sources: Sequence[SourceSettings]
) -> SinkSettings:
    """A github sink without a token signs in as its source does."""
    if sink.type != "github" or sink.token != Secret():
        return sink
    app = next((each.address.github_app for each in sources if each.name == sink.source), None)
    if app is None:
        part.refuse("token", "a github sink needs `token`, unless its source has a `github_app`")
        return sink
    return replace(
        sink, github_app=app, api_url=sink.api_url or app.api_url, ca_file=sink.ca_file or app.ca_file
    )
