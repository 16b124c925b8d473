"""Which copy of Pandora's Box a process runs, and which of two is the newer."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import pdx
from pdx.store import migrations

Rank = tuple[int, list[int]]


@dataclass(frozen=True)
class Installation:
    version: str
    schema: int
    # The folder of the `pdx` package, and how its files stood.
    package: str
    files: int

    @property
    def rank(self) -> Rank:
        return _rank(self.schema, self.version)

    @property
    def is_replaced(self) -> bool:
        """Whether its files have changed or gone."""
        return fingerprint(self.package) != self.files

    def __str__(self) -> str:
        return f"{self.version} (schema {self.schema}) in {self.package}"


def current() -> Installation:
    return Installation(pdx.__version__, migrations.head(), package(), fingerprint(package()))


def package() -> str:
    return os.path.abspath(pdx.__path__[0])


def rank() -> Rank:
    return _rank(migrations.head(), pdx.__version__)


def supersedes(theirs: Installation | None) -> bool:
    """Whether ours is the newer. None stands for the first release, which did not say."""
    return theirs is None or rank() > theirs.rank or (rank() == theirs.rank and theirs.is_replaced)


def fingerprint(folder: str) -> int:
    return zlib.crc32(repr(sorted(_files(folder))).encode())


def _rank(schema: int, version: str) -> Rank:
    """The schema comes first, since only the later one can open the store."""
    return schema, [int(number) for number in re.findall(r"\d+", version)[:3]]


def _files(folder: str) -> Iterator[tuple[str, int, int]]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name == "__pycache__" or entry.name.startswith("."):
                continue
            if entry.is_dir():
                yield from _files(entry.path)
            else:
                yield entry.name, entry.stat().st_size, entry.stat().st_mtime_ns
