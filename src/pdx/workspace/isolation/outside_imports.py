"""Finding what a check took from the person's checkout, though it was redirected to ours."""

import json
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pdx.system.text import start_of
from pdx.workspace import git
from pdx.workspace.isolation import redirection, virtualenvs
from pdx.workspace.isolation.startup import sitecustomize
from pdx.workspace.isolation.startup.sitecustomize import Tree

_OWN_PYTHON = (
    "Give each checkout a Python environment of its own: under [landing] in supervisor.toml, set "
    '`setup = ["sh", "-c", "python3 -m venv .venv && .venv/bin/pip install -e ."]` or '
    '`["uv", "sync"]`, and have `check` use `.venv/bin/python` by that relative path.'
)
_OWN_PACKAGES = (
    "Have `setup` install or copy what a link to your checkout now lends, as with "
    '`setup = ["npm", "ci"]` or `copy_files = ["node_modules"]` under [landing] in supervisor.toml.'
)
_OWN_FOLDER = (
    "Take your checkout's path out of `check` in supervisor.toml. It starts at the root of the "
    "merged tree, so relative paths will do."
)
# With these, a build tool works in another folder.
_ELSEWHERE = {
    "make": ("-C", "--directory"),
    "npm": ("-C", "--prefix"),
    "pnpm": ("-C", "--dir"),
    "yarn": ("--cwd",),
    "cargo": ("-C", "--manifest-path"),
    "go": ("-C",),
}
_ELSEWHERE_FOR_ALL = ("cd", "PYTHONPATH", "NODE_PATH")
# Ignored by git, yet hold Python that was made from the source.
_BUILT = {"build", "dist"}
_MOST_NAMED = 20
# The check wrote these files, so each may be endless, or no file at all.
_MOST_READ = 16 << 20


@dataclass(frozen=True)
class Taken:
    paths: tuple[str, ...] = ()
    cure: str = ""


def watch_variables(folder: Path, env: Mapping[str, str]) -> dict[str, str]:
    """With these, each Python notes in `folder` what it imports."""
    return {
        sitecustomize.WATCH: str(folder),
        sitecustomize.SAVED_PREFIX: env.get("PYTHONPYCACHEPREFIX", ""),
        sitecustomize.SAVED_NO_BYTECODE: env.get("PYTHONDONTWRITEBYTECODE", ""),
        "PYTHONPYCACHEPREFIX": str(folder / sitecustomize.BYTECODE),
        "PYTHONDONTWRITEBYTECODE": "",
    }


def taken(checkout: Path, argv: Sequence[str], env: Mapping[str, str], folder: Path) -> Taken:
    """Call it once the check has run with `watch_variables`."""
    tree = redirection.tree_of(checkout)
    imported = _imported(folder)
    python = _their_code(tree, imported) + _installed_copies(tree, imported)
    python += _their_code(tree, virtualenvs.unwatched_editables(checkout, argv, env))
    found = {
        _OWN_PYTHON: python,
        _OWN_PACKAGES: _their_code(tree, _links(checkout, env)),
        _OWN_FOLDER: _their_code(tree, _other_folders(argv)),
    }
    paths = sorted({path for paths in found.values() for path in paths})
    return Taken(tuple(paths[:_MOST_NAMED]), " ".join(cure for cure in found if found[cure]))


def _imported(folder: Path) -> set[str]:
    files = set()
    with suppress(OSError):
        if not (noted := folder / sitecustomize.IMPORTS).is_symlink():
            files.update(os.fsdecode(start_of(noted, _MOST_READ)).split("\0"))
    bytecode = str(folder / sitecustomize.BYTECODE)
    for directory, _, names in () if os.path.islink(bytecode) else os.walk(bytecode):
        mirrored = directory.removeprefix(bytecode)
        files.update(f"{mirrored}/{name.partition('.')[0]}.py" for name in names)
    # The box itself may be installed from the repo at hand.
    return files - {"", sitecustomize.__file__}


def _their_code(tree: Tree, paths: Iterable[str]) -> list[str]:
    """Those that are the repo's own code in another checkout. What git ignores there is not."""
    found = sorted(set(filter(None, map(tree.source, paths))))
    code = (str(Path(root, name)) for root, name in found if _is_code(root, name or "."))
    return list(islice(code, _MOST_NAMED))


def _is_code(root: str, relative: str) -> bool:
    if relative.endswith(".py") and relative.partition(os.sep)[0] in _BUILT:
        return True
    if Path(root, relative, "pyvenv.cfg").exists():
        return False
    new = ("--literal-pathspecs", "ls-files", "--others", "--exclude-standard", "--", relative)
    return redirection.is_tracked(root, relative) or bool(git.attempt(Path(root), *new).stdout)


def _installed_copies(tree: Tree, imported: set[str]) -> list[str]:
    """Imported packages that `pip install DIR` once copied out of another checkout."""
    by_site = defaultdict(set)
    for path in imported:
        if found := re.fullmatch(r"(.*/(?:site|dist)-packages)/(.*)", path):
            by_site[found[1]].add(found[2])
    copies = []
    for site, files in by_site.items():
        for origin in Path(site).glob("*.dist-info/direct_url.json"):
            with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
                note = json.loads(start_of(origin, _MOST_READ))
                source = unquote(urlsplit(note["url"]).path)
                if not note["dir_info"].get("editable") and _their_code(tree, [source]):
                    lines = start_of(origin.with_name("RECORD"), _MOST_READ).decode().splitlines()
                    used = files & {line.partition(",")[0] for line in lines}
                    copies += [f"{site}/{name} (a copy from {source})" for name in used]
    return copies


def _links(checkout: Path, env: Mapping[str, str]) -> Iterator[str]:
    """Untracked links, and those among the Node packages in reach, as a workspace has."""
    listed = git.attempt(checkout, "ls-files", "-z", "--others", "--directory", timeout=git.SLOW)
    untracked = [checkout / name for name in listed.stdout.split("\0") if name]
    yield from (str(path) for path in untracked if path.is_symlink())
    packages = [path for path in untracked if path.name == "node_modules"]
    lent = [Path(entry) for entry in env.get("NODE_PATH", "").split(os.pathsep) if entry]
    lent += [above / "node_modules" for above in checkout.parents]
    for folder in packages + lent:
        for package in (*folder.glob("*"), *folder.glob("@*/*")):
            own = checkout / "node_modules" / package.relative_to(folder)
            if package.is_symlink() and not (folder in lent and own.exists()):
                yield str(package)


def _other_folders(argv: Sequence[str]) -> Iterator[str]:
    """Those that the check itself, or a shell line in it, says to work in or to import from."""
    words = [*argv]
    for flag, line in pairwise(argv):
        with suppress(ValueError):
            words += shlex.split(line) if re.fullmatch(r"-\w*c", flag) else ()
    words = [part.strip(";()") for word in words for part in word.split("=", 1)]
    flags = {flag for word in words for flag in _ELSEWHERE.get(os.path.basename(word), ())}
    for before, value in pairwise(words):
        if before in flags or before in _ELSEWHERE_FOR_ALL:
            yield from filter(os.path.isabs, value.split(os.pathsep))
