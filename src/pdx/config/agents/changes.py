"""Layers, flattened: config is a list of changes, and a launch applies those that match it."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from pdx.domain.errors import ConfigError
from pdx.domain.text import nearest
from pdx.system.files import on_disk

ARGV = "harness.argv"
# Either one names a role's harnesses, and the later of the two holds.
KIND, USE = "harness.kind", "harness.use"
# The sources of values that no line of the person's gives.
BUNDLED, DEFAULT = "bundled agents.toml", "the default"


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
        spellings = {*places, *map(on_disk, places)} if self.rule else places
        return (
            self.scope_kind in (None, scope_kind)
            and (self.path is None or on_disk(self.path) in spellings)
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


def check(changes: list[Change], roles: list[str]) -> None:
    """Refuse an edit that fails wherever it applies. One that may succeed is left to the launch."""
    for role in roles:
        apply((each for each in changes if each.role in (None, role) and not each.rule), role)
    earlier: dict[tuple[str, str], list[Change]] = defaultdict(list)
    for change in changes:
        affected = [change.role] if change.role else roles
        if change.rule and change.key != ARGV and change.operation in ("add", "remove"):
            for item in change.items:
                failing = [r for r in affected if not _may_be(item, earlier[r, change.key], change)]
                # A rule for one place is sound if the roles that it fails for never work there.
                placed = change.scope_kind or change.path or change.path_glob
                if failing and (failing == affected or not placed):
                    raise change.clash(item, failing[0])
        for role in affected:
            earlier[role, change.key].append(change)


def _may_be(item: str, history: list[Change], later: Change) -> bool:
    """Whether the item can be there for `later` to remove, or absent for it to add."""
    present = later.operation == "remove"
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
    real = os.path.normpath(os.path.join(on_disk(fixed), glob[len(fixed) :].lstrip("/")))
    return any(_fits(pattern, path) for pattern in (glob, real) for path in paths)


def _fits(glob: str, path: str) -> bool:
    wildcards = {"/**": "(?:/.*)?", "**": ".*", "*": "[^/]*"}
    parts = re.split(r"(/\*\*(?=/|$)|\*\*|\*)", glob)
    pattern = "".join(wildcards.get(part) or re.escape(part) for part in parts)
    return re.fullmatch(pattern, path, re.DOTALL) is not None
