"""Process 1 of a pod, which lasts as long as this does. It has no threads, since it forks.

It forks a far side for each stream, and so knows how long it has been since the box was there.
"""

import gc
import os
import select
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path

from pdx.remote import KEEPER_VARIABLE

# Loaded while the engine is still telling the box that the pod runs.
_PRELOADED = (
    *("far_side.server", "far_side.following", "far_side.runs", "far_side.repos"),
    *("far_side.launching", "hosts.process.host", "hosts.tmux.host"),
    *("harness.hooks.base", "harness.homes.making"),
)
_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGCHLD)
_STOP_SECONDS = 10
_LOOK_SECONDS = 0.1
_LONGEST_WAIT = 3600


def main(*args: str) -> int:
    if len(args) != 2 or KEEPER_VARIABLE not in os.environ:
        sys.exit("Only a box runs this, in a pod. To try a host, run `pdx host check NAME`.")
    keeper = _Keeper(Path(args[0]), os.environ[KEEPER_VARIABLE])
    _preload()
    os._exit(keeper.keep(abandon_seconds=float(args[1])))


def _preload() -> None:
    gc.disable()
    for name in _PRELOADED:
        import_module(f"pdx.{name}")
    from pdx.config.sections.limits import Limits

    # The first table to be read loads the rest of pydantic.
    Limits()
    gc.freeze()
    gc.enable()


class _Keeper:
    def __init__(self, directory: Path, address: str) -> None:
        self._directory = directory
        self._far_sides: set[int] = set()
        self._signals, self._signalled = socket.socketpair()
        self._signalled.setblocking(False)
        signal.set_wakeup_fd(self._signalled.fileno())
        for number in _SIGNALS:
            signal.signal(number, lambda *_: None)
        self._listener = socket.create_server(address, family=socket.AF_UNIX)

    def keep(self, abandon_seconds: float) -> int:
        last_seen, is_ending = time.monotonic(), False
        # Once told to end, it stays only while the box has something to fetch.
        while not is_ending or self._runs():
            left = last_seen + abandon_seconds - time.monotonic()
            if left <= 0 and not self._far_sides:
                said = f"Its box stayed away for {abandon_seconds:g} s, the host's abandon_seconds."
                print(said, file=sys.stderr, flush=True)
                return 1
            wait = None if self._far_sides else min(left, _LONGEST_WAIT)
            watched = [self._listener, self._signals]
            ready = select.select(watched, [], [], _LOOK_SECONDS if is_ending else wait)[0]
            if self._far_sides:
                last_seen = time.monotonic()
            if self._listener in ready:
                with suppress(OSError), self._listener.accept()[0] as caller:
                    self._far_sides.add(self._fork(partial(_serve, caller)))
            if self._signals in ready:
                if set(self._signals.recv(4096)) - {signal.SIGCHLD} and not is_ending:
                    is_ending = True
                    for folder in self._runs():
                        self._fork(partial(_end, folder))
                self._reap()
        return 0

    def _runs(self) -> list[Path]:
        with suppress(FileNotFoundError):
            return list(self._directory.glob("*/runs/*/"))
        return []

    def _reap(self) -> None:
        """Every orphan in the pod is this process's child."""
        with suppress(ChildProcessError):
            while pid := os.waitpid(-1, os.WNOHANG)[0]:
                self._far_sides.discard(pid)

    def _fork(self, job: Callable[[], object]) -> int:
        if pid := os.fork():
            return pid
        try:
            signal.set_wakeup_fd(-1)
            for number in _SIGNALS:
                signal.signal(number, signal.SIG_DFL)
            for each in (self._listener, self._signals, self._signalled):
                each.close()
            os.setsid()
            job()
        except SystemExit as leaving:
            print(leaving, file=sys.stderr, flush=True)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)


def _serve(caller: socket.socket) -> None:
    from pdx.far_side import server

    for number, fd in enumerate(socket.recv_fds(caller, 1, 3)[1]):
        os.dup2(fd, number)
        os.close(fd)
    server.main()


def _end(folder: Path) -> None:
    from pdx.hosts.process.host import ProcessHost
    from pdx.system.paths import Paths

    data = folder.parents[1]
    host = ProcessHost(Paths(data, data / "config"), os.environ)
    if host.look(folder.name).liveness == "alive":
        with host.paths.run_files(folder.name).stderr.open("a") as log:
            log.write("\nIts pod was deleted or evicted, so the run was ended.\n")
    host.stop(folder.name, _STOP_SECONDS)
