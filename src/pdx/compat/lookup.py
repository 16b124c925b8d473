"""Finds what an old name stands for today."""

from collections import defaultdict
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from importlib.util import find_spec as find_real_spec
from types import ModuleType

from pdx.compat.moved import MOVED

# What each write through an old name replaced, oldest first.
_displaced: dict[tuple[str, str], list[object]] = defaultdict(list)


def find_spec(module: str) -> ModuleSpec | None:
    heir = _heir(module)
    if heir is None or (real := find_real_spec(heir)) is None:
        return None
    is_package = real.submodule_search_locations is not None
    return ModuleSpec(module, _StandInLoader(), is_package=is_package)


def find_name(module: str, name: str) -> object:
    """For a name that has left a module which is still there."""
    # After a `git pull`, old bytecode keeps a moved package's folder, and Python imports it empty.
    is_leftover = _heir(module) and getattr(import_module(module), "__file__", None) is None
    if f"{module}:{name}" not in MOVED and not is_leftover:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return getattr(*_home(module, name))


def _heir(module: str) -> str | None:
    """A package that moved took its modules with it, unless the table says otherwise."""
    if module in MOVED:
        return MOVED[module]
    package, _, last = module.rpartition(".")
    moved_to = _heir(package) if package else None
    return moved_to and f"{moved_to}.{last}"


def _home(module: str, name: str) -> tuple[ModuleType, str]:
    place, _, called = MOVED.get(f"{module}:{name}", f"{_heir(module)}:{name}").partition(":")
    return import_module(place), called or name


class _StandIn(ModuleType):
    """Reads and writes go through to the real module, so patching an old name still works."""

    def __getattr__(self, name: str) -> object:
        if name == "__all__":
            return [each for each in dir(self) if not each.startswith("_")]
        if name.startswith("__") and name != "__file__":
            raise AttributeError(name)
        if "__path__" in vars(self) and find_spec(f"{self.__name__}.{name}"):
            return import_module(f"{self.__name__}.{name}")
        return getattr(*_home(self.__name__, name))

    def __setattr__(self, name: str, value: object) -> None:
        if name.startswith("__") or isinstance(value, _StandIn):
            super().__setattr__(name, value)
        else:
            home, called = _home(self.__name__, name)
            if called in vars(home):
                _displaced[self.__name__, name].append(vars(home)[called])
            setattr(home, called, value)

    def __delattr__(self, name: str) -> None:
        # A patch of a name that is not in `__dict__` is undone by deleting it.
        if earlier := _displaced[self.__name__, name]:
            setattr(*_home(self.__name__, name), earlier.pop())
        else:
            delattr(*_home(self.__name__, name))

    def __dir__(self) -> list[str]:
        left = [old.partition(":")[2] for old in MOVED if old.startswith(f"{self.__name__}:")]
        return sorted({*left, *vars(import_module(str(_heir(self.__name__))))})


class _StandInLoader(Loader):
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _StandIn(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """There is nothing to run: the real module is imported when a name is first read."""
