"""Keeps a warm server beside the daemon. It serves until its stdin closes, so it never outlives it.

The first is a fork of the daemon, so the two import what they both need once, and share its memory.
Only the daemon needs anyio, so it is not imported before the fork.
"""

import gc
import os
import runpy
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from typing import NamedTuple

from pdx.config.sections.supervisor import Supervision
from pdx.domain.errors import PdxError
from pdx.system import secrets

_MODULE = "pdx.cli.warm"
_ARGV = (sys.executable, "-P", "-m", _MODULE)
_FAREWELL_SECONDS = 2
# The places of arg_start and arg_end in /proc/PID/stat, counted from after the name.
_ARGUMENT_BOUNDS = slice(45, 47)
_UNFIT = 75


class Forked(NamedTuple):
    pid: int
    # The other end is its stdin. It waits for one byte before it does anything.
    line: socket.socket


def fork() -> Forked | None:
    """Call before the store is opened, or a lock taken. None if it must be a program of its own."""
    # A fork would have a copy of each secret that this process was started with.
    has_secrets = any(map(os.environ.get, secrets.VARIABLES))
    if sys.platform != "linux" or threading.active_count() > 1 or has_secrets:
        return None
    # Both need pydantic, and it loads the last of itself when it builds a validator.
    Supervision.model_rebuild()
    # The collector writes to all that it visits, which would give each its own copy.
    gc.freeze()
    with suppress(OSError):
        ours, theirs = socket.socketpair()
        with theirs:
            if pid := os.fork():
                return Forked(pid, ours)
            try:
                _become_server(theirs)
            except Exception:
                sys.excepthook(*sys.exc_info())
                os._exit(1)
            finally:
                os._exit(0)
    return None


def _become_server(line: socket.socket) -> None:
    os.setsid()
    os.dup2(line.fileno(), 0)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.closerange(3, max(map(int, os.listdir("/proc/self/fd"))) + 1)
    if not _retitle():
        os._exit(_UNFIT)
    if os.read(0, 1):
        runpy.run_module(_MODULE, run_name="__main__")


def _retitle() -> bool:
    """A daemon is known by its arguments, so one that cannot shed them may not stay."""
    title = b"\0".join(map(os.fsencode, _ARGV))
    with suppress(OSError, ValueError), open("/proc/self/stat", "rb") as stat:
        start, end = map(int, stat.read().rpartition(b")")[2].split()[_ARGUMENT_BOUNDS])
        if len(title) < end - start:
            with open("/proc/self/mem", "r+b", buffering=0) as memory:
                os.pwrite(memory.fileno(), title.ljust(end - start, b"\0"), start)
            return True
    return False


class WarmServer:
    def __init__(self, forked: Forked | None) -> None:
        self._forked = forked

    async def serve(self) -> None:
        """Raises when it exits. By then the daemon has threads, so the next is not a fork."""
        forked, self._forked = self._forked, None
        status = await _attend(forked) if forked else _UNFIT
        if status == _UNFIT:
            status = await _run_program()
        raise PdxError(f"It exited with status {status}.")


async def _attend(server: Forked) -> int:
    import anyio

    with server.line as line:
        try:
            with suppress(OSError):
                line.send(b".")
            await anyio.wait_readable(line)
        finally:
            with anyio.move_on_after(_FAREWELL_SECONDS, shield=True), suppress(OSError):
                line.shutdown(socket.SHUT_WR)
                await anyio.wait_readable(line)
    _, status = await anyio.to_thread.run_sync(os.waitpid, server.pid, 0)
    return os.waitstatus_to_exitcode(status)


async def _run_program() -> int:
    import anyio

    server = await anyio.open_process(
        _ARGV, stdout=subprocess.DEVNULL, stderr=None, start_new_session=True
    )
    try:
        return await server.wait()
    finally:
        with anyio.move_on_after(_FAREWELL_SECONDS, shield=True):
            assert server.stdin
            await server.stdin.aclose()
            await server.wait()
