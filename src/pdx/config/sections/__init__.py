"""The tables of supervisor.toml. A feature adds one by adding a file here."""

from importlib import import_module
from pkgutil import iter_modules

from pdx.config.section import Section


def every_section() -> dict[str, type[Section]]:
    modules = [import_module(f"{__name__}.{found.name}") for found in iter_modules(__path__)]
    return {
        member.table: member
        for module in modules
        for member in vars(module).values()
        if isinstance(member, type) and issubclass(member, Section) and hasattr(member, "table")
    }
