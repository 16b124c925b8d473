"""The files that ship with the package."""

from importlib.resources import files
from importlib.resources.abc import Traversable


def resource(*parts: str) -> Traversable:
    return files("pdx").joinpath("resources", *parts)


def read(*parts: str) -> str:
    return resource(*parts).read_text(encoding="utf-8")
