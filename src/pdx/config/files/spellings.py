"""Paths and arguments as people write them in config. A bad one raises ValueError."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from pdx.system.paths import Paths

_VARIABLE = re.compile(r"(\$?)\$(?:\{([^}]*)\}|([A-Za-z_][A-Za-z0-9_]*))")
_SHELLS = ("sh", "bash", "dash", "zsh")


def expand(text: str, paths: Paths) -> str:
    """Expand a leading `~` and the box's two variables. `$$NAME` stands for `$NAME`."""
    known = {"PDX_DATA_DIR": paths.data, "PDX_USER_DATA_DIR": paths.user}

    def value(found: re.Match[str]) -> str:
        if found[1]:
            return found[0][1:]
        if (name := found[2] or found[3]) not in known:
            raise ValueError(
                f"uses {found[0]}, but only ~, $PDX_DATA_DIR and $PDX_USER_DATA_DIR are expanded. "
                f"Write the value out, or write ${found[0]} to pass it on as it is."
            )
        return str(known[name])

    home = text == "~" or text.startswith("~/")
    return (str(Path.home()) if home else "") + _VARIABLE.sub(value, text[home:])


def expand_argv(argv: Sequence[str], paths: Paths) -> list[str]:
    """Expand each argument but the script of `sh -c`, whose variables are the shell's."""
    in_shell = bool(argv) and os.path.basename(argv[0]) in _SHELLS
    return [
        argument if in_shell and re.fullmatch(r"-[a-z]*c", before) else expand(argument, paths)
        for before, argument in zip(["", *argv], argv, strict=False)
    ]


def located(spelling: str, paths: Paths) -> str:
    """An absolute path. A relative one starts at the user dir."""
    return os.path.normpath(paths.user / expand(spelling, paths))


def program(spelling: str, paths: Paths) -> str:
    """A path, or a bare name to look for on PATH."""
    return located(spelling, paths) if "/" in spelling else expand(spelling, paths)


def text_file(spelling: str, paths: Paths) -> Path:
    written = Path(expand(spelling, paths))
    if not written.is_absolute() and ".." in written.parts:
        raise ValueError(
            f"uses '..' in {spelling!r}. Give a path under {paths.user}, or one that starts "
            "with / or ~/."
        )
    return paths.user / written


def glob(spelling: str, paths: Paths) -> str:
    if "[" in spelling:
        raise ValueError("uses '[', but a glob knows only * and **.")
    return "/" + spelling.rstrip("/") if spelling.startswith("**") else located(spelling, paths)
