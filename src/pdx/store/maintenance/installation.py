"""Which copy of Pandora's Box a process runs, and which of two is the newer."""

import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import pdx
from pdx.store import migrations


@dataclass(frozen=True)
class Installation:
    version: str
    schema: int
    python: str
    # The folder of the `pdx` package, and how its files stood.
    package: str
    files: int

    @property
    def rank(self) -> tuple[int, list[int]]:
        """The schema comes first, since only the later one can open the store."""
        return self.schema, [int(number) for number in re.findall(r"\d+", self.version)[:3]]

    @property
    def is_replaced(self) -> bool:
        """Whether its files have changed or gone."""
        return _fingerprint(self.package) != self.files

    def __str__(self) -> str:
        return f"{self.version} (schema {self.schema}) in {self.package}"


def current() -> Installation:
    package = os.path.realpath(pdx.__path__[0])
    files = _fingerprint(package)
    return Installation(pdx.__version__, migrations.head(), sys.executable, package, files)


def supersedes(ours: Installation, theirs: Installation | None) -> bool:
    """None stands for a version from before daemons said which they were."""
    if theirs is None:
        return True
    return ours.rank > theirs.rank or (ours.rank == theirs.rank and theirs.is_replaced)


def _fingerprint(package: str) -> int:
    return zlib.crc32(repr(sorted(_files(package))).encode())


def _files(folder: str) -> Iterator[tuple[str, int, int]]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name == "__pycache__" or entry.name.startswith("."):
                continue
            if entry.is_dir():
                yield from _files(entry.path)
            else:
                yield entry.name, entry.stat().st_size, entry.stat().st_mtime_ns
