"""The settings of `publish`, `plan` and `pull`. No source's or sink's secret need be at hand."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trueup.config.destinations import DestinationSettings, Server, ServerShape, destination_from, server_from
from trueup.config.freeze_windows import Window, window
from trueup.config.loading import database_url, refusals_as_errors, state_dir, top_of
from trueup.config.parts import Part, parts_of, read_config
from trueup.config.shape import ConfigShape
from trueup.documents.problems import Refused, did_you_mean
from trueup.documents.reading import Document
from trueup.documents.shapes import parse_shape
from trueup.errors import CannotRun


@dataclass(frozen=True)
class Publishing:
    database: str = field(repr=False)  # empty for the default
    state_dir: Path
    destinations: Sequence[DestinationSettings]
    freeze_windows: Mapping[str, Sequence[Window]]  # by source
    observed: Set[str]  # the sources in observe mode


def load_publishing(file: Path, flags: Mapping[str, Any], only: str | None = None) -> Publishing:
    """`only` names one destination."""
    with refusals_as_errors():
        top = top_of(read_config(file), flags)
        parts = parts_of(top.document, "destinations", top.shape.destinations)
        if not (chosen := [part for part in parts if only in (None, part.shape.name)]):
            hint = did_you_mean(only or "", [part.shape.name for part in parts])
            raise CannotRun(
                f"{file} has no destination `{only}`{hint}" if only else f"{file} has no `destinations`"
            )
        windows = {
            source.name: [window(each.cron, each.duration, each.time_zone) for each in source.freeze_windows]
            for source in top.shape.sources
        }
        return Publishing(
            database_url(top),
            state_dir(top),
            [destination_from(part, list(windows)) for part in chosen],
            windows,
            {source.name for source in top.shape.sources if source.mode == "observe"},
        )


def destinations_of(file: Path, source: str) -> tuple[list[DestinationSettings], dict[str, str]]:
    """For a plan: those that the source feeds, and by name why any cannot be loaded here, as for a secret."""
    document = read_config(file)
    loaded, reasons = [], {}
    config = parse_shape(ConfigShape, document)
    known = [source, *(each.name for each in config.sources)]
    for index, shape in enumerate(config.destinations):
        try:
            if source not in shape.sources and (unknown := [it for it in shape.sources if it not in known]):
                reasons[shape.name] = f"there is no source `{unknown[0]}`{did_you_mean(unknown[0], known)}"
            if source in shape.sources:
                loaded.append(destination_from(Part(shape, document, ("destinations", index)), ()))
        except Refused as refusal:
            reasons[shape.name] = str(refusal)
    return loaded, reasons


def server_of(flags: Mapping[str, Any]) -> Server:
    """From flags that are named as the keys of a destination are."""
    document = Document("", {key: value for key, value in flags.items() if value is not None})
    try:
        return server_from(Part(parse_shape(ServerShape, document), document))
    except Refused as refusal:
        raise CannotRun(refusal.problems[0].message) from None
