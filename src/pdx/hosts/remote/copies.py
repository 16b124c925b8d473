"""The box's copies of a remote run's logs and transcripts, which lie where a local run's would."""

import os
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import BinaryIO, NamedTuple

from pdx.system import untrusted
from pdx.system.files import private_dir
from pdx.system.paths import RunFiles

_END_BYTES = 64
_DEEPEST = 8
MOST_FILES = 2000


class Copy(NamedTuple):
    """How far a copy goes. Its last bytes show whether the original has been rewritten since."""

    size: int = 0
    end: str = ""


def read(file: BinaryIO, at: int, size: int) -> bytes:
    return os.pread(file.fileno(), size, at)


def of(file: BinaryIO, size: int) -> Copy:
    start = max(size - _END_BYTES, 0)
    return Copy(size, read(file, start, size - start).hex())


def name_of(files: RunFiles, path: Path) -> str | None:
    """None for a file that is not copied, such as a login."""
    if path in (files.stdout, files.stderr):
        return "stdout" if path == files.stdout else "stderr"
    name = str(path.relative_to(files.harness_home))
    return name if path_of(files, name) else None


def path_of(files: RunFiles, name: str) -> Path | None:
    """The name is a host's word."""
    if name in ("stdout", "stderr"):
        return files.stdout if name == "stdout" else files.stderr
    path = PurePosixPath(name)
    is_inside = not path.is_absolute() and ".." not in path.parts and "\0" not in name
    is_transcript = path.suffix == ".jsonl" and 1 < len(path.parts) <= _DEEPEST
    return files.harness_home / path if is_inside and is_transcript else None


def listing(files: RunFiles) -> dict[str, Copy]:
    found = {}
    for path in (files.stdout, files.stderr, *untrusted.files_under(files.harness_home, _DEEPEST)):
        if name := name_of(files, path):
            with suppress(OSError), path.open("rb") as file:
                found[name] = of(file, file.seek(0, 2))
    return found


def write(path: Path, at: int, data: bytes, limit: int) -> None:
    """What would leave a gap, or pass the limit, is dropped."""
    private_dir(path.parent)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600), "wb") as file:
        if 0 <= at <= (size := file.seek(0, 2)) and at + len(data) <= limit:
            if at < size:
                file.truncate(at)
            file.seek(at)
            file.write(data)
