"""Makes a worker look, for one command, like the process that asked for it."""

import io
import os
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

_STREAMS = ("stdin", "stdout", "stderr")


class Request(NamedTuple):
    tool: str
    args: list[str]
    env: dict[bytes, bytes]
    umask: int
    # For each stream: encoding, errors, line_buffering, write_through.
    streams: list[tuple[str, str, bool, bool]]


@contextmanager
def as_caller(request: Request, fds: Sequence[int]) -> Iterator[None]:
    """Each caller's state replaces the last one's whole, and what it lent is let go afterwards."""
    os.fchdir(fds[3])
    os.umask(request.umask)
    _set_environment(request.env)
    sys.argv = [request.tool, *request.args]
    streams = []
    try:
        for number, name in enumerate(_STREAMS):
            os.dup2(fds[number], number)
            streams.append(_open(number, *request.streams[number]))
            setattr(sys, name, streams[-1])
            setattr(sys, f"__{name}__", streams[-1])
        yield
    finally:
        for stream in streams:
            with suppress(OSError, ValueError):
                stream.close()
        let_go()


def as_the_box(env: Mapping[str, str]) -> None:
    """For a call over a link, which takes nothing from its caller, nor from the one before."""
    os.umask(0o077)
    _set_environment({os.fsencode(name): os.fsencode(value) for name, value in env.items()})
    nowhere = io.TextIOWrapper(io.BytesIO())
    sys.stdin = sys.stdout = sys.stderr = nowhere


def let_go() -> None:
    """Hold nobody's pipe open, and nobody's directory busy."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for number in range(len(_STREAMS)):
        os.dup2(nowhere, number)
    os.close(nowhere)
    os.chdir("/")


def _set_environment(env: Mapping[bytes, bytes]) -> None:
    current = dict(os.environb)
    for name in current.keys() - env.keys():
        del os.environb[name]
    for name, value in env.items() - current.items():
        if name:
            os.environb[name] = value
    # What the standard library remembers from the environment.
    time.tzset()
    tempfile.tempdir = None


def _open(fd: int, encoding: str, errors: str, by_line: bool, unbuffered: bool) -> io.TextIOWrapper:
    raw = io.FileIO(fd, "w" if fd else "r", closefd=False)
    raw.name = f"<{_STREAMS[fd]}>"
    binary = (raw if unbuffered else io.BufferedWriter(raw)) if fd else io.BufferedReader(raw)
    return io.TextIOWrapper(binary, encoding, errors, "\n", by_line, unbuffered)
