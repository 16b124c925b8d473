"""`pdx host serve` in a pod: gives its streams to the keeper, which has our modules loaded."""

import os
import socket
import sys
import time

from pdx.remote import KEEPER_VARIABLE

_PAUSE_SECONDS, _TRIES = 0.01, 3000


def main() -> int:
    keeper = socket.socket(socket.AF_UNIX)
    for _ in range(_TRIES):
        if keeper.connect_ex(os.environ[KEEPER_VARIABLE]) == 0:
            socket.send_fds(keeper, [b"."], [0, 1, 2])
            # The far side holds the other end for as long as it lives.
            keeper.recv(1)
            return 0
        time.sleep(_PAUSE_SECONDS)
    sys.exit("The pod's keeper does not answer. Delete the pod.")
