"""A warm server with no daemon. With `PDX_WARM=require`, a command fails unless it serves it."""

import subprocess
import sys
from contextlib import contextmanager

from pdx.system.files import private_dir
from pdx.system.sockets import connect
from tests.support.waiting import wait_until

WARM = {"PDX_WARM": "require"}
COLD = {"PDX_WARM": "off"}


@contextmanager
def warm_server(box, argv=(sys.executable, "-m", "pdx.cli.warm")):
    private_dir(box.paths.data)
    with subprocess.Popen(argv, env=box.env, cwd=box.root, stdin=subprocess.PIPE) as server:
        wait_until(lambda: box.paths.warm_socket.exists() and _greets(box), what="the warm server")
        yield server


def _greets(box):
    try:
        with connect(box.paths.warm_socket, 90) as probe:
            return bool(probe.recv(1024))
    except ConnectionRefusedError:
        return False
