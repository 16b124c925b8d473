"""What one confined program may read, write and reach, as plain data."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from pdx.sandbox.resolving import Resolver

Access = Literal["none", "read", "write"]
Network = Literal["open", "model", "none"]


@dataclass(frozen=True)
class Mount:
    """A file or folder shown at another path. Only Linux can do that."""

    source: Path
    at: Path
    writable: bool = False


@dataclass(frozen=True)
class Confinement:
    """The deepest entry above a path decides about it. A path under no entry is out of reach.

    No entry may lie inside what a run can write, where it could be swapped for a link.
    """

    cwd: Path
    # Inside, it holds only what is listed, and whatever is written there is thrown away.
    home: Path
    # A folder of the box, for what starting a sandbox needs. Nothing confined may write it.
    files: Path
    read: tuple[Path, ...] = ()
    write: tuple[Path, ...] = ()
    hide: tuple[Path, ...] = ()
    mounts: tuple[Mount, ...] = ()
    # Names or patterns that pass, beyond those that any build needs.
    variables: tuple[str, ...] = ()
    # Set inside, over what passes.
    env: Mapping[str, str] = field(default_factory=dict)
    network: Network = "open"
    # All that "model" reaches. Each is `host`, `host:port` or `*.suffix`.
    hosts: tuple[str, ...] = ()

    def plus(
        self,
        *,
        read: Iterable[Path] = (),
        write: Iterable[Path] = (),
        hide: Iterable[Path] = (),
        mounts: Iterable[Mount] = (),
        variables: Iterable[str] = (),
        env: Mapping[str, str] | None = None,
        hosts: Iterable[str] = (),
    ) -> "Confinement":
        return replace(
            self,
            read=(*self.read, *read),
            write=(*self.write, *write),
            hide=(*self.hide, *hide),
            mounts=(*self.mounts, *mounts),
            variables=(*self.variables, *variables),
            env={**self.env, **(env or {})},
            hosts=(*self.hosts, *hosts),
        )

    def access(self, path: Path | str) -> Access:
        """What it can do to the file that is at this path outside."""
        return deepest(self.entries, os.path.realpath(path))

    @cached_property
    def entries(self) -> Mapping[str, Access]:
        """By real path, with each folder before what is in it."""
        # Of two for one path, the later wins.
        kinds: list[tuple[Iterable[Path], Access]] = [
            ((self.home,), "none"),
            (self.read, "read"),
            (self.write, "write"),
            (self.hide, "none"),
        ]
        real = Resolver().real
        found = {real(path): access for paths, access in kinds for path in paths}
        return dict(sorted(found.items()))


def deepest(entries: Mapping[str, Access], real: str) -> Access:
    while real not in entries and real != "/":
        real = real.rpartition("/")[0] or "/"
    return entries.get(real, "none")
