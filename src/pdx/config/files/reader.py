"""One reading of the user dir, which remembers every file that it looked at."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from pdx.config.files import stamps
from pdx.config.files.toml_file import TomlFile, read_text
from pdx.config.files.toml_lines import Key
from pdx.domain.roles import MIB
from pdx.system.paths import Paths

T = TypeVar("T")
S = TypeVar("S")


class Reader:
    def __init__(self, paths: Paths, seen: stamps.Stamps, drafts: Mapping[Path, str] = {}) -> None:
        """`drafts` stand in for files, so that an edit can be checked before it is saved."""
        self.paths = paths
        self.limit = MIB
        self._seen, self._drafts = seen, drafts

    def text(self, path: Path) -> str | None:
        self._seen.setdefault(str(path), stamps.take(path))
        text = self._drafts[path] if path in self._drafts else read_text(path, self.limit)
        return None if text is None else text.rstrip("\n")

    def toml(self, name: str) -> TomlFile:
        path = self.paths.user / name
        return TomlFile(path, (self.text(path) or "") + "\n")

    def spelt(self, file: TomlFile, key: Key, meaning: Callable[[S, Paths], T], written: S) -> T:
        """What a function of `spellings` makes of a value, or an error at its key."""
        try:
            return meaning(written, self.paths)
        except ValueError as error:
            raise file.error(key, str(error)) from None
