"""Layers, flattened: config is a list of changes, and a launch applies those that match it."""

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from pdx.domain.errors import ConfigError
from pdx.domain.text import nearest

ARGV = "harness.argv"


@dataclass(frozen=True)
class Change:
    key: str
    # "set" gives one value; the others edit a list.
    operation: Literal["set", "replace", "remove", "add"]
    items: list[str]
    # The file, line and key that say so.
    source: str
    # Which of the [[rules]] it is in, from 1. The tests below hold where they are None.
    rule: int | None = None
    role: str | None = None
    scope_kind: str | None = None
    path: str | None = None
    path_glob: str | None = None

    def matches(self, scope_kind: str, places: Collection[str]) -> bool:
        """Whether it applies in a scope that goes by any of these paths."""
        spellings = {*places, *map(os.path.realpath, places)} if self.rule else places
        return (
            self.scope_kind in (None, scope_kind)
            and (self.path is None or os.path.realpath(self.path) in spellings)
            and (self.path_glob is None or _any_fits(self.path_glob, spellings))
        )

    def covers(self, other: "Change") -> bool:
        """Whether it is sure to apply wherever the other does, for a role that both are for."""
        inside = self.path_glob and other.path and _fits(self.path_glob, other.path)
        return (
            self.scope_kind in (None, other.scope_kind)
            and self.path in (None, other.path)
            and (self.path_glob in (None, other.path_glob) or bool(inside))
        )

    def clash(self, item: str, role: str, present: Iterable[str] = ()) -> ConfigError:
        if self.operation == "remove":
            hint = nearest(item, list(present)) or "Take it out."
            return ConfigError(
                f"{self.source} removes {item!r}, which {role} does not have. {hint}"
            )
        return ConfigError(f"{self.source} adds {item!r}, which {role} already has. Take it out.")


@dataclass(frozen=True)
class Value:
    value: str
    source: str


def apply(changes: Iterable[Change], role: str) -> dict[str, list[Value]]:
    """Each key's values, and where each came from."""
    result: dict[str, list[Value]] = {}
    for change in changes:
        values = result.setdefault(change.key, [])
        if change.operation in ("set", "replace"):
            values.clear()
        for item in change.items:
            present = [each.value for each in values]
            if change.operation == "remove":
                if item not in present:
                    raise change.clash(item, role, present)
                del values[present.index(item)]
            elif item in present and change.key != ARGV:
                raise change.clash(item, role)
            else:
                values.append(Value(item, change.source))
    return result


def check(changes: list[Change], role: str) -> None:
    """Refuse an edit that fails wherever it applies. One that may succeed is left to the launch."""
    apply((change for change in changes if change.rule is None), role)
    earlier: dict[str, list[Change]] = {}
    for change in changes:
        history = earlier.setdefault(change.key, [])
        if change.rule and change.key != ARGV and change.operation in ("add", "remove"):
            for item in change.items:
                if not _may_be(change.operation == "remove", item, history, change):
                    raise change.clash(item, role)
        history.append(change)


def _may_be(present: bool, item: str, history: list[Change], later: Change) -> bool:
    for change in reversed(history):
        if item in change.items or change.operation == "replace":
            if present == (item in change.items and change.operation != "remove"):
                return True
            if change.covers(later):
                return False
    return not present


def _any_fits(glob: str, paths: Collection[str]) -> bool:
    # The part before the first star may itself lead through a symlink.
    fixed = os.path.dirname(glob.split("*")[0]) if "*" in glob else glob
    real = os.path.normpath(os.path.join(os.path.realpath(fixed), glob[len(fixed) :].lstrip("/")))
    return any(_fits(pattern, path) for pattern in (glob, real) for path in paths)


def _fits(glob: str, path: str) -> bool:
    wildcards = {"/**": "(?:/.*)?", "**": ".*", "*": "[^/]*"}
    parts = re.split(r"(/\*\*(?=/|$)|\*\*|\*)", glob)
    pattern = "".join(wildcards.get(part) or re.escape(part) for part in parts)
    return re.fullmatch(pattern, path, re.DOTALL) is not None
