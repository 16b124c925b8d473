"""What a run's files and the kernel say about it. Any process can read this, at any time."""

import os
import signal
from dataclasses import dataclass

from pdx.hosts import shim
from pdx.hosts.protocol import Sighting
from pdx.hosts.shim.identity import birth
from pdx.system.locks import is_locked
from pdx.system.paths import RunFiles


@dataclass(frozen=True)
class Identity:
    pid: int
    birth: str

    def is_alive(self) -> bool:
        return birth(self.pid) == self.birth


@dataclass(frozen=True)
class Record:
    program: Identity
    shim: Identity


def look(files: RunFiles) -> Sighting:
    try:
        return _look(files)
    except (OSError, ValueError):
        return Sighting("unknown")


def _look(files: RunFiles) -> Sighting:
    # The lock comes first: once it is free, the files say all that they ever will.
    watched = is_watched(files)
    record = read_record(files)
    if record is None:
        return Sighting("unknown" if watched else "gone")
    pid = record.program.pid
    if ending := _words(files, shim.EXIT):
        return Sighting("gone", pid, _status(files, int(ending[0])))
    # While its shim lives, the program runs, or the shim is about to write the status and ring.
    alive = watched or record.program.is_alive() or is_watched(files)
    return Sighting("alive" if alive else "gone", pid)


def _status(files: RunFiles, status: int) -> int:
    """A sandbox reports a signal as a shell does."""
    by_signal = 128 < status < 128 + signal.NSIG and files.confinement.exists()
    return 128 - status if by_signal else status


def is_watched(files: RunFiles) -> bool:
    return is_locked(_file(files, shim.LOCK))


def read_record(files: RunFiles) -> Record | None:
    # A power cut can leave the file empty, and then nothing runs either.
    if not (words := _words(files, shim.PROCESSES)):
        return None
    pid, born, shim_pid, shim_born = words
    return Record(Identity(int(pid), born), Identity(int(shim_pid), shim_born))


def noted_descendants(files: RunFiles) -> list[Identity]:
    words = _words(files, shim.DESCENDANTS)
    pairs = zip(words[::2], words[1::2], strict=False)
    return [Identity(int(pid), born) for pid, born in pairs if pid.isdigit()]


def ended_alone(files: RunFiles) -> bool:
    """Whether the shim saw the program and every descendant end."""
    return shim.ALONE in _words(files, shim.EXIT)


def _words(files: RunFiles, name: str) -> list[str]:
    try:
        file = os.open(_file(files, name), os.O_RDONLY)
    except (FileNotFoundError, NotADirectoryError):
        return []
    try:
        return os.read(file, 65536).replace(b"\0", b"").decode(errors="replace").split()
    finally:
        os.close(file)


def _file(files: RunFiles, name: str) -> str:
    # Every pass looks at every run, and pathlib would be half the cost.
    return f"{files.runs}/{files.run_id}/{name}"
