"""The declared schema, one module per feature. Slow to import, so no command path does."""

from importlib import import_module
from pkgutil import iter_modules

from sqlalchemy import MetaData
from sqlmodel import SQLModel


def declared() -> MetaData:
    """Every feature's tables."""
    for module in iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return SQLModel.metadata
