"""Makes a Python that runs in one of our checkouts import that checkout's code.

An editable install names the checkout that it was made in. This aims it at ours, and for a check
notes what is imported from elsewhere all the same. It runs at the start of whatever Python a repo
uses, from 3.7 on, so it imports next to nothing.
"""

from __future__ import annotations

import os
import sys

TREE = "PDX_TREE"
# The person's checkouts, where a sandbox hides them.
THEIR_TREES = "PDX_THEIR_TREES"
# A folder. `IMPORTS` lists files, and `BYTECODE` fills when a Python starts without this module.
WATCH = "PDX_WATCH"
IMPORTS, BYTECODE = "imports", "bytecode"
# The person's own values of the variables that the watch needs for itself.
SAVED_PREFIX, SAVED_NO_BYTECODE = "PDX_PYTHONPYCACHEPREFIX", "PDX_PYTHONDONTWRITEBYTECODE"

SITES = ("site-packages", "dist-packages")
_INSTALLED = {*SITES, "node_modules", ".eggs", "__pypackages__"}


class Tree:
    """One checkout of a repo, and how paths in the repo's other checkouts map onto it."""

    def __init__(self, root: str, others: list[str] | None = None) -> None:
        """Given `others`, only those count. Else git's files say which are the repo's."""
        self.root = os.path.realpath(root)
        self.others = others
        self._repo = None if others else _common_git_dir(self.root)
        self._roots: dict[str, str | None] = {each: each for each in others or ()}
        self._roots[self.root] = None

    def locate(self, path: str) -> tuple[str, str] | None:
        """The other checkout that holds `path`, and the path within it."""
        real = os.path.realpath(path)
        root = self._root_of(real) if self._repo or self.others else None
        return (root, real[len(root) + 1 :]) if root else None

    def source(self, path: str) -> tuple[str, str] | None:
        """As `locate`, but not for third-party packages that are installed there."""
        found = self.locate(path)
        return None if found is None or is_installed(found[1]) else found

    def aimed(self, path: str) -> str:
        """Our counterpart of a source path in another checkout, if we have one. Else `path`."""
        found = self.source(path) if os.path.isabs(path) else None
        ours = os.path.normpath(os.path.join(self.root, found[1])) if found else path
        return ours if os.path.exists(ours) or os.path.exists(ours + ".py") else path

    def _root_of(self, path: str) -> str | None:
        if path not in self._roots:
            above = os.path.dirname(path)
            if self._repo and _common_git_dir(path) == self._repo:
                self._roots[path] = path
            else:
                self._roots[path] = self._root_of(above) if above != path else None
        return self._roots[path]


def is_installed(relative: str) -> bool:
    parts = relative.split(os.sep)
    python = any(
        above in ("lib", "lib64") and part.startswith(("python3", "pypy3"))
        for above, part in zip(parts, parts[1:])  # noqa: B905, RUF007
    )
    return python or not _INSTALLED.isdisjoint(parts)


def _common_git_dir(root: str) -> str | None:
    directory = os.path.join(root, ".git")
    if os.path.isfile(directory):
        directory = os.path.join(root, _line(directory).partition("gitdir: ")[2])
    elif not os.path.isdir(directory):
        return None
    return os.path.realpath(os.path.join(directory, _line(os.path.join(directory, "commondir"))))


def _line(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read()).rstrip("\n")
    except OSError:
        return ""


def _aim(tree: Tree) -> None:
    sys.path[:] = [tree.aimed(entry) for entry in sys.path]
    # Where the finders of setuptools, and of hatch and pdm, keep their paths.
    tables = [
        getattr(module, table, None)
        for name, module in list(sys.modules.items())
        if name.startswith("__editable__")
        for table in ("MAPPING", "NAMESPACES")
    ] + [getattr(finder, "_redirections", None) for finder in sys.meta_path]
    for table in tables:
        if isinstance(table, dict):
            for name, place in table.items():
                many = isinstance(place, list)
                table[name] = list(map(tree.aimed, place)) if many else tree.aimed(str(place))


def _add_hidden(tree: Tree) -> None:
    """Python leaves out the folder of an editable install if it cannot see it."""
    for site in [entry for entry in sys.path if entry.endswith(SITES) and os.path.isdir(entry)]:
        for name in sorted(os.listdir(site)):
            lines = _line(os.path.join(site, name)).splitlines() if name.endswith(".pth") else []
            for line in lines:
                ours = tree.aimed(line)
                if ours != line and ours not in sys.path:
                    sys.path.append(ours)


def _watch(tree: Tree, folder: str) -> None:
    # Importing importlib.machinery for this would cost more than all the rest.
    loader = sys.modules["_frozen_importlib_external"].SourceFileLoader
    get_code, seen = loader.get_code, set()
    # Bound now, because a test may replace them.
    open_file, write, close = os.open, os.write, os.close

    def note(path: str) -> None:
        site = next((name for name in SITES if f"/{name}/" in path), None)
        # One file of each installed package tells whether it is a copy of their code.
        above, _, inside = path.rpartition(f"/{site}/")
        key = (above, inside.partition("/")[0]) if site else path
        if key not in seen:
            seen.add(key)
            if site or tree.source(path):
                log = open_file(f"{folder}/{IMPORTS}", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
                write(log, os.fsencode(os.path.abspath(path)) + b"\0")
                close(log)

    def noting(self: object, name: str) -> object:
        try:  # noqa: SIM105
            note(os.fspath(vars(self)["path"]))
        except Exception:
            # No import may fail for the sake of the watch.
            pass
        return get_code(self, name)

    loader.get_code = noting
    # Bytecode is the witness only where this module is missing. Here it would only cost time.
    if getattr(sys, "pycache_prefix", None) == os.path.join(folder, BYTECODE):
        sys.pycache_prefix = os.environ.get(SAVED_PREFIX) or None
    if os.environ.get(SAVED_NO_BYTECODE):
        sys.dont_write_bytecode = True


def _give_way() -> None:
    """Run the `sitecustomize` that this one hides, if there is one."""
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


def _start() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    if not os.environ.get(TREE):
        _give_way()
        return
    hidden = os.environ.get(THEIR_TREES)
    tree = Tree(os.environ[TREE], hidden.split(os.pathsep) if hidden else None)
    _aim(tree)
    if hidden:
        _add_hidden(tree)
    if os.environ.get(WATCH):
        _watch(tree, os.environ[WATCH])
    before = [*sys.path, *sys.meta_path]
    try:
        _give_way()
    finally:
        if before != [*sys.path, *sys.meta_path]:
            _aim(tree)


if __name__ == "sitecustomize":
    _start()
