"""`python -m pdx.cli.warm`: serves the box in PDX_DATA_DIR until stdin closes."""

import os
import signal
import sys
from contextlib import suppress

from pdx import wire
from pdx.system import sockets
from pdx.system.paths import Paths


def serve() -> None:
    path = Paths.from_env(os.environ).warm_socket
    build = wire.build()
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))
    # Listen first: early callers do better to wait for one import than to each do their own.
    listener = sockets.bind(path)
    ours = path.stat()
    try:
        from pdx.cli.warm.pool import Pool
        from pdx.cli.warm.preload import preload
        from pdx.cli.warm.worker import Worker

        preload()
        # The kernel reaps the workers.
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        Pool(listener, Worker(build).serve).serve(sys.stdin.fileno())
    finally:
        with suppress(OSError):
            # The next daemon's server may have taken the name already.
            now = path.stat()
            if (now.st_ino, now.st_ctime_ns) == (ours.st_ino, ours.st_ctime_ns):
                path.unlink()


if __name__ == "__main__":
    serve()
    os._exit(0)
