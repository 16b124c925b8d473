"""Loads two libraries without the parts that the box never uses, for its own processes only."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

_PLUGIN_FINDER = "pydantic.plugin._loader"
_CONSOLE_EXTRAS = ("rich", "greenlet")


def skip_pydantic_plugins() -> None:
    """To look for them, pydantic would load the standard library's email and zip packages.

    PYDANTIC_DISABLE_PLUGINS loads those all the same, and agents would inherit it.
    """
    finder = ModuleType(_PLUGIN_FINDER)

    def from_the_real_one(name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        if sys.modules.get(_PLUGIN_FINDER) is finder:
            del sys.modules[_PLUGIN_FINDER]
        return getattr(import_module(_PLUGIN_FINDER), name)

    # Another release of pydantic may want more of it.
    vars(finder).update(get_plugins=tuple, __getattr__=from_the_real_one)
    sys.modules.setdefault(_PLUGIN_FINDER, finder)


def load_structlog() -> None:
    """It loads its extras if it can, which triples its cost. Call this before starting a thread."""
    modules: dict[str, Any] = sys.modules
    hidden = [name for name in _CONSOLE_EXTRAS if name not in modules]
    modules.update(dict.fromkeys(hidden))
    try:
        import_module("structlog")
    finally:
        for name in hidden:
            del modules[name]
