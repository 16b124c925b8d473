"""The one long request, by which a box follows its runs here. A new one displaces the last."""

import os
import signal
import socket
import time
from contextlib import suppress

from pdx.domain.errors import ProcessError
from pdx.far_side.mirror import Mirror
from pdx.far_side.relay import Relay
from pdx.far_side.request import Request
from pdx.hosts.shim.identity import birth
from pdx.system import sockets
from pdx.system.locks import try_lock
from pdx.system.paths import Paths
from pdx.system.waiting import wait_for

_POLL_SECONDS = 0.25
# So that looking at many runs takes no more than a fiftieth of a core.
_REST_FACTOR = 50
_LEAVING_SECONDS = 5


def follow(request: Request) -> None:
    side, paths, channel = request.side, request.paths, request.channel
    _take_over(paths)
    mirror = Mirror(paths, channel)
    for run_id, has in request.args["runs"].items():
        mirror.add(run_id, has)
    side.relay = Relay(paths, side.stream, mirror)
    with sockets.bind(paths.doorbell, socket.SOCK_DGRAM) as bell:
        for run_id in mirror.runs:
            mirror.flush(run_id)
        here = {folder.name for folder in paths.runs.glob("*/")}
        mirror.tell({"strays": sorted(here - mirror.runs)})
        side.relay.refresh()
        rest = _POLL_SECONDS
        while not channel.is_closed:
            bell.settimeout(rest)
            with suppress(TimeoutError):
                bell.recv(16)
            began = time.thread_time()
            for run_id in mirror.runs:
                mirror.flush(run_id)
            rest = max(_POLL_SECONDS, (time.thread_time() - began) * _REST_FACTOR)


def _take_over(paths: Paths) -> None:
    """The last far side may not know yet that its stream is lost. The lock is never given up."""

    def taken(number: signal.Signals) -> list[int]:
        if (lock := try_lock(paths.lock)) is not None:
            return [lock]
        with suppress(OSError, ValueError):
            pid, born = paths.lock.read_text().split()
            if birth(int(pid)) == born:
                os.kill(int(pid), number)
        return []

    found = wait_for(lambda: taken(signal.SIGTERM), _LEAVING_SECONDS)
    if not (found := found or wait_for(lambda: taken(signal.SIGKILL), _LEAVING_SECONDS)):
        raise ProcessError(f"Another process there holds {paths.lock}, and will not end.")
    os.pwrite(found[0], f"{os.getpid()} {birth(os.getpid())}".ljust(100).encode(), 0)


OPERATIONS = {"follow": follow}
