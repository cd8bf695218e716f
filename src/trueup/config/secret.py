"""A secret setting. One from a file is read at each use, so that rotating it needs no restart."""

from dataclasses import dataclass, field
from pathlib import Path

from trueup.errors import CannotRun


@dataclass(frozen=True)
class Secret:
    value: str = field(default="", repr=False)
    file: str | None = None

    def read(self) -> str:
        """Its value. An empty file is an error, since anybody could match an empty secret."""
        if self.file is None:
            return self.value
        try:
            value = Path(self.file).expanduser().read_text("utf-8-sig").strip()
        except OSError as error:
            raise CannotRun(f"cannot read {self.file}: {error.strerror}") from None
        except UnicodeError:
            raise CannotRun(f"{self.file} is not UTF-8 text") from None
        if not value:
            raise CannotRun(f"{self.file} is empty")
        return value
