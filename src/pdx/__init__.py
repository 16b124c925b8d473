"""Pandora's Box: a local control plane for coding agents.

The two classes here keep released Python names working. `pdx.compat` has the names, and is imported
only after a lookup has failed, so no command pays for it.
"""

import sys

__version__ = "0.1.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any
else:
    ModuleType = type(sys)


def _compat() -> "Any":
    return __import__("pdx.compat.lookup", fromlist=["lookup"])


class _MovedModules:
    """Last on `sys.meta_path`, so it hears only of modules that do not exist."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> "Any":
        return _compat().find_spec(name) if name.startswith("pdx.") else None


class _Package(ModuleType):
    """Gives each submodule, as it is imported, a way to find the names that have left it."""

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)
        if type(value) is ModuleType and value.__name__ == f"{self.__name__}.{name}":
            if "__path__" in vars(value):
                value.__class__ = _Package
            vars(value).setdefault("__getattr__", lambda lost: _moved_name(value.__name__, lost))


def _moved_name(module: str, name: str) -> object:
    # The import system probes for names all the time, and our own code gets no old ones.
    asker = sys._getframe(2).f_globals.get("__name__", "")
    if asker.partition(".")[0] in ("pdx", "importlib", "_frozen_importlib") or name[:2] == "__":
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return _compat().find_name(module, name)


sys.meta_path.append(_MovedModules)
sys.modules[__name__].__class__ = _Package
