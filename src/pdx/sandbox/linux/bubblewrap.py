"""A confinement as the arguments of bubblewrap, for Linux."""

import os
from collections.abc import Iterator, Mapping

from pdx.sandbox.confinement import Access, Confinement, deepest
from pdx.sandbox.resolving import Resolver

_EMPTY = ("/tmp", "/var/tmp")
# The sandbox has its own of these, whatever config shows.
_OWN = ("/dev", "/proc")


def arguments(confinement: Confinement) -> list[str]:
    """It starts from an empty root. Not --die-with-parent: a run outlives its shim."""
    words = ["--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"]
    if confinement.network != "open":
        words.append("--unshare-net")
    entries: dict[str, Access] = dict.fromkeys((*_EMPTY, *_OWN), "none")
    entries |= confinement.entries
    shown = Resolver()
    for path in (*confinement.read, *confinement.write):
        shown.real(path)
    home, cwd = shown.real(confinement.home), shown.real(confinement.cwd)
    steps = dict(_steps(entries, home))
    steps |= {"/dev": ["--dev", "/dev"], "/proc": ["--proc", "/proc"]}
    for mount in confinement.mounts:
        at = shown.real(mount.at)
        steps[at] = ["--bind" if mount.writable else "--ro-bind", str(mount.source), at]
    for folder in [up for path in steps for up in _movable_above(path, entries)]:
        steps.setdefault(folder, ["--bind", folder, folder])
    # A path must resolve inside as it does outside.
    for link, target in shown.links.items():
        if deepest(entries, os.path.dirname(link)) == "none":
            steps[link] = ["--symlink", target, link]
    if cwd not in steps and deepest(entries, cwd) == "none":
        steps[cwd] = ["--dir", cwd]
    words += [word for _, step in sorted(steps.items()) for word in step]
    if entries.get("/") != "write":
        words += ["--remount-ro", "/"]
    return [*words, "--chdir", str(confinement.cwd)]


def _steps(entries: Mapping[str, Access], home: str) -> Iterator[tuple[str, list[str]]]:
    for path, access in entries.items():
        above = "none" if path == "/" else deepest(entries, os.path.dirname(path))
        if access == "none" and path != "/" and path in (*_EMPTY, home):
            if above == "none" or os.path.isdir(path):
                yield path, ["--tmpfs", path]
        elif access == above or not os.path.exists(path):
            continue
        elif access != "none":
            kind = "--dev-bind" if path.startswith("/dev/") else "--bind"
            yield path, [kind if access == "write" else "--ro-bind", path, path]
        elif os.path.isdir(path):
            yield path, ["--tmpfs", path]
        else:
            # No device works on such a mount, so opening this one is refused.
            yield path, ["--ro-bind", os.devnull, path]


def _movable_above(path: str, entries: Mapping[str, Access]) -> Iterator[str]:
    """Renaming one would take the path from under its entry. A mount point cannot be renamed."""
    while (path := os.path.dirname(path)) != "/" and path not in entries:
        if deepest(entries, path) == "write" and os.path.isdir(path):
            yield path
