"""A part of the user dir as a harness would find it, through any links, and rewriting it whole."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from itertools import islice
from pathlib import Path

from pdx.config import limits
from pdx.config.sizes import over
from pdx.domain.errors import FsError, Invalid
from pdx.skills.repository import File
from pdx.system.files import write_atomic

# Made by tools, or secret. The history neither holds nor changes these.
_LEFT_OUT = re.compile(
    r"\.git|node_modules|\.?venv|__pycache__|\.DS_Store|\..*\.swp"
    r"|\.env(\..*)?|.*\.(pem|key)|\.?(credentials|secrets?|token)\.(json|ya?ml|toml)"
)
# What a file or a folder counts for at least, so that their number is bounded too.
_LEAST_BYTES = 1024


def read(user: Path, part: str) -> dict[str, File]:
    limit = left = limits.in_force().skill_bytes
    found = {}
    for path in _walk(user / part, ()):
        status = path.stat()
        left -= max(status.st_size if path.is_file() else 0, _LEAST_BYTES)
        if left < 0:
            raise Invalid(over(str(user / part), limit, "skill_bytes", "Move its large files out"))
        if path.is_file():
            name = path.relative_to(user).as_posix()
            found[name] = File(path.read_bytes(), bool(status.st_mode & 0o100))
    return found


def names(skill: Path) -> list[str]:
    """Of the files in a skill's folder, as far as there is time and leave to list them."""
    found = []
    with suppress(OSError):
        for path in islice(_walk(skill, ()), limits.in_force().skill_bytes // _LEAST_BYTES):
            found += [path.relative_to(skill).as_posix()] if path.is_file() else []
    return found


def _walk(path: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    if not os.path.exists(path):
        return
    yield path
    # A link that leads back up would never end.
    if path.is_dir() and not any(each.is_relative_to(path.resolve()) for each in above):
        for each in sorted(path.iterdir()):
            if not _LEFT_OUT.fullmatch(each.name):
                yield from _walk(each, (*above, path.resolve()))


def rewrite(user: Path, old: Mapping[str, File], new: Mapping[str, File], undo: ExitStack) -> None:
    """From `old` to `new`, telling `undo` how to take each step back.

    It writes through a link. Of a link whose files all go, only the link goes.
    """
    kept = {each for name in new for each in (user / name, *(user / name).parents)}
    for name in sorted(old.keys() - new.keys()):
        path = user / name
        # Never the folder of all skills, which may be a link too.
        going = [each for each in (path, *path.parents[: name.count("/") - 1]) if each not in kept]
        if link := next((each for each in reversed(going) if each.is_symlink()), None):
            target = os.readlink(link)
            link.unlink()
            undo.callback(_link, link, target)
        elif path.exists():
            mode = path.stat().st_mode & 0o777
            path.unlink()
            undo.callback(_write, path, old[name].data, mode)
        _prune(going)
    for name, file in new.items():
        if file != old.get(name):
            _replace(user / name, file, old.get(name), undo)


def _replace(path: Path, file: File, old: File | None, undo: ExitStack) -> None:
    if not old and os.path.lexists(path):
        raise FsError(f"{path} is in the way, and is not a file. Move it, and try again.")
    path = Path(os.path.realpath(path))
    before = path.stat().st_mode & 0o777 if old else 0o600
    undo.callback(_prune, [each for each in path.parents if not each.exists()])
    _write(path, file.data, before | (before & 0o444) >> 2 if file.executable else before & 0o666)
    undo.callback(partial(_write, path, old.data, before) if old else path.unlink)


def _write(path: Path, data: bytes, mode: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomic(path, data, mode)


def _link(path: Path, target: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def _prune(folders: list[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
