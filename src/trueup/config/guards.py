"""A source's guards belong to the source: its daemon stores them, and `sync` and `plan` obey them too."""

import os
from collections.abc import Callable, Set
from dataclasses import replace
from typing import Any

from msgspec import Struct, json, structs

from trueup.config.freeze_windows import window
from trueup.config.settings import SourceSettings
from trueup.contracts.governance import Governance
from trueup.planning.policy import Limits, Policy
from trueup.planning.scopes import fits, group_covers, within_both

_MODES_BY_STRICTNESS = ("auto", "manual", "observe")
_KEY_FILES = ("trusted_ssh_keys_file", "trusted_gpg_keys_file")


class Guards(Struct):
    policy: Policy
    freeze_windows: list[tuple[str, float, str]] = []  # cron, seconds and time zone
    key_files: dict[str, str] = {}  # by the name of their setting
    interval: float = 0  # seconds between its daemon's passes


def encode_guards(source: SourceSettings) -> str:
    windows = [(each.cron, each.duration.total_seconds(), each.zone) for each in source.freeze_windows]
    files = {key: os.path.abspath(file) for key in _KEY_FILES if (file := getattr(source.address, key))}
    return json.encode(Guards(source.policy, windows, files, source.interval)).decode()


def decode_guards(encoded: str) -> Guards:
    return json.decode(encoded, type=Guards)


def guarded(own: SourceSettings, guards: Guards) -> SourceSettings:
    """A command may tighten the daemon's guards, and never loosen them.

    The files of trusted keys may lie elsewhere on this machine, so a configuration's own stand in for them.
    """
    address = own.address if own.address.needs_signature else structs.replace(own.address, **guards.key_files)
    windows = (*own.freeze_windows, *(window(*each) for each in guards.freeze_windows))
    policy = _tightened(own.policy, guards.policy, own.given)
    return replace(own, address=address, policy=policy, freeze_windows=windows)


def _tightened(own: Policy, daemons: Policy, given: Set[str]) -> Policy:
    def stricter(
        pick: Callable[[Any, Any], Any], ours: Struct, theirs: Struct, field: str, prefix: str = ""
    ) -> Any:
        if prefix + field not in given:
            return getattr(theirs, field)
        return pick(getattr(ours, field), getattr(theirs, field))

    limits = (stricter(min, own.limits, daemons.limits, each, "hold_") for each in Limits.__struct_fields__)
    rules = (stricter(max, own.governance, daemons.governance, each) for each in Governance.__struct_fields__)
    return structs.replace(
        own,
        mode=max(own.mode, daemons.mode, key=_MODES_BY_STRICTNESS.index),
        atomic=own.atomic or daemons.atomic,
        connections=within_both(own.connections, daemons.connections, str.__eq__),
        groups=within_both(own.groups, daemons.groups, group_covers),
        subjects=within_both(own.subjects, daemons.subjects, fits),
        teams=daemons.teams,
        limits=Limits(*limits),
        governance=Governance(*rules),
        max_documents=stricter(min, own, daemons, "max_documents"),
        keep_pruned_days=stricter(max, own, daemons, "keep_pruned_days"),
    )
