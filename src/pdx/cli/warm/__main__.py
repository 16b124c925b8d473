"""`python -m pdx.cli.warm`: serves the box in PDX_DATA_DIR until stdin closes."""

import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pdx import wire
from pdx.system import sockets
from pdx.system.paths import Paths


def serve() -> None:
    paths, build = Paths.from_env(os.environ), wire.build()
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))
    # Listen first: early callers do better to wait for one import than to each do their own.
    with _bound(paths.warm_socket) as listener, _bound(paths.link_bell, socket.SOCK_DGRAM) as bell:
        from pdx.cli.warm.pool import Pool
        from pdx.cli.warm.preload import preload
        from pdx.cli.warm.worker import Worker

        preload()
        # The kernel reaps the workers.
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        pool = Pool(listener, Worker(build).serve)
        pool.serve_links(paths, bell)
        pool.serve(sys.stdin.fileno())


@contextmanager
def _bound(path: Path, kind: int = socket.SOCK_STREAM) -> Iterator[socket.socket]:
    bound = sockets.bind(path, kind)
    ours = path.stat()
    try:
        yield bound
    finally:
        with suppress(OSError):
            # The next daemon's server may have taken the name already.
            now = path.stat()
            if (now.st_ino, now.st_ctime_ns) == (ours.st_ino, ours.st_ctime_ns):
                path.unlink()


if __name__ == "__main__":
    serve()
    os._exit(0)
