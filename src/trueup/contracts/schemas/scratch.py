"""A temporary folder for protoc, which reads only from a disk.

Making and removing a folder or a file can take longer than compiling it. So a batch of documents shares one
folder, and each schema is written over the one before.
"""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

_shared: ContextVar[Callable[[], Path] | None] = ContextVar("shared", default=None)


@contextmanager
def sharing_one_folder() -> Iterator[None]:
    """Inside this block, `folder_with` reuses one folder, which is made on first use."""
    with ExitStack() as stack:
        stack.callback(_shared.reset, _shared.set(cache(lambda: stack.enter_context(_new_folder()))))
        yield


@contextmanager
def folder_with(texts: dict[str, str]) -> Iterator[Path]:
    """A folder that holds just these texts, each at its path. One that needs subfolders is not shared."""
    shared = None if any("/" in name for name in texts) else _shared.get()
    with ExitStack() as stack:
        folder = shared() if shared else stack.enter_context(_new_folder())
        for name in set(os.listdir(folder)) - texts.keys():
            (folder / name).unlink()
        for name, text in texts.items():
            if "/" in name:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
            _write_over(folder / name, text)
        yield folder


def _write_over(path: Path, text: str) -> None:
    # Not opened with O_TRUNC: ext4 sends a file that was emptied to the disk as soon as it is closed.
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
        file.write(text.encode())
        file.truncate()


@contextmanager
def _new_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="trueup-") as name:
        yield Path(name)
