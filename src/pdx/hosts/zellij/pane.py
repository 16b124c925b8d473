"""What a Zellij pane runs: the shim on a terminal of its own, whose output is kept as it passes.

Zellij shows a pane's screen only while a client looks at it, and a run's last words are evidence.
Run by path, under `python -IS`, as: pane.py SPEC LOCK LOG SHIM...
"""

import fcntl
import marshal
import os
import select
import signal
import struct
import sys
import termios
import time
import tty
from collections.abc import Iterator
from contextlib import suppress

_LOG_BYTES = 1 << 18
_CHUNK = 65536
_LOOKS_FOR_A_SIZE = 500


def main(spec: str, lock: str, log_path: str, *shim: str) -> None:
    from pdx.hosts.shim.logs import CappedLog

    # With no spec, the run was stopped, or this is a second copy of the pane.
    with open(spec, "rb") as file:
        cwd = marshal.loads(file.read())["cwd"]
    fcntl.flock(os.open(lock, os.O_RDWR | os.O_CREAT, 0o600), fcntl.LOCK_EX)
    log = CappedLog(os.fsencode(log_path), _LOG_BYTES)
    inner = _start(shim)
    # Zellij opens a shell beside the agent in this process's directory.
    with suppress(OSError):
        os.chdir(cwd)
    signal.signal(signal.SIGWINCH, lambda *_: _fit(inner))
    signal.signal(signal.SIGHUP, lambda *_: sys.exit())
    _fit(inner)
    try:
        for shown in _relay(inner):
            log.write(shown)
    finally:
        log.write()


def _start(shim: tuple[str, ...]) -> int:
    """Gives the far end of its terminal. Once that is closed, the shim gets a hang-up."""
    inner, its_own = os.openpty()
    termios.tcsetattr(its_own, termios.TCSANOW, termios.tcgetattr(0))
    # Until it has a size, Zellij has not placed the pane.
    for _ in range(_LOOKS_FOR_A_SIZE):
        if _fit(inner):
            break
        time.sleep(0.01)
    if os.fork() == 0:
        os.login_tty(its_own)
        os.execv(shim[0], shim)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    os.close(its_own)
    os.set_blocking(inner, False)
    tty.setraw(0, termios.TCSANOW)
    return inner


def _fit(inner: int) -> bool:
    with suppress(OSError):
        size = fcntl.ioctl(0, termios.TIOCGWINSZ, bytes(8))
        if all(struct.unpack("4H", size)[:2]):
            fcntl.ioctl(inner, termios.TIOCSWINSZ, size)
            return True
    return False


def _relay(inner: int) -> Iterator[bytes]:
    """Copy both ways until either side closes. Yields what the program shows."""
    typed = b""
    while True:
        # Keys wait here, since a program may read none until its output has been taken.
        reading, writing = ([inner], [inner]) if typed else ([inner, 0], [])
        readable, writable, _ = select.select(reading, writing, [])
        with suppress(BlockingIOError):
            if inner in readable:
                if not (shown := os.read(inner, _CHUNK)):
                    return
                yield shown
                while shown:
                    shown = shown[os.write(1, shown) :]
            if writable:
                typed = typed[os.write(inner, typed) :]
            if 0 in readable and not (typed := os.read(0, _CHUNK)):
                return


if __name__ == "__main__":
    sys.path.append(__file__.rsplit("/", 4)[0])
    # Linux reports a closed terminal as an error.
    with suppress(OSError):
        main(*sys.argv[1:])
