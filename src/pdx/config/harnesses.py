"""The declaration of every kind of harness.

Config, the store and the gate lie under `pdx.harness`, so they find the declarations by name. A
declaration is plain data, and loading one loads none of its harness's code.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar

from pdx.system.subpackages import with_module

if TYPE_CHECKING:
    from pdx.domain.harnesses import Declaration

T = TypeVar("T")


@cache
def declared() -> "Mapping[str, Declaration]":
    """By kind, in order of preference."""
    modules = with_module("harness", "declaration").values()
    found = [import_module(module).DECLARATION for module in modules]
    return {each.kind: each for each in sorted(found, key=lambda each: each.rank)}


def gather(part: "Callable[[Declaration], Iterable[T]]") -> tuple[T, ...]:
    """One part of every declaration, in order and without repeats."""
    return tuple(dict.fromkeys(item for each in declared().values() for item in part(each)))


def cloud_hosts() -> str:
    """A regular expression for the host of any provider that a harness knows."""
    hosts = map(re.escape, gather(lambda each: each.local.cloud_hosts))
    return "^({})$".format("|".join(hosts).replace(r"\*", ".*"))


def runs_any_program(kind: str | None) -> bool:
    """Whether a role of this kind names its own program, in `harness.argv`."""
    return any(each.kind == kind and each.program is None for each in declared().values())
