"""Joins a channel to a socket on the box's machine: a remote run's call to its link, or back."""

import socket
import threading
from contextlib import suppress

from pdx.hosts.link import client, ends
from pdx.remote.stream import CHUNK, Channel
from pdx.system import sockets
from pdx.system.paths import Paths

_CONNECT_SECONDS = 10


def carry(paths: Paths, run_id: str, channel: Channel) -> None:
    try:
        link = sockets.connect(ends.socket_of(paths, run_id), _CONNECT_SECONDS)
    except OSError:
        channel.sendall(client.frame(client.LATER))
        return
    link.settimeout(None)
    join(link, channel)


def join(local: socket.socket, channel: Channel) -> None:
    """Until either ends. Both are closed then."""

    def inward() -> None:
        with suppress(OSError):
            while data := channel.recv():
                local.sendall(data)
            # Not on an error: it may have answered without reading all, and that is still to come.
            local.shutdown(socket.SHUT_RDWR)

    with local:
        (thread := threading.Thread(target=inward, daemon=True)).start()
        with suppress(OSError):
            while data := local.recv(CHUNK):
                channel.sendall(data)
        channel.close()
        with suppress(OSError):
            local.shutdown(socket.SHUT_RDWR)
        thread.join()
