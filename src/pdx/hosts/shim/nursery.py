"""Forks a shim for each request. One that is forked starts sooner, and shares most of its memory.

A request is one byte on stdin, a socket, with three descriptors: the run's directory, its lock,
already taken, and its stderr log. The shims need nothing more of this process, and outlive it.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import gc
import os
import sys

from pdx.hosts.shim import watch

_FD_BYTES = 4


def serve() -> None:
    requests = _socket.socket(fileno=os.dup(0))
    nowhere = os.open(os.devnull, os.O_RDWR)
    for number in (0, 2):
        os.dup2(nowhere, number)
    os.close(nowhere)
    os.chdir("/")
    # The kernel reaps the shims.
    _signal.signal(_signal.SIGCHLD, _signal.SIG_IGN)
    # What this loads is then shared.
    watch.subreaper_call()
    gc.freeze()
    while True:
        byte, extras, _, _ = requests.recvmsg(1, _socket.CMSG_SPACE(3 * _FD_BYTES))
        if not byte:
            return
        packed = extras[0][2]
        fds = [
            int.from_bytes(packed[at : at + _FD_BYTES], sys.byteorder)
            for at in range(0, len(packed), _FD_BYTES)
        ]
        try:
            if os.fork() == 0:
                requests.close()
                _become_shim(*fds)
        except OSError as error:
            os.write(fds[2], f"Cannot fork: {error.strerror}.\n".encode())
        for fd in fds:
            os.close(fd)


def _become_shim(directory: int, lock: int, stderr: int) -> None:
    try:
        os.setsid()
        os.dup2(stderr, 2)
        os.fchdir(directory)
        os.close(stderr)
        os.close(directory)
        os.set_inheritable(lock, False)
        watch.take_over()
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(0)
