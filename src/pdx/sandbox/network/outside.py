"""The parent of a sandbox that has a proxy. The proxy lives as long as the program, whatever
becomes of the daemon.

It runs as `python -IS outside.py COMMAND...`, and finds its plan in the environment, since the
address of the person's own proxy may hold a login.
"""

import fcntl
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from typing import Any

PLAN = "PDX_SANDBOX_PROXY"
_START_SECONDS = 30
_NOT_RUN = 126


def main(argv: list[str]) -> int:
    plan = json.loads(os.environ.pop(PLAN))
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    with ExitStack() as afterwards:
        try:
            _start(plan, afterwards)
        except OSError as error:
            print(f"The sandbox's proxy did not start: {error}", file=sys.stderr)
            return _NOT_RUN
        status = subprocess.call(argv)
    return 128 - status if status < 0 else status


def _start(plan: dict[str, Any], afterwards: ExitStack) -> None:
    folder = plan["folder"]
    _take(folder)
    afterwards.callback(shutil.rmtree, folder, ignore_errors=True)
    os.mkdir(f"{folder}/sockets")
    for name, text in plan["files"].items():
        with open(f"{folder}/{name}", "w", encoding="utf-8") as file:
            file.write(text)
    # The marks by which the box finds what is left of a run.
    env = {name: value for name, value in os.environ.items() if name.startswith(("PDX_", "HOME"))}
    quiet = subprocess.DEVNULL
    for argv, address in plan["helpers"]:
        # In a group of its own, where Ctrl-C does not reach.
        helper = subprocess.Popen(
            argv, cwd=folder, env=env, stdin=quiet, stdout=quiet, stderr=quiet, process_group=0
        )
        afterwards.callback(_end, helper)
        deadline = time.monotonic() + _START_SECONDS
        while not _listens(folder, address):
            if helper.poll() is not None or time.monotonic() > deadline:
                raise OSError(f"{argv[0]} does not listen.")
            time.sleep(0.002)


def _take(folder: str) -> None:
    """Make it and lock it, and clear away those whose keepers were killed."""
    parent = os.path.dirname(folder)
    os.makedirs(parent, 0o700, exist_ok=True)
    turn = os.open(parent, os.O_RDONLY)
    fcntl.flock(turn, fcntl.LOCK_EX)
    for other in os.scandir(parent):
        with suppress(OSError), ExitStack() as look:
            look.callback(os.close, lock := os.open(other, os.O_RDONLY))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(other)
    os.mkdir(folder, 0o700)
    fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)
    os.close(turn)


def _listens(folder: str, address: Any) -> bool:
    if isinstance(address, str):
        return os.path.exists(f"{folder}/{address}")
    with socket.socket() as probe:
        return probe.connect_ex(tuple(address)) == 0


def _end(helper: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        os.killpg(helper.pid, signal.SIGKILL)
    helper.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
