"""From a target to its file, or to the parts of a Parquet folder."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from trueup.documents.problems import did_you_mean
from trueup.runs.engines.files.stores import Entry, Store, checked_key
from trueup.runs.engines.model import CheckError, Target
from trueup.runs.engines.tables import name_parts

_FORMATS = {
    **dict.fromkeys(("csv", "tsv", "txt"), "csv"),
    **dict.fromkeys(("json", "jsonl", "ndjson"), "json"),
    "parquet": "parquet",
}
_EXTENSION = re.compile(
    rf"\.({'|'.join(_FORMATS)})(\.gz)?\Z|\.(?:snappy|zstd|gz)\.(parquet)\Z", re.IGNORECASE
)
# Only their logs say which of these tables' files still count.
_TABLE_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi"}


class Found(NamedTuple):
    key: str
    format: str
    entries: list[Entry]

    @property
    def name(self) -> str:
        return f"`{self.key}`"


def find(store: Store, target: Target) -> Found:
    given = target.get("file_format")
    entry = _entry_of(store, target)
    if entry.is_folder:
        return Found(entry.key, "parquet", _parts(store, entry.key, given))
    if format_ := given or _format_of(entry.name):
        return Found(entry.key, format_, [entry])
    raise CheckError(f"the name of `{entry.key}` does not tell its format; give the target a `file_format`")


def _entry_of(store: Store, target: Target) -> Entry:
    if target.get("path") and target.get("pattern"):
        raise CheckError("the target may have a `path` or a `pattern`, but not both")
    if target.get("path"):
        return _by_path(store, checked_key(target["path"]))
    if target.get("pattern"):
        return _by_pattern(store, target)
    if target.get("table"):
        return _by_table(store, name_parts(target), target.get("file_format"))
    raise CheckError("the target names no `path`, `pattern` or `table`")


def _format_of(name: str) -> str | None:
    extension = _EXTENSION.search(name)
    return _FORMATS[(extension[1] or extension[3]).lower()] if extension else None


def _by_path(store: Store, key: str) -> Entry:
    if entry := store.entry(key):
        return entry
    others = (each.key for each in store.entries(key.rpartition("/")[0], recursive=False))
    hint = "; to pick among files, use `pattern`" if "*" in key else did_you_mean(key, others)
    raise CheckError(f"there is no file `{key}`{hint}")


def _by_pattern(store: Store, target: Target) -> Entry:
    """As in an object store, a prefix is the start of a key, and need not be a whole folder."""
    folder, slash, start = (target.get("prefix") or "").rpartition("/")
    folder = checked_key(folder + slash)
    prefix, pattern = f"{folder}/{start}".removeprefix("/"), target["pattern"]
    try:
        search = re.compile(pattern).search
    except re.error as error:
        raise CheckError(f"the target's `pattern` is not a well-formed regex: {error}") from None
    batches = {
        entry: match.groups("")
        for entry in store.entries(folder, recursive=True)
        if entry.key.startswith(prefix)
        and not entry.is_folder
        and not _is_hidden(entry.key[len(prefix) - len(start) :])
        and (match := search(entry.key))
    }
    missing = f"no file{f' under `{prefix}`' if prefix else ''} matches the pattern `{pattern}`"
    if target.get("strategy") == "specific":
        batches = {entry: () for entry, groups in batches.items() if groups[:1] == (target.get("batch"),)}
        missing += f" with the batch `{target.get('batch')}`"
    if not batches:
        raise CheckError(missing)
    return max(
        batches, key=lambda entry: ([*map(_counted, batches[entry])], entry.modified, _counted(entry.key))
    )


def _is_hidden(key: str) -> bool:
    """Editors, rsync and Hadoop keep their drafts and checksums under such names."""
    return "/." in f"/{key}" or "/_temporary/" in f"/{key}"


def _counted(text: str) -> list[str | int]:
    """Sorts 9 before 10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", text))]


def _by_table(store: Store, parts: list[str], format_: str | None) -> Entry:
    *schemas, table = parts
    entries = list(store.entries("", recursive=False))
    for schema in schemas:
        for folder in _called(schema, [each for each in entries if each.is_folder], lambda each: each.name):
            entries = [each for each in entries if each != folder or schema.casefold() != table.casefold()]
            entries += store.entries(folder.key, recursive=False)

    def stem(entry: Entry) -> str:
        return _EXTENSION.sub("", entry.name)

    formats = {each: "parquet" if each.is_folder else _format_of(each.name) for each in entries}
    tables = [entry for entry, its in formats.items() if its and format_ in (None, its)]
    candidates = _called(table, tables, stem)
    if len(candidates) > 1:
        listed = ", ".join(sorted(f"`{each.key}`" for each in candidates))
        raise CheckError(f"several files could be the table `{'.'.join(parts)}`: {listed}")
    if not candidates:
        raise CheckError(
            f"there is no file for the table `{'.'.join(parts)}`, such as `{table}.{format_ or 'csv'}`"
            + did_you_mean(table, map(stem, tables))
        )
    return candidates[0]


def _called(name: str, entries: Iterable[Entry], name_of: Callable[[Entry], str]) -> list[Entry]:
    """Exactly, or else in any letter case."""
    alike = [entry for entry in entries if name_of(entry).casefold() == name.casefold()]
    return [entry for entry in alike if name_of(entry) == name] or alike


def _parts(store: Store, folder: str, format_: str | None) -> list[Entry]:
    parts = []
    for entry in store.entries(folder, recursive=True):
        steps = entry.key[len(folder) :].strip("/").split("/")
        if kind := _TABLE_LOGS.get(steps[0]):
            raise CheckError(
                f"`{folder}` is a {kind} table, which cannot be read as a folder of Parquet files"
            )
        # Such as _SUCCESS, but not a partition by a column called _day.
        if entry.is_folder or any(step.startswith((".", "_")) and "=" not in step for step in steps):
            continue
        if (_format_of(entry.name) or format_) != "parquet" or format_ not in (None, "parquet"):
            raise CheckError(f"a folder can be a target only if it is all Parquet, and `{entry.key}` is not")
        parts.append(entry)
    if not parts:
        raise CheckError(f"the folder `{folder}` holds no Parquet file")
    return sorted(parts, key=lambda entry: _counted(entry.key))
