"""The files that ship with the package. It is always on disk, since shims run by path."""

from pathlib import Path

import pdx


def resource(*parts: str) -> Path:
    return Path(pdx.__path__[0], "resources", *parts)


def read(*parts: str) -> str:
    return resource(*parts).read_text(encoding="utf-8")
