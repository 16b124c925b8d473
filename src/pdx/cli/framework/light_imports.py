"""Spares `pdx open` and the daemon work that libraries do at import, and the box never uses."""

import dataclasses
import sys
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from types import ModuleType

_PLUGIN_FINDER = "pydantic.plugin._loader"
_CONSOLE_EXTRAS = ("rich", "greenlet")


def begin() -> None:
    """Call before the imports. It holds for the rest of the process."""
    _defer_dataclass_methods()
    _skip_pydantic_plugins()


@cache
def _defer_dataclass_methods() -> None:
    """Each is compiled by itself, which is a quarter of the daemon's imports. Few are ever called.

    Python 3.13 compiles them together, and has no such function. The older two no longer change.
    """
    if (compile_now := vars(dataclasses).get("_create_fn")) is None:
        return

    def compile_when_called(name: str, *parts: object, **more: object) -> Callable[..., object]:
        compiled: Callable[[], Callable[..., object]] = partial(compile_now, name, *parts, **more)
        if name == "__init__":
            return compiled()
        kept: list[Callable[..., object]] = []

        def method(*args: object) -> object:
            if not kept:
                kept.append(compiled())
            return kept[0](*args)

        method.__name__ = name
        return method

    vars(dataclasses)["_create_fn"] = compile_when_called


def _skip_pydantic_plugins() -> None:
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
    hidden = [name for name in _CONSOLE_EXTRAS if name not in sys.modules]
    # None there makes an import fail.
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import_module("structlog")
    finally:
        for name in hidden:
            del sys.modules[name]
