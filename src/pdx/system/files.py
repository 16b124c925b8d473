"""Paths as people spell them, and files that are never half written."""

import os
from pathlib import Path


def absolute(spelling: str | os.PathLike[str]) -> Path:
    return Path(os.path.abspath(os.path.expanduser(spelling)))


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
