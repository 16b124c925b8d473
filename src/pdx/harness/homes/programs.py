"""The files that a program needs in order to start, wherever the person installed it."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".jar")
# A wrapper may start a wrapper, whose interpreter is in a virtualenv.
_DEEPEST = 4
_WRAPPER_BYTES = 8192
# `$basedir` is a package manager's word for the folder that holds the wrapper.
_NAMED = re.compile(r"""(?:(?<![\w/.}])|\$basedir|\$HOME)/[^\s"';|&<>()$]+""")


def is_program(path: Path) -> bool:
    return os.path.isfile(path) and (path.suffix in _SCRIPTS or os.access(path, os.X_OK))


def files(program: str, env: Mapping[str, str]) -> list[Path]:
    """For a name on PATH, or an absolute path. Empty if there is no such file."""
    return list(dict.fromkeys(_files(program, env, _DEEPEST)))


def _files(program: str, env: Mapping[str, str], depth: int) -> Iterator[Path]:
    found = program if os.sep in program else shutil.which(program, path=env.get("PATH"))
    if not (depth and found and os.path.isabs(found) and os.path.isfile(found)):
        return
    path = Path(os.path.normpath(found))
    real = path.resolve()
    yield path
    yield from _installation(path)
    yield from _installation(real)
    for each in _started_by(path, env):
        yield from _files(each, env, depth - 1)


def _installation(path: Path) -> Iterator[Path]:
    # The outermost, since a package's dependencies may lie beside it.
    packages = [each for each in path.parents if each.name == "node_modules"]
    yield packages[-1] if packages else path
    prefix = path.parent.parent
    if os.path.isfile(prefix / "pyvenv.cfg"):
        yield prefix
    elif path.name.startswith("python"):
        yield from prefix.glob("lib/*python3*")


def _started_by(script: Path, env: Mapping[str, str]) -> Iterator[str]:
    """Its interpreter, and for a shell script the programs that it names in full."""
    start = b""
    with suppress(OSError), script.open("rb") as file:
        start = file.read(_WRAPPER_BYTES)
    if not start.startswith(b"#!") or b"\0" in start:
        return
    first, _, rest = os.fsdecode(start[2:]).partition("\n")
    yield from (word for word in first.split() if not word.startswith("-"))
    if re.search(r"\b(ba|da|z)?sh\b", first):
        places = {"$basedir": str(script.parent), "$HOME": env.get("HOME", ""), "": ""}
        for named in dict.fromkeys(_NAMED.findall(rest)):
            place, _, under = named.partition("/")
            if is_program(path := Path(f"{places[place]}/{under}")):
                yield str(path)
