"""Resolves many paths that share their folders, and keeps the links that it met."""

import os

_MOST_LINKS = 40


class Resolver:
    """`os.path.realpath` would look at each folder again for every path, at every launch."""

    def __init__(self) -> None:
        # Each by its own real path, with its target as written.
        self.links: dict[str, str] = {}
        self._real = {"": "/", "/": "/"}

    def real(self, path: str | os.PathLike[str], followed: int = 0) -> str:
        """The path must be absolute."""
        path = os.fspath(path)
        if path not in self._real:
            above, _, name = path.rpartition("/")
            self._real[path] = self._step(self.real(above, followed), name, followed)
        return self._real[path]

    def _step(self, folder: str, name: str, followed: int) -> str:
        if name in ("", ".", ".."):
            return os.path.dirname(folder) if name == ".." else folder
        here = f"{folder.rstrip('/')}/{name}"
        try:
            target = os.readlink(here)
        except OSError:
            return here
        if followed >= _MOST_LINKS:
            return here
        self.links[here] = target
        return self.real(os.path.join(folder, target), followed + 1)
