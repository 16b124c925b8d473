"""Keeps a run's output flowing if its shim is killed, so the program meets no broken pipe.

Each forked shim has a socket to the fork server. It first sends its ends of the program's pipes,
and last a goodbye. If the socket closes between the two, the server forks a copier to take over.
"""

import _socket
import marshal
import os
import select
import sys

from pdx.hosts.shim.logs import CHUNK, CappedLog

_FD_BYTES = 4


def receive(line: "_socket.socket", size: int) -> tuple[bytes, list[int]]:
    data, extras, _, _ = line.recvmsg(size, _socket.CMSG_SPACE(3 * _FD_BYTES))
    packed = extras[0][2] if extras else b""
    places = range(0, len(packed), _FD_BYTES)
    return data, [int.from_bytes(packed[at : at + _FD_BYTES], sys.byteorder) for at in places]


def entrust(line: "_socket.socket", pipes: list[int], logs: list[bytes], limit: int) -> None:
    packed = b"".join(fd.to_bytes(_FD_BYTES, sys.byteorder) for fd in pipes)
    rights = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed)
    line.sendmsg([marshal.dumps((logs, limit))], [rights], _socket.MSG_DONTWAIT)


class Standby:
    """The fork server's end of one line."""

    def __init__(self, line: "_socket.socket") -> None:
        self.line = line
        self.pipes: list[int] = []
        # Which logs to keep. Empty before the shim has said, and after its goodbye.
        self.orders = b""

    def listen(self) -> bytes:
        """Call when the line is readable. Returns what was said, and nothing once it is closed."""
        said, pipes = receive(self.line, CHUNK)
        if pipes:
            self.pipes, self.orders = pipes, said
        elif said:
            self.orders = b""
        return said

    def copy(self) -> None:
        """Do the shim's copying until nothing is left that could write."""
        paths, limit = marshal.loads(self.orders)
        logs = {fd: CappedLog(path, limit) for fd, path in zip(self.pipes, paths, strict=True)}
        events = select.poll()
        for fd in logs:
            events.register(fd, select.POLLIN)
        while logs:
            for fd, _ in events.poll():
                data = os.read(fd, CHUNK)
                logs[fd].write(data)
                if not data:
                    events.unregister(fd)
                    del logs[fd]

    def close(self) -> None:
        self.line.close()
        for fd in self.pipes:
            os.close(fd)
