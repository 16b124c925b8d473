"""Paths as people spell them, and files that are never half written."""

import os
from functools import lru_cache
from pathlib import Path

# Each command names the same few places several times, and pathlib is slow to parse them.
_path = lru_cache(maxsize=16)(Path)


def absolute(spelling: str | os.PathLike[str]) -> Path:
    return _path(os.path.abspath(os.path.expanduser(spelling)))


def private_dir(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def write_atomic(path: Path, content: str | bytes, mode: int = 0o600) -> None:
    data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
        os.replace(draft, path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
