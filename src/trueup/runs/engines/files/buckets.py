"""S3, Google Cloud Storage and Azure, through pyarrow. DuckDB gets a copy, and never the credentials."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from pyarrow import ArrowException, fs  # type: ignore[import-untyped, import-not-found, unused-ignore]

from trueup.documents.problems import did_you_mean
from trueup.errors import CannotRun
from trueup.runs.engines.address import Address, parse_address
from trueup.runs.engines.files.stores import Entry, checked_key
from trueup.runs.engines.model import CheckError

# What a URL may set after its `?`, and the variables that set it otherwise.
_OPTIONS: dict[str, dict[str, tuple[str, ...]]] = {
    "s3": {
        "endpoint": ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"),
        "region": ("AWS_REGION", "AWS_DEFAULT_REGION"),
        "session_token": (),
        "anonymous": (),
    },
    "gs": {"endpoint": (), "anonymous": ()},
    "abfs": {
        "endpoint": (),
        "account_key": ("AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_KEY"),
        "sas_token": ("AZURE_STORAGE_SAS_TOKEN",),
    },
}
_BYTES_AT_A_TIME = 16 * 2**20
_PATIENCE_SECONDS = 10
_NO_TIME = datetime.fromtimestamp(0, UTC)  # a folder in a bucket has none


class Bucket:
    def __init__(self, url: str, timeout: float) -> None:
        scheme = url.partition("://")[0].partition("+")[0].lower()
        self._address = address = _with_variables(parse_address(url), _OPTIONS[scheme])
        bucket = address.user if scheme == "abfs" else address.host
        if not bucket:
            place = "CONTAINER@ACCOUNT.dfs.core.windows.net" if scheme == "abfs" else "BUCKET"
            raise CannotRun(f"its URL must be {scheme}://{place}/PREFIX")
        self._root = "/".join([bucket, *address.path])
        with self._asking(CannotRun):
            self._system = {"s3": _s3, "gs": _gcs, "abfs": _azure}[scheme](address, timeout)
            if self._system.get_file_info(self._root).type != fs.FileType.Directory:
                raise CannotRun(f"there is no bucket or folder {self._root}")

    def entry(self, key: str) -> Entry | None:
        with self._asking(CheckError):
            info = self._system.get_file_info(self._path(key))
        return None if info.type == fs.FileType.NotFound else self._entry(info)

    def entries(self, folder: str, *, recursive: bool) -> Iterator[Entry]:
        # On Google's storage, pyarrow leaves out a folder that exists only in the names of its files.
        is_deep = recursive or self._system.type_name == "gcs"
        selector = fs.FileSelector(self._path(folder), allow_not_found=True, recursive=is_deep)
        with self._asking(CheckError):
            entries = map(self._entry, self._system.get_file_info(selector))
        return entries if recursive else iter({_child(folder, entry) for entry in entries})

    def fetch(self, key: str, path: str, check_time: Callable[[], object]) -> None:
        with (
            self._asking(CheckError),
            self._system.open_input_stream(self._path(key), compression=None) as source,
            open(path, "wb") as copy,
        ):
            while chunk := source.read(_BYTES_AT_A_TIME):
                copy.write(chunk)
                check_time()

    def _path(self, key: str) -> str:
        return f"{self._root}/{checked_key(key)}".rstrip("/")

    def _entry(self, info: Any) -> Entry:
        return Entry(info.path[len(self._root) :].strip("/"), info.mtime or _NO_TIME, not info.is_file)

    @contextmanager
    def _asking(self, failure: type[Exception]) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, ArrowException, ImportError) as error:
            raise failure(str(self._address.failure(error))) from None


def _child(folder: str, entry: Entry) -> Entry:
    """What the folder holds directly: the entry, or the folder that it is in."""
    name, slash, _ = entry.key[len(folder) :].lstrip("/").partition("/")
    return Entry(f"{folder}/{name}".removeprefix("/"), _NO_TIME, True) if slash or entry.is_folder else entry


def _with_variables(address: Address, known: dict[str, tuple[str, ...]]) -> Address:
    for name in address.options.keys() - known.keys():
        # The name is not quoted: it may be the tail of a secret with an `&` in it.
        raise CannotRun(f"its URL may set only {', '.join(known)}{did_you_mean(name, known)}")
    found = {name: next(filter(None, map(os.environ.get, names)), "") for name, names in known.items()}
    return replace(address, options=found | address.options)


def _is_anonymous(address: Address) -> bool:
    return bool(address.options["anonymous"]) and address.flag("anonymous", default=False)


def _s3(address: Address, timeout: float) -> Any:
    """Without a key in the URL, the AWS SDK looks in its variables, its profiles and the machine's role."""
    options = address.options
    return fs.S3FileSystem(
        access_key=address.user or None,
        secret_key=address.password or None,
        session_token=options["session_token"] or None,
        anonymous=_is_anonymous(address),
        region=options["region"] or None,
        endpoint_override=options["endpoint"] or None,
        connect_timeout=_PATIENCE_SECONDS,
        request_timeout=min(timeout, 6 * _PATIENCE_SECONDS),
    )


def _gcs(address: Address, timeout: float) -> Any:
    scheme, _, host = address.options["endpoint"].rstrip("/").rpartition("://")
    return fs.GcsFileSystem(
        anonymous=_is_anonymous(address),
        scheme=scheme or None,
        endpoint_override=host or None,
        retry_time_limit=timedelta(seconds=min(timeout, _PATIENCE_SECONDS)),
    )


def _azure(address: Address, _timeout: float) -> Any:
    account, _, domain = address.host.partition(".")
    given = {name: address.options[name] for name in ("account_key", "sas_token") if address.options[name]}
    if "sas_token" in given:
        given["sas_token"] = "?" + given["sas_token"].removeprefix("?")
    scheme, _, host = address.options["endpoint"].rstrip("/").rpartition("://")
    cloud = domain.partition(".")[2] or "core.windows.net"
    for service in ("blob", "dfs"):
        given[f"{service}_storage_authority"] = host or f".{service}.{cloud}"
        given[f"{service}_storage_scheme"] = scheme or "https"
    return fs.AzureFileSystem(account, **given)
